"""Break functions one at a time, and see whether a test that then fails is among the first three that `impact` names.

    impact_breakage.py CHECKOUT SOURCE_FOLDER TEST_COMMAND ALL_TESTS [--count 20] [--seed 1]
    impact_breakage.py jinja src "pytest -qx" tests

A function of Python or JavaScript is broken by a `return` before its first statement. TEST_COMMAND takes test files,
and must pass on ALL_TESTS in the clean checkout. A break that no test notices is not counted.
"""

import argparse
import ast
import random
import shlex
import subprocess
from pathlib import Path

from agentpack_git.code.outline import outline
from agentpack_git.git.repo import discover
from agentpack_git.impact.analysis import of_work
from agentpack_git.progress import silent


def breaks(path):
    """(name, the file's text with that function broken)."""
    text = path.read_text()
    lines = text.split("\n")
    if path.suffix == ".py":
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef) and (body := node.body[bool(ast.get_docstring(node)) :]):
                row = min(part.lineno for part in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
                if not lines[row][: body[0].col_offset].strip():
                    yield node.name, "\n".join([*lines[:row], " " * body[0].col_offset + "return None", *lines[row:]])
    else:
        for found in outline(path.name, text).definitions:
            if found.kind in ("function", "method") and lines[found.body - 1].endswith("{"):
                yield found.name, "\n".join([*lines[: found.body], "  return;", *lines[found.body :]])


def passes(command, tests, checkout):
    try:
        done = subprocess.run([*shlex.split(command), *tests], cwd=checkout, capture_output=True, timeout=180)
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("source")
    parser.add_argument("command")
    parser.add_argument("all_tests", nargs="+")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    assert passes(args.command, args.all_tests, args.checkout), "the tests fail before any break"
    paths = sorted(path for path in (args.checkout / args.source).rglob("*") if path.suffix in (".py", ".js"))
    cases = [(path, name, text) for path in paths for name, text in breaks(path)]
    random.Random(args.seed).shuffle(cases)
    hits = []
    for path, name, text in cases:
        sound = path.read_bytes()
        try:
            path.write_text(text)
            first = [test.path for test in of_work(discover(args.checkout), None, silent).tests[:3]]
            # A file that is no part of the suite takes a place, and counts for nothing.
            suite = [test for test in first if str(Path(test).parent) in args.all_tests]
            runnable = [test for test in suite if Path(test).name not in ("conftest.py", "__init__.py")]
            hit = bool(runnable) and not passes(args.command, runnable, args.checkout)
            if hit or not passes(args.command, args.all_tests, args.checkout):
                hits.append(hit)
                print("found " if hit else "MISSED", path.name, name, *first, flush=True)
        finally:
            path.write_bytes(sound)
        if len(hits) == args.count:
            break
    print(f"{sum(hits)} of {len(hits)}")


if __name__ == "__main__":
    main()
