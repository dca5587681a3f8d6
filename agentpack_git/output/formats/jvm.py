"""Maven, with Surefire or Failsafe 2 and 3, and Gradle. What their compilers say is read by `diagnostics`."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport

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


def read_maven(page: LogPage, report: LogReport) -> None:
    reader = _Maven(page, report)
    for index, line in page.free():
        level = _LEVEL.match(line)
        text = line[level.end() :] if level else line
        if reader.read(index, text) or (level and _ADVICE.match(text)):
            page.claim(index)
    for failure in reader.explained:
        report.notice("maven")
        report.failures.add(failure)


class _Maven:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.heading = ""
        """The heading of the closing list that is being read, such as `Failures`."""
        self.explained: list[Failure] = []
        self.explained_methods: set[str] = set()

    def read(self, index: int, text: str) -> bool:
        """Read the line if it is Maven's, and return whether it is. `text` lacks the `[INFO]` before it."""
        page = self.page
        if counts := _TOTALS.match(text):
            if "Time elapsed" not in text:  # Totals with a time are those of one class.
                self._end_run(index, text, failed=counts[1] != "0" or counts[2] != "0")
        elif title := _TITLE.match(text):
            failure = Failure(title[1], page.numbers[index], label="FAIL" if title[2] == "FAILURE" else "ERROR")
            self.explained.append(stacks.java(failure, page.take(index, _trace_end(page, index + 1))))
            self.explained_methods.update(re.findall(r"\w+", title[1]))
        elif found := _HEADING.match(text):
            self.heading = found[1]
        elif self.heading.startswith("Flak") and (flaky := re.fullmatch(r"([\w.$]+)\.(\w+)\S*", text)):
            self._note_flaky(flaky[1].rpartition(".")[2], flaky[2])
        elif self.heading and text.startswith("  "):
            return self._read_listed(index, text)
        elif text.strip() == "T E S T S":
            self.report.notice("maven")
            page.run_start = index
        elif text.startswith("Scanning for projects"):
            self.report.begin("maven")
        elif text in ("BUILD SUCCESS", "BUILD FAILURE"):
            self.report.end("maven", text, failed=text == "BUILD FAILURE")
        else:
            return False
        return True

    def _read_listed(self, index: int, text: str) -> bool:
        listed = _LISTED.match(text)
        if not listed or self.page.lines[index].startswith("   "):
            return False
        self.page.skim(index, self.page.until(index + 1, _ends_entry))
        is_rerun = self.heading.startswith("Flak") or listed[1]
        if not is_rerun and listed[2].rpartition(".")[2] not in self.explained_methods:
            name, _, message = text.strip().partition(" ")
            self.explained.append(Failure(name, self.page.numbers[index], [message]))
        return True

    def _note_flaky(self, test_class: str, method: str) -> None:
        attempts = [each for each in self.explained if {test_class, method} <= set(re.findall(r"[\w$]+", each.name))]
        self.explained = [each for each in self.explained if each not in attempts]
        self.report.add_flaky(attempts[0] if attempts else Failure(f"{test_class}.{method}", 0))

    def _end_run(self, index: int, totals: str, *, failed: bool) -> None:
        # A test that passed when it was run again is not counted as failed.
        findings = self.report.failures if failed else self.report.printed
        findings.extend(self.explained)
        self.report.end("maven", totals, failed=failed)
        self.page.leave_run(index)
        self.heading = ""
        self.explained = []


def _ends_entry(line: str) -> bool:
    return not line or line.startswith(("[", "  ", "Tests run: "))


def _trace_end(page: LogPage, start: int) -> int:
    """A message may hold blank lines; once the frames have begun, a blank line ends the trace."""
    stop = page.until(start, lambda line: _LEVEL.match(line) or _TITLE.match(line) or stacks.JAVA_FRAME.match(line))
    return page.until(stop, lambda line: not line or _LEVEL.match(line) or _TITLE.match(line))


_GRADLE_TEST = lazy(r"([^\s>].* > .*) (FAILED|PASSED|SKIPPED|STANDARD_OUT|STANDARD_ERROR)$")
_GRADLE_TASK = lazy(r"(?:> Task )?(:\S+)(?: ([A-Z-]+))?$")
_GRADLE_ADVICE = lazy(r"FAILURE: Build (?:failed|completed)|\d+: Task failed with an exception|Deprecated Gradle feat")


def read_gradle(page: LogPage, report: LogReport) -> None:
    tasks: dict[str, Failure] = {}
    for index, line in page.free():
        number = page.numbers[index]
        if test := _GRADLE_TEST.match(line):
            stop = page.under(index)
            if test[2] == "FAILED":
                report.failures.add(stacks.java(Failure(test[1], number), page.take(index, stop)))
            else:
                page.quote(index + 1, stop)
        elif task := _GRADLE_TASK.match(line):
            report.notice("gradle")
            if task[2] == "FAILED":
                tasks[task[1]] = Failure(task[1], number)
        elif re.match(r"\d+ tests? completed, ", line):
            report.end("gradle", line, failed="failed" in line)
        elif build := re.match(r"BUILD (FAILED|SUCCESSFUL)\b", line):
            report.end("gradle", build[0], failed=build[1] == "FAILED")
        elif line == "* What went wrong:":
            said = page.take(index, page.until(index + 1, lambda text: not text or text.startswith("* ")))
            named = re.match(r"Execution failed for task '(.*)'", said[0]) if said else None
            name = named[1] if named else "build"
            tasks[name] = Failure(
                name, number, [text.partition(" See the report at")[0] for text in said[bool(named) :]]
            )
        elif line == "* Try:":
            page.claim(index, page.until(index + 1, lambda text: not text.startswith(("> ", "Run with"))))
        elif not _GRADLE_ADVICE.match(line):
            continue
        page.claim(index)
    report.failures.extend(tasks.values())
