"""The guarded loop. A runner writes the code, and this package checks it, stops it and takes it back.

`run_plan` prepares a run, `driver` does its iterations and `endings` closes it. Each step is saved in `journals`, from
which `rollback` takes iterations back, and `finish` and `push` learn what blocks the work.
"""
