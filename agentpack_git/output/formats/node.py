"""The spec and dot reporters of `node --test`. Its TAP reporter is read by `tap`."""

import re

from agentpack_git.output.formats import stacks, tap
from agentpack_git.output.frames import mentioned
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_RESULT = lazy(r" *([✔✖▶﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$")
_COMMAND = lazy(r"> node [^&;|]*--test\b[^&;|]*$")


def read(page: LogPage, report: LogReport) -> None:
    start = None
    recap = False  # Within the closing list of failures.
    suites: set[str] = set()
    inline: list[Failure] = []
    for index, line in page.free():
        if line == "✖ failing tests:":
            page.claim(index)
            inline, recap = [], True  # Each is told again below, with its place.
        elif line == "Failed tests:" and _RESULT.match(page.line(page.until(index + 1, bool))):
            page.claim(index)
            recap = True
            report.end("node", "no totals printed", failed=True)  # The dot reporter ends with this list.
        elif start is None and _COMMAND.match(line):
            start = index  # npm names the command, and a file's output comes before its first result.
        elif line.startswith("ℹ tests "):
            tap.read_totals(page, report, "node", index)
            page.mark_run(index if start is None else start, index)
            start = None
        elif (result := _RESULT.match(line)) and _is_nodes(page, index, result, in_run=start is not None):
            page.claim(index)
            recap = recap and result[1] in "✖⚠"
            if not recap:
                report.notice("node")
                start = index if start is None else start
            if failure := _failure(page, index, result, suites):
                add = report.failures.add if recap else inline.append
                add(failure)
    report.failures.extend(inline)


def _is_nodes(page: LogPage, index: int, result: re.Match[str], *, in_run: bool) -> bool:
    """Other runners use the same marks, but give no time with decimals."""
    if result[3] or result[1] == "▶" or page.line(index - 1).startswith("test at "):
        return True
    return in_run and result.string.startswith(" ") and result[1] == "✖"  # One that never began has no time.


def _failure(page: LogPage, index: int, result: re.Match[str], suites: set[str]) -> Failure | None:
    """None for a pass, a todo, a suite that failed through its tests, or a heading, which joins `suites`."""
    mark, name, _, directive = result.groups()
    if mark == "▶":
        suites.add(name)
    if mark not in "✖⚠":
        return None
    failure = stacks.javascript(Failure(name, page.numbers[index]), page.take(index, page.under(index)))
    if page.line(index - 1).startswith("test at ") and all(frame.foreign for frame in failure.frames):
        failure.frames = mentioned(page.lines[index - 1])
    said = "".join(failure.message).strip()
    if directive or (name in suites and not said) or re.fullmatch(r"'\d+ subtests? failed'", said):
        return None
    return failure
