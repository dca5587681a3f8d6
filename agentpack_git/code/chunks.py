"""Cutting a file into the runs of lines that a pack chooses among."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from agentpack_git.code.outline import Definition

LONGEST = 44
"""Lines. A longer definition is cut into parts."""
_LONGEST_SIZE = 4000
_LONGEST_LINE, _KEPT_OF_A_LINE = 1000, 200
"""Characters. A longer line of code is nearly always data, such as a picture, so a pack shows only how it begins."""
_SMALL_CONTAINER = 16
_SMALL_STATEMENTS = 20
_SHORTEST_OPENING = 3
_COMMENT = ("#", "//", "/*", "*", "--")
_OPENERS = (":", "{", "(", "[", "\\", "=", "&&", "||")
_CONTINUATION = re.compile(r"[)\]}.{?:]|&&|\|\||(?:else|except|catch|finally|rescue|ensure|end|and|or)\b(?! if)")
_VALUES = ("constant", "variable", "macro")
_QUOTES = re.compile("\"\"\"|'''")


class Chunk(NamedTuple):
    start: int
    end: int
    owner: int
    """The innermost definition around it, or -1."""
    size: int
    """In characters."""
    prose: float
    """The share of its lines that are comments or docstrings."""


def cut(lines: Sequence[str], definitions: Sequence[Definition]) -> list[Chunk]:
    """Chunks in order. They never overlap, and only blank lines lie between them."""
    children: dict[int, list[int]] = {}
    for index, definition in enumerate(definitions):
        children.setdefault(definition.parent, []).append(index)
    prose = _prose_lines(lines)
    spans = list(_spans(definitions, children, len(lines)))
    # The comment that opens a file, mostly a licence, stands apart from the imports below it.
    opening = sum(1 for _ in takewhile(bool, prose))
    if _SHORTEST_OPENING <= opening < spans[0][1]:
        spans[:1] = [(1, opening, -1), (opening + 1, spans[0][1], -1)]
    return [
        Chunk(first, last, owner, sum(map(len, lines[first - 1 : last])) + last - first + 1, _share(prose, first, last))
        for start, end, owner in spans
        for first, last in _parts(lines, prose, start, end, LONGEST if owner >= 0 else _SMALL_STATEMENTS * 2)
    ]


def clipped(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    return f"{line[:_KEPT_OF_A_LINE]} [… {len(line) - _KEPT_OF_A_LINE:,} more characters, which `retrieve` gives]"


def _share(prose: list[bool], first: int, last: int) -> float:
    return round(sum(prose[first - 1 : last]) / (last - first + 1), 2)


def _spans(
    definitions: Sequence[Definition], children: dict[int, list[int]], total: int
) -> Iterator[tuple[int, int, int]]:
    """(start, end, owner) for whole small definitions, and for the lines between the members of large ones."""
    line, stack = 1, [(-1, total, iter(children.get(-1, ())))]
    while stack:
        owner, end, members = stack[-1]
        index = next(members, None)
        if index is None:
            yield line, end, owner
            line = max(line, end + 1)
            stack.pop()
            continue
        member = definitions[index]
        length = member.end - member.start + 1
        # A header of its own would cost more than a one-line value does.
        if member.start < line or member.end > end or (member.kind in _VALUES and length < 4):
            continue
        yield line, member.start - 1, owner
        line = member.start
        whole = length <= (LONGEST if member.kind in ("function", "method") else _SMALL_CONTAINER)
        stack.append((index, member.end, iter(() if whole else children.get(index, ()))))


def _parts(lines: Sequence[str], prose: list[bool], start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    def seam(last: int) -> tuple[bool, bool, int, bool]:
        """How well a part ends after line `last`: best after a long comment, else between two outer statements."""
        line, following = lines[last - 1].rstrip(), lines[last]
        statement = following.lstrip()
        after_prose = all(prose[max(last - 8, 0) : last]) and not prose[last]
        goes_on = line.endswith(_OPENERS) or _CONTINUATION.match(statement) or (prose[last - 1] and bool(line))
        return after_prose, bool(statement) and not goes_on, len(statement) - len(following), not line

    while True:
        while start <= end and not lines[start - 1].strip():
            start += 1
        if start > end:
            return
        last = end
        if end - start >= longest:
            last = max(range(min(start + longest - 1, end - 6), start + longest // 3, -1), key=seam)
        while last > start and sum(map(len, lines[start - 1 : last])) > _LONGEST_SIZE:
            last = (start + last) // 2
        following = last + 1
        while not lines[last - 1].strip():
            last -= 1
        yield start, last
        start = following


def _prose_lines(lines: Sequence[str]) -> list[bool]:
    flags, inside = [], False
    for line in lines:
        quotes = len(_QUOTES.findall(line)) if '"""' in line or "'''" in line else 0
        flags.append(inside or quotes > 0 or line.lstrip().startswith(_COMMENT))
        inside ^= quotes % 2 == 1
    return flags
