"""Runners that number their failures or tests and end with one line of totals: Jasmine, RSpec, PHPUnit and CTest."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import PATH
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport

_TOTALS = lazy(
    r"(?P<jasmine>\d+ specs?, \d+ failures?.*)|(?P<rspec>\d+ examples?, \d+ failures?.*)"
    r"|(?P<phpunit>Tests: \d+, Assertions: \d.*|OK \(\d+ tests?, \d+ assertions?\)$)"
)
_FAILED = lazy(r"\b[1-9]\d* (?:failure|error)|(?:Failures|Errors): [1-9]")
_HEADING = lazy(r"(Failures):$|Pending:|There (?:was|were) \d+ (?:(failure|error)s?|[\w ]+):$")
_TITLE = lazy(r" {0,2}\d+\) (.+)")
_FRAME = lazy(rf"\s*(?:# )?({PATH}):(\d+)(?::in .*)?$")
_CLOSING = lazy(r"--$|Finished in |Suite error: |(?:FAILURES|ERRORS|WARNINGS)!$")
_LABELS = ("Message:", "Stack:", "at <Jasmine>")


def read_failures(page: LogPage, report: LogReport) -> None:
    failing = None
    for index, line in page.free():
        if heading := _HEADING.match(line):
            failing = any(heading.groups())
        elif (title := _TITLE.match(line)) and failing is not None:
            body = [text for text in page.take(index, page.until(index + 1, _ends)) if text.strip() not in _LABELS]
            if failing:
                report.failures.add(stacks.with_places(Failure(title[1], page.numbers[index]), body, _FRAME))
        elif totals := _TOTALS.match(line):
            report.end(totals.lastgroup or "", line, failed=bool(_FAILED.search(line)))
            page.leave_run(index)
            failing = None
        elif line.endswith(")") and re.search(r" \(FAILED - \d+\)$", line):
            pass  # RSpec's documentation format explains this failure further down.
        elif line == "Started" or line.startswith("PHPUnit "):
            page.run_start = index
        elif not (report.failures and re.match(r"(?:FAILURES|ERRORS)!$|Failed examples:$|rspec \S+:\d+ # ", line)):
            continue
        page.claim(index)


def _ends(line: str) -> bool:
    return any(pattern.match(line) for pattern in (_TITLE, _HEADING, _TOTALS, _CLOSING))


_CTEST_START = lazy(r" +Start +\d+: ")
_CTEST_RESULT = lazy(r" *(?:\d+/\d+ )?Test +#\d+: (.+?) \.* *(?:Passed|(?:[A-Z][a-z ]+)?\*\*\*.*?) +[\d.]+ sec$")
_CTEST_TOTALS = lazy(r"\d+% tests passed(?:, (\d+) tests? failed)? out of \d+$")
_CTEST_LISTED = lazy(r"\s+\d+ - (.+?) \((.+?)\)")
_CTEST_BRIEF_LINES = 6
"""A failed test's output of at most this many lines is taken for its message."""


def read_ctest(page: LogPage, report: LogReport) -> None:
    """A long output of a failed test is left to the format of the test's own runner."""
    failed: dict[str, Failure] = {}
    named: set[str] = set()
    for index, line in page.free():
        if _CTEST_START.match(line):
            report.notice("ctest")
        elif result := _CTEST_RESULT.match(line):
            outcome = " ".join(line[result.end(1) :].lstrip(" .").replace("***", " ").split()[:-2]).rstrip(":")
            if outcome not in ("Passed", "Skipped", "Not Run (Disabled)"):
                stop = page.until(
                    index + 1, lambda text: any(end.match(text) for end in (_CTEST_START, _CTEST_RESULT, _CTEST_TOTALS))
                )
                brief = sum(map(bool, page.lines[index + 1 : stop])) <= _CTEST_BRIEF_LINES
                printed = page.take(index, stop) if brief else []
                failed[result[1]] = Failure(result[1], page.numbers[index], [*printed, f"({outcome})"])
            elif result[1] in failed:  # With --repeat until-pass.
                report.add_flaky(failed.pop(result[1]))
        elif totals := _CTEST_TOTALS.match(line):
            report.failures.extend(failed.values())
            named, failed = set(failed), {}
            report.end("ctest", line, failed=bool(totals[1] and totals[1].strip("0")))
        elif line == "The following tests FAILED:":
            for at in range(index + 1, page.until(index + 1, lambda text: not _CTEST_LISTED.match(text))):
                if (listed := _CTEST_LISTED.match(page.lines[at])) and listed[1] not in named:
                    report.failures.add(Failure(listed[1], page.numbers[at], [f"({listed[2]})"]))
                page.claim(at)
        elif not (named and re.match(r"Errors while running CTest|Use \"--rerun-failed", line)):
            continue
        page.claim(index)
    report.failures.extend(failed.values())
