"""Playwright's list, line and dot reporters."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_TEST = r"((?:\[.*?\] › )?\S.*?:\d+:\d+ › .*?)"
_START = lazy(r"Running \d+ tests? using \d+ worker")
_MARK = lazy(rf" +([✓✘x°-]|ok) +(?:\d+ +)?{_TEST}(?: \(retry #\d+\))?(?: \([\d.]+m?[smh]\))?$")
_PROGRESS = lazy(rf"\[\d+/\d+\] (?:\(retries\) )?{_TEST}$|[·×±°FT]+$")
_TITLE = lazy(rf" +\d+\) {_TEST}(?: ─*)?$")
_TOTAL = lazy(
    r"  (\d+ (failed|flaky|interrupted|skipped|did not run|passed|errors? (?:was|were) not a part of any test))"
    r"(?: \([\d.]+\w+\)|, see above for details)?$"
)
_LISTED = lazy(rf"    {_TEST}(?: ─*)?$")
_RETRY_OR_FILES = lazy(r" +(?:Retry #\d+|attachment #\d+:.*) ─*$")
_DECORATION = lazy(r" +(?:[╔╚]═|║ *║$|Error Context: )")


def read(page: LogPage, report: LogReport) -> None:
    start = None
    failed: dict[str, Failure] = {}
    """By title. Only the totals tell which of them passed when they were tried again."""
    for index, line in page.free():
        if _START.match(line):
            report.begin("playwright")
            start = index
        elif title := _TITLE.match(line):
            report.notice("playwright")
            start = index if start is None else start
            failed = {name: each for name, each in failed.items() if each.message or not _is_step(title[1], name)}
            failed.setdefault(title[1], _explain(page, index, title[1]))
        elif start is None:
            continue
        elif mark := _MARK.match(line):
            if mark[1] in "✘x":
                failed.setdefault(mark[2], Failure(mark[2], page.numbers[index]))
        elif _TOTAL.match(line):
            _read_totals(page, index, failed, report)
            page.mark_run(start, index)
            start, failed = None, {}
        elif not _PROGRESS.match(line):
            continue
        page.claim(index)
    report.failures.extend(failed.values())


def _is_step(title: str, test: str) -> bool:
    """A failure's title is its test's, followed by the step that it was in, if any."""
    return title == test or title.startswith(f"{test} › ")


def _explain(page: LogPage, index: int, title: str) -> Failure:
    """From the first attempt. The retries repeat it."""
    stop = page.until(index + 1, lambda line: line and not line.startswith("    "))
    body = page.take(index, stop)
    end = next((at for at, line in enumerate(body) if _RETRY_OR_FILES.match(line)), len(body))
    lines = (re.sub(r"^( +)║ +| +║$", r"\1", line) for line in body[:end] if not _DECORATION.match(line))
    return stacks.javascript(Failure(title, page.numbers[index]), lines)


def _read_totals(page: LogPage, index: int, failed: dict[str, Failure], report: LogReport) -> None:
    stop = page.until(index, lambda line: not (_TOTAL.match(line) or _LISTED.match(line)))
    counts, outcome = [], ""
    for at, line in enumerate(page.lines[index:stop], index):
        if total := _TOTAL.match(line):
            counts.append(total[1])
            outcome = total[2]
        elif listed := _LISTED.match(line):
            title = listed[1] if listed[1] in failed else next((one for one in failed if _is_step(one, listed[1])), "")
            failure = failed.pop(title, None) or Failure(listed[1], page.numbers[at])
            if outcome == "flaky":
                report.add_flaky(failure)
            else:
                failure.label = "FAIL" if outcome == "failed" else outcome.upper()
                report.failures.add(failure)
    page.claim(index, stop)
    totals = ", ".join(counts)
    report.end("playwright", totals, failed=bool(re.search("failed|interrupted|error", totals)))
    for failure in failed.values():
        if failure.message:  # A mark alone may be that of a test that is expected to fail.
            report.failures.add(failure)
