"""Vitest's default, verbose and dot reporters."""

import re
from urllib.parse import unquote

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, Page, Report

_TITLE = lazy(r" ?FAIL  ?(.+?)(?: \[ .* \])?$")
_UNHANDLED = lazy(r"⎯+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|\w+ Error) ⎯+$")
_MARK = lazy(r" +([✓×❯↓]) (.*?)(?: \d+m?s)?(?: \(retry x\d+\))?$")
_TOTAL = lazy(r" *(Test Files|Tests|Errors|Type Errors|Snapshots)  (.*)")
_ADVICE = lazy(r"This error originated in|The latest test that|- The error was thrown|- If the error occurred")


def read(page: Page, report: Report) -> None:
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
            # Tests that failed in the same way share one block.
            last = page.until(index + 1, lambda text: not _TITLE.match(text))
            body = page.take(last - 1, page.until(last, _ends_block))
            for at in range(index, last):
                name = _TITLE.sub(r"\1", page.lines[at])
                explained.add(name)
                unexplained.pop(name.rpartition(" > ")[2], None)
                report.failures.add(stacks.javascript(Failure(name, page.numbers[at]), body))
            page.claim(index, last)
        elif unhandled := _UNHANDLED.match(line):
            body = page.take(index, page.until(index + 1, _ends_block))
            failure = Failure(unhandled[1], page.numbers[index], label="ERROR")
            failure.extras = [text.partition(" It might")[0] for text in body if text.startswith("The latest test")]
            report.failures.add(stacks.javascript(failure, (text for text in body if not _ADVICE.match(text))))
        elif note := re.match(r"::error file=.*?,title=(.*?),line=", line):
            if unquote(note[1]) not in explained:  # On GitHub Actions each failure is told once more.
                continue
        elif mark := _MARK.match(line):
            if mark[1] == "×":
                said = page.take(index, page.until(index + 1, lambda text: not text.lstrip().startswith("→ ")))
                message = [text.lstrip()[2:] for text in said]
                unexplained[mark[2].rpartition(" > ")[2]] = Failure(mark[2], page.numbers[index], message)
        elif line.lstrip().startswith("Test Files  "):
            stop = page.until(index, lambda text: not _TOTAL.match(text))
            counts = {found[1]: found[2] for text in page.lines[index:stop] if (found := _TOTAL.match(text))}
            bad = [f"{name}: {said}" for name, said in counts.items() if re.search(r"\d (?:failed|error)", said)]
            totals = [counts.get("Tests", "no tests"), *(said for said in bad if not said.startswith("Tests:"))]
            report.end("vitest", "; ".join(totals), failed=bool(bad))
            page.claim(index, stop)
            page.enclose(index if start is None else start, index)
            start = None
        elif not line.startswith(("⎯", "Vitest caught ", "This might cause false positive", "  Snapshots  ")):
            continue
        page.claim(index)
    for failure in unexplained.values():
        report.failures.add(failure)


def _ends_block(line: str) -> bool:
    return line.startswith(("⎯", " FAIL ", " Test Files  "))
