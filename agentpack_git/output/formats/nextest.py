"""`cargo nextest`, which gives each attempt at a test a line of its own. The last attempt decides."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_STATUS = lazy(r" *(?:TRY \d+ )?([A-Z][A-Z +-]*?)(?: \d+(?:/\d+)?)? \[[ >\d.s]+\] (?:\([ \d/─]+\) )?(\S.*)")
_TOTALS = lazy(r" +Summary \[[ \d.s]+\] (.* tests? run: .*)")
_OUTPUT_TITLE = lazy(r" *(?:(?:stdout|stderr|output) ─|[-─]+ (?:TRY \d+ )?(?:STDOUT|STDERR|OUTPUT): )")
_LIBTEST = lazy(r" *(?:running 1 test$|test \S+ .*\.\.\. |test result: |failures:$|\w+(?:::\w+)+$)")
"""What Rust's own harness prints around the one test that it is asked to run."""
_CHATTER = lazy(r"[-─]{12}$| +Nextest run ID | +Cancel+ing due to |error: test run failed$")
_PASSED = ("PASS", "LEAK", "FLAKY", "SETUP PASS")
_NO_OUTCOME = ("START", "SETUP", "SKIP", "SLOW", "RETRY", "DELAY", "TRMNTG", "TERMINATING")


def read(page: LogPage, report: LogReport) -> None:
    start = 0
    outputs: dict[str, list[str]] = {}
    failed: dict[str, Failure] = {}
    for index, line in page.free():
        if re.match(r" +Starting \d+ tests? across ", line):
            report.begin("nextest")
            report.failures.extend(failed.values())
            start, outputs, failed = index, {}, {}
        elif totals := _TOTALS.match(line):
            report.end("nextest", totals[1], failed=bool(re.search(r"[1-9]\d* (?:exec )?(?:failed|timed out)", line)))
            page.mark_run(start, index)
        elif status := _STATUS.match(line):
            outcome, name = status.groups()
            if outcome == "START" or _OUTPUT_TITLE.match(page.line(page.until(index + 1, bool))):
                outputs[name] = page.take(index, page.until(index + 1, _ends_output))
            if outcome in _PASSED and name in failed:
                report.add_flaky(failed.pop(name))
            elif outcome not in (*_PASSED, *_NO_OUTCOME):
                failed[name] = _explain(Failure(name, page.numbers[index]), outcome, outputs.get(name, []))
        elif not _CHATTER.match(line):
            continue
        page.claim(index)
    report.failures.extend(failed.values())


def _ends_output(line: str) -> bool:
    return bool(_STATUS.match(line) or _TOTALS.match(line) or _CHATTER.match(line))


def _explain(failure: Failure, outcome: str, output: list[str]) -> Failure:
    stacks.rust(failure, (line for line in output if not _OUTPUT_TITLE.match(line) and not _LIBTEST.match(line)))
    if outcome != "FAIL" and not any(failure.message):
        failure.message = [outcome]
    return failure
