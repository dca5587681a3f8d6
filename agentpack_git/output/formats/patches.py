"""A unified diff inside other output, as formatters and snapshot checks print. Its lines are code, not failures."""

import re

from agentpack_git.output.report import Failure, LogPage, LogReport


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free(quoted=True):
        if line.startswith("--- ") and page.line(index + 1).startswith("+++ ") and page.line(index + 2)[:3] == "@@ ":
            changes, at = [], index + 2
            while hunk := re.match(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@", page.line(at)):
                old, new = int(hunk[1] or 1), int(hunk[2] or 1)
                at += 1
                while (old > 0 or new > 0) and at < len(page.lines) and (sign := page.lines[at][:1]) in " +-\\":
                    old, new = old - (sign in " -"), new - (sign in " +")
                    changes += [page.lines[at]] if sign in ("+", "-") else []
                    at += 1
            page.claim(index, at)
            name = page.lines[index + (page.lines[index + 1] != "+++ /dev/null")][4:].partition("\t")[0]
            report.printed.add(Failure(name, page.numbers[index], ["diff", *changes], label=""))
