"""Time and memory of `compress-output` on huge logs, against a Python loop that only strips colour codes.

    python tests/benchmarks/output_speed.py [--megabytes 200] [--only NAME ...]

Each log is generated with a fixed seed and has one failure planted in its middle, which the summary must hold. Both
programs run as child processes, one after the other; CPU time is user plus system. `start-up` compares a three-line
input with importing pygit2, click and sqlite3.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BASELINE = r"""
import re, sys
colour = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
for line in open(sys.argv[1], encoding="utf-8", errors="replace"):
    colour.sub("", line)
"""
PLANTED = "ValueError: planted in the middle"
RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("etaoinshrdlucmfwyp", k=RANDOM.randint(3, 9))) for _ in range(5000)]


def words(count, joint=" "):
    return joint.join(RANDOM.choices(WORDS, k=count))


def service(n):
    level, what = ("ERROR", "upstream timed out") if n % 200 == 0 else ("INFO", f"GET /api/{WORDS[n % 40]}/{n}")
    stamp = f"2025-03-09 10:{n // 60 % 60:02}:{n % 60:02},{n % 997:03}"
    return f"{stamp} \x1b[32m{level}\x1b[0m worker-{n % 8} {what} in {n % 91} ms"


LOGS = {
    "service": service,
    "pytest": lambda n: (
        f"tests/test_{WORDS[n // 9000]}.py::test_{WORDS[n % 300]}[{n}] \x1b[32mPASSED\x1b[0m [ {n % 99}%]"
    ),
    "no-repeats": lambda n: words(11),
    "all-errors": lambda n: f"src/{words(2, '/')}.c:{n % 900}:5: error: '{words(1)}' undeclared in {words(4)}",
    "one-line": lambda n: words(11),
    "diff": lambda n: (
        f"diff --git a/f{n}.py b/f{n}.py\n--- a/f{n}.py\n+++ b/f{n}.py\n@@ -1,50 +1,50 @@\n"
        + "\n".join(f"{sign}{words(9)}" for sign in " " * 20 + "-+" * 10 + " " * 20)
    ),
    "search": lambda n: f"src/{WORDS[n // 5000]}/f{n // 20}.py:{n % 20 + 1}:{words(8)}",
    "listing": lambda n: f"./{WORDS[n // 90000]}/{WORDS[n // 300 % 5000]}/{words(3, '_')}.py",
}


def generate(path, name, size):
    end, n = " " if name == "one-line" else "\n", 0
    with path.open("w") as log:
        for goal, last in ((size // 2, PLANTED + end), (size, "")):
            while log.tell() < goal:
                log.write("".join(LOGS[name](at) + end for at in range(n, n + 500)))
                n += 500
            log.write(last)


def measure(command, cwd):
    """Wall seconds, CPU seconds, peak megabytes and output."""
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE) as child:
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes, output


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=[*LOGS, "start-up"], default=[*LOGS, "start-up"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        log = Path(folder, "input.log")
        ours = [sys.executable, "-m", "agentpack_git", "compress-output", log]
        for name in args.only:
            if name == "start-up":
                log.write_text(
                    "tests/test_a.py .F [100%]\nFAILED tests/test_a.py::test_b\n1 failed, 1 passed in 0.1s\n"
                )
                imports = [sys.executable, "-c", "import pygit2, click, sqlite3"]
                runs = [(measure(ours, folder), measure(imports, folder)) for _ in range(15)]
                wall, cpu = (statistics.median(a[at] / b[at] for a, b in runs) for at in (0, 1))
                print(f"{name:11} wall {wall:.2f}x  cpu {cpu:.2f}x")
                continue
            generate(log, name, args.megabytes * 1_000_000)
            base_wall, base_cpu, _, _ = measure([sys.executable, "-c", BASELINE, log], folder)
            wall, cpu, megabytes, summary = measure(ours, folder)
            print(
                f"{name:11} wall {wall / base_wall:.1f}x  cpu {cpu / base_cpu:.1f}x ({cpu:.1f} s)"
                f"  peak {megabytes:.0f} MB  planted failure {'kept' if PLANTED in summary else 'LOST'}",
                flush=True,
            )


if __name__ == "__main__":
    main()
