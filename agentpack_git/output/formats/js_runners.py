"""The test runners of JavaScript, as they print for people: Jest, Vitest, Mocha, AVA and Playwright."""

import re
from urllib.parse import unquote

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import PATH
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport

_JEST_SUITE = lazy(r" ?(PASS|FAIL) +(.*\.\w+)(?: \(.*\))?$")
_JEST_CONSOLE = lazy(r" +(?:● Console|console\.\w+(?: \S+:\d+)?)$")
_JEST_SOURCE = lazy(r" +(?:> +)?\d+ \|")
_JEST_CLOSING = lazy(r"(?:Snapshots|Time):  |Ran all test suites| › \d+ snapshots? failed")
_JEST_MARK = lazy(r" +([✓√✕×○✎]) (.*?)(?: \(\d+ m?s\))?$")


def read_jest(page: LogPage, report: LogReport) -> None:
    reader = _JestSuites(page, report)
    suite_totals = ""
    retried: list[Failure] = []
    for index, line in page.free():
        if reader.read_suite(index, line):
            page.enter_run(index)
        elif line.startswith(" LOGGING RETRY ERRORS "):
            body = page.take(index, page.until(index + 2, lambda text: text[:2].strip() and " RETRY " not in text[:7]))
            name = line.removeprefix(" LOGGING RETRY ERRORS ").strip()
            retried.append(stacks.javascript(Failure(name, page.numbers[index]), body[1:]))
        elif line.startswith("Test Suites: "):
            suite_totals = line.removeprefix("Test Suites: ")
        elif line.startswith("Tests: ") and line.endswith(" total"):
            page.leave_run(index)
            totals = line.removeprefix("Tests:").strip()
            if "failed" in suite_totals:
                totals += f"; suites: {suite_totals}"
            report.end("jest", totals, failed="failed" in totals)
            suite_totals = ""
            reader.suite, reader.suite_failed = "", False
        elif line.startswith("Jest: ") and "threshold" in line:
            report.failures.add(Failure("coverage", page.numbers[index], [line.removeprefix("Jest: ")]))
        elif not _JEST_CLOSING.match(line):
            continue
        if not _JEST_CONSOLE.match(line):
            page.claim(index)
    report.failures.extend(reader.unexplained.values())
    failed = {failure.name.replace(" › ", " ") for failure in report.failures} if retried else set()
    for failure in retried:
        if not any(name.endswith(failure.name) for name in failed):
            report.add_flaky(failure)


class _JestSuites:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.suite = ""
        self.suite_failed = False
        self.unexplained: dict[tuple[str, str], Failure] = {}
        """The failures that were marked and not yet explained, by suite and test."""

    def read_suite(self, index: int, line: str) -> bool:
        """Read the line if it is part of a test file's report, and return whether it is."""
        number = self.page.numbers[index]
        if header := _JEST_SUITE.match(line):
            self.report.notice("jest")
            self.suite, self.suite_failed = header[2], header[1] == "FAIL"
            if self.suite_failed:
                self.unexplained[self.suite, ""] = Failure(self.suite, number)
        elif _JEST_CONSOLE.match(line):
            self._read_console(index)
        elif line.startswith("  ● "):
            self._explain(index, line[4:].strip())
        elif self.suite and (mark := _JEST_MARK.match(line)):
            self.page.claim_outline(index)
            if mark[1] in "✕×":
                self.unexplained[self.suite, mark[2]] = Failure(mark[2], number)
        else:
            return False
        return True

    def _read_console(self, index: int) -> None:
        page, stop = self.page, self.page.under(index)
        if not self.suite_failed:
            page.claim(index, stop)
            return
        page.quote(index, stop)
        for at in range(index, stop):
            if _JEST_SOURCE.match(page.lines[at]):
                page.claim(at)

    def _explain(self, index: int, name: str) -> None:
        page, suite = self.page, self.suite
        failure = stacks.javascript(Failure(name, page.numbers[index]), page.take(index, page.under(index)))
        # Without a frame in it, nothing else would say which file this is.
        has_frame = any(suite.removeprefix("./") in frame.text for frame in failure.frames)
        if suite and (name.startswith("Test suite failed") or not has_frame):
            failure.name = f"{suite} › {name}"
        self.report.failures.add(failure)
        self.unexplained.pop((suite, ""), None)
        self.unexplained.pop((suite, name.rpartition(" › ")[2]), None)


_VITEST_TITLE = lazy(r" ?FAIL  ?(.+?)(?: \[ .* \])?$")
_VITEST_UNHANDLED = lazy(r"⎯+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|\w+ Error) ⎯+$")
_VITEST_MARK = lazy(r" +([✓×❯↓]) (.*?)(?: \d+m?s)?(?: \(retry x\d+\))?$")
_VITEST_TOTAL = lazy(r" *(Test Files|Tests|Errors|Type Errors|Snapshots)  (.*)")
_VITEST_ADVICE = lazy(r"This error originated in|The latest test that|- The error was thrown|- If the error occurred")


def read_vitest(page: LogPage, report: LogReport) -> None:
    explained: set[str] = set()
    unexplained: dict[str, Failure] = {}
    for index, line in page.free():
        if run := re.match(r" ?(?:RUN|DEV) +v[\d.]+\S* (.*)", line):
            report.begin("vitest")
            report.roots.add(run[1])
            page.run_start = index
        elif re.match(r"std(?:out|err) \| ", line):
            page.quote(index + 1, page.until(index + 1, lambda text: not text or _VITEST_MARK.match(text)))
        elif _VITEST_TITLE.match(line) and (" > " in line or line.endswith("]")):
            for failure in _explain_vitest(page, index):
                explained.add(failure.name)
                unexplained.pop(failure.name.rpartition(" > ")[2], None)
                report.failures.add(failure)
        elif unhandled := _VITEST_UNHANDLED.match(line):
            report.failures.add(_unhandled(page, index, unhandled[1]))
        elif note := re.match(r"::error file=.*?,title=(.*?),line=", line):
            if unquote(note[1]) not in explained:  # On GitHub Actions each failure is told once more.
                continue
        elif mark := _VITEST_MARK.match(line):
            if mark[1] == "×":
                said = page.take(index, page.until(index + 1, lambda text: not text.lstrip().startswith("→ ")))
                message = [text.lstrip()[2:] for text in said]
                unexplained[mark[2].rpartition(" > ")[2]] = Failure(mark[2], page.numbers[index], message)
        elif line.lstrip().startswith("Test Files  "):
            _read_vitest_totals(page, index, report)
            page.leave_run(index)
        elif line == " BENCH  Summary":
            report.end("vitest", "benchmarks ran", failed=False)
        elif not line.startswith(("⎯", "Vitest caught ", "This might cause false positive", "  Snapshots  ")):
            continue
        page.claim(index)
    report.failures.extend(unexplained.values())


def _explain_vitest(page: LogPage, index: int) -> list[Failure]:
    """Tests that failed in the same way share one block, under all their titles."""
    last = page.until(index + 1, lambda text: not _VITEST_TITLE.match(text))
    body = page.take(last - 1, page.until(last, _ends_vitest_block))
    page.claim(index, last)
    named = (Failure(_VITEST_TITLE.sub(r"\1", page.lines[at]), page.numbers[at]) for at in range(index, last))
    return [stacks.javascript(failure, body) for failure in named]


def _unhandled(page: LogPage, index: int, name: str) -> Failure:
    body = page.take(index, page.until(index + 1, _ends_vitest_block))
    failure = Failure(name, page.numbers[index], label="ERROR")
    failure.extras = [text.partition(" It might")[0] for text in body if text.startswith("The latest test")]
    return stacks.javascript(failure, (text for text in body if not _VITEST_ADVICE.match(text)))


def _read_vitest_totals(page: LogPage, index: int, report: LogReport) -> None:
    stop = page.until(index, lambda text: not _VITEST_TOTAL.match(text))
    counts = {found[1]: found[2] for text in page.lines[index:stop] if (found := _VITEST_TOTAL.match(text))}
    bad = [f"{name}: {said}" for name, said in counts.items() if re.search(r"\d (?:failed|error)", said)]
    totals = [counts.get("Tests", "no tests"), *(said for said in bad if not said.startswith("Tests:"))]
    report.end("vitest", "; ".join(totals), failed=bool(bad))
    page.claim(index, stop)


def _ends_vitest_block(line: str) -> bool:
    return line.startswith(("⎯", " FAIL ", " Test Files  "))


_MOCHA_TOTAL = lazy(r" +(\d+ (?:passing|pending|failing))(?: \(\w+\))?$")
_MOCHA_PASSED = lazy(r" +[✔✓√] (?!.*\(\d+\.\d+ms\)$)")  # Only `node --test` gives a time with decimals.
_MOCHA_NUMBERED = lazy(r" +(\d+)\) (.+)")


def read_mocha(page: LogPage, report: LogReport) -> None:
    """Its spec, dot and list reporters all end with the totals, and then the numbered failures."""
    expected = 0
    announced: dict[str, Failure] = {}
    for index, line in page.free():
        numbered = _MOCHA_NUMBERED.match(line)
        if _MOCHA_TOTAL.match(line) and "passing" in line:
            stop = page.until(index, lambda text: not _MOCHA_TOTAL.match(text))
            totals = [_MOCHA_TOTAL.sub(r"\1", text) for text in page.lines[index:stop]]
            expected = sum(int(total.split()[0][:9]) for total in totals if total.endswith("failing"))
            report.end("mocha", ", ".join(totals), failed=bool(expected))
            page.claim(index, stop)
            page.leave_run(index)
            if not expected:
                announced.clear()
        elif numbered and expected:
            expected -= 1
            announced.pop(numbered[1], None)
            report.failures.add(_explain_mocha(page, index, numbered[2], f"  {int(numbered[1][:9]) + 1}) "))
        elif page.run_start is None and line.lstrip().startswith("․"):
            page.run_start = index
        elif numbered or _MOCHA_PASSED.match(line) or (page.run_start is not None and line.startswith("    - ")):
            page.enter_run(index)
            if not numbered:
                page.claim_outline(index)
            else:
                announced[numbered[1]] = Failure(numbered[2], page.numbers[index])
    report.failures.extend(announced.values())


def _explain_mocha(page: LogPage, index: int, first: str, following: str) -> Failure:
    """`following` begins the next failure. Any other number is part of the message."""
    # The title has a line for each suite and ends with a colon. The message's own lines may have no indent.
    title = index + 1 if first.endswith(":") else page.until(index + 1, lambda line: not line or line.endswith(":")) + 1
    name = " ".join([first, *(line.strip() for line in page.lines[index + 1 : title])]).strip().removesuffix(":")
    stop = page.until(title, lambda line: line.startswith(following) or re.match(r"\s+at ", line))
    stop = page.until(stop, lambda line: re.match(r"  \d+\) |\S", line))
    page.claim(index, stop)
    return stacks.javascript(Failure(name, page.numbers[index]), page.lines[title:stop])


_AVA_MARK = "  ✘ [fail]: "
_AVA_TOTAL = lazy(
    r"  \d+ (?:(?:test|hook)s? (?:failed|passed|skipped|todo)|uncaught exceptions?|unhandled rejections?)$"
)
_AVA_PLACE = lazy(rf" +(?:› (?:.*\()?)?(?:file://)?({PATH}):(\d+)(?::\d+)?\)?$")
_AVA_SOURCE = lazy(r" +\d+:(?: |$)|  › ")


def read_ava(page: LogPage, report: LogReport) -> None:
    """AVA marks a failure as it happens, and explains it later under its bare title."""
    marked: dict[str, Failure] = {}
    """The failures by the text after their mark, which is the title and then any message."""
    titles: dict[str, str] = {}
    for index, line in page.free():
        if line.startswith(_AVA_MARK):
            report.notice("ava")
            said = line.removeprefix(_AVA_MARK)
            marked[said] = Failure(said, page.numbers[index])
            titles.update((f"  {said[: space.start()]}", said) for space in re.finditer(" |$", said[:300]))
        elif line in titles and not page.line(index - 1) and not page.line(index + 1):
            marked.pop(titles[line], None)
            stop = page.until(index + 1, lambda text: text in titles or text == "  ─" or text[:1].strip())
            body = [text for text in page.take(index, stop) if _AVA_PLACE.match(text) or not _AVA_SOURCE.match(text)]
            report.failures.add(stacks.with_places(Failure(line.strip(), page.numbers[index]), body, _AVA_PLACE))
        elif _AVA_TOTAL.match(line):
            stop = page.until(index, lambda text: not _AVA_TOTAL.match(text))
            totals = ", ".join(text.strip() for text in page.lines[index:stop])
            report.end("ava", totals, failed=bool(re.search("failed|uncaught|unhandled", totals)))
            page.claim(index, stop)
        elif not (titles and line.startswith("  ✔ ")):
            continue
        page.claim(index)
    report.failures.extend(marked.values())


_PLAYWRIGHT_TEST = r"((?:\[.*?\] › )?\S.*?:\d+:\d+ › .*?)"
_PLAYWRIGHT_START = lazy(r"Running \d+ tests? using \d+ worker")
_PLAYWRIGHT_MARK = lazy(rf" +([✓✘x°-]|ok) +(?:\d+ +)?{_PLAYWRIGHT_TEST}(?: \(retry #\d+\))?(?: \([\d.]+m?[smh]\))?$")
_PLAYWRIGHT_PROGRESS = lazy(rf"\[\d+/\d+\] (?:\(retries\) )?{_PLAYWRIGHT_TEST}$|[·×±°FT]+$")
_PLAYWRIGHT_TITLE = lazy(rf" +\d+\) {_PLAYWRIGHT_TEST}(?: ─*)?$")
_PLAYWRIGHT_TOTAL = lazy(
    r"  (\d+ (failed|flaky|interrupted|skipped|did not run|passed|errors? (?:was|were) not a part of any test))"
    r"(?: \([\d.]+\w+\)|, see above for details)?$"
)
_PLAYWRIGHT_LISTED = lazy(rf"    {_PLAYWRIGHT_TEST}(?: ─*)?$")
_PLAYWRIGHT_RETRY_OR_FILES = lazy(r" +(?:Retry #\d+|attachment #\d+:.*) ─*$")
_PLAYWRIGHT_DECORATION = lazy(r" +(?:[╔╚]═|║ *║$|Error Context: )")


def read_playwright(page: LogPage, report: LogReport) -> None:
    failed: dict[str, Failure] = {}
    """The tests that failed, by title. Only the totals tell which of them passed when they were tried again."""
    for index, line in page.free():
        if _PLAYWRIGHT_START.match(line):
            report.begin("playwright")
            page.run_start = index
        elif title := _PLAYWRIGHT_TITLE.match(line):
            report.notice("playwright")
            page.enter_run(index)
            failed = {name: each for name, each in failed.items() if each.message or not _is_step(title[1], name)}
            failed.setdefault(title[1], _explain_playwright(page, index, title[1]))
        elif page.run_start is None:
            continue
        elif mark := _PLAYWRIGHT_MARK.match(line):
            if mark[1] in "✘x":
                failed.setdefault(mark[2], Failure(mark[2], page.numbers[index]))
        elif _PLAYWRIGHT_TOTAL.match(line):
            _read_playwright_totals(page, index, failed, report)
            page.leave_run(index)
            failed = {}
        elif not _PLAYWRIGHT_PROGRESS.match(line):
            continue
        page.claim(index)
    report.failures.extend(failed.values())


def _is_step(title: str, test: str) -> bool:
    """A failure's title is its test's, followed by the step that it was in, if any."""
    return title == test or title.startswith(f"{test} › ")


def _explain_playwright(page: LogPage, index: int, title: str) -> Failure:
    """Only the first attempt is read, since the retries repeat it."""
    stop = page.until(index + 1, lambda line: line and not line.startswith("    "))
    body = page.take(index, stop)
    end = next((at for at, line in enumerate(body) if _PLAYWRIGHT_RETRY_OR_FILES.match(line)), len(body))
    lines = (re.sub(r"^( +)║ +| +║$", r"\1", line) for line in body[:end] if not _PLAYWRIGHT_DECORATION.match(line))
    return stacks.javascript(Failure(title, page.numbers[index]), lines)


def _read_playwright_totals(page: LogPage, index: int, failed: dict[str, Failure], report: LogReport) -> None:
    stop = page.until(index, lambda line: not (_PLAYWRIGHT_TOTAL.match(line) or _PLAYWRIGHT_LISTED.match(line)))
    counts, outcome = [], ""
    for at, line in enumerate(page.lines[index:stop], index):
        if total := _PLAYWRIGHT_TOTAL.match(line):
            counts.append(total[1])
            outcome = total[2]
        elif listed := _PLAYWRIGHT_LISTED.match(line):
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


_NPM_ECHO = lazy(r"npm (?:error|ERR!) (?:code \d+$|(?:path|workspace|location) |command failed$)|Failed$")


def read_npm(page: LogPage, report: LogReport) -> None:
    """What npm and pnpm add when a script fails says nothing new, once the script's own failure has been read."""
    if report.failures:
        for index, line in page.free():
            if _NPM_ECHO.match(line):
                page.claim(index)
