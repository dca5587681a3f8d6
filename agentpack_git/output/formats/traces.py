"""Crashes outside any runner's report: Python, Node, the JVM, Go, Rust and the sanitizers."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import Frame, mentioned, own
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent

_DUMP = lazy(r"(?:(\S+::\S+) )?.*?(Fatal Python error: .*|\+{3,} Timeout \+{3,}|Windows fatal exception: .*)")
_DUMP_WORD = lazy(r"Fatal|\+ Timeout|fatal e")
"""A line without one of these words cannot match `_DUMP`, which is far slower to try."""
_DUMP_LINE = lazy(r"$|\s|(?:Current t|T)hread 0x|Extension modules:|~+ Stack of |Stack \(most|Python runtime state")
_SANITIZER = lazy(r"(?:==\d+== ?)?(?:ERROR|WARNING): (\w+Sanitizer: .*?)(?: on (?:unknown )?address .*| \(pid.*)?$")
_EXCEPTION = lazy(
    r"\s*(?:Uncaught |Unhandled \w+\. |Exception in thread \".*\" )?[\w.$]*(?:Error|Exception)(?::| \[|$)"
)
_IN_JVM_TEST = lazy(r"\s+at (?:\S*/)?org\.apache\.maven\.surefire\.")
_IN_TEST = lazy(r"\s+at (?:(?:\S*/)?org\.junit\.|Test\.run \(node:internal/test_runner|.*mocha.lib.runnable\.)")


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free(quoted=True):
        failure = Failure("", page.numbers[index], label="")
        findings = report.printed if page.in_run(index) else report.failures
        if "Traceback (most recent call last):" in line or stacks.PYTHON_FRAME.match(line):
            _python(page, index, failure)
        elif _DUMP_WORD.search(line) and (dump := _DUMP.match(line)):
            _thread_dump(page, index, failure, dump)
        elif line.startswith(("panic: ", "fatal error: ")):
            stacks.go(failure, [line, *page.take(index, page.until(index + 1, stacks.ends_go_panic))])
        elif "panicked at" in line and (panic := stacks.RUST_PANIC.search(line)):
            failure.name = "" if panic[1] == "main" else panic[1]
            stacks.rust(failure, [line, *page.take(index, page.until(index + 1, stacks.ends_rust_panic))])
        elif line == "WARNING: DATA RACE":
            stacks.go_race(failure, page.skim(index, page.until(index + 1, lambda text: text.startswith("====="))))
        elif "Sanitizer" in line and (found := _SANITIZER.match(line)):
            _sanitizer(page, index, failure, found[1])
        elif ("Error" in line or "Exception" in line) and _EXCEPTION.match(line):
            findings = report.printed if _is_printed(_exception(page, index, failure), report) else findings
        if failure.message:
            findings.add(failure)


def _is_printed(trace: list[str], report: LogReport) -> bool:
    """Whether a test printed this, although it stands where no run was seen to have begun."""
    if any(runner.unfinished for runner in report.runners.values()):
        return False
    # With -q Maven says nothing at all about a run that passes.
    return any(map(_IN_JVM_TEST.match, trace)) or (bool(report.runners) and any(map(_IN_TEST.match, trace)))


def _python(page: LogPage, index: int, failure: Failure) -> None:
    header, group = "Traceback" in page.lines[index], "Exception Group" in page.lines[index]
    stop = _python_end(page, index, header=header, group=group)
    before, _, _ = page.lines[index].partition("Traceback (most")
    body = page.take(index, stop)
    stacks.python(failure, body if header else [page.lines[index], *body])
    if header and not failure.message:
        failure.message = ["Traceback, cut off before its exception"]
    if header and before.strip(" +|") and not group:
        failure.extras.append(f"after: {before.strip()}")


def _python_end(page: LogPage, start: int, *, header: bool, group: bool) -> int:
    """The end of a traceback and of those chained to it."""
    margin = indent(page.lines[start])
    if not header:  # A syntax error, or the header was cut off.
        margin = max(margin - 2, 0)
    while True:
        stop = page.until(start + 1, lambda line: not line or indent(line) <= (0 if group else margin))
        if not group and page.line(stop) and (header or _EXCEPTION.match(page.lines[stop])):
            # Later lines of a message cannot be told from other output, unless they are indented or a chain follows.
            stop = page.until(
                stop + 1, lambda line: not line or indent(line) <= margin or stacks.PYTHON_FRAME.match(line)
            )
        chain = next((at for at in range(stop, stop + 6) if stacks.PYTHON_CHAIN.match(page.line(at))), None)
        if chain is None:
            return stop
        # pnpm drops the blank line after the link.
        following = page.until(chain + 1, bool)
        if "Traceback" not in page.line(following):
            return stop
        start = following


def _thread_dump(page: LogPage, index: int, failure: Failure, dump: re.Match[str]) -> None:
    """faulthandler lists the newest call first, and pytest-timeout lists it last."""
    threads: list[list[Frame]] = [[]]
    lines = page.take(index, page.until(index + 1, lambda text: not _DUMP_LINE.match(text)))
    for line in lines:
        if frame := stacks.python_frame(line):
            threads[-1].append(frame)
        elif line.startswith("Current thread") or "MainThread" in line:
            threads = [[]]
        elif not indent(line) and threads[-1]:
            threads.append([])
    frames = next(filter(None, map(own, threads)), [])
    if dump[2].startswith("+"):
        failure.message, failure.frames = ["Timeout"] if frames else [], frames
    else:
        failure.message, failure.frames = [dump[2]], frames[::-1]
    tests = (found[1] for line in lines if (found := re.search(r",? in (test\w+)$", line)))
    failure.name = dump[1] or next(tests, "")
    failure.label = "FAIL" if failure.name else ""


def _sanitizer(page: LogPage, index: int, failure: Failure, what: str) -> None:
    stop = page.until(index + 1, lambda line: line.startswith("SUMMARY: ") or _SANITIZER.match(line))
    if not page.line(stop).startswith("SUMMARY: "):
        return
    failure.message, heading = [what], ""
    for line in page.skim(index, stop):
        if not re.match(r"\s+#\d", line):
            heading = line.strip() or heading
        elif heading and (frames := own(mentioned(line))):
            failure.message.append(f"{re.sub(r' at 0x.*|:$', '', heading)}: {frames[0].text}")
            failure.frames = failure.frames or frames
            heading = ""
    if page.line(stop + 1).startswith("Shadow bytes"):
        page.claim(stop + 1, page.until(stop + 2, lambda line: not line.startswith((" ", "=>", "Shadow"))))


def _exception(page: LogPage, index: int, failure: Failure) -> list[str]:
    """An error of Node or the JVM: a message of a few lines, and then frames. Returns those lines."""
    first = next((at for at in range(index + 1, index + 12) if re.match(r"\s+at \S", page.line(at))), None)
    if (
        first is None
        or page.until(index + 1, lambda line: _EXCEPTION.match(line) or re.match(r"\s+at \S", line)) != first
    ):
        return []
    margin = indent(page.lines[index])
    stop = page.until(
        first, lambda line: indent(line) <= margin and not re.match(r"\s*(?:Caused by: |at \S|\}$)", line)
    )
    lines = page.lines[index:stop]
    if stacks.JAVA_FRAME.match(page.lines[first]):
        stacks.java(failure, lines)
    elif any(map(stacks.JS_FRAME.match, lines)):
        stacks.javascript(failure, lines)
    else:
        return []
    # Node prints the place, the source line and a caret above the error. For a syntax error that is the only place.
    caret = index - 1 if page.line(index - 1) else index - 2
    if page.line(caret).strip().startswith("^") and (places := own(mentioned(page.line(caret - 2)))):
        failure.frames += places
        page.claim(caret - 2, index)
    page.claim(index, stop)
    return lines
