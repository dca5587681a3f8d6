"""Keeps, from the middle of a long log, only the neighbourhoods of lines that may matter.

It works on whole blocks with `translate`, `split` and `find`, so that no Python code runs for an ordinary line. Here a
line's shape is the line without its digits, and its family is the shape without lower-case letters, which a compiler's
errors share. A line is looked at closely only the first time that its shape turns up.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, count, repeat
from operator import contains

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity, streams
from agentpack_git.output.lines import LineBlock, screen_lines

_BEFORE, _AFTER, _AFTER_RECORD = 30, 60, 3
"""How many lines are kept before and after a stated failure, and after a logger's record of an error."""
_TIMES_KEPT = {severity.LOGGED: 3, severity.FAILURE: 200}
"""How often lines of one shape are kept before they are only counted."""
_FLOOD = 1000
"""A family with this many shapes, all of them errors, is a flood, and its further lines are only counted."""
_FIRST_OF_FAMILY = 3
"""This many shapes of each family are kept the longest, so that a new kind of error survives any flood."""

# The more has been kept, the less is kept of what follows.
_NEIGHBOURS_UNTIL = 2 << 20
"""After this many bytes, lines come without their neighbours, and loggers' records are only counted."""
_FAILURES_UNTIL = 3 << 20
"""After this many bytes, only the first shapes of each family are kept."""
_ANYTHING_UNTIL = 4 << 20
"""After this many bytes, lines are only counted."""

_MAX_REMEMBERED_BYTES, _MAX_NOTABLE = 6 << 20, 5000
"""Shapes are forgotten once they take this many bytes. Notable ones go too if there are more than this many."""
_RARE = 8
"""A block with this few new shapes is repetitive, and its new lines are worth keeping whatever they say."""

_DIGITS, _LOWER_CASE = b"0123456789", b"abcdefghijklmnopqrstuvwxyz"
_ZEROS = str.maketrans("123456789", "000000000")
_NONZERO = re.compile(rb"(?i)[1-9]\d* (?:\w+ )?(?:err|fail)|(?:err|fail|code|status)\w*\W{1,3}[1-9]")
# A landmark is a title, a frame or a total: no failure, but the formats need it. Each holds one of these words.
_LANDMARK_WORDS = (
    *("__ ", "e   ", " pass ", " passed", " passing", "ok  \t", " tests", "build ", "●", " starts ="),
    *("be destroyed", "be replaced", "would reformat", "style issues"),
)
_LANDMARK = lazy(
    r"_+ .* _+$|E   |ok  \t|\s*● |Ran \d+ tests|BUILD |=+ test session|.*\b\d+ pass(?:ed|ing)\b|[#ℹ] (?:pass|tests)"
    r"|  # .* be (?:destroyed|replaced)|[Ww]ould reformat|\[warn\] Code style"
)


@dataclass
class _NotableShape:
    """The shape of an error or of a landmark."""

    example: str
    level: int
    room: int
    """How many more of its lines may be kept."""
    kept_until: int
    """Its lines are only counted once this many bytes of the log have been kept."""
    depends_on_numbers: bool
    """Whether only some of its lines are errors, as `2 failed` is and `0 failed` is not."""
    only_counted: int = 0


class MiddleFilter:
    def __init__(self) -> None:
        self._quiet: set[bytes] = set()
        self._notable: dict[bytes, _NotableShape] = {}
        self._families: Counter[bytes] = Counter()
        self._floods: set[bytes] = set()
        self._remembered_bytes = self._kept_bytes = 0
        self._carried_over = 0
        """How many lines of the next block belong to the last neighbourhood of this one."""
        self._previous: LineBlock | None = None
        self._next_line = 0
        """The number of the first line that may still be kept, so that none is kept twice."""
        self._errors_without_example = 0

    def keep(self, block: LineBlock) -> Iterator[LineBlock]:
        """The runs of lines to keep."""
        if self._remembered_bytes > _MAX_REMEMBERED_BYTES:
            self._forget()
        if flooded := self._lines_if_all_flood(block):
            self._errors_without_example += flooded
        else:
            yield from self._filter(block)
        self._previous = block

    def only_counted(self) -> Iterator[tuple[str, int]]:
        """An example of each kind of error line that was not kept, and how many there were."""
        for notable in self._notable.values():
            if notable.only_counted > 0 and severity.level_of(notable.example) >= severity.LOGGED:
                yield notable.example, notable.only_counted
        if self._errors_without_example:
            yield "", self._errors_without_example

    def _filter(self, block: LineBlock) -> Iterator[LineBlock]:
        shapes = block.data.translate(None, _DIGITS).split(b"\n")
        counts = Counter(shapes)
        not_quiet = counts.keys() - self._quiet
        known = not_quiet & self._notable.keys()
        new = not_quiet - known
        wanted = self._still_wanted(known, counts)
        rare = new if len(new) <= _RARE and self._kept_bytes < _NEIGHBOURS_UNTIL else set()
        suspects = self._suspects(new, counts) if new else set()
        if not (wanted or suspects or rare or self._carried_over):
            return
        lines = block.data.split(b"\n")
        if suspects:
            examples = dict(compress(zip(shapes, lines, strict=True), map(suspects.__contains__, shapes)))
            cleaned = screen_lines(b"\n".join(examples.values()))
            wanted.update(shape for shape, line in zip(examples, cleaned, strict=True) if self._judge(shape, line))
        yield from self._runs(block, lines, self._spans(lines, shapes, wanted, rare))

    def _still_wanted(self, known: set[bytes], counts: Counter[bytes]) -> set[bytes]:
        """Of these notable shapes, those whose lines are still kept. The lines of the others are counted."""
        wanted = set()
        for shape in known:
            notable = self._notable[shape]
            if notable.depends_on_numbers or (notable.room > 0 and self._kept_bytes <= notable.kept_until):
                wanted.add(shape)
            else:
                notable.only_counted += counts[shape]
        return wanted

    def _suspects(self, new: set[bytes], counts: Counter[bytes]) -> set[bytes]:
        """The new shapes that need a closer look. The others are remembered as quiet, or counted with their flood."""
        if self._floods:  # Most of a flood says `error`, and is far cheaper to find by that than by every stem.
            errors = set(compress(new, map(contains, new, repeat(b"error"))))
            new = (new - errors) | self._without_floods(errors, counts)
        suspects = _with_telling_words(new)
        quiet = new - suspects
        self._quiet |= quiet
        self._remembered_bytes += sum(map(len, quiet)) + 100 * len(quiet)
        return self._without_floods(suspects, counts)

    def _spans(self, lines: list[bytes], shapes: list[bytes], wanted: set[bytes], rare: set[bytes]) -> list[range]:
        """The indices of the lines to keep, which may reach into the blocks before and after."""
        spans = [range(self._carried_over)] if self._carried_over else []
        for index in compress(count(), map((wanted | rare).__contains__, shapes)):
            notable = self._notable.get(shapes[index])
            if notable and (not notable.depends_on_numbers or _NONZERO.search(lines[index])):
                if span := self._neighbourhood(notable, index):
                    spans.append(span)
            elif shapes[index] in rare:
                spans.append(range(index, index + 1))
            rare.discard(shapes[index])
        self._carried_over = max(max((span.stop for span in spans), default=0) - len(lines), 0)
        return sorted(spans, key=lambda span: span.start)

    def _neighbourhood(self, notable: _NotableShape, index: int) -> range | None:
        notable.room -= 1
        has_room = notable.room >= 0 and self._kept_bytes <= notable.kept_until
        # A line that is kept comes off the count again in `_take`, as does one that is kept as another's neighbour.
        if not (has_room and notable.depends_on_numbers):
            notable.only_counted += 1
        if not has_room:
            return None
        if self._kept_bytes > _NEIGHBOURS_UNTIL and notable.kept_until < _ANYTHING_UNTIL:
            return range(index, index + 1)
        if notable.level == severity.FAILURE:
            return range(index - _BEFORE, index + _AFTER)
        return range(index, index + _AFTER_RECORD)

    def _lines_if_all_flood(self, block: LineBlock) -> int:
        """How many lines the block has, if they are all errors of families that are only counted by now; else 0."""
        if not self._floods or self._carried_over:
            return 0
        families = block.data.translate(None, _DIGITS + _LOWER_CASE).split(b"\n")
        return len(families) if self._floods.issuperset(families) and block.data.count(b"error") >= len(families) else 0

    def _without_floods(self, suspects: set[bytes], counts: Counter[bytes]) -> set[bytes]:
        """Count, without a closer look, the lines of the families that are floods."""
        if not self._floods:
            return suspects
        listed = list(suspects)
        families = b"\n".join(listed).translate(None, _LOWER_CASE).split(b"\n")
        flooding = set(compress(listed, map(self._floods.__contains__, families)))
        self._errors_without_example += sum(map(counts.__getitem__, flooding))
        return suspects - flooding

    def _runs(self, block: LineBlock, lines: list[bytes], spans: list[range]) -> Iterator[LineBlock]:
        for span in spans:
            start, stop = max(span.start, self._next_line - block.first), min(span.stop, len(lines))
            if start < 0 and self._previous:
                earlier = self._previous.data.rsplit(b"\n", -start)[start:]
                yield self._take(block.first - len(earlier), earlier)
            if (start := max(start, 0)) < stop:
                yield self._take(block.first + start, lines[start:stop])

    def _take(self, first: int, lines: list[bytes]) -> LineBlock:
        data = b"\n".join(lines)
        self._kept_bytes += len(data)
        self._next_line = first + len(lines)
        for notable in filter(None, map(self._notable.get, data.translate(None, _DIGITS).split(b"\n"))):
            if not notable.depends_on_numbers:
                notable.only_counted -= 1
        return LineBlock(first, data)

    def _judge(self, shape: bytes, line: str) -> bool:
        """Remember this shape as quiet or as notable, and return whether it is notable."""
        if line.startswith('{"') and '"Action":' in line:  # An event of `go test -json`.
            line = line.partition('"Output":"')[2].replace("\\t", "\t").removesuffix('\\n"}')
        at_its_worst, family = line.replace("0", "1"), shape.translate(None, _LOWER_CASE)
        level = severity.level_of(at_its_worst)
        is_landmark = bool(_LANDMARK.match(line) or _LANDMARK.match(streams.without_label(line)))
        if level < severity.LOGGED and not is_landmark:
            self._families.pop(family, None)
            self._quiet.add(shape)
            self._remembered_bytes += len(shape) + 100
            return False
        depends_on_numbers = (
            not is_landmark
            and bool(_NONZERO.search(at_its_worst.encode()))
            and severity.level_of(line.translate(_ZEROS)) < level
        )
        self._families[family] += 1
        if self._families[family] >= _FLOOD and level >= severity.LOGGED and not depends_on_numbers:
            self._floods.add(family)
        level = severity.FAILURE if is_landmark else level
        kept_until = _FAILURES_UNTIL if level == severity.FAILURE else _NEIGHBOURS_UNTIL
        if self._families[family] <= _FIRST_OF_FAMILY:
            kept_until = _ANYTHING_UNTIL
        self._remembered_bytes += 2 * len(shape) + 500
        self._notable[shape] = _NotableShape(line, level, _TIMES_KEPT[level], kept_until, depends_on_numbers)
        return True

    def _forget(self) -> None:
        self._quiet, self._remembered_bytes = set(), 0
        if len(self._notable) > _MAX_NOTABLE:
            self._errors_without_example = sum(times for _, times in self.only_counted())
            self._notable.clear()
            self._families.clear()


def _with_telling_words(shapes: set[bytes]) -> set[bytes]:
    """The shapes that hold a word of a failure or of a landmark."""
    joined = b"\n".join(shapes) + b"\n"
    found = set()
    for places in severity.suspects(joined, _LANDMARK_WORDS):
        end = 0
        for at in places:
            if at >= end:
                end = joined.index(b"\n", at)
                found.add(joined[joined.rfind(b"\n", 0, at) + 1 : end])
    return found
