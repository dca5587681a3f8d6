"""Keeps, from the middle of a huge log, only the neighbourhoods of lines that may matter.

It works on whole blocks with `translate`, `split` and `find`, and looks closely at a line only the first time that its
shape (the line without its digits) turns up. No Python code runs for an ordinary line.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, count

from agentpack_git.compress.output import signals
from agentpack_git.compress.output.reader import Block, screen_lines

_BEFORE, _AFTER = 30, 60
_REPEATS = {signals.LOGGED: 3, signals.FAILURE: 200}
"""How often lines of one shape are kept before they are only counted."""
_WINDOW_BYTES, _LINE_BYTES = 4 << 20, 8 << 20
"""Once this much was kept, lines come without their neighbours, and then are only counted."""
_MAX_SHAPE_BYTES = 8 << 20
_RARE = 8
"""A block with this few new shapes is repetitive, and its new lines are worth keeping whatever they say."""

_DIGITS = b"0123456789"
_ZEROS, _ONES = str.maketrans("123456789", "0" * 9), str.maketrans("0", "1")
_NONZERO = re.compile(rb"(?i)[1-9]\d* (?:\w+ )?(?:err|fail)|(?:err|fail|code|status)\w*\W{1,3}[1-9]")
# Titles, frames and totals: no failure in themselves, but the formats need them.
_LANDMARK_WORDS = (b"__ ", b"E   ", b" pass", b"ok  \t", b" tests", b"BUILD ", "●".encode(), b" starts =")
_LANDMARK = re.compile(
    r"_+ .* _+$|E   |ok  \t|\s*● |Ran \d+ tests|BUILD |=+ test session|.*\b\d+ pass(?:ed|ing)\b|[#ℹ] (?:pass|tests)"
)


@dataclass
class Loud:
    """A shape that is worth keeping."""

    example: str
    level: int
    room: int
    countable: bool
    """Its numbers decide: "0 failed" is quiet."""
    skipped: int = 0


class Sieve:
    def __init__(self) -> None:
        self._quiet: set[bytes] = set()
        self._loud: dict[bytes, Loud] = {}
        self._remembered = self._kept = self._owed = 0
        self._previous: Block | None = None
        self._next_line = 0
        self._forgotten = 0

    def sift(self, block: Block) -> Iterator[Block]:
        """The runs of lines to keep."""
        shapes = block.data.translate(None, _DIGITS).split(b"\n")
        counts = Counter(shapes)
        fresh = counts.keys() - self._quiet
        known = fresh & self._loud.keys()
        fresh -= known
        wanted = set()
        for shape in known:
            loud = self._loud[shape]
            if loud.room > 0 or loud.countable:
                wanted.add(shape)
            else:
                loud.skipped += counts[shape]
        if fresh or wanted or self._owed:
            yield from self._look_closer(block, shapes, fresh, wanted)
        self._previous = block

    def skipped(self) -> Iterator[tuple[str, int]]:
        """An example of each kind of error line that was only counted, and how many there were."""
        for loud in self._loud.values():
            if loud.skipped and signals.strength(loud.example) >= signals.LOGGED:
                yield loud.example, loud.skipped
        if self._forgotten:
            yield "", self._forgotten

    def _look_closer(self, block: Block, shapes: list[bytes], fresh: set[bytes], wanted: set[bytes]) -> Iterator[Block]:
        suspects = _suspects(fresh)
        rare = fresh - suspects if len(fresh) <= _RARE and self._kept < _WINDOW_BYTES else set()
        self._remember(fresh - suspects)
        watched = wanted | suspects | rare
        if not watched and not self._owed:
            return
        lines = block.data.split(b"\n")
        spans = [(0, self._owed)] if self._owed else []
        for index in compress(count(), map(watched.__contains__, shapes)):
            shape = shapes[index]
            if shape in suspects:
                suspects.discard(shape)
                if not self._judge(shape, lines[index]) and len(fresh) <= _RARE:
                    rare.add(shape)
            if shape in rare:
                rare.discard(shape)
                spans.append((index, index + 1))
            elif (loud := self._loud.get(shape)) and (not loud.countable or _NONZERO.search(lines[index])):
                loud.room -= 1
                if loud.room < 0 or self._kept > (_LINE_BYTES if loud.level == signals.FAILURE else _WINDOW_BYTES):
                    loud.skipped += 1
                elif self._kept > _WINDOW_BYTES:
                    spans.append((index, index + 1))
                else:
                    before = _BEFORE if loud.level == signals.FAILURE else 0
                    spans.append((index - before, index + (_AFTER if before else 3)))
        self._owed = max(max((stop for _, stop in spans), default=0) - len(lines), 0)
        yield from self._runs(block, lines, sorted(spans))

    def _runs(self, block: Block, lines: list[bytes], spans: list[tuple[int, int]]) -> Iterator[Block]:
        for start, stop in spans:
            start, stop = max(start, self._next_line - block.first), min(stop, len(lines))
            if start < 0 and self._previous:
                earlier = self._previous.data.rsplit(b"\n", -start)[start:]
                yield Block(block.first - len(earlier), b"\n".join(earlier))
            if (start := max(start, 0)) < stop:
                data = b"\n".join(lines[start:stop])
                self._kept += len(data)
                self._next_line = block.first + stop
                yield Block(block.first + start, data)

    def _judge(self, shape: bytes, raw: bytes) -> bool:
        line = screen_lines(raw)[0]
        if line.startswith('{"') and '"Action":' in line:  # An event of `go test -json`.
            line = line.partition('"Output":"')[2].replace("\\t", "\t").removesuffix('\\n"}')
        level, countable = signals.strength(line.translate(_ONES)), False
        if _LANDMARK.match(line):
            level = signals.FAILURE
        elif level >= signals.LOGGED:
            countable = (
                bool(_NONZERO.search(raw.replace(b"0", b"1"))) and signals.strength(line.translate(_ZEROS)) < level
            )
        if level < signals.LOGGED:
            self._remember({shape})
            return False
        self._remembered += len(shape) + 400
        self._loud[shape] = Loud(line, level, _REPEATS[level], countable)
        return True

    def _remember(self, shapes: set[bytes]) -> None:
        if self._remembered > _MAX_SHAPE_BYTES:
            self._forgotten = sum(times for _, times in self.skipped())
            self._quiet, self._loud, self._remembered = set(), {}, 0
        self._quiet |= shapes
        self._remembered += sum(map(len, shapes)) + 100 * len(shapes)


def _suspects(shapes: set[bytes]) -> set[bytes]:
    joined = b"\n".join(shapes) + b"\n"
    landmarks = (signals.occurrences(joined, word) for word in _LANDMARK_WORDS)
    found = set()
    for places in chain(signals.suspects(joined), landmarks):
        end = 0
        for at in places:
            if at >= end:
                end = joined.index(b"\n", at)
                found.add(joined[joined.rfind(b"\n", 0, at) + 1 : end])
    return found
