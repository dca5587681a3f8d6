"""The loop's own cost for an iteration, against a warm pack of the same repository.

    python tests/benchmarks/loop_overhead.py REPOSITORY [ROUNDS]

It works in a temporary clone. The runner appends a line to the pack's first file and the check fails at once, so
nearly all the time is ours. Each round times the commands one after another, and the medians are printed.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from statistics import median

TASK = "simplify drops the sign of a negative power"
ITERATIONS = 6


def main(source: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "-q", "--shared", source, clone], check=True)
        cpu = {}

        def timed(*args):
            started, used = time.perf_counter(), sum(os.times()[2:4])
            done = subprocess.run(["git", "agentpack", *args, "--json"], cwd=clone, capture_output=True)
            cpu.setdefault(args, []).append(sum(os.times()[2:4]) - used)
            return time.perf_counter() - started, json.loads(done.stdout)

        target = shlex.quote(timed("pack", TASK)[1]["files"][0]["path"])
        # Files as young as the index are hashed on every `git status`, until Git refreshes it.
        time.sleep(1)
        subprocess.run(["git", "status"], cwd=clone, capture_output=True, check=True)
        work = ("work", TASK, "--run", "--reset", "--runner", f'echo "# $$" >> {target}')
        work += ("--verify", f"echo error: $(tail -n 1 {target}); false", "--max-iterations")
        first = timed(*work, "1")[0]
        packs, ones, further, phases = [], [], [], {}
        for _ in range(rounds):
            timed("pack", TASK)
            packs.append(timed("pack", TASK)[0])
            ones.append(timed(*work, "1")[0])
            seconds, result = timed(*work, str(ITERATIONS))
            assert result["iterations"] == ITERATIONS, result["stop_reason"]
            further.append(seconds / ITERATIONS)
            for name, spent in (spent for step in result["timeline"][1:] for spent in step["phases"].items()):
                phases.setdefault(name, []).append(spent)
            timed("loop-rollback", "--iteration", str(result["timeline"][0]["number"] - 1))

    pack = median(packs)
    rows = {
        "warm pack": pack,
        f"an iteration, in a run of {ITERATIONS}": median(further),
        **{f"  {name}": median(spent) for name, spent in phases.items()},
        "a whole run of 1": median(ones),
        "the first run of 1 in a clone": first,
    }
    for name, seconds in rows.items():
        print(f"{name:32}{seconds * 1000:7.0f} ms {seconds / pack:6.2f}x")
    iteration = median(cpu[*work, str(ITERATIONS)]) / ITERATIONS
    print(
        f"in CPU time, which a busy machine changes less, an iteration is {iteration / median(cpu['pack', TASK]):.2f}x"
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
