"""Jest."""

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_SUITE = lazy(r" ?(PASS|FAIL) +(.*\.\w+)(?: \(.*\))?$")
_CONSOLE = lazy(r" +(?:● Console|console\.\w+(?: \S+:\d+)?)$")
_SOURCE = lazy(r" +(?:> +)?\d+ \|")
_CLOSING = lazy(r"(?:Snapshots|Time):  |Ran all test suites| › \d+ snapshots? failed")
_MARK = lazy(r" +([✓√✕×○✎]) (.*?)(?: \(\d+ m?s\))?$")


def read(page: LogPage, report: LogReport) -> None:
    reader = _Reader(page, report)
    start, suite_totals = None, ""
    retried: list[Failure] = []
    for index, line in page.free():
        if reader.read_suite(index, line):
            start = index if start is None else start
        elif line.startswith(" LOGGING RETRY ERRORS "):
            body = page.take(index, page.until(index + 2, lambda text: text[:2].strip() and " RETRY " not in text[:7]))
            name = line.removeprefix(" LOGGING RETRY ERRORS ").strip()
            retried.append(stacks.javascript(Failure(name, page.numbers[index]), body[1:]))
        elif line.startswith("Test Suites: "):
            suite_totals = line.removeprefix("Test Suites: ")
        elif line.startswith("Tests: ") and line.endswith(" total"):
            page.mark_run(index if start is None else start, index)
            totals = line.removeprefix("Tests:").strip()
            if "failed" in suite_totals:
                totals += f"; suites: {suite_totals}"
            report.end("jest", totals, failed="failed" in totals)
            start, suite_totals = None, ""
            reader.suite, reader.suite_failed = "", False
        elif line.startswith("Jest: ") and "threshold" in line:
            report.failures.add(Failure("coverage", page.numbers[index], [line.removeprefix("Jest: ")]))
        elif not _CLOSING.match(line):
            continue
        if not _CONSOLE.match(line):
            page.claim(index)
    report.failures.extend(reader.unexplained.values())
    failed = {failure.name.replace(" › ", " ") for failure in report.failures} if retried else set()
    for failure in retried:
        if not any(name.endswith(failure.name) for name in failed):
            report.add_flaky(failure)


class _Reader:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.suite = ""
        self.suite_failed = False
        self.unexplained: dict[tuple[str, str], Failure] = {}
        """By suite and test: those that were marked as failed, and have had no block yet."""

    def read_suite(self, index: int, line: str) -> bool:
        """Whether the line is part of a test file's report."""
        number = self.page.numbers[index]
        if header := _SUITE.match(line):
            self.report.notice("jest")
            self.suite, self.suite_failed = header[2], header[1] == "FAIL"
            if self.suite_failed:
                self.unexplained[self.suite, ""] = Failure(self.suite, number)
        elif _CONSOLE.match(line):
            self._read_console(index)
        elif line.startswith("  ● "):
            self._explain(index, line[4:].strip())
        elif self.suite and (mark := _MARK.match(line)):
            self.page.claim_outline(index)
            if mark[1] in "✕×":
                self.unexplained[self.suite, mark[2]] = Failure(mark[2], number)
        else:
            return False
        return True

    def _read_console(self, index: int) -> None:
        page, stop = self.page, self.page.under(index)
        if not self.suite_failed:
            page.claim(index, stop)
            return
        page.quote(index, stop)
        for at in range(index, stop):
            if _SOURCE.match(page.lines[at]):
                page.claim(at)

    def _explain(self, index: int, name: str) -> None:
        page, suite = self.page, self.suite
        failure = stacks.javascript(Failure(name, page.numbers[index]), page.take(index, page.under(index)))
        # Without a frame in it, nothing else would say which file this is.
        has_frame = any(suite.removeprefix("./") in frame.text for frame in failure.frames)
        if suite and (name.startswith("Test suite failed") or not has_frame):
            failure.name = f"{suite} › {name}"
        self.report.failures.add(failure)
        self.unexplained.pop((suite, ""), None)
        self.unexplained.pop((suite, name.rpartition(" › ")[2]), None)
