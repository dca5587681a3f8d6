"""What a gigabyte of transcripts costs `stats`: `python tests/benchmarks/stats_speed.py REPOSITORY [TRANSCRIPTS]`.

The transcripts are made up, 500 of them unless another number is given, of steps that read the Python files of a clone.
Times are CPU times, and the later runs take turns with the floor.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from talks import Claude

ROUNDS, BYTES = 11, 10**9
FLOOR, STATS = [sys.executable, "-c", "import pygit2, click, sqlite3"], ["git", "agentpack", "stats", "--json"]


def run(line):
    before = os.times()
    printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    return sum(os.times()[2:4]) - sum(before[2:4]), printed


def converse(clone, count):
    texts = {name: Path(name).read_text()[:12_000] for name in run(["git", "ls-files", "*.py"])[1].splitlines()}
    steps = 0
    for number in range(count):
        talk = Claude(clone, f"talk{number}").user("Read it all.")
        while talk.path.stat().st_size < BYTES / count:
            name = list(texts)[steps % len(texts)]
            talk.call("Read", {"file_path": f"{clone}/{name}"}, texts[name], details={"file": {"content": texts[name]}})
            steps += 1
    return talk, steps


def main(repository, count, scratch):
    os.environ["HOME"], clone = scratch, os.path.realpath(f"{scratch}/clone")
    run(["git", "clone", "-q", "--shared", repository, clone])
    os.chdir(clone)
    talk, steps = converse(clone, count)
    took, printed = run(STATS)
    assert json.loads(printed)["conversations"]["steps"] == steps
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"The first run, over {steps:,} steps: {took:.1f} s, {peak} MB")
    rounds = []
    for _ in range(ROUNDS):
        floor, unchanged = run(FLOOR)[0], run(STATS)[0]
        talk.agent("Done.")
        rounds.append((floor, unchanged, run(STATS)[0]))
    floor, unchanged, grown = map(statistics.median, zip(*rounds, strict=True))
    print(f"Later runs: {unchanged / floor:.1f}x the floor, and {grown / floor:.1f}x after one more step")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 500, folder)
