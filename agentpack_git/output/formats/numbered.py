"""Runners that number their failures under a heading and end with one line of totals: Jasmine, RSpec and PHPUnit."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import PATH, Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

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


def read(page: LogPage, report: LogReport) -> None:
    start, failing = None, None
    for index, line in page.free():
        if heading := _HEADING.match(line):
            failing = any(heading.groups())
        elif (title := _TITLE.match(line)) and failing is not None:
            body = page.take(index, page.until(index + 1, _ends))
            if failing:
                report.failures.add(_explain(Failure(title[1], page.numbers[index]), body))
        elif totals := _TOTALS.match(line):
            report.end(totals.lastgroup or "", line, failed=bool(_FAILED.search(line)))
            page.mark_run(index if start is None else start, index)
            start, failing = None, None
        elif line.endswith(")") and re.search(r" \(FAILED - \d+\)$", line):
            pass  # RSpec's documentation format: it is told below.
        elif line == "Started" or line.startswith("PHPUnit "):
            start = index
        elif not (report.failures and re.match(r"(?:FAILURES|ERRORS)!$|Failed examples:$|rspec \S+:\d+ # ", line)):
            continue
        page.claim(index)


def _ends(line: str) -> bool:
    return any(pattern.match(line) for pattern in (_TITLE, _HEADING, _TOTALS, _CLOSING))


def _explain(failure: Failure, body: list[str]) -> Failure:
    failure.frames = [Frame.at(found[1], found[2]) for line in body[::-1] if (found := _FRAME.match(line))]
    return stacks.javascript(failure, (line for line in body if line.strip() not in _LABELS and not _FRAME.match(line)))
