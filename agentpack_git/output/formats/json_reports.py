"""The JSON reporters of Jest, Vitest, Mocha, ESLint, ruff, Pyright and cargo."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import Frame
from agentpack_git.output.reader import embedded_lines
from agentpack_git.output.report import Failure, LogPage, LogReport, indent

_Reader = Callable[[Any, int, LogReport], None]


def read(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        opening = "".join(page.line(at).strip() for at in range(index, index + 3)) if line in ("{", "[") else line
        reader = next((reader for start, reader in _READERS.items() if opening.startswith(start)), None)
        if reader:
            stop = index + 1 if opening is line else page.until(index + 1, lambda text: not indent(text)) + 1
            # A document that is cut off, or of another shape, stays unknown output.
            with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
                reader(json.loads(page.uncut(index, stop)), page.numbers[index], report)
                page.claim(index, stop)


def _jest(document: Any, number: int, report: LogReport) -> None:
    told = [said for name in ("jest", "vitest") if name in report.runners for said in report.runners[name].totals]
    if any(re.search(rf"\b{int(document['numTotalTests'])}(?: total|\))", said) for said in told):
        return  # The usual report, on the other stream, has said it all.
    for suite in document["testResults"]:
        failed = [test for test in suite["assertionResults"] if test["status"] == "failed"]
        for test in failed:
            report.failures.add(_thrown(test["fullName"], number, "\n".join(test["failureMessages"])))
        if suite["status"] == "failed" and not failed:
            report.failures.add(_thrown(suite["name"], number, suite["message"]))
    totals = f"{document['numFailedTests']:d} failed, {document['numPassedTests']:d} passed"
    report.end("jest", totals.removeprefix("0 failed, "), failed=not document["success"])


def _mocha(document: Any, number: int, report: LogReport) -> None:
    for test in document["failures"]:
        report.failures.add(_thrown(test["fullTitle"], number, test["err"].get("stack") or test["err"]["message"]))
    passing, failing = int(document["stats"]["passes"]), int(document["stats"]["failures"])
    totals = f"{passing} passing, {failing} failing" if failing else f"{passing} passing"
    report.end("mocha", totals, failed=bool(failing))


def _eslint(document: Any, number: int, report: LogReport) -> None:
    for file in document:
        for said in file["messages"]:
            level, findings = ("error", report.failures) if said["severity"] == 2 else ("warning", report.warnings)
            message = f"{level}: {said['message']} {said.get('ruleId') or ''}"
            findings.add(_diagnostic(file["filePath"], said.get("line", 0), said.get("column", 0), number, message))


def _ruff(document: Any, number: int, report: LogReport) -> None:
    for said in document:
        place, message = said["location"], f"{said['code'] or ''} {said['message']}"
        report.failures.add(_diagnostic(said["filename"], place["row"], place["column"], number, message))


def _pyright(document: Any, number: int, report: LogReport) -> None:
    for said in document["generalDiagnostics"]:
        place, message = said["range"]["start"], f"{said['severity']}: {said['message']}"
        findings = report.failures if said["severity"] == "error" else report.warnings
        findings.add(_diagnostic(said["file"], place["line"] + 1, place["character"] + 1, number, message))


def _cargo(document: Any, number: int, report: LogReport) -> None:
    if document["reason"] != "compiler-message":
        return
    said = document["message"]
    code = f"[{said['code']['code']}]" if said["code"] else ""
    message = f"{said['level']}{code}: {said['message']}"
    findings = report.failures if said["level"].startswith("error") else report.warnings
    if span := next((span for span in said["spans"] if span["is_primary"]), None):
        message += f"\n{span['label'] or ''}"
        findings.add(_diagnostic(span["file_name"], span["line_start"], span["column_start"], number, message))
    elif findings is report.failures:
        findings.add(Failure("", number, embedded_lines(message), label=""))


def _thrown(name: str, number: int, error: str) -> Failure:
    return stacks.javascript(Failure(" ".join(embedded_lines(name)), number), embedded_lines(error))


def _diagnostic(path: str, line: int, column: int, number: int, message: str) -> Failure:
    path = " ".join(embedded_lines(path))
    return Failure(
        f"{path}:{int(line)}:{int(column)}", number, embedded_lines(message), [Frame.at(path, line)], label=""
    )


_READERS: dict[str, _Reader] = {
    '{"numFailedTestSuites":': _jest,
    '{"numTotalTestSuites":': _jest,
    '{"stats":': _mocha,
    '[{"filePath":': _eslint,
    '[{"cell":': _ruff,
    '{"version":': _pyright,
    '{"reason":"compiler-': _cargo,
}
"""By how the document begins."""
