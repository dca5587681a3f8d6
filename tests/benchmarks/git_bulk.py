"""What parsing adds to Git's own time on the bulk paths: `python tests/benchmarks/git_bulk.py REPOSITORY`."""

import os
import statistics
import subprocess
import sys

from agentpack_git.git import changes, commits, history, trees
from agentpack_git.git.repo import discover, id_lines

ROUNDS = 9


def cpu_seconds(work):
    """With that of child processes. `os.times` counts in ticks, so short work is repeated."""
    began, runs = sum(os.times()[:4]), 0
    while (spent := sum(os.times()[:4]) - began) < 0.3:
        work()
        runs += 1
    return spent / runs


def main(folder):
    repo = discover(folder)
    oids = history.recent(repo, "HEAD", 4000)

    def git(*arguments, stdin=b""):
        return lambda: subprocess.run(["git", *arguments], cwd=repo.root, input=stdin, capture_output=True, check=True)

    raw = (*changes.RAW, "--no-renames")
    rows = {
        "4,000 commits": (lambda: commits.skim(repo, oids), git(*raw, "--stdin", stdin=id_lines(oids))),
        "a tree's files": (lambda: trees.files(repo, oids[0]), git("ls-tree", "-r", "-z", oids[0])),
        "two commits' changes": (lambda: changes.between(repo, oids[-1], oids[0]), git(*raw, oids[-1], oids[0])),
    }
    for name, sides in rows.items():
        rounds = [[cpu_seconds(side) for side in sides] for _ in range(ROUNDS)]
        ours, bare = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{name}: {ours * 1000:.1f} ms, {ours / bare:.2f} times git alone")


if __name__ == "__main__":
    main(sys.argv[1])
