"""Reports that are written for programs: the JSON of test runners, compilers and linters, and JUnit's XML."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import pytest, stacks
from agentpack_git.output.frames import Frame, mentioned
from agentpack_git.output.lines import embedded_lines
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent

# What linters call the parts of a diagnostic, in lower case. Where a tool has several, the first is the one meant.
_PATH_KEYS = ("filepath", "filename", "file_name", "file", "path", "source")
_LINE_KEYS = ("line", "row", "line_start", "start_line")
_COLUMN_KEYS = ("column", "col", "character", "column_start", "start_column")
_MESSAGE_KEYS = ("message", "text")
_RULE_KEYS = ("ruleid", "rule", "code", "symbol", "cop_name", "fromlinter")
_LEVEL_KEYS = ("severity", "level", "type")
_PLACE_KEYS = ("location", "range", "start", "pos")
"""These hold an object whose keys are read as the diagnostic's own."""
_ESLINT_LEVELS = {"1": "warning", "2": "error"}
_WARNINGS = ("warn", "info", "note", "help", "hint", "style", "convention", "refactor")


def read_json(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if line in ("{", "[") or line.startswith(('{"', '[{"')):
            stop = page.until(index + 1, lambda text: not indent(text)) + 1 if len(line) == 1 else index + 1
            # A document that is cut off, or of another shape, stays unknown output.
            with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
                if _read_document(json.loads(page.uncut(index, stop)), page.numbers[index], report):
                    page.claim(index, stop)


def _read_document(document: Any, number: int, report: LogReport) -> bool:
    """Read a JSON document, and return whether it was understood."""
    keys = document.keys() if isinstance(document, dict) else set()
    if keys >= {"numTotalTestSuites", "testResults"}:
        _jest(document, number, report)
    elif keys >= {"stats", "suites", "errors"}:
        _playwright(document, number, report)
    elif keys >= {"stats", "failures"}:
        _mocha(document, number, report)
    elif "reason" in keys and document["reason"].startswith("compiler-"):
        _cargo(document.get("message"), number, report)
    else:
        found = list(_diagnostics(document, ""))
        for fields in found:
            _add_diagnostic(fields, number, report)
        return bool(found) or "generalDiagnostics" in keys or (not keys and "filePath" in document[0])
    return True


def _jest(document: Any, number: int, report: LogReport) -> None:
    told = [said for name in ("jest", "vitest") if name in report.runners for said, _ in report.runners[name].totals]
    if any(re.search(rf"\b{int(document['numTotalTests'])}(?: total|\))", said) for said in told):
        return  # The usual report, on the other stream, has said it all.
    for suite in document["testResults"]:
        for test in suite["assertionResults"]:
            errors = "\n".join(test.get("failureMessages") or test.get("retryReasons") or ())
            if test["status"] == "failed":
                report.failures.add(_thrown(test["fullName"], number, errors))
            elif test["status"] == "passed" and (errors or test.get("invocations", 1) > 1):
                report.add_flaky(_thrown(test["fullName"], number, errors))
        if suite["status"] == "failed" and all(test["status"] != "failed" for test in suite["assertionResults"]):
            report.failures.add(_thrown(suite["name"], number, suite["message"]))
    totals = f"{document['numFailedTests']:d} failed, {document['numPassedTests']:d} passed"
    report.end("jest", totals.removeprefix("0 failed, "), failed=not document["success"])


def _mocha(document: Any, number: int, report: LogReport) -> None:
    for test in document["failures"]:
        report.failures.add(_thrown(test["fullTitle"], number, _error_text(test["err"])))
    passing, failing = int(document["stats"]["passes"]), int(document["stats"]["failures"])
    totals = f"{passing} passing, {failing} failing" if failing else f"{passing} passing"
    report.end("mocha", totals, failed=bool(failing))


def _playwright(document: Any, number: int, report: LogReport) -> None:
    if "playwright" in report.runners:
        return  # Another reporter has said it all.
    for name, test in (found for file in document["suites"] for found in _playwright_tests(file, [])):
        errors = [result["error"] for result in test["results"] if result.get("error")]
        if test["status"] == "unexpected":
            said = _error_text(errors[0]) if errors else f"Expected to be {test['expectedStatus']}, but it was not."
            report.failures.add(_thrown(name, number, said))
        elif test["status"] == "flaky":
            report.add_flaky(_thrown(name, number, "".join(map(_error_text, errors[:1]))))
    for error in document["errors"]:
        report.failures.add(_thrown("", number, _error_text(error), label=""))
    words = {"unexpected": "failed", "flaky": "flaky", "skipped": "skipped", "expected": "passed"}
    totals = ", ".join(f"{document['stats'][key]:d} {word}" for key, word in words.items() if document["stats"][key])
    report.end("playwright", totals or "no tests", failed=bool(document["stats"]["unexpected"] or document["errors"]))


def _playwright_tests(suite: Any, titles: list[str]) -> Iterator[tuple[str, Any]]:
    """Each test, with the name that the list reporter gives it."""
    for spec in suite["specs"]:
        for test in spec["tests"]:
            project = [f"[{test['projectName']}]"] if test["projectName"] else []
            place = f"{spec['file']}:{spec['line']}:{spec['column']}"
            yield " › ".join([*project, place, *titles, spec["title"]]), test
    for inner in suite.get("suites", ()):
        yield from _playwright_tests(inner, [*titles, inner["title"]])


def _error_text(error: Any) -> str:
    return str(error.get("stack") or error.get("message") or error.get("value", ""))


def _thrown(name: str, number: int, error: str, label: str = "FAIL") -> Failure:
    return stacks.javascript(Failure(" ".join(embedded_lines(name)), number, label=label), embedded_lines(error))


def _cargo(said: Any, number: int, report: LogReport) -> None:
    """`said` is a message of the compiler, or None for cargo's other records."""
    if said and (span := next((span for span in said["spans"] if span["is_primary"]), None)):
        message = f"{said['message']}\n{span['label'] or ''}"
        level = said["level"] + (f"[{said['code']['code']}]" if said["code"] else "")
        _add_diagnostic(span | {"message": message, "level": level}, number, report)
    elif said and said["level"].startswith("error"):
        report.failures.add(Failure("", number, embedded_lines(f"{said['level']}: {said['message']}"), label=""))


def _diagnostics(node: Any, path: str) -> Iterator[dict[str, Any]]:
    """The objects that have a message, a line and a column, in a file that they or an object around them name.

    A logger's records may have a file and a line too, but they have no column.
    """
    if isinstance(node, list):
        yield from (found for item in node for found in _diagnostics(item, path))
    elif isinstance(node, dict):
        fields = {key.lower(): value for key, value in node.items()}
        for key in _PLACE_KEYS:
            if isinstance(fields.get(key), dict):
                fields = {inner.lower(): value for inner, value in fields[key].items()} | fields
        path = path or _field(fields, _PATH_KEYS)
        is_placed = _field(fields, _LINE_KEYS) and _field(fields, _COLUMN_KEYS)
        is_eslints = _field(fields, _LEVEL_KEYS) in _ESLINT_LEVELS  # It gives no place for a file as a whole.
        if path and _field(fields, _MESSAGE_KEYS) and (is_placed or is_eslints):
            yield fields | {_PATH_KEYS[0]: path}
        else:
            yield from _diagnostics(list(node.values()), path)


def _field(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((str(fields[key]) for key in keys if isinstance(fields.get(key), str | int)), "")


def _add_diagnostic(fields: dict[str, Any], number: int, report: LogReport) -> None:
    first = 1 if "character" in fields else 0  # The language server protocol counts lines and columns from 0.
    line, column = (int(_field(fields, keys) or 0) + first for keys in (_LINE_KEYS, _COLUMN_KEYS))
    level, said, rule = (_field(fields, keys) for keys in (_LEVEL_KEYS, _MESSAGE_KEYS, _RULE_KEYS))
    level = _ESLINT_LEVELS.get(level, level)
    is_warning = level.lower().startswith(_WARNINGS)
    is_code = re.fullmatch(r"[A-Z]+\d+", rule)  # Linters print such a code before the message, and a rule's name after.
    message = embedded_lines(
        f"{rule} {said}" if is_code else f"{level or 'error'}: {said} {'' if rule in said else rule}"
    )
    path = " ".join(embedded_lines(_field(fields, _PATH_KEYS)))
    failure = Failure(f"{path}:{line}:{column}", number, message, [Frame.at(path, line)], label="")
    (report.warnings if is_warning else report.failures).add(failure)


_JUNIT_OPENING = lazy(r"(?:<\?xml[^>]*>)?<(testsuites?)[ >]")


def read_junit(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if opening := _JUNIT_OPENING.match(line):
            closing = f"</{opening[1]}>"
            last = next((at for at in range(index, len(page.lines)) if page.lines[at].endswith(closing)), None)
            if last is None:
                return
            # The parser gets only the root element, so that no entity can be declared.
            text = page.uncut(index, last + 1)[opening.start(1) - 1 :]
            try:
                root = ElementTree.fromstring(text)
            except ElementTree.ParseError:
                return
            _read_junit_cases(root, page.numbers[index], report)
            page.claim(index, last + 1)


def _read_junit_cases(root: ElementTree.Element, number: int, report: LogReport) -> None:
    counts = {"tests": 0, "pass": 0, "fail": 0, "skipped": 0}
    for case in root.iter("testcase"):
        faults = [child for child in case if child.tag in ("failure", "error")]
        counts["tests"] += 1
        counts["fail" if faults else "pass" if case.find("skipped") is None else "skipped"] += 1
        name = " ".join(embedded_lines(f"{case.get('classname', '')} {case.get('name', 'test')}"))
        for fault in faults:
            report.failures.add(
                _explain_junit(Failure(name, number, label="FAIL" if fault.tag[0] == "f" else "ERROR"), fault)
            )
    totals = ", ".join(f"{word} {count}" for word, count in counts.items() if count or word == "pass")
    report.end("junit", totals, failed=bool(counts["fail"]))


def _explain_junit(failure: Failure, fault: ElementTree.Element) -> Failure:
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
