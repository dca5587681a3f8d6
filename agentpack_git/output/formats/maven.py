"""Maven with Surefire or Failsafe, versions 2 and 3. Compiler errors are read by `diagnostics`."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_LEVEL = lazy(r"\[(?:INFO|WARNING|WARN|ERROR)\] ?")
_TITLE = lazy(r"(.+?)(?: --)? +Time elapsed: .*<<< (FAILURE|ERROR)!$")
_TOTALS = lazy(r"Tests run: \d+, Failures: (\d+), Errors: (\d+).*")
_HEADING = lazy(r"(Failures|Errors|Failed tests|Tests in error|Flakes|Flaked tests): *(.*)")
_LISTED = lazy(r" *(Run \d+: )?([\w.$]+)(\S*?)(?::\d+\S*)?(?::? (.*))?$")
_ADVICE = lazy(
    r"$|-> \[Help|\[Help \d|To see the full stack|Re-run Maven|For more information about|Please refer to|See .* for "
    r"|See dump files|After correcting the problems| +mvn <|COMPILATION ERROR|\d+ errors?$|Failed to execute goal"
    r".*(?:There (?:are|were) test failures|Compilation failure)"
)


def read(page: LogPage, report: LogReport) -> None:
    start, heading = None, ""
    explained: list[Failure] = []
    methods: set[str] = set()
    for index, line in page.free():
        level = _LEVEL.match(line)
        text = line[level.end() :] if level else line
        if counts := _TOTALS.match(text):
            if "Time elapsed" not in text:
                failed = counts[1] != "0" or counts[2] != "0"
                # A test that passed when it was run again is not counted as failed.
                for failure in explained:
                    (report.failures if failed else report.printed).add(failure)
                report.end("maven", text, failed=failed)
                page.mark_run(index if start is None else start, index)
                start, heading, explained = None, "", []
        elif title := _TITLE.match(text):
            failure = Failure(title[1], page.numbers[index], label="FAIL" if title[2] == "FAILURE" else "ERROR")
            explained.append(stacks.java(failure, page.take(index, _trace_end(page, index + 1))))
            methods.update(re.findall(r"\w+", title[1]))
        elif found := _HEADING.match(text):
            heading = found[1]
        elif heading and text.startswith("  ") and (level or line[2] != " ") and (listed := _LISTED.match(text)):
            page.skim(index, page.until(index + 1, _ends_entry))
            if not heading.startswith("Flak") and not listed[1] and listed[2].rpartition(".")[2] not in methods:
                name, _, message = text.strip().partition(" ")
                explained.append(Failure(name, page.numbers[index], [message]))
        elif text.strip() == "T E S T S":
            report.notice("maven")
            start = index
        elif text.startswith("Scanning for projects"):
            report.begin("maven")
        elif text in ("BUILD SUCCESS", "BUILD FAILURE"):
            report.end("maven", text, failed=text == "BUILD FAILURE")
        elif not (level and _ADVICE.match(text)):
            continue
        page.claim(index)
    for failure in explained:
        report.notice("maven")
        report.failures.add(failure)


def _ends_entry(line: str) -> bool:
    return not line or line.startswith(("[", "  ", "Tests run: "))


def _trace_end(page: LogPage, start: int) -> int:
    """A message may hold blank lines; once the frames have begun, a blank line ends the trace."""
    stop = page.until(start, lambda line: _LEVEL.match(line) or _TITLE.match(line) or stacks.JAVA_FRAME.match(line))
    return page.until(stop, lambda line: not line or _LEVEL.match(line) or _TITLE.match(line))
