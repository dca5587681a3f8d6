"""What a run was asked to measure: benchmarks, coverage and the slowest tests."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.fragments import Rank
from agentpack_git.output.parsed_log import LogPage, LogReport

# Each pair has a pattern for a table's first line, and one for its other lines.
_TABLES = (
    (lazy(r"Name +Stmts +Miss "), lazy(r"\S.* \d+(?:\.\d+)?%")),  # coverage.py
    (lazy(r"(?:[ℹ#] )?[Ff]ile +\| +(?:% Stmts|line %)"), lazy(r".*\|.*\|")),  # Istanbul, c8, node --test
    (lazy(r"=+ Coverage summary =+$"), lazy(r"\w+ +: ")),  # Istanbul
    (lazy(r"Filename +Regions +Missed"), lazy(r"\S.* \d+\.\d+%")),  # llvm-cov
    (lazy(r"=+ slowest .*durations =+$|Slowest test durations$"), lazy(r"\d+\.\d+s |\(\d+ durations")),  # Python
    (lazy(r"Top \d+ slowest example"), lazy(r"  +\S")),  # RSpec
    (lazy(r"-+ benchmark.*: \d+ tests -+$"), lazy(r"Name \(time|\S.*  [\d,]+\.\d+ ")),  # pytest-benchmark
    (lazy(r" +name +hz +min "), lazy(r" +· ")),  # Vitest
    (lazy(r"Benchmark .*(?: Mode +Cnt | Time +CPU )"), lazy(r"\S+ .* \d[\d.,]* .*[a-z]")),  # JMH, Google Benchmark
)
_SINGLE = lazy(
    r"Benchmark\S*\s+\d+\s+[\d.]+ \S+/op|\t\S+\s+coverage: \d|(?:\S+\.go:\d+|total):\t.*\t[\d.]+%$"  # Go
    r"|test \S+ +\.\.\. bench: |(?:\S.*)? (?:time|change|thrpt): +\[[-+−]?\d"  # Rust and Criterion
    r"|.* x [\d,.]+ ops/sec|  Slow test file: "  # Benchmark.js, Playwright
    r"|Benchmark \d+: |  (?:Time \(mean|Range \(min)"  # hyperfine
    r"|Required test coverage .* reached|(?:Line|Branch) [Cc]overage: \d|[\d.]+% coverage, "
)
_GO_PREAMBLE = lazy(r"(?:goos|goarch|cpu): |Benchmark\S*$")
_RULE = lazy(r"(?:[ℹ#] )?[-=|]{10,}$")
_TOTAL = lazy(r"TOTAL |total:|(?:[ℹ#] )?[Aa]ll (?:files|…)")
_FULLY_COVERED = lazy(r".* 100(?:\.0+)?%$|[^|]*(?:\| +100(?:\.00)? +){3,4}\|$")


def read(page: LogPage, report: LogReport) -> None:
    from_go = any(line.startswith("goarch: ") for line in page.lines)
    for index, line in page.free():
        if row := next((row for first, row in _TABLES if first.match(line)), None):
            add_table(page, index, _table_end(page, index + 1, row), report)
        elif _SINGLE.match(line) or (from_go and line.startswith("pkg: ")):
            # Criterion puts a long name on a line of its own.
            name = page.line(index - 1) if line.lstrip().startswith("time:") else ""
            rank = Rank.DETAIL if _TOTAL.match(line) else Rank.MORE
            report.add_result(" ".join(f"{name} {line}".split()), rank, len(report.results))
            page.claim(index)
        elif from_go and _GO_PREAMBLE.match(line) and not page.line(index + 1).startswith(("panic", "fatal")):
            page.claim(index)


def add_table(page: LogPage, start: int, stop: int, report: LogReport) -> None:
    """Keep these lines as a result, whose title and total are dropped last. A line that states a failure stays free."""
    rows = [index for index in range(start, stop) if page.is_free(index) and page.lines[index]]
    rows = [index for index in rows if severity.level_of(page.lines[index]) < severity.FAILURE]
    for index in rows:
        page.claim(index)
    lines = [page.lines[index] for index in rows if not _RULE.match(page.lines[index])]
    if all(re.match(r"[=_]{3}", line) for line in lines):
        return  # Only titles are left, since the table under them has been read.
    turn = 0
    for position, line in enumerate(lines):
        text = re.sub(r"^(?:[-=]{3,}|[ℹ#]) | [-=]{3,}$| \|$", "", " ".join(line.split()))
        if not position or _TOTAL.match(line):
            report.add_result(text, Rank.DETAIL)
        elif _FULLY_COVERED.match(line):
            report.add_result(f"  {text}", Rank.EXTRA)
        else:
            turn += 1
            report.add_result(f"  {text}", Rank.MORE, turn)


def _table_end(page: LogPage, start: int, row: re.Pattern[str]) -> int:
    return page.until(start, lambda line: not (row.match(line) or _RULE.match(line)))
