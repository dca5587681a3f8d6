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
    "record": "class",
    "protocol": "interface",
    "extension": "impl",
}
_CONTROL = frozenset(("if", "for", "foreach", "while", "switch", "catch", "return", "function", "with", "sizeof"))
_CLOSER = re.compile(r"\}(?!.*[{(]$)|end\b")
_MAX_HEADER = 300


def recover(marks: list[Mark], source: bytes, lines: list[str], header: str, is_code: Callable[[int], bool]) -> None:
    """Add to `marks` what the parser missed, and end by indentation those that it could not end."""
    offsets = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
    pattern = re.compile(header)
    parsed = {mark.line: mark for mark in reversed(marks)}
    opened: list[tuple[int, Mark]] = []
    last = 0  # The last line that was neither blank nor at the margin of what is open.
    inner: dict[int, int] = {}  # For each indentation that is open, the last line indented further.

    def close(end: int) -> None:
        mark = opened.pop()[1]
        mark.end = max(end, mark.body)
        mark.end_byte = offsets[mark.end + 1] - 1

    number = 0
    while (number := number + 1) < len(lines):
        line = lines[number]
        bare = line.strip()
        if not bare:
            continue
        indent = len(line) - len(line.lstrip())
        mark = parsed.get(number)
        if not mark and len(bare) < _MAX_HEADER and (match := pattern.match(bare)):
            in_function = bool(opened) and opened[-1][0] < indent and opened[-1][1].kind in ("function", "method")
            mark = _mark(match, lines, number, offsets[number] + indent, in_function)
            if mark and is_code(mark.start_byte):
                marks.append(mark)
            else:
                mark = None
        closes = not mark and _CLOSER.match(bare) and is_code(offsets[number] + indent)
        if mark or closes:
            while opened and opened[-1][0] >= indent:
                margin = opened[-1][0]
                close(number if closes and margin == indent else inner[margin])
        last = number if not mark else mark.body if mark.damaged else mark.end
        for margin, _ in opened:
            if margin < indent:
                inner[margin] = last
        if mark and mark.damaged and len(opened) < 50:
            opened.append((indent, mark))
            inner[indent] = last
        # What parsed cleanly needs no second look. A damaged signature may have swallowed the next definition.
        if mark and not mark.damaged:
            number = max(number, mark.end)
    while opened:
        close(inner[opened[-1][0]])
    marks.sort(key=lambda mark: mark.start_byte)


def _mark(match: re.Match[str], lines: list[str], number: int, offset: int, in_function: bool) -> Mark | None:
    groups = match.groupdict()
    name = (groups["name"] or groups["other"]).replace("::", ".")
    # With no keyword to go by, a statement can pass for a header.
    if name in _CONTROL or (in_function and not groups["name"]):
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
