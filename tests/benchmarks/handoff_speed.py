"""What a 50 MB transcript costs: `python tests/benchmarks/handoff_speed.py REPOSITORY`.

The transcript is made up, of turns that read, edit and test the Python files of a clone. The figures are ratios of
median CPU times, from rounds that take turns. The hooks run as an agent runs them, through `sh` and `git`.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from agentpack_git.agents.inserts.hooks import command

sys.path.insert(0, str(Path(__file__).parents[1]))
from talks import Claude

ROUNDS, BYTES = 21, 50_000_000


def seconds(line, given=""):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.run(line, input=given, capture_output=True, text=True, check=True).stdout
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, printed


def converse(clone, size=BYTES):
    files = [Path(name) for name in seconds(["git", "ls-files", "*.py"])[1].splitlines()]
    talk, turn = Claude(clone, branch=seconds(["git", "branch", "--show-current"])[1].strip(), context=120_000), 0
    while not turn or talk.path.stat().st_size < size:
        talk.user(f"Now do part {turn}, and do not touch the public names.")
        for file in (files * 2)[turn % len(files) :][:8]:
            text = file.read_text()[:12_000]
            talk.call("Read", {"file_path": f"{clone}/{file}"}, text, details={"file": {"content": text}})
        talk.edit(files[turn % 5]).run("pytest -q | tail -3", "...\n40 passed in 1.0s\n").agent("It is done. " * 60)
        turn += 1
    for file in files[:5]:
        file.write_text(file.read_text() + "\n\ndef added():\n    return 1\n")
    return talk


def compare(yardstick, cases):
    times = {label: [] for label in (yardstick, *cases)}
    for _ in range(ROUNDS):
        times[yardstick].append(seconds([sys.executable, "-c", yardstick])[0])
        for label, (line, given, expected) in cases.items():
            took, printed = seconds(line, given)
            assert expected in printed if expected else not printed, (label, printed)
            times[label].append(took)
    for label in cases:
        print(f"{statistics.median(times[label]) / statistics.median(times[yardstick]):5.2f}x `{yardstick}`  {label}")


def main(repository, scratch):
    os.environ["HOME"], clone = scratch, os.path.realpath(f"{scratch}/clone")
    seconds(["git", "clone", "-q", "--shared", repository, clone])
    os.chdir(clone)
    seconds(["git", "agentpack", "init", "--agent", "claude", "--yes"])
    talk = converse(clone)
    compare("import pygit2, click, sqlite3", {"handoff": (["git", "agentpack", "handoff"], "", "do not touch")})

    def hook(name, expected="", **fields):
        event = {"session_id": talk.id, "transcript_path": str(talk.path), "hook_event_name": name, **fields}
        return ["sh", "-c", command("hook claude")], json.dumps(event), expected

    compare("pass", {"a stop in plan mode": hook("Stop", permission_mode="plan")})
    assert "/clear" in seconds(*hook("Stop")[:2])[1]
    compare("pass", {"a stop after the advice was given": hook("Stop")})
    seconds(["git", "agentpack", "init", "--agent", "claude", "--fresh-starts", "--yes"])
    talk.user("One more thing.").read("README.md")
    compare("pass", {"a compaction that is put off": hook("PreCompact", "block", trigger="auto")})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(os.path.abspath(sys.argv[1]), folder)
