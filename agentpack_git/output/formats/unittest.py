"""The runners in Python's own library: unittest, also under Django, and doctest, also under Sphinx."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import Frame
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent

_TITLE = lazy(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (.+)")
_VERBOSE = lazy(r" *(\w+ \([\w.]+\).*?)(?: \.\.\. ?(.*))?$")
_RULE = lazy(r"(?:={70}|-{70})$")


def read_unittest(page: LogPage, report: LogReport) -> None:
    current = ""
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
                page.leave_run(index)
                report.end("unittest", f"{ran[1]}, {verdict[0]}", failed=verdict[0][0] != "O")
                current = ""
        elif (verbose := _VERBOSE.match(line)) and (verbose[2] is not None or " ... " in page.line(index + 1)):
            report.notice("unittest")
            page.enter_run(index)
            current = _short(verbose[1])
            _outcome(page, report, index, current, verbose[2] or "")
        elif current:
            _outcome(page, report, index, current, line.rpartition(" ... ")[2])


def _outcome(page: LogPage, report: LogReport, index: int, name: str, outcome: str) -> None:
    if outcome in ("FAIL", "ERROR"):
        report.failures.add(Failure(name, page.numbers[index], label=outcome))
    if outcome in ("FAIL", "ERROR", "ok", "expected failure", "unexpected success") or outcome.startswith("skipped "):
        page.claim(index)


def _short(title: str) -> str:
    """The id by which the test can be run. Since Python 3.11 a title has the method's name twice."""
    found = re.match(r"(\w+) \(([\w.]+)\)(.*)", title)
    return f"{found[2]}{found[3]}" if found and found[2].endswith(f".{found[1]}") else title


_DOCTEST_TITLE = lazy(r'File "(.+)", line (\d+|\?), in (.+)')
_DOCTEST_PART = lazy(r"(?:Expected|Got)(?::| nothing)$|Exception raised:$|Differences \(")


def read_doctest(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if (title := _DOCTEST_TITLE.match(line)) and page.line(index + 1) == "Failed example:":
            example = page.under(index + 1)
            stop = page.until(example, lambda text: text and not indent(text) and not _DOCTEST_PART.match(text))
            place = [Frame.at(title[1], title[2], f"{title[1]}, line {title[2]}")] if title[2] != "?" else []
            failure = Failure(title[3], page.numbers[index], [f">>> {page.line(index + 2).strip()}"], place)
            body = (text for text in page.lines[example:stop] if text != "Exception raised:")
            report.failures.add(stacks.python(failure, body))
            page.claim(index, stop)
        elif line in ("Trying:", "Expecting:") or re.match(r"\d+ items? had failures:$", line):
            page.claim(index, page.under(index))
        elif totals := re.match(r"\*\*\*Test Failed\*\*\* (.*)\.$", line):
            page.claim(index)
            report.end("doctest", totals[1], failed=True)
