"""What a silent hook costs, as a multiple of `python -c pass`: `python tests/benchmarks/agent_hooks.py REPOSITORY`.

Each runs as an agent runs it, through `sh` and `git`, in a clone with a check and a fact. The figures are ratios of
median CPU times, from rounds that take turns.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from agentpack_git.agents.inserts.hooks import command

ROUNDS = 41
TASK = "fix the error message for a missing file"


def events(cited, other):
    def shell(line, **more):
        return {"tool_name": "Bash", "tool_input": {"command": line}, "permission_mode": "default", **more}

    def edit(path):
        return {"tool_name": "Write", "tool_input": {"file_path": path}}

    return {
        "a start": ("SessionStart", {"source": "startup"}),
        "a reply such as 'yes, commit it'": ("UserPromptSubmit", {"prompt": "yes, commit it"}),
        "a stop without an edit": ("Stop", {}),
        "after any other command": ("PostToolUse", shell("git status", tool_response={"stdout": "x" * 3000})),
        "after a test with short output": ("PostToolUse", shell("pytest -q", tool_response={"stdout": "1 passed"})),
        "an edit of a file without facts": ("PostToolUse", edit(other) | {"session_id": "edits"}),
        "an edit whose facts were told": ("PostToolUse", edit(cited) | {"session_id": "edits"}),
        "a later prompt on the same ground": ("UserPromptSubmit", {"prompt": "the message for that file is wrong"}),
    }


def cost(arguments, given=""):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.run(arguments, input=given, capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, printed


def hook(name, fields):
    given = json.dumps({"session_id": "s", "hook_event_name": name, **fields})
    return cost(["sh", "-c", command("hook claude")], given)


def main(repository):
    with tempfile.TemporaryDirectory() as clone:
        cost(["git", "clone", "-q", "--shared", repository, clone])
        os.chdir(clone)
        time.sleep(1)  # Git reads a file again at each status while it is as new as the index.
        cost(["git", "status"])
        cited, other = cost(["git", "ls-files", "*.py"])[1].splitlines()[-2:]
        cost(["git", "config", "agentpack.verify", "true"])
        cost(["git", "agentpack", "remember", "This one is special.", "--about", cited])
        hook("UserPromptSubmit", {"prompt": TASK})
        cases = events(cited, other)
        for case in cases.values():
            hook(*case)
        bare, times = [], {label: [] for label in cases}
        for _ in range(ROUNDS):
            bare.append(cost([sys.executable, "-c", "pass"])[0])
            for label, case in cases.items():
                seconds, printed = hook(*case)
                assert not printed, label
                times[label].append(seconds)
    print(f"python -c pass: {statistics.median(bare) * 1000:.1f} ms")
    for label, seconds in times.items():
        print(f"{statistics.median(seconds) / statistics.median(bare):5.1f}  {label}")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
