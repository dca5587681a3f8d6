"""The spec and dot reporters of `node --test`. Its TAP reporter is read by `tap`."""

import re

from agentpack_git.output.formats import stacks, tap
from agentpack_git.output.frames import mentioned
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_RESULT = lazy(r" *([✔✖▶﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$")


def read(page: LogPage, report: LogReport) -> None:
    start, suites, recap = None, set(), False
    inline: list[Failure] = []
    for index, line in page.free():
        if line == "✖ failing tests:":
            page.claim(index)
            inline, recap = [], True  # Each is told again below, with its place.
        elif line == "Failed tests:" and _RESULT.match(page.line(page.until(index + 1, bool))):
            page.claim(index)
            recap = True
            report.end("node", "no totals printed", failed=True)  # The dot reporter ends with this list.
        elif start is None and re.match(r"> node [^&;|]*--test\b[^&;|]*$", line):
            start = index  # npm names the command, and a file's output comes before its first result.
        elif line.startswith("ℹ tests "):
            tap.read_totals(page, report, "node", index)
            page.mark_run(index if start is None else start, index)
            start = None
        elif (result := _RESULT.match(line)) and (
            result[3]
            or result[1] == "▶"
            or page.line(index - 1)[:8] == "test at "
            or (start is not None and line[0] == " " and result[1] == "✖")  # One that never began has no time.
        ):
            page.claim(index)
            recap = recap and result[1] in "✖⚠"
            if not recap:
                report.notice("node")
                start = index if start is None else start
            if result[1] == "▶":
                suites.add(result[2])
            elif result[1] in "✖⚠":
                body = page.take(index, page.under(index))
                failure = stacks.javascript(Failure(result[2], page.numbers[index]), body)
                if page.line(index - 1).startswith("test at ") and all(frame.foreign for frame in failure.frames):
                    failure.frames = mentioned(page.lines[index - 1])
                said = "".join(failure.message).strip()
                if result[4] or (result[2] in suites and not said) or re.fullmatch(r"'\d+ subtests? failed'", said):
                    continue  # A test marked todo, or a suite that failed through its tests.
                (report.failures.add if recap else inline.append)(failure)
    for failure in inline:
        report.failures.add(failure)
