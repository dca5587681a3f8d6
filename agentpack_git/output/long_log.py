"""Keeps, from the middle of a huge log, only the neighbourhoods of lines that may matter.

It works on whole blocks with `translate`, `split` and `find`, and looks closely at a line only the first time that its
shape (the line without its digits) turns up. No Python code runs for an ordinary line.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, count, repeat
from operator import contains

from agentpack_git.output import signals
from agentpack_git.output.patterns import lazy
from agentpack_git.output.reader import LineBlock, screen_lines

_BEFORE, _AFTER = 30, 60
_REPEATS = {signals.LOGGED: 3, signals.FAILURE: 200}
"""How often lines of one shape are kept before they are only counted."""
_FAMILY = 1000
"""The same for shapes that differ only in lower-case words, as a compiler's errors do."""
_WINDOW_BYTES, _LINE_BYTES, _LAST_BYTES = 2 << 20, 3 << 20, 4 << 20
"""As this much is kept: lines come without their neighbours; only a family's first lines are kept; all are counted."""
_MAX_SHAPE_BYTES, _MAX_LOUD = 6 << 20, 5000
_RARE = 8
"""A block with this few new shapes is repetitive, and its new lines are worth keeping whatever they say."""

_DIGITS, _LOWER_CASE = b"0123456789", b"abcdefghijklmnopqrstuvwxyz"
_ZEROS = str.maketrans("123456789", "0" * 9)
_NONZERO = re.compile(rb"(?i)[1-9]\d* (?:\w+ )?(?:err|fail)|(?:err|fail|code|status)\w*\W{1,3}[1-9]")
# Titles, frames and totals: no failure in themselves, but the formats need them.
_LANDMARK_WORDS = ("__ ", "e   ", " pass ", " passed", " passing", "ok  \t", " tests", "build ", "●", " starts =")
_LANDMARK = lazy(
    r"_+ .* _+$|E   |ok  \t|\s*● |Ran \d+ tests|BUILD |=+ test session|.*\b\d+ pass(?:ed|ing)\b|[#ℹ] (?:pass|tests)"
)


@dataclass
class Loud:
    """A shape that is worth keeping."""

    example: str
    level: int
    room: int
    limit: int
    """How much may have been kept in all for its lines to be kept still."""
    countable: bool
    """Its numbers decide: "0 failed" is quiet."""
    skipped: int = 0


class MiddleFilter:
    def __init__(self) -> None:
        self._quiet: set[bytes] = set()
        self._loud: dict[bytes, Loud] = {}
        self._families: Counter[bytes] = Counter()
        self._floods: set[bytes] = set()
        self._remembered = self._kept = self._owed = 0
        self._previous: LineBlock | None = None
        self._next_line = 0
        self._forgotten = 0

    def keep(self, block: LineBlock) -> Iterator[LineBlock]:
        """The runs of lines to keep."""
        if self._remembered > _MAX_SHAPE_BYTES:
            self._forget()
        if flooded := self._flooded(block):
            self._forgotten += flooded
            self._previous = block
            return
        shapes = block.data.translate(None, _DIGITS).split(b"\n")
        counts = Counter(shapes)
        fresh = counts.keys() - self._quiet
        known = fresh & self._loud.keys()
        fresh -= known
        wanted = set()
        for shape in known:
            loud = self._loud[shape]
            if (loud.room > 0 and self._kept <= loud.limit) or loud.countable:
                wanted.add(shape)
            else:
                loud.skipped += counts[shape]
        if fresh or wanted or self._owed:
            yield from self._look_closer(block, counts, shapes, fresh, wanted)
        self._previous = block

    def only_counted(self) -> Iterator[tuple[str, int]]:
        """An example of each kind of error line that was only counted, and how many there were."""
        for loud in self._loud.values():
            if loud.skipped > 0 and signals.strength(loud.example) >= signals.LOGGED:
                yield loud.example, loud.skipped
        if self._forgotten:
            yield "", self._forgotten

    def _look_closer(
        self, block: LineBlock, counts: Counter[bytes], shapes: list[bytes], fresh: set[bytes], wanted: set[bytes]
    ) -> Iterator[LineBlock]:
        rare = set(fresh) if len(fresh) <= _RARE and self._kept < _WINDOW_BYTES else set()
        if self._floods:  # Most of a flood says `error`, and is far cheaper to find by that than by every stem.
            errors = set(compress(fresh, map(contains, fresh, repeat(b"error"))))
            fresh = fresh - errors | self._unless_flooding(errors, counts)
        suspects = _suspects(fresh)
        self._remember(fresh - suspects)
        suspects = self._unless_flooding(suspects, counts)
        if not (wanted or suspects or rare or self._owed):
            return
        lines = block.data.split(b"\n")
        if suspects:
            examples = dict(compress(zip(shapes, lines, strict=True), map(suspects.__contains__, shapes)))
            cleaned = screen_lines(b"\n".join(examples.values()))
            wanted.update(shape for shape, line in zip(examples, cleaned, strict=True) if self._judge(shape, line))
        spans = [(0, self._owed)] if self._owed else []
        for index in compress(count(), map((wanted | rare).__contains__, shapes)):
            loud = self._loud.get(shapes[index])
            if loud and (not loud.countable or _NONZERO.search(lines[index])):
                loud.room -= 1
                spent = loud.room < 0 or self._kept > loud.limit
                loud.skipped += spent or not loud.countable
                if spent:
                    continue
                if self._kept > _WINDOW_BYTES and loud.limit < _LAST_BYTES:
                    spans.append((index, index + 1))
                else:
                    before = _BEFORE if loud.level == signals.FAILURE else 0
                    spans.append((index - before, index + (_AFTER if before else 3)))
            elif shapes[index] in rare:
                spans.append((index, index + 1))
            rare.discard(shapes[index])
        self._owed = max(max((stop for _, stop in spans), default=0) - len(lines), 0)
        yield from self._runs(block, lines, sorted(spans))

    def _flooded(self, block: LineBlock) -> int:
        """How many lines the block has, if they are all errors of families that are only counted by now."""
        if not self._floods or self._owed:
            return 0
        families = block.data.translate(None, _DIGITS + _LOWER_CASE).split(b"\n")
        return len(families) if self._floods.issuperset(families) and block.data.count(b"error") >= len(families) else 0

    def _unless_flooding(self, suspects: set[bytes], counts: Counter[bytes]) -> set[bytes]:
        """Count, without a closer look, the lines of a family that has been nothing but errors for long."""
        if not self._floods:
            return suspects
        listed = list(suspects)
        families = b"\n".join(listed).translate(None, _LOWER_CASE).split(b"\n")
        flooding = set(compress(listed, map(self._floods.__contains__, families)))
        self._forgotten += sum(map(counts.__getitem__, flooding))
        return suspects - flooding

    def _runs(self, block: LineBlock, lines: list[bytes], spans: list[tuple[int, int]]) -> Iterator[LineBlock]:
        for start, stop in spans:
            start, stop = max(start, self._next_line - block.first), min(stop, len(lines))
            if start < 0 and self._previous:
                earlier = self._previous.data.rsplit(b"\n", -start)[start:]
                yield self._keep(block.first - len(earlier), earlier)
            if (start := max(start, 0)) < stop:
                yield self._keep(block.first + start, lines[start:stop])

    def _keep(self, first: int, lines: list[bytes]) -> LineBlock:
        data = b"\n".join(lines)
        self._kept += len(data)
        self._next_line = first + len(lines)
        # Every loud line was counted as skipped, also one that comes along as another's neighbour.
        for loud in filter(None, map(self._loud.get, data.translate(None, _DIGITS).split(b"\n"))):
            loud.skipped -= not loud.countable
        return LineBlock(first, data)

    def _judge(self, shape: bytes, line: str) -> bool:
        """Whether lines of this shape are worth keeping."""
        if line.startswith('{"') and '"Action":' in line:  # An event of `go test -json`.
            line = line.partition('"Output":"')[2].replace("\\t", "\t").removesuffix('\\n"}')
        nonzero, family = line.replace("0", "1"), shape.translate(None, _LOWER_CASE)
        level = signals.strength(nonzero)
        landmark = bool(_LANDMARK.match(line))
        if level < signals.LOGGED and not landmark:
            self._families.pop(family, None)
            self._quiet.add(shape)
            self._remembered += len(shape) + 100
            return False
        countable = (
            not landmark
            and bool(_NONZERO.search(nonzero.encode()))
            and signals.strength(line.translate(_ZEROS)) < level
        )
        self._families[family] += 1
        if self._families[family] >= _FAMILY and level >= signals.LOGGED and not countable:
            self._floods.add(family)
        level = signals.FAILURE if landmark else level
        limit = (
            _LAST_BYTES if self._families[family] <= 3 else _LINE_BYTES if level == signals.FAILURE else _WINDOW_BYTES
        )
        self._remembered += 2 * len(shape) + 500
        self._loud[shape] = Loud(line, level, _REPEATS[level], limit, countable)
        return True

    def _forget(self) -> None:
        self._quiet, self._remembered = set(), 0
        if len(self._loud) > _MAX_LOUD:
            self._forgotten = sum(times for _, times in self.only_counted())
            self._loud.clear()
            self._families.clear()

    def _remember(self, shapes: set[bytes]) -> None:
        self._quiet |= shapes
        self._remembered += sum(map(len, shapes)) + 100 * len(shapes)


def _suspects(shapes: set[bytes]) -> set[bytes]:
    joined = b"\n".join(shapes) + b"\n"
    found = set()
    for places in signals.suspects(joined, _LANDMARK_WORDS):
        end = 0
        for at in places:
            if at >= end:
                end = joined.index(b"\n", at)
                found.add(joined[joined.rfind(b"\n", 0, at) + 1 : end])
    return found
