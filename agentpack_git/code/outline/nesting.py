"""From the places where definitions were found to a well-formed tree with qualified names."""

from dataclasses import dataclass

from agentpack_git.code.outline.comments import comment_start, comment_summary, is_legal
from agentpack_git.code.outline.model import MAX_NAME, Definition
from agentpack_git.text import one_line

TYPES = frozenset(("class", "interface", "struct", "enum", "trait", "impl"))


@dataclass(slots=True)
class Mark:
    """A definition before it has a parent, a full name or its comment."""

    name: str
    kind: str
    first: int
    """The first line, with decorators but without the comment."""
    line: int
    body: int
    end: int
    start_byte: int
    end_byte: int
    doc: str = ""
    damaged: bool = False
    """It holds a syntax error, so its end is in doubt."""


def nest(marks: list[Mark], lines: list[str], marker: str) -> tuple[Definition, ...]:
    """Nest `marks`, which are in source order, by their bytes."""
    found: list[Definition] = []
    enclosing: list[tuple[int, int, str]] = []  # index, end byte, prefix for names
    for mark in marks:
        taken = 0  # The last line of the sibling before.
        while enclosing and enclosing[-1][1] <= mark.start_byte:
            taken = found[enclosing.pop()[0]].end
        name, kind, line, end, end_byte = mark.name, mark.kind, mark.line, mark.end, mark.end_byte
        if len(name) > MAX_NAME or not name.isprintable():
            name = one_line(name, MAX_NAME)
        parent, prefix = -1, ""
        if enclosing:
            parent, limit, prefix = enclosing[-1]
            outer = found[parent]
            end, end_byte, taken = min(end, outer.end), min(end_byte, limit), max(taken, outer.line)
            if kind == "function" and outer.kind in TYPES:
                kind = "method"
            elif kind == "method" and outer.kind == "module":
                prefix = outer.name + "."
        elif kind == "method" and "." not in name:
            kind = "function"
        if not name or not taken <= line <= end:
            continue
        if kind != "test":
            name = prefix + name
        start, doc = _with_comment(mark, lines, taken, marker, is_first=not found)
        enclosing.append((len(found), end_byte, prefix if kind in ("test", "module") else name[-MAX_NAME:] + "."))
        found.append(Definition(name, kind, start, line, min(max(mark.body, line), end), end, parent, doc))
    return tuple(found)


def _with_comment(mark: Mark, lines: list[str], taken: int, marker: str, *, is_first: bool) -> tuple[int, str]:
    """Where a definition starts, with the comment above it, and its doc line. A licence is no such comment."""
    start = max(mark.first, taken)
    if lines[start - 1] or start < mark.line or lines[start - 2].endswith("*/"):
        above = comment_start(lines, start, taken + 1, marker)
        if above < start and not (is_first and is_legal("\n".join(lines[above:start]))):
            return above, mark.doc or comment_summary(lines[above:start])
        if start < mark.line and not mark.doc:
            return start, comment_summary([text for text in lines[start : mark.line] if text.lstrip()[:3] == "///"])
    return start, mark.doc
