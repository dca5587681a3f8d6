"""Vitest's default, verbose and dot reporters."""

import re
from urllib.parse import unquote

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_TITLE = lazy(r" ?FAIL  ?(.+?)(?: \[ .* \])?$")
_UNHANDLED = lazy(r"⎯+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|\w+ Error) ⎯+$")
_MARK = lazy(r" +([✓×❯↓]) (.*?)(?: \d+m?s)?(?: \(retry x\d+\))?$")
_TOTAL = lazy(r" *(Test Files|Tests|Errors|Type Errors|Snapshots)  (.*)")
_ADVICE = lazy(r"This error originated in|The latest test that|- The error was thrown|- If the error occurred")


def read(page: LogPage, report: LogReport) -> None:
    start = None
    explained: set[str] = set()
    unexplained: dict[str, Failure] = {}
    for index, line in page.free():
        if run := re.match(r" ?(?:RUN|DEV) +v[\d.]+\S* (.*)", line):
            report.begin("vitest")
            report.roots.add(run[1])
            start = index
        elif re.match(r"std(?:out|err) \| ", line):
            page.quote(index + 1, page.until(index + 1, lambda text: not text or _MARK.match(text)))
        elif _TITLE.match(line) and (" > " in line or line.endswith("]")):
            for failure in _explain(page, index):
                explained.add(failure.name)
                unexplained.pop(failure.name.rpartition(" > ")[2], None)
                report.failures.add(failure)
        elif unhandled := _UNHANDLED.match(line):
            report.failures.add(_unhandled(page, index, unhandled[1]))
        elif note := re.match(r"::error file=.*?,title=(.*?),line=", line):
            if unquote(note[1]) not in explained:  # On GitHub Actions each failure is told once more.
                continue
        elif mark := _MARK.match(line):
            if mark[1] == "×":
                said = page.take(index, page.until(index + 1, lambda text: not text.lstrip().startswith("→ ")))
                message = [text.lstrip()[2:] for text in said]
                unexplained[mark[2].rpartition(" > ")[2]] = Failure(mark[2], page.numbers[index], message)
        elif line.lstrip().startswith("Test Files  "):
            _read_totals(page, index, report)
            page.mark_run(index if start is None else start, index)
            start = None
        elif line == " BENCH  Summary":
            report.end("vitest", "benchmarks ran", failed=False)
        elif not line.startswith(("⎯", "Vitest caught ", "This might cause false positive", "  Snapshots  ")):
            continue
        page.claim(index)
    report.failures.extend(unexplained.values())


def _explain(page: LogPage, index: int) -> list[Failure]:
    """Tests that failed in the same way share one block, under all their titles."""
    last = page.until(index + 1, lambda text: not _TITLE.match(text))
    body = page.take(last - 1, page.until(last, _ends_block))
    page.claim(index, last)
    named = (Failure(_TITLE.sub(r"\1", page.lines[at]), page.numbers[at]) for at in range(index, last))
    return [stacks.javascript(failure, body) for failure in named]


def _unhandled(page: LogPage, index: int, name: str) -> Failure:
    body = page.take(index, page.until(index + 1, _ends_block))
    failure = Failure(name, page.numbers[index], label="ERROR")
    failure.extras = [text.partition(" It might")[0] for text in body if text.startswith("The latest test")]
    return stacks.javascript(failure, (text for text in body if not _ADVICE.match(text)))


def _read_totals(page: LogPage, index: int, report: LogReport) -> None:
    stop = page.until(index, lambda text: not _TOTAL.match(text))
    counts = {found[1]: found[2] for text in page.lines[index:stop] if (found := _TOTAL.match(text))}
    bad = [f"{name}: {said}" for name, said in counts.items() if re.search(r"\d (?:failed|error)", said)]
    totals = [counts.get("Tests", "no tests"), *(said for said in bad if not said.startswith("Tests:"))]
    report.end("vitest", "; ".join(totals), failed=bool(bad))
    page.claim(index, stop)


def _ends_block(line: str) -> bool:
    return line.startswith(("⎯", " FAIL ", " Test Files  "))
