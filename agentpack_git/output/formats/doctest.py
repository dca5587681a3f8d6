"""Python's doctest, run by itself or by Sphinx. Under pytest it is read by `pytest`."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport, indent

_TITLE = lazy(r'File "(.+)", line (\d+|\?), in (.+)')
_PART = lazy(r"(?:Expected|Got)(?::| nothing)$|Exception raised:$|Differences \(")


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if (title := _TITLE.match(line)) and page.line(index + 1) == "Failed example:":
            example = page.under(index + 1)
            stop = page.until(example, lambda text: text and not indent(text) and not _PART.match(text))
            place = [Frame.at(title[1], title[2], f"{title[1]}, line {title[2]}")] if title[2] != "?" else []
            failure = Failure(title[3], page.numbers[index], [f">>> {page.line(index + 2).strip()}"], place)
            body = (text for text in page.lines[example:stop] if text != "Exception raised:")
            report.failures.add(stacks.python(failure, body))
            page.claim(index, stop)
        elif line in ("Trying:", "Expecting:") or re.match(r"\d+ items? had failures:$", line):
            page.claim(index, page.under(index))
        elif totals := re.match(r"\*\*\*Test Failed\*\*\* (.*)\.$", line):
            page.claim(index)
            report.end("doctest", totals[1], failed=True)
