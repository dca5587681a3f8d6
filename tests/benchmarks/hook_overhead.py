"""The CPU time that the hooks add to a commit, as a multiple of `python -c pass`.

Commits with and without the hooks take turns, with a task saved and output captured. The worker is waited for between
commits, outside the timing, so each timed commit starts one.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from agentpack_git.api import packs, setup
from agentpack_git.git.repo import discover
from agentpack_git.store import queue

ROUNDS = 15


def timed(*command, cwd=None):
    """CPU seconds of the command and of all that it waits for. The detached worker is not among them."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def scratch(folder):
    """A repository with one commit."""
    timed("git", "init", "-q", folder)
    for key in ("user.name", "user.email"):
        timed("git", "config", key, "benchmark", cwd=folder)
    (folder / "invoice.py").write_text("total = 0\n")
    timed("git", "add", ".", cwd=folder)
    timed("git", "commit", "-m", "Start", cwd=folder)
    return folder


def main():
    with tempfile.TemporaryDirectory() as work:
        plain, hooked = scratch(Path(work, "plain")), scratch(Path(work, "hooked"))
        setup.init(cwd=hooked)
        linked = Path(work, "linked")
        timed("git", "worktree", "add", linked, cwd=hooked)
        for folder in (hooked, linked):
            packs.pack("round the invoice total", cwd=folder)
        times = {plain: [], hooked: [], linked: [], "python": []}
        for number in range(1, ROUNDS + 1):
            times["python"].append(timed(sys.executable, "-c", "pass"))
            for folder in (plain, hooked, linked):
                (folder / "invoice.py").write_text(f"total = {number}\n")
                times[folder].append(timed("git", "commit", "-am", "Change", cwd=folder))
                queue.wait(discover(folder))
        without, with_hooks, in_linked, python = (statistics.median(values) * 1000 for values in times.values())
    print(f"commit {without:.1f} ms, with hooks {with_hooks:.1f} ms, python -c pass {python:.1f} ms")
    print(f"the hooks add {(with_hooks - without) / python:.2f}x")
    print(f"in a linked work tree they add {(in_linked - without) / python:.2f}x")


if __name__ == "__main__":
    main()
