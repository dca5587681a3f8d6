"""Definitions that a syntax error hid from the parser, found by their first line and their indentation.

After an unclosed bracket tree-sitter may take the rest of a file as one error, or as the inside of one function.
Macros and syntax newer than the grammar do the same to code that is correct.
"""

import re
from collections.abc import Callable
from itertools import accumulate

from agentpack_git.index.outline.nesting import Mark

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
    offsets = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
    pattern = re.compile(header)
    parsed = {mark.line: mark for mark in reversed(marks)}
    opened: list[tuple[int, Mark]] = []
    inner: dict[int, int] = {}  # For each indentation that is open, the last line indented further.

    def close(end: int) -> None:
        mark = opened.pop()[1]
        while end > mark.line and not lines[end].strip():
            end -= 1
        mark.end = max(end, mark.line)
        if mark.body > mark.end:
            mark.body = _signature_end(lines, mark.line)
        mark.end_byte = offsets[mark.end + 1] - 1

    number = 0
    while (number := number + 1) < len(lines):
        bare = lines[number].strip()
        if not bare:
            continue
        indent = _indent(lines[number])
        mark = parsed.get(number)
        if mark and mark.kind == "macro":
            number = max(number, mark.end)
            continue
        offset = offsets[number] + indent
        match = pattern.match(bare) if len(bare) < _MAX_HEADER else None
        guess = _mark(match, lines, number, offset, opened[-1] if opened else None) if match else None
        if mark:
            # A block that lacks a brace parses cleanly by taking its parent's.
            mark.damaged |= _indent(lines[mark.end]) < indent and bool(_CLOSER.match(lines[mark.end].strip()))
            if guess and mark.damaged and mark.name.rpartition(".")[2] not in bare.partition(" ")[2]:
                mark.name, mark.kind, mark.body = guess.name, guess.kind, guess.body
        elif guess and is_code(offset):
            marks.append(mark := guess)
        if opened and opened[-1][0] >= indent:
            closes = not mark and _CLOSER.match(bare) and not lines[number - 1].endswith("\\") and is_code(offset)
            while (mark or closes or bare[0] == "@") and opened and opened[-1][0] >= indent:
                margin = opened[-1][0]
                close(number if closes and margin == indent else min(inner[margin], number - 1))
        if mark and mark.damaged and len(opened) < _MAX_OPEN:
            opened.append((indent, mark))
            inner[indent] = mark.body
            if bare.endswith((";", "}")):
                close(number)
        elif mark:
            number = max(number, mark.end)  # What parsed cleanly needs no second look.
        for margin, _ in opened:
            if margin < indent:
                inner[margin] = max(inner[margin], number)
    while opened:
        close(inner[opened[-1][0]])
    marks.sort(key=lambda mark: mark.start_byte)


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
