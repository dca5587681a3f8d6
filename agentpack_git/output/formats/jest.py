"""Jest."""

from agentpack_git.output.formats import stacks
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

_SUITE = lazy(r" ?(PASS|FAIL) +(.*\.\w+)(?: \(.*\))?$")
_CONSOLE = lazy(r" +(?:● Console|console\.\w+(?: \S+:\d+)?)$")
_SOURCE = lazy(r" +(?:> +)?\d+ \|")
_CLOSING = lazy(r"(?:Snapshots|Time):  |Ran all test suites| › \d+ snapshots? failed")
_MARK = lazy(r" +([✓√✕×○✎]) (.*?)(?: \(\d+ m?s\))?$")


def read(page: LogPage, report: LogReport) -> None:
    start, suite, suites, failing = None, "", "", False
    unexplained: dict[tuple[str, str], Failure] = {}
    for index, line in page.free():
        number = page.numbers[index]
        if header := _SUITE.match(line):
            page.claim(index)
            report.notice("jest")
            suite, failing = header[2], header[1] == "FAIL"
            if failing:
                unexplained[suite, ""] = Failure(suite, number)
        elif _CONSOLE.match(line):
            stop = page.under(index)
            (page.quote if failing else page.claim)(index, stop)
            for at in range(index, stop):
                if _SOURCE.match(page.lines[at]):
                    page.claim(at)
        elif line.startswith("  ● "):
            name = line[4:].strip()
            failure = stacks.javascript(Failure(name, number), page.take(index, page.under(index)))
            # Without a frame in it, nothing else would say which file this is.
            if suite and (name.startswith("Test suite failed") or not any(suite in f.text for f in failure.frames)):
                failure.name = f"{suite} › {name}"
            report.failures.add(failure)
            unexplained.pop((suite, ""), None)
            unexplained.pop((suite, name.rpartition(" › ")[2]), None)
        elif suite and (mark := _MARK.match(line)):
            page.claim_outline(index)
            if mark[1] in "✕×":
                unexplained[suite, mark[2]] = Failure(mark[2], number)
        elif line.startswith("Test Suites: "):
            page.claim(index)
            suites = line
        elif line.startswith("Tests: ") and line.endswith(" total"):
            page.claim(index)
            page.mark_run(index if start is None else start, index)
            totals = line.removeprefix("Tests:").strip()
            if "failed" in suites:
                totals += f"; suites: {suites.removeprefix('Test Suites: ')}"
            report.end("jest", totals, failed="failed" in totals)
            start, suite, suites, failing = None, "", "", False
            continue
        elif _CLOSING.match(line):
            page.claim(index)
            continue
        elif line.startswith("Jest: ") and "threshold" in line:
            page.claim(index)
            report.failures.add(Failure("coverage", number, [line.removeprefix("Jest: ")]))
        else:
            continue
        start = index if start is None else start
    for failure in unexplained.values():
        report.failures.add(failure)
