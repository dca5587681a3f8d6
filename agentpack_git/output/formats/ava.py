"""AVA, which marks each failure as it happens and explains it later under its bare title."""

import re

from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import PATH, Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_MARK = "  ✘ [fail]: "
_TOTAL = lazy(r"  \d+ (?:(?:test|hook)s? (?:failed|passed|skipped|todo)|uncaught exceptions?|unhandled rejections?)$")
_PLACE = lazy(rf" +(?:› (?:.*\()?)?(?:file://)?({PATH}):(\d+)(?::\d+)?\)?$")
_SOURCE = lazy(r" +\d+:(?: |$)|  › ")


def read(page: LogPage, report: LogReport) -> None:
    marked: dict[str, Failure] = {}
    """By what follows the mark: the title, and then any message."""
    titles: dict[str, str] = {}
    for index, line in page.free():
        if line.startswith(_MARK):
            report.notice("ava")
            said = line.removeprefix(_MARK)
            marked[said] = Failure(said, page.numbers[index])
            titles.update((f"  {said[: space.start()]}", said) for space in re.finditer(" |$", said[:300]))
        elif line in titles and not page.line(index - 1) and not page.line(index + 1):
            marked.pop(titles[line], None)
            stop = page.until(index + 1, lambda text: text in titles or text == "  ─" or text[:1].strip())
            report.failures.add(_explain(Failure(line.strip(), page.numbers[index]), page.take(index, stop)))
        elif _TOTAL.match(line):
            stop = page.until(index, lambda text: not _TOTAL.match(text))
            totals = ", ".join(text.strip() for text in page.lines[index:stop])
            report.end("ava", totals, failed=bool(re.search("failed|uncaught|unhandled", totals)))
            page.claim(index, stop)
        elif not (titles and line.startswith("  ✔ ")):
            continue
        page.claim(index)
    report.failures.extend(marked.values())


def _explain(failure: Failure, body: list[str]) -> Failure:
    failure.frames = [Frame.at(found[1], found[2]) for line in body[::-1] if (found := _PLACE.match(line))]
    return stacks.javascript(failure, (line for line in body if not _PLACE.match(line) and not _SOURCE.match(line)))
