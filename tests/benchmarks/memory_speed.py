"""How long `why`, `memory QUERY` and `learn` take: memory_speed.py REPOSITORY TARGET...

`why` and a search for the target's name are set against `git log -L` on its lines plus the import of pygit2, click and
sqlite3. `learn` reads the last 500 and then the last 5,000 commits, each in a fresh clone. Times are CPU seconds, so a
busy machine does not skew them.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from agentpack_git.code import targets
from agentpack_git.git import history
from agentpack_git.git.repo import discover
from agentpack_git.index import corpus

ROUNDS = 5


def seconds(*command, cwd):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def clone(source, folder):
    subprocess.run(["git", "clone", "-q", "--shared", source, folder], check=True)
    return discover(folder)


def why(repo, target):
    files = corpus.of_work_tree(repo)
    found, symbols = targets.resolve(target, files, repo.root)
    ranges = [f"-L{symbol.start},{symbol.end}:{found.path}" for symbol in symbols]
    floor = (sys.executable, "-c", "import pygit2, click, sqlite3")
    search = ("git", "agentpack", "memory", found.symbol.rpartition(".")[2])
    commands = [("git", "agentpack", "why", target), search, ("git", "log", *ranges), floor]
    rounds = [[seconds(*command, cwd=repo.root) for command in commands] for _ in range(ROUNDS)]
    asked, searched, log, imports = map(statistics.median, zip(*rounds, strict=True))
    both = log + imports
    print(f"{target}: why {asked / both:.2f}x, memory {searched / both:.2f}x of {log:.2f} + {imports:.2f} s")


def learn(repo, count):
    since = history.recent(repo, repo.head(), count + 1)[-1]
    read = len(history.recent(repo, repo.head(), 1 << 20, since))
    taken = seconds("git", "agentpack", "learn", "--since", since, cwd=repo.root)
    print(f"learn, {read:,} commits without merges: {taken:.2f} s")


def main(source, *targets):
    with tempfile.TemporaryDirectory() as work:
        repo = clone(source, Path(work, "why"))
        for target in targets:
            why(repo, target)
        for count in (500, 5000):
            learn(clone(source, Path(work, str(count))), count)


if __name__ == "__main__":
    main(*sys.argv[1:])
