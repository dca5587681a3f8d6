"""Time and memory of `pack` and `retrieve`, as ratios within one run.

    pack_speed.py REPOSITORY [--rounds 9] [--times-ten]

Works in a scratch clone. Each figure is a median of rounds in which the command and its yardstick take turns. The
yardstick of warm runs is `python -c 'import pygit2, click, sqlite3'`; that of a cold one is parsing every file that
has a grammar once, on one core. Set TIKTOKEN_CACHE_DIR for exact counts.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def git(clone, *args):
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    return subprocess.run(["git", *identity, *args], cwd=clone, check=True, capture_output=True, text=True).stdout


def measure(command, clone):
    """Seconds, and the peak megabytes of the largest process."""
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=clone, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(name, clone, rounds, command, yardstick, before=lambda: None):
    ours, theirs = [], []
    for _ in range(rounds):
        before()
        ours.append(measure(command(), clone))
        theirs.append(measure(yardstick, clone)[0])
    seconds, base = statistics.median(row[0] for row in ours), statistics.median(theirs)
    memory = max(row[1] for row in ours)
    print(f"{name:34} {seconds / base:5.2f}x  {seconds:6.3f} s against {base:.3f} s  {memory:4.0f} MB", flush=True)
    return seconds


def multiply(clone):
    """Nine more copies of every file, each with its own content, as one commit."""
    paths = [path for path in git(clone, "ls-files", "-z").split("\0") if (clone / path).is_file()]
    for copy, (number, path) in itertools.product(range(9), enumerate(paths)):
        target = clone / f"copy{copy}" / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes((clone / path).read_bytes() + f"\n# variant{copy} of file{number}\n".encode())
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "Multiply")


def run(clone, rounds, times_ten):
    subjects = git(clone, "log", "--no-merges", "-300", "--format=%s").splitlines()
    task, *others = [subject for subject in subjects if len(subject) > 40][::5]
    sources = (path for path in git(clone, "ls-files").splitlines() if path.endswith((".py", ".ts", ".go", ".rs")))
    edited = next(path for path in sources if 20_000 < (clone / path).stat().st_size < 60_000)
    fresh, serial = iter(others), itertools.count()

    def pack():
        return [TOOL, "pack", task]

    def forget():
        shutil.rmtree(clone / ".git/agentpack", ignore_errors=True)

    def edit():
        with (clone / edited).open("a") as file:
            file.write(f"\nedit_{next(serial)} = 1\n")

    def commit():
        edit()
        git(clone, "commit", "-qam", "Edit")

    def settle():
        # Git reads again any file that is as new as the index.
        time.sleep(1.1)
        git(clone, "status")

    settle()
    cold = compare("cold pack", clone, 3, pack, [sys.executable, "-c", PARSE_ALL], forget)
    warm = compare("warm pack", clone, rounds, pack, IMPORT)
    compare("warm pack of a new task", clone, rounds, lambda: [TOOL, "pack", next(fresh)], IMPORT)
    compare("retrieve", clone, rounds, lambda: [TOOL, "retrieve", f"{edited}:1-40"], IMPORT)
    compare("pack after an edit", clone, rounds, pack, IMPORT, edit)
    compare("pack after a commit", clone, rounds, pack, IMPORT, commit)
    if times_ten:
        multiply(clone)
        settle()
        large_cold = compare("ten times the files, cold", clone, 1, pack, IMPORT, forget)
        large_warm = compare("ten times the files, warm", clone, rounds, pack, IMPORT)
        print(f"against the original: warm {large_warm / warm:.1f}x, cold {large_cold / cold:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--times-ten", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        git(scratch, "clone", "-q", "--shared", str(args.repository.resolve()), "clone")
        run(Path(scratch) / "clone", args.rounds, args.times_ten)
