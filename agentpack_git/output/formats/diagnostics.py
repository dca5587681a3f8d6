"""Compilers, type checkers and linters: `place: message` in its dialects, rustc's arrows, and linters' tables."""

import posixpath
import re

from agentpack_git.output import signals
from agentpack_git.output.frames import PATH, Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, Page, Report, indent

_WARNING = "warning|warnung|avertissement|attention|aviso|advertencia|avviso|предупреждение|警告|경고"
_NOTE = r"note|help|info|information|remark|hint|anmerkung|nota|замечание|附注|備考"
_LINE = lazy(
    rf"(?:\[(?P<tag>ERROR|WARN(?:ING)?)\] |(?P<kotlin>[ew]): (?:file://)?|vet: | {{0,4}})"
    rf"(?P<place>(?P<path>{PATH}|(?:[A-Za-z]:)?[\w./\\-]+(?: [\w./\\-]+){{1,3}}\.\w+(?=\S+ (?:fatal )?"
    r"(?:error|warning)))"
    r"(?::(?P<line>\d+)(?P<column>:\d+)?(?:[-:]\d+){0,2}|(?::\[|\()(?P<bracketed>\d+)(?:, ?\d+)*[\])]))"
    r"(?: ?:| -|(?<=\])|(?(kotlin)|(?!))) +(?P<text>\S.*)"
)
_SEVERITY = lazy(
    rf"(?i:(?P<note>{_NOTE})|(?P<warning>\w*(?:{_WARNING}))|(?:fatal |runtime |syntax |schwerwiegender )?"
    rf"\w*(?:{signals.ERROR_WORD})(?: fatale?)?)(?: ?\[?[\w-]*\d\]?|\[[\w-]+\])? ?[:：]"
    r"|\[?[A-Z]{1,5}\d{3,4}\b|[CWEF]: "
)
_CONTEXT = lazy(r"\S.*: (?:In|At) \w+.*:$|In file included from |\s+from \S+:\d+[,:]$|\*+ Module ")
_GUTTER = lazy(r"\s*\d* +\||\d+ *[|+-](?: |$)|\s*[~^][ ~^]*$|\s+(?:= |[-+] |::: |--> )|\.\.\.|\s*(?:help|note): ")
_ARROW = lazy(r"\s*(?:-->|┌─) (.+?):(\d+)(?::\d+)?$")
_ROW = lazy(r" +(\d+):(\d+) +(error|warning|[A-Z]+\d+) +(.*)")


def read(page: Page, report: Report) -> None:
    last: Failure | None = None
    origin: list[Frame] = []
    file = ""
    for index, line in page.free(quoted=True):
        number = page.numbers[index]
        errors = report.asides if page.is_enclosed(index) else report.failures
        if arrow := _ARROW.match(page.line(index + 1)):
            last, warning = _annotated(page, index, arrow), line.startswith("warning")
        elif row := _ROW.match(line):
            file = file if _ROW.match(page.line(index - 1)) else page.line(index - 1).strip(" :") or file
            page.claim(max(index - 1, 0), index + 1)
            message = f"{row[3]}: {re.sub(' {2,}', ' ', row[4])}"
            last = Failure(f"{file}:{row[1]}:{row[2]}", number, [message], [Frame.at(file, row[1])], label="")
            warning = row[3] == "warning"
        elif found := _LINE.match(line):
            severity, text = _SEVERITY.match(found["text"]), found["text"]
            frame = Frame.at(found["path"], found["line"] or found["bracketed"], found["place"])
            if re.match(r"(?:recursively )?required (?:from|by|for)", text) or (severity and severity["note"] and last):
                # The project's line behind an error in a template is only named in passing.
                _follow(page, index, Failure("", 0))
                if not severity:
                    origin = origin if frame.foreign else [frame]
                elif last and not frame.foreign and last.frames[-1].foreign:
                    last.frames.append(frame)
                elif last and not frame.foreign and "in expansion of macro" in text:
                    last.frames[1:] = [frame]  # The outermost use comes last.
                elif last and not frame.foreign and len(last.extras) < 2:
                    last.extras.append(text if frame.line == last.frames[-1].line else line)
                continue
            if not (severity or found["tag"] or found["kotlin"] or (found["column"] and not indent(line))):
                continue
            # clang reaches the standard headers through its own folder.
            name = posixpath.normpath(found["place"]) if frame.foreign and "/../" in frame.path else found["place"]
            frame = frame if name == found["place"] else Frame(frame.path, frame.line, name)
            last = Failure(name, number, [text], origin if frame.foreign and origin else [frame], label="")
            _follow(page, index, last)
            mild = (found["tag"] or found["kotlin"] or "").lower().startswith("w")
            warning = mild or bool(severity and (severity["warning"] or severity["note"]))
        else:
            if _CONTEXT.match(line) or re.match(
                r"warning: .* generated \d+ warning|(?:Some errors have|For more inf)", line
            ):
                page.claim(index)
            continue
        (report.warnings if warning else errors).add(last)


def _follow(page: Page, index: int, failure: Failure) -> None:
    """Claim the lines under a diagnostic: source, carets, and more of the message."""
    at, depth = index + 1, indent(page.lines[index])
    wordy = "error TS" in page.lines[index]
    while at < index + 60 and page.is_free(at) and not _LINE.match(line := page.lines[at]):
        source = bool(re.match(r"\s*[~^][ ~^]*$", page.line(at + 1))) and not _GUTTER.match(line)
        text = re.sub(r"^\[(?:ERROR|WARNING)\]", "", line)
        if not line and re.match(r"\d+ ", page.line(at + 1)) and page.line(at + 2).strip().startswith("~"):
            pass  # tsc --pretty leaves a line free above the source.
        elif _CONTEXT.match(line) or _ROW.match(line):
            break
        elif source or _GUTTER.match(line):
            pass
        elif indent(text) > depth and (
            wordy or (len(failure.message) < 4 and signals.strength(text) < signals.FAILURE)
        ):
            failure.message += [text] if not text.lstrip().startswith("location:") else []
        elif failure.message and at == index + 1 and re.search(r"(?:^|  )\[[a-z-]+\]$", line):
            failure.message[0] += f" {line}"  # mypy --pretty wraps its messages.
        else:
            break
        at += 1
    page.claim(index, at)


def _annotated(page: Page, index: int, arrow: re.Match[str]) -> Failure:
    """A heading, an arrow to the place, and source with labels under it."""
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
