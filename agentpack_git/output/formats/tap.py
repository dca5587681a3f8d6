"""The Test Anything Protocol, as written by `node --test`, tape, tap, Mocha, Vitest, bats and Perl."""

import re
from dataclasses import dataclass, field

from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import mentioned
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport, indent

_RESULT = lazy(r"( *)(not )?ok(?: (\d+)|(?= - )|$)(?: -)? ?(.*?)(?: # (.*))?$")
_TOTAL = lazy(r"[#ℹ] (tests|suites|pass|fail|cancelled|skip|skipped|todo|duration_ms) +([\d.]+)$")
_KEY = lazy(r" *(\w+):(?: +(.*))?$")
_NOISE = ("duration_ms", "type", "failureType", "code", "operator", "signal", "source", "compare", "generatedMessage")


@dataclass
class _Run:
    start: int | None = None
    planned: int | None = None
    results: int = 0
    """Those at the top level, which the plan counts."""
    passed: int = 0
    failed: int = 0
    suites: dict[int, str] = field(default_factory=dict)
    """The names of the open subtests, by their indent."""


def read(page: LogPage, report: LogReport) -> None:
    run = _Run()
    under_prove = any(line.startswith("Files=") for line in page.lines)  # It has given the totals of all files.
    for index, line in page.free():
        if line.startswith("TAP version "):
            report.begin("tap")
            run = _Run(run.start)
        elif line.startswith("# tests ") and _TOTAL.match(line):
            read_totals(page, report, "tap", index)
            page.mark_run(index if run.start is None else run.start, index)
            run = _Run()
            continue
        elif (result := _RESULT.match(line)) and (result[3] or result[4]):
            if not under_prove:
                report.notice("tap")
            _read_result(page, index, result, run, report)
        elif not _read_structure(page, index, run):
            continue
        page.claim(index)
        run.start = index if run.start is None else run.start
    if run.results and run.planned == run.results and not under_prove:
        totals = f"{run.passed} ok, {run.failed} not ok" if run.failed else f"{run.passed} ok"
        report.end("tap", totals, failed=bool(run.failed))


def _read_structure(page: LogPage, index: int, run: _Run) -> bool:
    """Whether the line is the plan or opens a subtest."""
    line = page.lines[index]
    if plan := re.match(r"1\.\.(\d{1,9})$", line):
        run.planned = int(plan[1])
    elif subtest := re.match(r"( *)# Subtest: (.*)", line):
        run.suites = {depth: name for depth, name in run.suites.items() if depth < len(subtest[1])}
        run.suites[len(subtest[1])] = subtest[2]
    else:
        if run.start is not None and line.startswith("# "):
            page.lines[index] = line[2:]  # What a test file printed, such as the error that stopped it loading.
        return False
    return True


def _read_result(page: LogPage, index: int, result: re.Match[str], run: _Run, report: LogReport) -> None:
    margin, is_not_ok, number, title, directive = result.groups()
    if not margin:
        run.results += 1
    if result.string.endswith("{"):  # A suite, whose tests follow.
        return
    failed = bool(is_not_ok) and not re.match(r"todo|skip", directive or "", re.I)
    if not (margin and run.suites):
        if failed:
            run.failed += 1
        else:
            run.passed += 1
    from_bats = page.line(index + 1).startswith("# (in test file")
    stop = _end(page, index, comments=failed)
    body = page.take(index, stop) if from_bats else page.skim(index, stop)
    if failed and not any("subtestsFailed" in text for text in body):
        path = [name for depth, name in run.suites.items() if depth < len(margin)]
        name = " > ".join([*path, title or f"test {number}"])
        report.failures.add(_explain(Failure(name, page.numbers[index]), body))


def read_totals(page: LogPage, report: LogReport, runner: str, index: int) -> None:
    stop = page.until(index, lambda line: not _TOTAL.match(line))
    counts = [found for line in page.lines[index:stop] if (found := _TOTAL.match(line))]
    told = [
        found
        for found in counts
        if found[1] == "pass" or (found[2] != "0" and found[1] not in ("suites", "duration_ms"))
    ]
    failed = any(found[1] in ("fail", "cancelled") for found in told)
    report.end(runner, ", ".join(found[0][2:] for found in told), failed=failed)
    page.claim(index, stop)


def _end(page: LogPage, index: int, *, comments: bool) -> int:
    depth = indent(page.lines[index])

    def starts_another(line: str) -> bool:
        return bool(_RESULT.match(line) or re.match(r" *(?:# Subtest: |1\.\.\d)", line) or _TOTAL.match(line))

    if page.line(index + 1).strip() == "---":
        margin = indent(page.lines[index + 1])  # Deeper dots stand for the lines that a diff skips.
        stop = page.until(
            index + 2, lambda line: (line.strip() == "..." and indent(line) <= margin) or starts_another(line)
        )
        return stop + 1 if page.line(stop).strip() == "..." else stop
    if not comments:
        return index + 1
    return page.until(
        index + 1, lambda line: starts_another(line) or (line and indent(line) <= depth and line[depth:][:1] != "#")
    )


def _explain(failure: Failure, body: list[str]) -> Failure:
    if not body or body[0].strip() != "---":
        stacks.javascript(failure, (re.sub(r"^ *# ?", "", line) for line in body))
        failure.frames = failure.frames or [frame for line in failure.message for frame in mentioned(line)]
        return failure
    return _explain_fields(failure, _fields(body[1:-1] if body[-1].strip() == "..." else body[1:]))


def _explain_fields(failure: Failure, fields: dict[str, list[str]]) -> Failure:
    if (nested := _fields(fields.get("error", []))).keys() >= {"name", "message"}:
        fields |= {"error": nested["message"], "name": nested["name"]}
    message, kind = fields.pop("error", None) or fields.pop("message", []), fields.pop("name", [])
    failure.message = [f"{kind[0]}: {message[0].strip()}", *message[1:]] if kind and message else message
    stack, place = fields.pop("stack", []), fields.pop("at", []) + fields.pop("location", [])
    calls = (line if line.lstrip().startswith("at ") else f"at {line.strip()}" for line in stack)
    failure.frames = stacks.javascript(Failure("", 0), calls).frames
    if all(frame.foreign for frame in failure.frames):
        failure.frames = mentioned(" ".join(place)) or failure.frames
    said = "\n".join(message)
    for key, value in fields.items():
        text = " ".join(line.strip() for line in value)
        repeated = key in ("expected", "actual") and (text in said or "+ actual - expected" in said)
        if key not in _NOISE and not repeated:
            failure.message.append(f"{key}: {text}")
    return failure


def _fields(lines: list[str]) -> dict[str, list[str]]:
    """The top level of a YAML block. Runners write invalid YAML often enough that a real parser would lose failures."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines:
        key = _KEY.match(line)
        if key and indent(line) == indent(lines[0]):
            text = key[2] or ""
            if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and key[1] not in ("expected", "actual"):
                text = text[1:-1].replace("''", "'") if text[0] == "'" else text[1:-1]
            value = fields[key[1]] = [] if text in ("", "|", "|-", ">", ">-") else [text]
        else:
            value.append(line)
    return fields
