"""JUnit's XML, which most runners can write."""

from xml.etree import ElementTree

from agentpack_git.output.formats import pytest, stacks
from agentpack_git.output.frames import mentioned
from agentpack_git.output.patterns import lazy
from agentpack_git.output.reader import embedded_lines
from agentpack_git.output.report import Failure, LogPage, LogReport

_OPENING = lazy(r"(?:<\?xml[^>]*>)?<(testsuites?)[ >]")


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if opening := _OPENING.match(line):
            closing = f"</{opening[1]}>"
            last = next((at for at in range(index, len(page.lines)) if page.lines[at].endswith(closing)), None)
            if last is None:
                return
            # From the root element on, so no entity can have been declared.
            text = page.uncut(index, last + 1)[opening.start(1) - 1 :]
            try:
                root = ElementTree.fromstring(text)
            except ElementTree.ParseError:
                return
            _tally(root, page.numbers[index], report)
            page.claim(index, last + 1)


def _tally(root: ElementTree.Element, number: int, report: LogReport) -> None:
    counts = {"tests": 0, "pass": 0, "fail": 0, "skipped": 0}
    for case in root.iter("testcase"):
        faults = [child for child in case if child.tag in ("failure", "error")]
        counts["tests"] += 1
        counts["fail" if faults else "pass" if case.find("skipped") is None else "skipped"] += 1
        name = " ".join(embedded_lines(f"{case.get('classname', '')} {case.get('name', 'test')}"))
        for fault in faults:
            report.failures.add(
                _explain(Failure(name, number, label="FAIL" if fault.tag[0] == "f" else "ERROR"), fault)
            )
    totals = ", ".join(f"{word} {count}" for word, count in counts.items() if count or word == "pass")
    report.end("junit", totals, failed=bool(counts["fail"]))


def _explain(failure: Failure, fault: ElementTree.Element) -> Failure:
    body = embedded_lines(fault.text or "")
    if any(map(stacks.JAVA_FRAME.match, body)):
        return stacks.java(failure, body)
    if any(map(stacks.PYTHON_FRAME.match, body)):
        return stacks.python(failure, body)
    if any(map(stacks.JS_FRAME.match, body)):
        # `node --test` wraps the error that was thrown in one of its own.
        cause = next((at for at, line in enumerate(body) if line.startswith("  cause: ")), 0)
        return stacks.javascript(failure, (line.removeprefix("  cause: ") for line in body[cause:]))
    if any(line.startswith("E ") for line in body):
        return stacks.chained(failure, pytest.links(LogPage(body, range(len(body)), body, (), {}), 0, len(body))[::-1])
    failure.message = list(dict.fromkeys([*embedded_lines(fault.get("message", "")), *body]))
    failure.frames = [frame for line in body for frame in mentioned(line)]
    return failure
