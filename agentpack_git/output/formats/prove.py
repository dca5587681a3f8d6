"""Perl's `prove`, and the diagnostics of Test::More. With `-v` the results themselves are read by `tap`."""

import re
from collections import deque

from agentpack_git.output.frames import Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_FAILED = lazy(r" *# +Failed test(?: '(.*?)')?(?: at (.+) line (\d+)\.)?$")
_PLACE = lazy(r"(?: *# +|(.*) )at (\S+) line (\d+)(?:, <\w*> \w+ \d+)?\.$")
_FILE = lazy(r"(\S+) +\(Wstat: (.*)\)$")
_NOISE = lazy(r" *# Looks like you|Dubious, test returned|Failed \d+/\d+ subtests|Test Summary Report|\S+\.t \.\.+ ok$")


def read(page: LogPage, report: LogReport) -> None:
    said: deque[str] = deque(maxlen=200)  # By `die` and `warn`, which look alike.
    explained: set[str] = set()
    totals = ""
    for index, line in page.free():
        if failed := _FAILED.match(line):
            report.failures.add(failure := _explain(page, index, failed))
            explained.update(frame.path for frame in failure.frames)
        elif (place := _PLACE.match(line)) and place[1]:
            said.append(line)
            continue
        elif (file := _FILE.match(line)) and "Failed: " in file[2]:
            reasons = page.take(index, page.under(index))
            if _failed_otherwise(file[2], reasons, has_named_failures=file[1] in explained):
                own = [words for words in said if f" at {file[1]} line " in words]
                report.failures.add(Failure(file[1], page.numbers[index], (own or list(said))[-5:] + reasons))
        elif counts := re.match(r"Files=\d+, Tests=\d+", line):
            totals = counts[0]
        elif totals and line.startswith("Result: "):
            report.end("tap", f"{totals}, {line}", failed=line != "Result: PASS")
        elif not _NOISE.match(line):
            continue
        page.claim(index)


def _failed_otherwise(status: str, reasons: list[str], *, has_named_failures: bool) -> bool:
    """Whether a file in the closing report failed in a way that its tests' own failures do not tell."""
    if any("Parse errors" in text for text in reasons):
        return True
    return not status.startswith("0 ") if status.endswith("Failed: 0") else not has_named_failures


def _explain(page: LogPage, index: int, failed: re.Match[str]) -> Failure:
    stop = page.until(index + 1, lambda line: not re.match(r" *#(?: {2}|$)", line) or _FAILED.match(line))
    body = page.take(index, stop)
    path, number = failed[2], failed[3]
    if body and (place := _PLACE.match(body[0])):
        body, path, number = body[1:], place[2], place[3]
    frames = [Frame.at(path, number, f"{path} line {number}")] if path else []
    return Failure(failed[1] or "test", page.numbers[index], [line.lstrip(" #") for line in body], frames)
