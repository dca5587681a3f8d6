"""CMake's test driver. What `--output-on-failure` shows of a test is left to the format of the test's own runner."""

import re

from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_START = lazy(r" +Start +\d+: ")
_RESULT = lazy(r" *(?:\d+/\d+ )?Test +#\d+: (.+?) \.* *(?:Passed|(?:[A-Z][a-z ]+)?\*\*\*.*?) +[\d.]+ sec$")
_TOTALS = lazy(r"\d+% tests passed(?:, (\d+) tests? failed)? out of \d+$")
_LISTED = lazy(r"\s+\d+ - (.+?) \((.+?)\)")
_BRIEF = 6
"""Output this short is the failure's message."""


def read(page: LogPage, report: LogReport) -> None:
    failed: dict[str, Failure] = {}
    named: set[str] = set()
    for index, line in page.free():
        if _START.match(line):
            report.notice("ctest")
        elif result := _RESULT.match(line):
            outcome = " ".join(line[result.end(1) :].lstrip(" .").replace("***", " ").split()[:-2]).rstrip(":")
            if outcome not in ("Passed", "Skipped", "Not Run (Disabled)"):
                stop = page.until(index + 1, lambda text: any(end.match(text) for end in (_START, _RESULT, _TOTALS)))
                brief = sum(map(bool, page.lines[index + 1 : stop])) <= _BRIEF
                printed = page.take(index, stop) if brief else []
                failed[result[1]] = Failure(result[1], page.numbers[index], [*printed, f"({outcome})"])
            elif result[1] in failed:  # With --repeat until-pass.
                report.add_flaky(failed.pop(result[1]))
        elif totals := _TOTALS.match(line):
            report.failures.extend(failed.values())
            named, failed = set(failed), {}
            report.end("ctest", line, failed=bool(totals[1] and totals[1].strip("0")))
        elif line == "The following tests FAILED:":
            for at in range(index + 1, page.until(index + 1, lambda text: not _LISTED.match(text))):
                if (listed := _LISTED.match(page.lines[at])) and listed[1] not in named:
                    report.failures.add(Failure(listed[1], page.numbers[at], [f"({listed[2]})"]))
                page.claim(at)
        elif not (named and re.match(r"Errors while running CTest|Use \"--rerun-failed", line)):
            continue
        page.claim(index)
    report.failures.extend(failed.values())
