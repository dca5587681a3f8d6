"""A unified diff inside other output, as formatters and snapshot checks print. Its lines are code, not failures."""

import re

from agentpack_git.output.report import Failure, LogPage, LogReport


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free(quoted=True):
        if line.startswith("--- ") and page.line(index + 1).startswith("+++ ") and page.line(index + 2)[:3] == "@@ ":
            stop, changes = _hunks(page, index + 2)
            page.claim(index, stop)
            named = line if page.lines[index + 1] == "+++ /dev/null" else page.lines[index + 1]
            name = named[4:].partition("\t")[0]
            report.printed.add(Failure(name, page.numbers[index], ["diff", *changes], label=""))


def _hunks(page: LogPage, at: int) -> tuple[int, list[str]]:
    """Where the hunks that begin `at` end, and their changed lines."""
    changes = []
    while hunk := re.match(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@", page.line(at)):
        old, new = int(hunk[1] or 1), int(hunk[2] or 1)
        at += 1
        while (old > 0 or new > 0) and at < len(page.lines) and (sign := page.lines[at][:1] or " ") in " +-\\":
            if sign in " -":
                old -= 1
            if sign in " +":
                new -= 1
            if sign in "+-":
                changes.append(page.lines[at])
            at += 1
    return at, changes
