"""The guarded loop. The runner writes the code; this package proves it, stops it and takes it back.

    driver ─▶ pack, snapshot, runner, snapshot, verification ─▶ journal ─▶ papers

`journal` is what everything else reads: `rollback` to take iterations back, `finish` and `prepush` to list blockers.
"""
