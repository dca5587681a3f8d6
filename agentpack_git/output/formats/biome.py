"""Biome's linter and formatter."""

from agentpack_git.output.frames import Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

# The closing remark has such a title too, with no file in it.
_TITLE = lazy(r"((\S+?\.\w+)(?::(\d+):\d+)?) ([\w/]+) +(?:FIXABLE +)?━{4,}$")
_NO_ERROR = ("!", "⚠", "i", "ℹ")


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if title := _TITLE.match(line):
            place, path, number, rule = title.groups()
            body = [text.strip() for text in page.take(index, page.under(index)) if text.strip()]
            mark, _, said = (body[0] if body else "").partition(" ")
            findings = report.warnings if mark in _NO_ERROR else report.failures
            frame = Frame.at(path, number or 1, place)
            findings.add(Failure(place, page.numbers[index], [f"{rule}: {said}"], [frame], label=""))
