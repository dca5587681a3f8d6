"""Compilers, type checkers and linters: `place: message` in its dialects, rustc's arrows, and linters' tables."""

import posixpath
import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.frames import PATH, Frame
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent

_WARNING = "warning|warnung|avertissement|attention|aviso|advertencia|avviso|предупреждение|警告|경고"
_NOTE = r"note|help|info|information|remark|hint|anmerkung|nota|замечание|附注|備考"
_LINE = lazy(
    rf"(?:\[(?P<tag>ERROR|WARN(?:ING)?|error|warn)\] |(?P<kotlin>[ew]): (?:file://)?|vet: | *\d+>| {{0,4}})"
    rf"(?P<place>(?P<path>{PATH}|(?:[A-Za-z]:)?[\w./\\-]+(?: [\w./\\-]+){{1,3}}\.\w+(?=\S+ (?:fatal )?"
    r"(?:error|warning)))"
    r"(?::(?P<line>\d+)(?P<column>:\d+)?(?:[-:]\d+){0,2}|(?::\[|\()(?P<bracketed>\d+)(?:, ?\d+)*[\])]))"
    r"(?: ?:| -|(?<=\])|(?(kotlin)|(?!))) +(?P<text>\S.*)"
)
_SEVERITY = lazy(
    rf"(?i:(?P<note>{_NOTE})|(?P<warning>\w*(?:{_WARNING}))|(?:fatal |runtime |syntax |schwerwiegender )?"
    rf"\w*(?:{severity.ERROR_WORD})(?: fatale?)?)(?: ?\[?[\w-]*\d\]?|\[[\w-]+\])? ?[:：]"
    r"|\[?[A-Z]{1,5}\d{3,4}\b|[CWEF]: "
)
_CONTEXT = lazy(r"\S.*: (?:In|At) \w+.*:$|In file included from |\s+from \S+:\d+[,:]$|\*+ Module ")
_GUTTER = lazy(r"\s*\d* +\||\d+ *[|+-](?: |$)|\s*[~^][ ~^]*$|\s+(?:= |[-+] |::: |--> )|\.\.\.|\s*(?:help|note): ")
_ARROW = lazy(r"\s*(?:-->|┌─) (.+?):(\d+)(?::\d+)?$")
_ROW = lazy(r" +(\d+):(\d+) +(error|warning|[A-Z]+\d+) +(.*)")
_CLOSING = lazy(r"warning: .* generated \d+ warning|Some errors have|For more inf| +\d+ (?:Warning|Error)\(s\)$")
_WITHOUT_LINE = lazy(r" *(\S+) : ((?:fatal )?(error|warning) [A-Z]+\d+: .*)")
"""MSBuild's form for a project or a tool as a whole, as in `App.csproj : error NU1101: …`."""
_REQUIRED = lazy(r"(?:recursively )?required (?:from|by|for)")
_CARETS = lazy(r"\s*[~^][ ~^]*$")
_MAX_FOLLOWING = 60
"""The most lines under a diagnostic that are taken for part of it, so that it cannot swallow other output."""


def read(page: LogPage, report: LogReport) -> None:
    reader = _Reader(page, report)
    for index, line in page.free(quoted=True):
        if arrow := _ARROW.match(page.line(index + 1)):
            reader.add(index, _annotated(page, index, arrow), warning=line.startswith("warning"))
        elif row := _ROW.match(line):
            reader.read_row(index, row)
        elif found := _LINE.match(line):
            reader.read_line(index, found)
        elif whole := _WITHOUT_LINE.match(line):
            reader.add(
                index, Failure(whole[1], page.numbers[index], [whole[2]], label=""), warning=whole[3] == "warning"
            )
            page.claim(index)
        elif _CONTEXT.match(line) or _CLOSING.match(line):
            page.claim(index)


class _Reader:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.last: Failure | None = None
        self.file = ""
        """The heading of a linter's table."""
        self.origin: list[Frame] = []
        """The project's line behind an error in a library's template, which the compiler names before the error."""

    def add(self, index: int, failure: Failure, *, warning: bool) -> None:
        self.last = failure
        if warning:
            self.report.warnings.add(failure)
        elif self.page.in_run(index):
            self.report.printed.add(failure)
        else:
            self.report.failures.add(failure)

    def read_row(self, index: int, row: re.Match[str]) -> None:
        """Read `line:column severity message`, which stands under the file's name."""
        line, column, grade, text = row.groups()
        above = self.page.line(index - 1)
        if not _ROW.match(above):
            self.file = above.strip(" :") or self.file
        self.page.claim(max(index - 1, 0), index + 1)
        message, frame = f"{grade}: {re.sub(' {2,}', ' ', text)}", Frame.at(self.file, line)
        failure = Failure(f"{self.file}:{line}:{column}", self.page.numbers[index], [message], [frame], label="")
        self.add(index, failure, warning=grade == "warning")

    def read_line(self, index: int, found: re.Match[str]) -> None:
        """Read `place: message`."""
        text, grade = found["text"], _SEVERITY.match(found["text"])
        frame = Frame.at(found["path"], found["line"] or found["bracketed"], found["place"])
        tag = found["tag"] or found["kotlin"] or ""
        if _REQUIRED.match(text):
            _read_following(self.page, index, [])
            self.origin = self.origin if frame.foreign else [frame]
        elif grade and grade["note"] and self.last:
            _read_following(self.page, index, [])
            _add_note(self.last, frame, text, found.string)
        elif grade or tag or (found["column"] and not indent(found.string)):
            is_warning = tag.lower().startswith("w") or bool(grade and (grade["warning"] or grade["note"]))
            self.add(index, self._diagnostic(index, frame, text), warning=is_warning)

    def _diagnostic(self, index: int, frame: Frame, text: str) -> Failure:
        if frame.foreign and "/../" in frame.path:  # clang reaches the standard headers through its own folder.
            frame = Frame(frame.path, frame.line, posixpath.normpath(frame.text))
        frames = self.origin if frame.foreign and self.origin else [frame]
        failure = Failure(frame.text, self.page.numbers[index], [text], frames, label="")
        _read_following(self.page, index, failure.message)
        return failure


def _add_note(failure: Failure, frame: Frame, text: str, line: str) -> None:
    if frame.foreign:
        return
    if failure.frames[-1].foreign:
        failure.frames.append(frame)
    elif "in expansion of macro" in text:
        failure.frames[1:] = [frame]  # The outermost use comes last.
    elif len(failure.extras) < 2:
        failure.extras.append(text if frame.line == failure.frames[-1].line else line)


def _read_following(page: LogPage, index: int, message: list[str]) -> None:
    """Claim the lines under a diagnostic, and add to `message` those that continue it."""
    depth = indent(page.lines[index])
    from_tsc = "error TS" in page.lines[index]  # It explains a mismatch of types over many lines.
    at = index + 1
    while at < index + _MAX_FOLLOWING and page.is_free(at):
        line = page.lines[at]
        text = re.sub(r"^\[(?:ERROR|WARNING)\]", "", line)
        if any(pattern.match(line) for pattern in (_LINE, _CONTEXT, _ROW, _CLOSING, _WITHOUT_LINE)):
            break
        if _shows_source(page, at):
            pass
        elif indent(text) > depth and (from_tsc or (len(message) < 4 and severity.level_of(text) < severity.FAILURE)):
            if not text.lstrip().startswith("location:"):
                message.append(text)
        elif message and at == index + 1 and re.search(r"(?:^|  )\[[a-z-]+\]$", line):
            message[0] += f" {line}"  # mypy --pretty wraps its messages.
        else:
            break
        at += 1
    page.claim(index, at)


def _shows_source(page: LogPage, index: int) -> bool:
    line, following = page.lines[index], page.line(index + 1)
    if not line and re.match(r"\d+ ", following) and page.line(index + 2).strip().startswith("~"):
        return True  # tsc --pretty leaves a line free above the source.
    return bool(_GUTTER.match(line) or _CARETS.match(following))


def _annotated(page: LogPage, index: int, arrow: re.Match[str]) -> Failure:
    """Read rustc's form: a heading, an arrow to the place, and source with labels under it."""
    place = arrow[0].split(None, 1)[1]
    failure = Failure(place, page.numbers[index], [page.lines[index]], [Frame.at(arrow[1], arrow[2], place)], label="")
    for line in page.take(index, page.until(index + 2, lambda text: not _GUTTER.match(text)))[1:]:
        label = re.match(r"\s+\|[ |_]*(?:[-^]+[ |]*)*(\w.*|`.*)", line)
        if label and not label[1].startswith("help:") and ("^" in line or "expected" in line):
            failure.message.append(label[1])
        elif re.match(r"\s+(?:= note: +expected|found )", line):
            failure.message.append(line.strip().removeprefix("= note:"))
        elif "help: " in line and not failure.extras:
            failure.extras.append(line[line.index("help: ") :])
    return failure
