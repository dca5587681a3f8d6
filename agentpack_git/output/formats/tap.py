"""The Test Anything Protocol, from tape, tap, Mocha, Vitest and bats; and its relatives `node --test` and `prove`."""

import re
from collections import deque
from dataclasses import dataclass, field

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.formats import stacks
from agentpack_git.output.frames import Frame, mentioned
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent

_RESULT = lazy(r"( *)(not )?ok(?: (\d+)|(?= - )|$)(?: -)? ?(.*?)(?: # (.*))?$")
_TOTAL = lazy(r"[#ℹ] (tests|suites|pass|fail|cancelled|skip|skipped|todo|duration_ms) +([\d.]+)$")
_KEY = lazy(r" *(\w+):(?: +(.*))?$")
_NOISE = ("duration_ms", "type", "failureType", "code", "operator", "signal", "source", "compare", "generatedMessage")


@dataclass
class _Run:
    planned: int | None = None
    results: int = 0
    """How many results stand at the top level, which are the ones that the plan counts."""
    passed: int = 0
    failed: int = 0
    suites: dict[int, str] = field(default_factory=dict)
    """The names of the open subtests, by their indent."""


def read_tap(page: LogPage, report: LogReport) -> None:
    run = _Run()
    under_prove = any(line.startswith("Files=") for line in page.lines)  # `prove` gives the totals of all files.
    for index, line in page.free():
        if line.startswith("TAP version "):
            report.begin("tap")
            run = _Run()
        elif line.startswith("# tests ") and _TOTAL.match(line):
            _read_totals(page, report, "tap", index)
            page.leave_run(index)
            run = _Run()
            continue
        elif (result := _RESULT.match(line)) and (result[3] or result[4]):
            if not under_prove:
                report.notice("tap")
            _read_result(page, index, result, run, report)
        elif not _read_structure(page, index, run):
            continue
        page.claim(index)
        page.enter_run(index)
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
        if page.run_start is not None and line.startswith("# "):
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


def _read_totals(page: LogPage, report: LogReport, runner: str, index: int) -> None:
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
    """The index after a result and its YAML block, or after its `comments` if they are wanted."""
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


_NODE_RESULT = lazy(r" *([✔✖▶﹣⚠]) (.*?)( \([\d.]+ms\))?( # .*)?$")
_NODE_COMMAND = lazy(r"> node [^&;|]*--test\b[^&;|]*$")


def read_node(page: LogPage, report: LogReport) -> None:
    """The spec and dot reporters of `node --test`, which are not TAP but end with the same totals."""
    recap = False  # Whether the closing list of failures has begun.
    suites: set[str] = set()
    inline: list[Failure] = []
    for index, line in page.free():
        if line == "✖ failing tests:":
            page.claim(index)
            inline, recap = [], True  # Each is told again below, with its place.
        elif line == "Failed tests:" and _NODE_RESULT.match(page.line(page.until(index + 1, bool))):
            page.claim(index)
            recap = True
            report.end("node", "no totals printed", failed=True)  # The dot reporter ends with this list.
        elif page.run_start is None and _NODE_COMMAND.match(line):
            page.run_start = index  # npm names the command, and a file's output comes before its first result.
        elif line.startswith("ℹ tests "):
            _read_totals(page, report, "node", index)
            page.leave_run(index)
        elif (result := _NODE_RESULT.match(line)) and _is_nodes(page, index, result, in_run=page.run_start is not None):
            page.claim(index)
            recap = recap and result[1] in "✖⚠"
            if not recap:
                report.notice("node")
                page.enter_run(index)
            if failure := _node_failure(page, index, result, suites):
                add = report.failures.add if recap else inline.append
                add(failure)
    report.failures.extend(inline)


def _is_nodes(page: LogPage, index: int, result: re.Match[str], *, in_run: bool) -> bool:
    """Other runners use the same marks, but give no time with decimals."""
    if result[3] or result[1] == "▶" or page.line(index - 1).startswith("test at "):
        return True
    return in_run and result.string.startswith(" ") and result[1] == "✖"  # A test that never began has no time.


def _node_failure(page: LogPage, index: int, result: re.Match[str], suites: set[str]) -> Failure | None:
    """None for a pass, a todo, or a suite that failed only through its tests. A heading is added to `suites`."""
    mark, name, _, directive = result.groups()
    if mark == "▶":
        suites.add(name)
    if mark not in "✖⚠":
        return None
    failure = stacks.javascript(Failure(name, page.numbers[index]), page.take(index, page.under(index)))
    if page.line(index - 1).startswith("test at ") and all(frame.foreign for frame in failure.frames):
        failure.frames = mentioned(page.lines[index - 1])
    said = "".join(failure.message).strip()
    if directive or (name in suites and not said) or re.fullmatch(r"'\d+ subtests? failed'", said):
        return None
    return failure


_PROVE_FAILED = lazy(r" *# +Failed test(?: '(.*?)')?(?: at (.+) line (\d+)\.)?$")
_PROVE_PLACE = lazy(r"(?: *# +|(.*) )at (\S+) line (\d+)(?:, <\w*> \w+ \d+)?\.$")
_PROVE_FILE = lazy(r"(\S+) +\(Wstat: (.*)\)$")
_PROVE_NOISE = lazy(
    r" *# Looks like you|Dubious, test returned|Failed \d+/\d+ subtests|Test Summary Report|\S+\.t \.\.+ ok$"
)


def read_prove(page: LogPage, report: LogReport) -> None:
    """Perl's `prove`, and the diagnostics of Test::More. With `-v` the results themselves are TAP."""
    said: deque[str] = deque(maxlen=200)  # The messages of `die` and `warn`, which look alike.
    explained: set[str] = set()
    totals = ""
    for index, line in page.free():
        if failed := _PROVE_FAILED.match(line):
            report.failures.add(failure := _explain_prove(page, index, failed))
            explained.update(frame.path for frame in failure.frames)
        elif (place := _PROVE_PLACE.match(line)) and place[1]:
            said.append(line)
            continue
        elif (file := _PROVE_FILE.match(line)) and "Failed: " in file[2]:
            reasons = page.take(index, page.under(index))
            if _failed_otherwise(file[2], reasons, has_named_failures=file[1] in explained):
                own = [words for words in said if f" at {file[1]} line " in words]
                report.failures.add(Failure(file[1], page.numbers[index], (own or list(said))[-5:] + reasons))
        elif counts := re.match(r"Files=\d+, Tests=\d+", line):
            totals = counts[0]
        elif totals and line.startswith("Result: "):
            report.end("tap", f"{totals}, {line}", failed=line != "Result: PASS")
        elif not _PROVE_NOISE.match(line):
            continue
        page.claim(index)


def _failed_otherwise(status: str, reasons: list[str], *, has_named_failures: bool) -> bool:
    """Whether a file in the closing report failed in a way that its tests' own failures do not tell."""
    if any("Parse errors" in text for text in reasons):
        return True
    return not status.startswith("0 ") if status.endswith("Failed: 0") else not has_named_failures


def _explain_prove(page: LogPage, index: int, failed: re.Match[str]) -> Failure:
    stop = page.until(index + 1, lambda line: not re.match(r" *#(?: {2}|$)", line) or _PROVE_FAILED.match(line))
    body = page.take(index, stop)
    path, number = failed[2], failed[3]
    if body and (place := _PROVE_PLACE.match(body[0])):
        body, path, number = body[1:], place[2], place[3]
    frames = [Frame.at(path, number, f"{path} line {number}")] if path else []
    return Failure(failed[1] or "test", page.numbers[index], [line.lstrip(" #") for line in body], frames)
