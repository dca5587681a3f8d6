"""Mocha's spec, dot and list reporters, which all end with the totals and then the numbered failures."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_TOTAL = lazy(r" +(\d+ (?:passing|pending|failing))(?: \(\w+\))?$")
_PASSED = lazy(r" +[✔✓√] (?!.*\(\d+\.\d+ms\)$)")  # A time with decimals is `node --test`'s.
_NUMBERED = lazy(r" +(\d+)\) (.+)")


def read(page: LogPage, report: LogReport) -> None:
    start, expected = None, 0
    announced: dict[str, Failure] = {}
    for index, line in page.free():
        numbered = _NUMBERED.match(line)
        if _TOTAL.match(line) and "passing" in line:
            stop = page.until(index, lambda text: not _TOTAL.match(text))
            totals = [_TOTAL.sub(r"\1", text) for text in page.lines[index:stop]]
            expected = sum(int(total.split()[0][:9]) for total in totals if total.endswith("failing"))
            report.end("mocha", ", ".join(totals), failed=bool(expected))
            page.claim(index, stop)
            page.mark_run(index if start is None else start, index)
            start = None
            if not expected:
                announced.clear()
        elif numbered and expected:
            expected -= 1
            announced.pop(numbered[1], None)
            report.failures.add(_explain(page, index, numbered[2], f"  {int(numbered[1][:9]) + 1}) "))
        elif start is None and line.lstrip().startswith("․"):
            start = index
        elif numbered or _PASSED.match(line) or (start is not None and line.startswith("    - ")):
            start = index if start is None else start
            if not numbered:
                page.claim_outline(index)
            else:
                announced[numbered[1]] = Failure(numbered[2], page.numbers[index])
    report.failures.extend(announced.values())


def _explain(page: LogPage, index: int, first: str, following: str) -> Failure:
    """`following` begins the next failure. Any other number is part of the message."""
    # The title has a line for each suite and ends with a colon. The message's own lines may have no indent.
    title = index + 1 if first.endswith(":") else page.until(index + 1, lambda line: not line or line.endswith(":")) + 1
    name = " ".join([first, *(line.strip() for line in page.lines[index + 1 : title])]).strip().removesuffix(":")
    stop = page.until(title, lambda line: line.startswith(following) or re.match(r"\s+at ", line))
    stop = page.until(stop, lambda line: re.match(r"  \d+\) |\S", line))
    page.claim(index, stop)
    return stacks.javascript(Failure(name, page.numbers[index]), page.lines[title:stop])
