"""`cargo test`. What the compiler says on the way is read by `diagnostics`."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_RESULT = lazy(r"(?:test (.+?)(?: - should panic)? \.\.\.|(\S.*?) ---) (ok|FAILED|ignored.*)$")
_BEGUN = lazy(r"test (.+?)(?: - should panic)? \.\.\. ?(.*)")  # With --nocapture the outcome follows the output.
_BLOCK = lazy(r"---- (.+) std(?:out|err) ----$")
_TOTALS = lazy(r"test result: (\w+)\. (.*?)(?:; finished in .*)?$")


def read(page: LogPage, report: LogReport) -> None:
    reader = _Reader(page, report)
    for index, line in page.free():
        if reader.read(index, line):
            page.claim(index)
    if runner := report.runners.get("cargo test"):
        # Most crates have targets with no tests.
        runner.totals = {said: bad for said, bad in runner.totals.items() if said != "0 passed"} or runner.totals


class _Reader:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.start: int | None = None
        self.section = ""
        self.panics: dict[str, tuple[int, int]] = {}
        """With --nocapture a panic is printed when it happens, and is harmless in a test that expects it."""
        self.running: tuple[int, re.Match[str]] | None = None
        """The line of a test whose outcome follows its output."""

    def read(self, index: int, line: str) -> bool:
        """Whether the line is understood."""
        page, report = self.page, self.report
        if re.match(r"running \d+ tests?$", line):
            report.begin("cargo test")
            self.start, self.section = index, ""
            self.panics, self.running = {}, None
        elif result := _RESULT.match(line):
            if result[3] == "FAILED":
                report.failures.add(Failure(result[1] or result[2], page.numbers[index]))
        elif line in ("failures:", "successes:"):
            self._read_list(index)
        elif block := _BLOCK.match(line):
            body = page.take(index, page.until(index + 1, _ends_block))
            if self.section != "successes:":
                report.failures.add(stacks.rust(Failure(block[1], page.numbers[index]), body))
        elif totals := _TOTALS.match(line):
            counts = [count for count in totals[2].split("; ") if not count.startswith("0 ") or "passed" in count]
            report.end("cargo test", ", ".join(counts), failed=totals[1] != "ok")
            page.mark_run(index if self.start is None else self.start, index)
            self.start = None
        elif self.start is not None:
            return self._read_uncaptured(index, line)
        else:
            return bool(report.failures and re.match(r"error: (?:doc)?test failed, to rerun pass", line))
        return True

    def _read_uncaptured(self, index: int, line: str) -> bool:
        if panic := stacks.RUST_PANIC.search(line):
            self.panics[panic[1]] = (index, self.page.until(index + 1, stacks.ends_rust_panic))
        elif begun := _BEGUN.match(line):
            self.running = index, begun
        elif self.running and line in ("ok", "FAILED"):
            (since, begun), self.running = self.running, None
            self.page.lines[since] = begun[2]
            if line == "FAILED":
                self.panics.setdefault(begun[1], (since, index))
            return True
        return False

    def _read_list(self, index: int) -> None:
        page, self.section = self.page, self.page.lines[index]
        for at in range(index + 1, page.until(index + 1, lambda text: not text.startswith("    "))):
            page.claim(at)
            if self.section == "failures:":
                failure = Failure(page.lines[at].strip(), page.numbers[at])
                first, stop = self.panics.get(failure.name, (0, 0))
                page.claim(first, stop)
                self.report.failures.add(stacks.rust(failure, page.lines[first:stop]))


def _ends_block(line: str) -> bool:
    return line in ("failures:", "successes:") or bool(_BLOCK.match(line) or _TOTALS.match(line))
