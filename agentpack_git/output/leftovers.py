"""The lines that no format understood: failures with their context, folded repeats, rare lines and both edges."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

from agentpack_git.output import frames, signals
from agentpack_git.output.draft import CAUSE, DETAIL, EXTRA, NAME, Piece, clip
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Page, indent
from agentpack_git.output.signals import FAILURE, HINT, LOGGED, QUIET

_HEAD, _TAIL = 3, 8
_BEFORE, _AFTER, _REACH = 2, 12, 40
_COMMON, _OPENING = 8, 20
"""A line is background if this many others open with the same so many characters, numbers apart."""
_VARIANTS = {FAILURE: 25, LOGGED: 1, HINT: 1, QUIET: 1}
"""How many lines of one shape are shown. `FAILED test_1` and `FAILED test_2` are two failures."""
_REPORTS = 200
"""How many are shown if each has lines of its own around it."""
_SHAPES = {FAILURE: 400, LOGGED: 200, HINT: 60, QUIET: 60}
_FAMILY = 60
"""How many shapes may begin with the same words, so that a flood of one kind leaves room for another."""
_MAX_COUNTED = 20_000
_DECORATION = lazy(r"[\W_]*$|##\[(?:end)?group\]|section_(?:start|end):|npm (?:error|ERR!) (?:A complete log|$)")
_LIBRARY_FRAME = lazy(r"\s+at (?:.*[( ])?(?:node:|\S*/node_modules/|<anonymous>\))")
_DETAIL = lazy(r"\s*(?:[-+>] |\d+\) |(?:got|actual|received|want|left|right|which is|but was)\b)", re.I)


@dataclass
class Excerpt:
    number: int
    text: str
    level: int
    enclosed: bool = False
    repeats: int = 0
    """Lines like it that are not shown."""
    context: bool = False


class Leftovers:
    def __init__(self) -> None:
        self.unshown = 0
        """Error lines for which there was no room."""
        self._groups: dict[tuple[int, str], list[Excerpt]] = {}
        self._context: dict[int, Excerpt] = {}
        self._told: set[str] = set()
        """The context's lines."""
        self._counts: Counter[str] = Counter()
        self._families: Counter[str] = Counter()
        self._levels: Counter[int] = Counter()
        self._common = _COMMON
        self._head: list[Excerpt] = []
        self._tail: deque[Excerpt] = deque(maxlen=_TAIL)
        self._last: list[Excerpt] = []

    def read(self, page: Page) -> None:
        judged: dict[str, tuple[str, int]] = {}
        ones = str.maketrans("23456789", "1" * 8)
        rows: dict[int, tuple[str, int]] = {}
        for index, line in page.free(quoted=True):
            key = line.translate(ones) if line.isascii() else line
            if key not in judged:
                judged[key] = signals.shape(line), signals.strength(line)
            if judged[key][1] == FAILURE or not _is_filler(line):
                rows[index] = judged[key]
        if len(self._counts) > _MAX_COUNTED:
            self._counts = Counter(dict(self._counts.most_common(_MAX_COUNTED // 10)))
        self._counts.update(shape[:_OPENING] for shape, _ in rows.values())

        # The lines of a failure's report come once for each failure, and are no background for that.
        self._common = _COMMON + min(sum(level == FAILURE for _, level in rows.values()), 2 * _REPORTS)

        def excerpt(index: int, *, context: bool = False) -> Excerpt:
            level = rows[index][1] if index in rows else QUIET
            return Excerpt(page.numbers[index], page.shown[index], level, page.is_enclosed(index), context=context)

        for index, (shape, level) in rows.items():
            group = self._groups.get((level, shape))
            if group and self._is_repeat(page, rows, index, group):
                group[-1].repeats += 1
            elif group or self._has_room(level, page.lines[index]):
                self._groups.setdefault((level, shape), []).append(excerpt(index))
                if level == FAILURE or (level == LOGGED and indent(page.line(index + 1))):
                    for near in self._around(page, rows, index):
                        self._context[page.numbers[near]] = excerpt(near, context=True)
                        self._told.add(page.shown[near])
            else:
                self.unshown += level >= LOGGED
        order = list(rows)
        self._head += map(excerpt, order[: _HEAD - len(self._head)])
        self._tail += map(excerpt, order[-_TAIL:])
        # How far an unfinished run got shows in its last lines, even if a format has claimed them.
        ends = [index for index in range(max(len(page.lines) - 20, 0), len(page.lines)) if page.lines[index]]
        self._last = [excerpt(index) for index in ends[-3:] if index in rows or not indent(page.lines[index])]

    def count(self, example: str, times: int) -> None:
        """Add error lines that the sieve only counted."""
        group = self._groups.get((signals.strength(example), signals.shape(example)))
        if group:
            group[-1].repeats += times
        else:
            self.unshown += times

    def at_level(self, level: int) -> list[Excerpt]:
        found = (excerpt for (at, _), group in self._groups.items() if at == level for excerpt in group)
        return sorted(found, key=lambda excerpt: excerpt.number)

    def context(self) -> list[Excerpt]:
        return list(self._context.values())

    def tail(self) -> list[Excerpt]:
        return list(self._tail)

    def pieces(self, *, explained: bool, finished: bool, runner: bool) -> list[Piece]:
        """`explained`: formats found failures. `runner`: one was recognised. `finished`: it accounts for the end."""
        chosen: dict[int, tuple[int, Excerpt]] = {}

        def choose(excerpts: list[Excerpt], rank: int) -> None:
            for excerpt in excerpts:
                before, known = chosen.get(excerpt.number, (rank, excerpt))
                chosen[excerpt.number] = min(rank, before), known

        for (level, _), group in self._groups.items():
            if level == FAILURE:
                choose(group[:1], NAME + explained)
                # What a run's own tests print many times over is chatter.
                if len(chatter := [excerpt for excerpt in group if excerpt.enclosed]) > 3:
                    chatter[0].repeats = sum(excerpt.repeats + 1 for excerpt in chatter) - 1
                    group[:] = [excerpt for excerpt in group if not excerpt.enclosed or excerpt is chatter[0]]
                choose(group[1:], CAUSE + 1)
        logged = sorted(self.at_level(LOGGED), key=lambda excerpt: excerpt.repeats)
        if runner:
            choose([excerpt for excerpt in logged[:5] if not excerpt.repeats] or logged[:1], DETAIL + 2)
        else:
            choose(logged[:40], CAUSE + 2)
        choose(logged, EXTRA + 1)
        choose([near for near in self._context.values() if not (near.enclosed and explained)], DETAIL + 1)
        hints = sorted(self.at_level(HINT), key=lambda excerpt: (excerpt.repeats, "warn" in excerpt.text.lower()))
        if not runner:
            choose(hints[: 0 if explained else 10], DETAIL + 4)
            choose(hints, EXTRA + 2)
            choose(self._edge(self.tail()[::-1][: 2 if explained else _TAIL]), DETAIL + 3)
            if not explained:
                choose(self._edge(self._head), DETAIL + 5)
                quiet = self.at_level(QUIET)
                choose([excerpt for excerpt in quiet if frames.own(frames.mentioned(excerpt.text))], EXTRA + 3)
                # Among repeats a rare line stands out. Where every line is rare, the first few say nothing.
                choose(quiet if len(quiet) < _SHAPES[QUIET] else [], EXTRA + 4)
        elif not finished:
            choose(self._last, DETAIL)
        if runner:
            choose([hint for hint in hints if not hint.enclosed and "warn" not in hint.text.lower()][:5], EXTRA + 2)
        return list(_numbered(chosen))

    def _edge(self, inward: list[Excerpt]) -> list[Excerpt]:
        """The outermost line, and those near it that are not background."""
        return inward[:1] + [near for near in inward[1:] if self._counts[signals.shape(near.text)[:_OPENING]] < _COMMON]

    def _is_repeat(self, page: Page, rows: dict[int, tuple[str, int]], index: int, group: list[Excerpt]) -> bool:
        last = group[-1]
        if len(group) < _VARIANTS[last.level] and last.text != page.shown[index]:
            return False
        if last.level < FAILURE or last.enclosed or len(group) >= _REPORTS or last.repeats >= _VARIANTS[FAILURE]:
            return True
        # A title such as `Failure:` is the same for every failure, and only its neighbours tell them apart.
        return all(page.shown[near] in self._told for near in self._around(page, rows, index))

    def _has_room(self, level: int, line: str) -> bool:
        if self._levels[level] >= _SHAPES[level]:
            return False
        if level >= LOGGED:
            family = " ".join(re.findall(r"[^\W\d_]{2,}", line[:120])[:2])
            self._families[family] += 1
            if self._families[family] > _FAMILY * (3 if level == FAILURE else 1):
                return False
        self._levels[level] += 1
        return True

    def _around(self, page: Page, rows: dict[int, tuple[str, int]], index: int) -> Iterator[int]:
        """The lines that belong with a failure: its neighbours, up to where the background resumes."""
        if len(self._context) > 1500:
            return
        before, after = range(index - 1, index - 4, -1), range(index + 1, min(index + _REACH, len(page.lines)))
        for span, room in ((before, _BEFORE), (after, _AFTER)):
            for near in span:
                line = page.line(near)
                if near not in rows:
                    if line and not _is_filler(line):  # A format has claimed it.
                        break
                    continue
                shape, level = rows[near]
                places = frames.mentioned(line)
                if places and not frames.own(places) and indent(line):
                    continue
                telling = (
                    places
                    or _DETAIL.match(line)
                    or (level == HINT and self._counts[shape[:_OPENING]] < 2 * self._common)
                )
                background = self._counts[shape[:_OPENING]] >= self._common and not telling
                if level >= LOGGED or background or not room or signals.is_passing(line):
                    break
                if page.is_enclosed(index) and not indent(line):
                    break
                yield near
                room -= 1


def _is_filler(line: str) -> bool:
    return bool(_DECORATION.match(line) or _LIBRARY_FRAME.match(line))


def _numbered(chosen: dict[int, tuple[int, Excerpt]]) -> Iterator[Piece]:
    """A line carries its number in the raw log, unless it is sure to follow the line before it."""
    for number, (rank, excerpt) in sorted(chosen.items()):
        follows = any(chosen.get(number - back, (rank + 1,))[0] <= rank for back in (1, 2))
        label = "  " if follows else f"L{number}: "
        repeats = f" [+{excerpt.repeats} similar]" if excerpt.repeats else ""
        unit = {FAILURE: "error line", LOGGED: "log record"}.get(excerpt.level, "")
        text = clip(excerpt.text.strip(), 300 if len(excerpt.text) < 900 or excerpt.level < LOGGED else 2000)
        yield Piece(f"\n{label}{text}{repeats}", rank, unit, excerpt.repeats + 1)
