"""Definitions that a syntax error hid from the parser, found by their first line and their indentation.

After an unclosed bracket tree-sitter may take the rest of a file as one error, or as the inside of one function.
Macros and syntax newer than the grammar do the same to code that is correct.
"""

import re
from collections.abc import Callable
from itertools import accumulate

from agentpack_git.code.outline.nesting import Mark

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
_MAX_OPEN = 50


def recover(marks: list[Mark], source: bytes, lines: list[str], header: str, is_code: Callable[[int], bool]) -> None:
    """Add to `marks` what the parser missed, and end by indentation those that it could not end."""
    _Recovery(marks, source, lines, header, is_code).run()
    marks.sort(key=lambda mark: mark.start_byte)


class _Recovery:
    """One pass over the lines, with a stack of the damaged definitions that have not ended yet."""

    def __init__(
        self, marks: list[Mark], source: bytes, lines: list[str], header: str, is_code: Callable[[int], bool]
    ) -> None:
        self._marks, self._lines, self._is_code = marks, lines, is_code
        self._header = re.compile(header)
        self._offsets = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
        self._parsed = {mark.line: mark for mark in reversed(marks)}
        self._opened: list[tuple[int, Mark]] = []
        """Each with its indentation."""
        self._inner: dict[int, int] = {}
        """For each indentation that is open, the last line indented further."""

    def run(self) -> None:
        number = 1
        while number < len(self._lines):
            number = (self._read(number) if self._lines[number].strip() else number) + 1
        while self._opened:
            self._close(self._inner[self._opened[-1][0]])

    def _read(self, number: int) -> int:
        """Returns the last line that this has dealt with."""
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
        """The parser's, corrected by what the line says; or a new one that the parser missed."""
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
