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
    start, section = None, ""
    panics: dict[str, tuple[int, int]] = {}
    running: re.Match[str] | None = None
    since = 0
    for index, line in page.free():
        number = page.numbers[index]
        if re.match(r"running \d+ tests?$", line):
            report.begin("cargo test")
            start, section, panics, running = index, "", {}, None
        elif result := _RESULT.match(line):
            if result[3] == "FAILED":
                report.failures.add(Failure(result[1] or result[2], number))
        elif start is not None and (begun := _BEGUN.match(line)) and not stacks.RUST_PANIC.search(line):
            running, since = begun, index
            continue
        elif running and line in ("ok", "FAILED"):
            page.lines[since] = running[2]
            if line == "FAILED":
                panics.setdefault(running[1], (since, index))
            running = None
        elif line in ("failures:", "successes:"):
            section = line
            for at in range(index + 1, page.until(index + 1, lambda text: not text.startswith("    "))):
                page.claim(at)
                if section == "failures:":
                    failure = Failure(page.lines[at].strip(), page.numbers[at])
                    # With --nocapture a panic is printed when it happens, and is harmless in a test that expects it.
                    first, stop = panics.get(failure.name, (0, 0))
                    page.claim(first, stop)
                    report.failures.add(stacks.rust(failure, page.lines[first:stop]))
        elif block := _BLOCK.match(line):
            body = page.take(index, page.until(index + 1, _ends_block))
            if section != "successes:":
                report.failures.add(stacks.rust(Failure(block[1], number), body))
        elif totals := _TOTALS.match(line):
            counts = [count for count in totals[2].split("; ") if not count.startswith("0 ") or "passed" in count]
            report.end("cargo test", ", ".join(counts), failed=totals[1] != "ok")
            page.mark_run(index if start is None else start, index)
            start = None
        elif start is not None and (panic := stacks.RUST_PANIC.search(line)):
            panics[panic[1]] = (index, page.until(index + 1, stacks.ends_rust_panic))
            continue
        elif not (report.failures and re.match(r"error: (?:doc)?test failed, to rerun pass", line)):
            continue
        page.claim(index)
    if runner := report.runners.get("cargo test"):
        # Most crates have targets with no tests.
        runner.totals = {said: bad for said, bad in runner.totals.items() if said != "0 passed"} or runner.totals


def _ends_block(line: str) -> bool:
    return line in ("failures:", "successes:") or bool(_BLOCK.match(line) or _TOTALS.match(line))
