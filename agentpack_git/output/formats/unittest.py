"""Python's unittest, and Django's runner on top of it."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_TITLE = lazy(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (.+)")
_VERBOSE = lazy(r" *(\w+ \([\w.]+\).*?)(?: \.\.\. ?(.*))?$")
_RULE = lazy(r"(?:={70}|-{70})$")


def read(page: LogPage, report: LogReport) -> None:
    start, current = None, ""
    for index, line in page.free():
        if (title := _TITLE.match(line)) and page.line(index - 1).startswith("=" * 70):
            # A docstring's first line may come between the title and the rule.
            rule = next((at for at in range(index + 1, index + 5) if _RULE.match(page.line(at))), index + 1)
            stop = rule if title[1][0] == "U" else page.until(rule + 1, _RULE.match)
            failure = Failure(_short(title[2]), page.numbers[index], label=title[1])
            page.skim(index, rule)
            page.claim(index - 1)
            if stop > rule:
                stacks.python(failure, page.take(rule, stop))
            report.failures.add(failure)
            report.notice("unittest")
        elif ran := re.match(r"(Ran \d+ tests?) in ", line):
            last = page.until(index + 1, bool)
            if verdict := re.match(r"(?:OK|FAILED|NO TESTS RAN)\b.*", page.line(last)):
                page.claim(index, last + 1)
                page.mark_run(index if start is None else start, index)
                report.end("unittest", f"{ran[1]}, {verdict[0]}", failed=verdict[0][0] != "O")
                start, current = None, ""
        elif (verbose := _VERBOSE.match(line)) and (verbose[2] is not None or " ... " in page.line(index + 1)):
            report.notice("unittest")
            start, current = index if start is None else start, _short(verbose[1])
            _outcome(page, report, index, current, verbose[2] or "")
        elif current:
            _outcome(page, report, index, current, line.rpartition(" ... ")[2])


def _outcome(page: LogPage, report: LogReport, index: int, name: str, outcome: str) -> None:
    if outcome in ("FAIL", "ERROR"):
        report.failures.add(Failure(name, page.numbers[index], label=outcome))
    if outcome in ("FAIL", "ERROR", "ok", "expected failure", "unexpected success") or outcome.startswith("skipped "):
        page.claim(index)


def _short(title: str) -> str:
    """The id to run it by. Since Python 3.11 the method's name is there twice."""
    found = re.match(r"(\w+) \(([\w.]+)\)(.*)", title)
    return f"{found[2]}{found[3]}" if found and found[2].endswith(f".{found[1]}") else title
