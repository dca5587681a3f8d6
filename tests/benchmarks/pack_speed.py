"""Time and memory of `pack`, `find` and `retrieve`, as ratios within one run.

    pack_speed.py REPOSITORY [--rounds 15] [--files 50000]

Works in a scratch clone. Each figure is a median of rounds in which the command and its yardstick take turns. The
yardstick of warm runs is `python -c 'import pygit2, click, sqlite3'`; that of a cold one is parsing every file that
has a grammar once, on one core. A new task is the subject of a commit, and a name is a top-level definition; none is
asked for twice. Set TIKTOKEN_CACHE_DIR for exact counts.
"""

import argparse
import compileall
import itertools
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import agentpack_git

TOOL = str(Path(sys.executable).with_name("git-agentpack"))
IMPORT = [sys.executable, "-c", "import pygit2, click, sqlite3"]
PARSE_ALL = """
import subprocess
from tree_sitter_language_pack import get_parser
languages = {"py": "python", "js": "javascript", "ts": "typescript", "go": "go", "rs": "rust", "java": "java", "c": "c"}
parsers = {}
for path in subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\\0"):
    if language := languages.get(path.rpartition(".")[2]):
        parsers[language] = parsers.get(language) or get_parser(language)
        parsers[language].parse(open(path, "rb").read())
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    """With the child processes'. Other work on the machine changes it less than it does `seconds`."""
    megabytes: float = 0.0
    """At the peak of the largest process."""


def git(clone, *args):
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    return subprocess.run(["git", *identity, *args], cwd=clone, check=True, capture_output=True, text=True).stdout


def clone_of(repository, scratch):
    compileall.compile_dir(agentpack_git.__path__[0], quiet=1)  # As pip does.
    git(scratch, "clone", "-q", "--shared", str(repository.resolve()), "clone")
    settle(Path(scratch) / "clone")
    return Path(scratch) / "clone"


def settle(clone):
    """Git reads again any file that is as new as the index."""
    time.sleep(1.1)
    git(clone, "status")


def new_tasks(clone):
    subjects = git(clone, "log", "--no-merges", "-3000", "--format=%s").splitlines()
    return shuffled(subject for subject in subjects if len(subject) > 40 and not subject.startswith("-"))


def new_names(clone):
    lines = git(clone, "grep", "-hE", "^(export |pub )?(class|def|fn|func|function) ", "--", ":!*test*")
    return shuffled(re.findall(r"(?m)^(?:export |pub )?\w+ ([A-Za-z]\w{4,})", lines))


def shuffled(texts):
    found = sorted(set(texts))
    random.Random(0).shuffle(found)
    return iter(found)


def measure(command, clone):
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=clone, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in ((0, 1) if "trace" in command else (0,)), command  # 1: no chain.
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes)


def report(name, ours, theirs):
    our, their = (Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in (ours, theirs))
    ratios = f"{our.seconds / their.seconds:5.2f}x, in CPU time {our.cpu / their.cpu:5.2f}x"
    peak = f"{max(cost.megabytes for cost in ours):4.0f} MB" if our.megabytes else ""
    print(f"{name:36} {ratios}  {our.seconds:6.3f} s against {their.seconds:.3f} s  {peak}", flush=True)


def compare(name, clone, rounds, command, yardstick=lambda clone, _: measure(IMPORT, clone), before=lambda: None):
    """`command` gives the arguments for each round, and `yardstick` the cost to hold them against."""
    ours, theirs = [], []
    for _ in range(rounds):
        before()
        arguments = [TOOL, *command()]
        ours.append(measure(arguments, clone))
        theirs.append(yardstick(clone, arguments))
    report(name, ours, theirs)


def multiply(clone, files):
    """Copies of every file, each with its own content, as one commit. Every word then has that many more hits."""
    paths = [path for path in git(clone, "ls-files", "-z").split("\0") if (clone / path).is_file()]
    for copy, (number, path) in itertools.product(range(round(files / len(paths)) - 1), enumerate(paths)):
        target = clone / f"copy{copy}" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes((clone / path).read_bytes() + f"\n# variant{copy} of file{number}\n".encode())
    git(clone, "-c", "core.compression=1", "add", "-A")
    git(clone, "commit", "-qm", "Multiply")
    settle(clone)


def usual_source(clone):
    sources = (path for path in git(clone, "ls-files").splitlines() if path.endswith((".py", ".ts", ".go", ".rs")))
    return next(path for path in sources if 20_000 < (clone / path).stat().st_size < 60_000)


def edit(path):
    with path.open("a") as file:
        file.write(f"\nedit_{path.stat().st_size} = 1\n")


def run(clone, rounds):
    tasks, names = new_tasks(clone), new_names(clone)
    edited = usual_source(clone)

    def pack():
        return ["pack", next(tasks)]

    def find():
        return ["find", next(names)]

    def parse_all(clone, _):
        return measure([sys.executable, "-c", PARSE_ALL], clone)

    def forget():
        shutil.rmtree(clone / ".git/agentpack", ignore_errors=True)

    compare("the first find, no init", clone, 3, find, before=forget)
    compare("the first pack, no init", clone, 3, pack, parse_all, forget)
    compare("a pack of a new task, no init", clone, rounds, pack)
    compare("init", clone, 1, lambda: ["init"], parse_all, forget)
    compare("a pack of a new task", clone, rounds, pack)
    compare("find", clone, rounds, find)
    compare("find --uses", clone, rounds, lambda: [*find(), "--uses"])
    compare("retrieve", clone, rounds, lambda: ["retrieve", f"{edited}:1-40"])
    compare("a pack of a new task, after an edit", clone, rounds, pack, before=lambda: edit(clone / edited))
    git(clone, "checkout", "--", edited)


def run_large(large, original, rounds):
    tasks, names = new_tasks(original), new_names(original)

    def on_the_original(_, arguments):
        return measure(arguments, original)

    def edit_both():
        for clone in (large, original):
            edit(clone / edited)

    edited = usual_source(original)
    compare("many files: init", large, 1, lambda: ["init"])
    for when, before in (("", lambda: None), (", after an edit", edit_both)):
        compare(f"many files: a pack{when}", large, rounds, lambda: ["pack", next(tasks)], on_the_original, before)
        compare(f"many files: find{when}", large, rounds, lambda: ["find", next(names)], on_the_original, before)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--files", type=int, help="also hold a clone with so many files against the original")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as other:
        original = clone_of(args.repository, scratch)
        run(original, args.rounds)
        if args.files:
            large = clone_of(args.repository, other)
            multiply(large, args.files)
            run_large(large, original, args.rounds)
