"""A unified diff inside other output, as formatters and snapshot checks print. Its lines are code, not failures."""

from agentpack_git.output import printed_diff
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
    changes: list[str] = []
    while header := printed_diff.HUNK.match(page.line(at)):
        start, at = at + 1, printed_diff.OpenHunk(header).read(page.lines, at + 1)
        changes += (line for line in page.lines[start:at] if line.startswith(("+", "-")))
    return at, changes
