"""Cutting a file into the runs of lines that a pack chooses among, and finding those that hold a term."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, takewhile
from typing import NamedTuple

from agentpack_git.code.outline import Definition
from agentpack_git.index import kinds
from agentpack_git.index.postings import COUNT_BITS, COUNT_MASK
from agentpack_git.index.terms import count_terms
from agentpack_git.text import split_lines

LONGEST = 44
"""A definition of more lines than this is cut into parts."""
_LONGEST_OUTSIDE = 40
"""The most lines of a chunk that lies in no definition."""
_LONGEST_SIZE = 4000
"""The most characters of a chunk of several lines, which are about 1,000 tokens."""
_LONGEST_LINE, _KEPT_OF_A_LINE = 1000, 200
"""Characters. A longer line of code is nearly always data, such as a picture, so a pack shows only how it begins."""
_SMALL_CONTAINER = 16
"""A class or the like of up to this many lines is one chunk. A longer one is cut at its members."""
_SHORTEST_OPENING = 3
"""From this many lines, the comment that opens a file is a chunk of its own."""
_COMMENT = ("#", "//", "/*", "*", "--")
_OPENERS = (":", "{", "(", "[", "\\", "=", "&&", "||")
_CONTINUATION = re.compile(r"[)\]}.{?:]|&&|\|\||(?:else|except|catch|finally|rescue|ensure|end|and|or)\b(?! if)")
_VALUES = ("constant", "variable", "macro")
_QUOTES = re.compile("\"\"\"|'''")


class Chunk(NamedTuple):
    start: int
    end: int
    owner: int
    """The index of the innermost definition around it, or -1."""
    size: int
    """Its length in characters."""
    prose: float
    """The share of its lines that are comments or docstrings."""


class ChunkTerms:
    """Which chunks of a file hold each term. It is kept as text and packed numbers, which load quicker than a dict."""

    def __init__(self, terms: str, bounds: bytes, entries: bytes) -> None:
        """`terms` are sorted, and `bounds` says where each one's entries begin. An entry is as in `index/postings`."""
        self._terms, self._bounds, self._entries = split_lines(terms), array("I", bounds), array("I", entries)

    @staticmethod
    def packed(lines: Sequence[str], chunks: Sequence[Chunk]) -> tuple[str, bytes, bytes]:
        """The arguments of the constructor."""
        entries: defaultdict[str, list[int]] = defaultdict(list)
        for number, chunk in enumerate(chunks):
            base = number << COUNT_BITS
            for term, times in count_terms("\n".join(lines[chunk.start - 1 : chunk.end]).encode()).items():
                entries[term].append(base | (times if times < COUNT_MASK else COUNT_MASK))
        terms = sorted(entries)
        rows = list(map(entries.__getitem__, terms))
        bounds = array("I", accumulate(map(len, rows), initial=0))
        return "\n".join(terms), bounds.tobytes(), array("I", list(chain.from_iterable(rows))).tobytes()

    def __contains__(self, term: str) -> bool:
        return bisect_left(self._terms, term) < bisect_right(self._terms, term)

    def holding(self, term: str) -> list[tuple[int, int]]:
        """(chunk, count) for each chunk that holds `term`."""
        start, end = self._bounds[bisect_left(self._terms, term)], self._bounds[bisect_right(self._terms, term)]
        return [(entry >> COUNT_BITS, entry & COUNT_MASK) for entry in self._entries[start:end]]


def cut(lines: Sequence[str], definitions: Sequence[Definition]) -> list[Chunk]:
    """The chunks in order. They never overlap, and only blank lines lie between them."""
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
        for first, last in _parts(lines, prose, start, end, LONGEST if owner >= 0 else _LONGEST_OUTSIDE)
    ]


def clipped(path: str, lines: Sequence[str]) -> Sequence[str]:
    """The lines as a pack shows and weighs them. Prose stays whole, since it is often written a paragraph to a line."""
    if max(map(len, lines), default=0) <= _LONGEST_LINE or not kinds.is_code(path):
        return lines
    note = " [… {:,} more characters, which `retrieve` gives]"
    return [
        line if len(line) <= _LONGEST_LINE else line[:_KEPT_OF_A_LINE] + note.format(len(line) - _KEPT_OF_A_LINE)
        for line in lines
    ]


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
