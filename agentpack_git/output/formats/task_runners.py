"""What npm and pnpm add when a script fails. It says nothing new once the script's own failure has been read."""

from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import LogPage, LogReport

_ECHO = lazy(r"npm (?:error|ERR!) (?:code \d+$|(?:path|workspace|location) |command failed$)|Failed$")


def read(page: LogPage, report: LogReport) -> None:
    if report.failures:
        for index, line in page.free():
            if _ECHO.match(line):
                page.claim(index)
