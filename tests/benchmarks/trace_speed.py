"""Time and memory of `trace` after `init`, as ratios within one run.

    trace_speed.py REPOSITORY [--rounds 15] [--files 50000] [--hub sympify]

The method and the yardstick are those of pack_speed.py. Each round starts at another top-level definition. A chain
ends at the last callee in the tree of its start, and strangers are two of the starts, which seldom have a chain.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from pack_speed import TOOL, clone_of, compare, measure, multiply, new_names


def questions(clone, rounds, hub):
    """The arguments for each kind of question, one list for each round."""
    pairs = []
    for name in new_names(clone):
        listed = subprocess.run([TOOL, "trace", name, "--json"], cwd=clone, capture_output=True, text=True).stdout
        calls = json.loads(listed or "{}").get("calls", [])
        if len(calls) >= 10 and calls[0]["from"] != calls[-1]["to"]:
            pairs.append((calls[0]["from"], calls[-1]["to"]))
        if len(pairs) == rounds:
            break
    starts = [start for start, _ in pairs]
    return {
        "a chain": pairs,
        "a tree": [(start,) for start in starts],
        "callers": [(start, "--callers") for start in starts],
        "strangers": list(zip(starts, [*starts[1:], starts[0]], strict=True)),
        "a chain to the hub": [(start, hub) for start in starts[:3]],
        "all callers of the hub": [(hub, "--callers", "--depth", "99")] * 3,
    }


def run(original, large, rounds, hub):
    def on_the_original(_, arguments):
        return measure(arguments, original)

    for kind, asked in questions(original, rounds, hub).items():
        commands = [["trace", *arguments] for arguments in asked]
        compare(kind, original, len(commands), iter(commands).__next__)
        if large:
            compare(f"many files: {kind}", large, len(commands), iter(commands).__next__, on_the_original)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--files", type=int, help="also hold a clone with so many files against the original")
    parser.add_argument("--hub", default="sympify", help="a function that everything calls")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as other:
        original, large = clone_of(args.repository, scratch), None
        measure([TOOL, "init"], original)
        if args.files:
            multiply(large := clone_of(args.repository, other), args.files)
            measure([TOOL, "init"], large)
        run(original, large, args.rounds, args.hub)
