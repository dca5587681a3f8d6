"""From the places where definitions were found to a well-formed tree with qualified names.

After an unclosed bracket, tree-sitter may take the rest of a file as one error, or as the inside of one function.
Macros and syntax newer than the grammar do the same to code that is correct. `recover` finds the definitions that
were hidden in this way by their first line and their indentation.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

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
    enclosing: list[tuple[int, int, str]] = []  # Each has its index, its end byte, and the prefix for names in it.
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


_KINDS = {
    **{word: word for word in ("class", "interface", "struct", "enum", "trait", "impl", "module", "type")},
    "mod": "module",
    "object": "class",
    "mixin": "trait",
    "record": "class",
    "protocol": "interface",
    "extension": "impl",
}
_CONTROL = frozenset(("if", "for", "foreach", "while", "switch", "catch", "return", "function", "with", "sizeof"))
_CLOSER = re.compile(r"\}(?!.*[{(]$)|end\b")
_MAX_HEADER = 300
"""Characters. A longer line is not matched, since the patterns for headers backtrack."""
_MAX_OPEN = 50
"""Damaged definitions inside one another. Each line is compared with all of them."""


def recover(marks: list[Mark], source: bytes, lines: list[str], header: str, is_code: Callable[[int], bool]) -> None:
    """Add to `marks` what the parser missed, and end by indentation those that it could not end."""
    _Recovery(marks, source, lines, header, is_code).run()
    marks.sort(key=lambda mark: mark.start_byte)


class _Recovery:
    """One pass over the lines of a damaged file."""

    def __init__(
        self, marks: list[Mark], source: bytes, lines: list[str], header: str, is_code: Callable[[int], bool]
    ) -> None:
        self._marks, self._lines, self._is_code = marks, lines, is_code
        self._header = re.compile(header)
        self._offsets = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
        self._parsed = {mark.line: mark for mark in reversed(marks)}
        self._opened: list[tuple[int, Mark]] = []
        """The damaged definitions that have not ended yet, each after its indentation."""
        self._inner: dict[int, int] = {}
        """For each indentation that is open, the last line indented further."""

    def run(self) -> None:
        number = 1
        while number < len(self._lines):
            number = (self._read(number) if self._lines[number].strip() else number) + 1
        while self._opened:
            self._close(self._inner[self._opened[-1][0]])

    def _read(self, number: int) -> int:
        """Read a line, and return the last line that needs no further look."""
        if (parsed := self._parsed.get(number)) and parsed.kind == "macro":
            return max(number, parsed.end)
        bare, indent = self._lines[number].strip(), _indent(self._lines[number])
        mark = self._definition_at(number, bare, indent)
        self._close_before(number, bare, indent, begins=mark is not None)
        if mark and mark.damaged and len(self._opened) < _MAX_OPEN:
            self._opened.append((indent, mark))
            self._inner[indent] = mark.body
            if bare.endswith((";", "}")):
                self._close(number)
        elif mark:
            number = max(number, mark.end)  # What parsed cleanly needs no second look.
        for margin, _ in self._opened:
            if margin < indent:
                self._inner[margin] = max(self._inner[margin], number)
        return number

    def _definition_at(self, number: int, bare: str, indent: int) -> Mark | None:
        """The parser's definition on this line, corrected by what the line says, or one that the parser missed."""
        lines, offset = self._lines, self._offsets[number] + indent
        match = self._header.match(bare) if len(bare) < _MAX_HEADER else None
        guess = _mark(match, lines, number, offset, self._opened[-1] if self._opened else None) if match else None
        if mark := self._parsed.get(number):
            # A block that lacks a brace parses cleanly by taking its parent's.
            mark.damaged |= _indent(lines[mark.end]) < indent and bool(_CLOSER.match(lines[mark.end].strip()))
            if guess and mark.damaged and mark.name.rpartition(".")[2] not in bare.partition(" ")[2]:
                mark.name, mark.kind, mark.body = guess.name, guess.kind, guess.body
            return mark
        if guess and self._is_code(offset):
            self._marks.append(guess)
            return guess
        return None

    def _close_before(self, number: int, bare: str, indent: int, *, begins: bool) -> None:
        """A definition, a decorator or a closing line ends all that is indented as far or further."""
        opened = self._opened
        if not opened or opened[-1][0] < indent:
            return
        may_close = not begins and _CLOSER.match(bare) and not self._lines[number - 1].endswith("\\")
        closes = may_close and self._is_code(self._offsets[number] + indent)
        while (begins or closes or bare[0] == "@") and opened and opened[-1][0] >= indent:
            margin = opened[-1][0]
            self._close(number if closes and margin == indent else min(self._inner[margin], number - 1))

    def _close(self, end: int) -> None:
        mark = self._opened.pop()[1]
        while end > mark.line and not self._lines[end].strip():
            end -= 1
        mark.end = max(end, mark.line)
        if mark.body > mark.end:
            mark.body = _signature_end(self._lines, mark.line)
        mark.end_byte = self._offsets[mark.end + 1] - 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _mark(
    match: re.Match[str], lines: list[str], number: int, offset: int, around: tuple[int, Mark] | None
) -> Mark | None:
    groups = match.groupdict()
    name = (groups["name"] or groups["other"]).replace("::", ".")
    if name in _CONTROL:
        return None
    if around and not groups["name"]:
        # With no keyword to go by, a statement can pass for a header, and so can the rest of a signature.
        margin, outer = around
        if outer.kind in ("function", "method") and margin < _indent(lines[number]):
            return None
        if name == outer.name and number <= outer.body:
            return None
    kind = _KINDS.get(groups.get("word") or "", "function")
    if groups.get("owner"):
        name = f"{groups['owner']}.{name}"
    if "." in name and kind == "function":
        kind = "method"
    first = number
    while lines[first - 1].lstrip().startswith(("@", "#[")):
        first -= 1
    return Mark(name, kind, first, number, _signature_end(lines, number), number, offset, offset + 1, damaged=True)


def _signature_end(lines: list[str], first: int) -> int:
    """The line that closes the parameters, if one soon does."""
    depth = 0
    for number in range(first, min(first + 20, len(lines))):
        line = lines[number].rstrip()
        depth += line.count("(") - line.count(")")
        if depth <= 0:
            return number
        if not line or line.endswith(("{", ":", ";")):
            break
    return first
