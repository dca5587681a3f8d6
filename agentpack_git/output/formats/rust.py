"""`cargo test` and `cargo nextest`. What the compiler says on the way is read by `diagnostics`."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport

_RESULT = lazy(r"(?:test (.+?)(?: - should panic)? \.\.\.|(\S.*?) ---) (ok|FAILED|ignored.*)$")
_BEGUN = lazy(r"test (.+?)(?: - should panic)? \.\.\. ?(.*)")  # With --nocapture the outcome follows the output.
_BLOCK = lazy(r"---- (.+) std(?:out|err) ----$")
_TOTALS = lazy(r"test result: (\w+)\. (.*?)(?:; finished in .*)?$")


def read_cargo(page: LogPage, report: LogReport) -> None:
    reader = _CargoTests(page, report)
    for index, line in page.free():
        if reader.read(index, line):
            page.claim(index)
    if (runner := report.runners.get("cargo test")) and len(runner.totals) > 1:
        del runner.totals["0 passed", False]  # Most crates have targets with no tests.


class _CargoTests:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.section = ""
        self.panics: dict[str, tuple[int, int]] = {}
        """The lines of each test's panic. With --nocapture it is printed at once, even if the test expects it."""
        self.running: tuple[int, re.Match[str]] | None = None
        """The line of a test whose outcome follows its output."""

    def read(self, index: int, line: str) -> bool:
        """Read the line, and return whether it was understood."""
        page, report = self.page, self.report
        if re.match(r"running \d+ tests?$", line):
            report.begin("cargo test")
            page.run_start, self.section = index, ""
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
            page.leave_run(index)
        elif page.run_start is not None:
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


_NEXTEST_STATUS = lazy(r" *(?:TRY \d+ )?([A-Z][A-Z +-]*?)(?: \d+(?:/\d+)?)? \[[ >\d.s]+\] (?:\([ \d/─]+\) )?(\S.*)")
_NEXTEST_TOTALS = lazy(r" +Summary \[[ \d.s]+\] (.* tests? run: .*)")
_NEXTEST_OUTPUT_TITLE = lazy(r" *(?:(?:stdout|stderr|output) ─|[-─]+ (?:TRY \d+ )?(?:STDOUT|STDERR|OUTPUT): )")
_NEXTEST_LIBTEST = lazy(r" *(?:running 1 test$|test \S+ .*\.\.\. |test result: |failures:$|\w+(?:::\w+)+$)")
"""What Rust's own harness prints around the one test that it is asked to run."""
_NEXTEST_CHATTER = lazy(r"[-─]{12}$| +Nextest run ID | +Cancel+ing due to |error: test run failed$")
_NEXTEST_PASSED = ("PASS", "LEAK", "FLAKY", "SETUP PASS")
_NEXTEST_NO_OUTCOME = ("START", "SETUP", "SKIP", "SLOW", "RETRY", "DELAY", "TRMNTG", "TERMINATING")


def read_nextest(page: LogPage, report: LogReport) -> None:
    """nextest gives each attempt at a test a line of its own, and the last attempt decides."""
    outputs: dict[str, list[str]] = {}
    failed: dict[str, Failure] = {}
    for index, line in page.free():
        if re.match(r" +Starting \d+ tests? across ", line):
            report.begin("nextest")
            report.failures.extend(failed.values())
            page.run_start, outputs, failed = index, {}, {}
        elif totals := _NEXTEST_TOTALS.match(line):
            report.end("nextest", totals[1], failed=bool(re.search(r"[1-9]\d* (?:exec )?(?:failed|timed out)", line)))
            page.leave_run(index)
        elif status := _NEXTEST_STATUS.match(line):
            outcome, name = status.groups()
            if outcome == "START" or _NEXTEST_OUTPUT_TITLE.match(page.line(page.until(index + 1, bool))):
                outputs[name] = page.take(index, page.until(index + 1, _ends_nextest_output))
            if outcome in _NEXTEST_PASSED and name in failed:
                report.add_flaky(failed.pop(name))
            elif outcome not in (*_NEXTEST_PASSED, *_NEXTEST_NO_OUTCOME):
                failed[name] = _explain_nextest(Failure(name, page.numbers[index]), outcome, outputs.get(name, []))
        elif not _NEXTEST_CHATTER.match(line):
            continue
        page.claim(index)
    report.failures.extend(failed.values())


def _ends_nextest_output(line: str) -> bool:
    return bool(_NEXTEST_STATUS.match(line) or _NEXTEST_TOTALS.match(line) or _NEXTEST_CHATTER.match(line))


def _explain_nextest(failure: Failure, outcome: str, output: list[str]) -> Failure:
    stacks.rust(
        failure, (line for line in output if not _NEXTEST_OUTPUT_TITLE.match(line) and not _NEXTEST_LIBTEST.match(line))
    )
    if outcome != "FAIL" and not any(failure.message):
        failure.message = [outcome]
    return failure
