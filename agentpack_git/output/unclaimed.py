"""Chooses among the lines that no format claimed: errors with their context, what follows the runs, and the ends."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import frames, severity, streams
from agentpack_git.output.fragments import PER_TURN, Fragment, Rank, clip
from agentpack_git.output.parsed_log import LogPage, indent
from agentpack_git.output.severity import FAILURE, HINT, LOGGED, QUIET

_HEAD, _TAIL = 3, 8
"""How many of the first and last lines of unknown output are shown. They say what ran and how it ended."""
_LAST_WORDS = 60
"""This many last lines are shown when nothing else says why a command failed."""
_SHORT_CHARACTERS = 3000
"""Unknown output of at most this length is shown whole, since it is likely to be the answer that was asked for."""
_BEFORE_RUN, _AFTER_RUN = 6, 30
"""How many lines are kept from before and after the runs of tests. More are kept after, where a linter may speak."""
_BEFORE, _AFTER, _REACH = 2, 12, 40
"""The most lines of context before and after an error, and how many lines after it are searched for them."""
_OPENING, _COMMON = 20, 8
"""A line's opening is the first 20 characters of its shape. If 8 lines have the same opening they are routine
progress, such as `Compiling …`, and no context of an error."""
_VARIANTS = {FAILURE: 25, LOGGED: 1, HINT: 1, QUIET: 1}
"""How many lines of one shape are shown. Failures get more, since `FAILED test_1` and `FAILED test_2` are two."""
_MAX_WITH_CONTEXT = 200
"""How many errors of one shape are shown if each has lines of its own around it."""
_MAX_SHAPES = {FAILURE: 400, LOGGED: 200, HINT: 60, QUIET: 60}
"""How many shapes of each level are held, which is more than a summary of the usual budget can show."""
_MAX_SAME_START = {FAILURE: 180, LOGGED: 60}
"""How many shapes may begin with the same two words, so that a flood of one kind leaves room for another."""
_MAX_OPENINGS, _MAX_CONTEXT, _MAX_FLAGGED = 20_000, 1500, 500
"""The most openings, lines of context and lines that name a file that are held, so that memory is bounded."""

_DECORATION = lazy(r"[\W_]*$|##\[(?:end)?group\]|::(?:end)?group::|section_(?:start|end):")
_NPM_FILLER = lazy(r"npm (?:error|ERR!) (?:A complete log|$)")
_LIBRARY_FRAME = lazy(r"\s+at (?:.*[( ])?(?:node:|\S*/node_modules/|<anonymous>\))")
_DETAIL = lazy(r"\s*(?:[-+>] |\d+\) |(?:got|actual|received|want|left|right|which is|but was)\b)", re.I)
_ROUTINE = lazy(
    r"[>$] |yarn run v|Done(?: in |$)|Finished in |npm notice|\[INFO\]|Scope: \d|cache (?:miss|hit|bypass)\b"
    r"|\d+ actionable task"
    r"| +(?:Compiling|Finished|Running|Doc-tests|Start at|Duration|•) |Total Test time|Test project |Attaching to "
    r"|(?:[ℹ#] )?(?:start|end) of coverage report"
)
"""What package managers and build tools say around every run."""
_COMPLAINT = lazy(
    r"(?<!\bno )(?<!\b0 )\b(?:issue|problem|violation|vulnerabilit|exceed|over the limit|out of date|outdated|differ"
    r"|mismatch|would |needs? |not \w+ed\b)",
    re.I,
)
_BARE_FILE = lazy(rf"\s*(?:[-*•] |\[\w+\] )?{frames.PATH}$")
_A_FILE = lazy(r"\w\.[A-Za-z]\w{0,5}(?![\w(])")


@dataclass
class UnclaimedLine:
    number: int
    text: str
    level: int
    in_run: bool = False
    """Whether it was printed during a run that went on to give its verdict."""
    repeats: int = 0
    """How many lines like it are not shown."""


@dataclass(frozen=True)
class Situation:
    """What the formats made of the log, which decides how much of the rest is needed."""

    has_runner: bool
    explained: bool
    """Whether they found failures or warnings."""
    cut_short: bool
    unexplained_status: bool
    """Whether the command failed and they found no reason for it."""


class _JudgedPage:
    """A page with the shape and the level of each line that is unclaimed and more than decoration."""

    def __init__(self, page: LogPage) -> None:
        self.page = page
        self.shapes: dict[int, str] = {}
        self.levels: dict[int, int] = {}
        known: dict[str, tuple[str, int]] = {}
        # Lines that differ only in their numbers are judged once. Zero is kept apart, since "0 failed" is no failure.
        ones = str.maketrans("23456789", "11111111")
        for index, line in page.free(quoted=True):
            key = line.translate(ones) if line.isascii() else line
            if key not in known:
                known[key] = severity.shape(line), severity.level_of(line)
            shape, level = known[key]
            if level == FAILURE or not _is_filler(line):
                self.shapes[index], self.levels[index] = shape, level

    def line(self, index: int) -> UnclaimedLine:
        page = self.page
        return UnclaimedLine(page.numbers[index], page.shown[index], self.levels.get(index, QUIET), page.in_run(index))

    def folded(self, indices: Iterable[int]) -> list[UnclaimedLine]:
        """The first line of each shape, with the number of the others."""
        firsts: dict[str, UnclaimedLine] = {}
        for index in indices:
            if first := firsts.get(self.shapes[index]):
                first.repeats += 1
            else:
                firsts[self.shapes[index]] = self.line(index)
        return list(firsts.values())


class UnclaimedLines:
    def __init__(self) -> None:
        self.unshown = 0
        """How many error lines there was no room to hold."""
        self._groups: dict[tuple[int, str], list[UnclaimedLine]] = {}
        """The lines that are held, by their level and shape."""
        self._context: dict[int, UnclaimedLine] = {}
        self._context_texts: set[str] = set()
        self._openings: Counter[str] = Counter()
        self._starts: Counter[str] = Counter()
        self._shapes_by_level: Counter[int] = Counter()
        self._common = _COMMON
        self._head: list[UnclaimedLine] = []
        self._tail: deque[UnclaimedLine] = deque(maxlen=_LAST_WORDS)
        self._last: list[UnclaimedLine] = []
        self._flagged_files: list[UnclaimedLine] = []
        self._before_runs: list[UnclaimedLine] = []
        self._after_runs: dict[str, list[UnclaimedLine]] = {}
        """For each stream, what follows its last run, or its end if it has none."""
        self.runs_end = 0
        """The number of the line at which the runs end. Among several streams, the earliest end counts."""

    def read(self, page: LogPage, stream: str) -> None:
        judged = _JudgedPage(page)
        if len(self._openings) > _MAX_OPENINGS:
            self._openings = Counter(dict(self._openings.most_common(_MAX_OPENINGS // 10)))
        self._openings.update(shape[:_OPENING] for shape in judged.shapes.values())
        # The lines of a failure's report recur with each failure, which must not make them look like routine.
        errors = sum(level == FAILURE for level in judged.levels.values())
        self._common = _COMMON + min(errors, 2 * _MAX_WITH_CONTEXT)
        for index in judged.shapes:
            self._file_by_shape(judged, index)
        self._note_edges(judged)
        self._note_outside_runs(judged, stream)

    def count(self, example: str, times: int) -> None:
        """Add error lines from the middle of a long log, where they were only counted."""
        if group := self._groups.get((severity.level_of(example), severity.shape(example))):
            group[-1].repeats += times
        else:
            self.unshown += times

    def at_level(self, level: int) -> list[UnclaimedLine]:
        return _in_order(line for (at, _), group in self._groups.items() if at == level for line in group)

    def context(self) -> list[UnclaimedLine]:
        return list(self._context.values())

    def tail(self) -> list[UnclaimedLine]:
        return list(self._tail)

    def worrying_end(self) -> bool:
        """Whether what follows the runs has a worrying word or lists files, as the check of a formatter does."""
        return any(map(_is_complaint, self._after()))

    def _after(self) -> list[UnclaimedLine]:
        """What follows the runs. That leaves out what a task runner says before it starts them."""
        by_stream = self._after_runs.items()
        return [line for name, lines in by_stream for line in lines if name or line.number > self.runs_end]

    def fragments(self, situation: Situation) -> list[Fragment]:
        chosen = _Choice()
        self._choose_errors(chosen, situation)
        if situation.has_runner:
            self._choose_beside_runs(chosen, situation)
        else:
            self._choose_in_unknown_output(chosen, situation)
        if situation.unexplained_status and not self.at_level(FAILURE):
            chosen.add_unfolded([line for line in reversed(self._tail) if not line.in_run], Rank.MORE)
        return list(chosen.fragments())

    def _choose_errors(self, chosen: "_Choice", situation: Situation) -> None:
        stated = (group for (level, _), group in self._groups.items() if level == FAILURE)
        for place, group in enumerate(stated):
            first, *others = _without_chatter(group)
            # What a test printed matters less than the failures that its runner names.
            rank = Rank.IMPORTANT if first.in_run and situation.explained else Rank.ESSENTIAL
            chosen.add([first], rank, place // PER_TURN)
            chosen.add(others, Rank.IMPORTANT, turn=1)
        logged = sorted(self.at_level(LOGGED), key=lambda line: line.repeats)
        if situation.has_runner:
            chosen.add([line for line in logged[:5] if not line.repeats] or logged[:1], Rank.MORE)
        else:
            chosen.add(logged[:40], Rank.IMPORTANT, turn=2)
        chosen.add(logged, Rank.EXTRA, turn=1)
        chosen.add([line for line in self.context() if not (line.in_run and situation.explained)], Rank.DETAIL)

    def _choose_beside_runs(self, chosen: "_Choice", situation: Situation) -> None:
        if situation.cut_short or (situation.unexplained_status and not situation.explained):
            chosen.add(self._last, Rank.DETAIL)
        chosen.add_unfolded(self._after(), Rank.DETAIL)
        chosen.add_unfolded(self._flagged_files, Rank.MORE)
        before = filter(_is_complaint, self._before_runs) if situation.explained else self._before_runs
        chosen.add(before, Rank.BACKGROUND, turn=2)
        hints = [line for line in self._hints() if not line.in_run and "warn" not in line.text.lower()]
        chosen.add(hints[:5], Rank.EXTRA, turn=2)

    def _choose_in_unknown_output(self, chosen: "_Choice", situation: Situation) -> None:
        hints = self._hints()
        chosen.add(hints, Rank.EXTRA, turn=2)
        chosen.add(self._edge(self.tail()[::-1][: 2 if situation.explained else _TAIL]), Rank.MORE)
        if situation.explained:
            return
        chosen.add_unfolded(self._flagged_files, Rank.MORE)
        chosen.add(hints[:10], Rank.BACKGROUND)
        chosen.add(self._edge(self._head), Rank.BACKGROUND, turn=1)
        quiet = self.at_level(QUIET)
        chosen.add([line for line in quiet if frames.own(frames.mentioned(line.text))], Rank.EXTRA, turn=3)
        # Among repeats a rare line stands out. Where every line is rare, the first few say nothing.
        if len(quiet) < _MAX_SHAPES[QUIET]:
            chosen.add(quiet, Rank.EXTRA, turn=4)
        # A short answer, such as a table of figures, is what was asked for, although its lines have one shape.
        texts = [line.text for line in self._tail]
        is_short = len(texts) < _LAST_WORDS and sum(map(len, texts)) <= _SHORT_CHARACTERS
        if is_short and len(set(texts)) * 2 > len(texts) and not self.at_level(FAILURE):
            chosen.add_unfolded(self._tail, Rank.BACKGROUND)

    def _hints(self) -> list[UnclaimedLine]:
        """The lines with a worrying word, the rarest first. Warnings come after the others."""
        return sorted(self.at_level(HINT), key=lambda line: (line.repeats, "warn" in line.text.lower()))

    def _edge(self, inward: list[UnclaimedLine]) -> list[UnclaimedLine]:
        """The first or last line of the log, and those near it that are not routine."""
        rare = [line for line in inward[1:] if self._openings[severity.shape(line.text)[:_OPENING]] < _COMMON]
        return inward[:1] + rare

    def _note_edges(self, judged: _JudgedPage) -> None:
        page, indices = judged.page, list(judged.shapes)
        self._head = _in_order([*self._head, *map(judged.line, indices[:_HEAD])])[:_HEAD]
        self._tail = deque(_in_order([*self._tail, *map(judged.line, indices[-_LAST_WORDS:])]), _LAST_WORDS)
        # How far an unfinished run got shows in its last lines, even if a format has claimed them.
        written = [index for index in range(len(page.lines))[-20:] if page.lines[index]]
        last = [judged.line(index) for index in written[-3:] if index in judged.shapes or not indent(page.lines[index])]
        self._last = _in_order([*self._last, *last])[-3:]

    def _note_outside_runs(self, judged: _JudgedPage, stream: str) -> None:
        page = judged.page
        outside = [index for index in judged.shapes if not page.in_run(index) and not _ROUTINE.match(page.lines[index])]
        for index in outside:
            line = page.lines[index]
            is_flagged = _BARE_FILE.match(line) or (judged.levels[index] == HINT and _A_FILE.search(line))
            if is_flagged and len(self._flagged_files) < _MAX_FLAGGED:
                self._flagged_files.append(judged.line(index))
        before = judged.folded(index for index in outside if index < page.runs_end)
        self._before_runs = [*self._before_runs, *(line for line in before if not line.repeats)][-_BEFORE_RUN:]
        after = [index for index in outside if index >= page.runs_end]
        lines = list(map(judged.line, after)) if len(after) <= _AFTER_RUN else judged.folded(after)
        if not page.runs_end:
            lines = self._after_runs.get(stream, []) + lines
        if len(lines) > _AFTER_RUN:
            lines = lines[: _AFTER_RUN // 3] + lines[-_AFTER_RUN * 2 // 3 :]
        self._after_runs[stream] = lines
        if page.runs_end:
            end = page.numbers[page.runs_end - 1]
            self.runs_end = min(self.runs_end or end, end)

    def _file_by_shape(self, judged: _JudgedPage, index: int) -> None:
        page, level = judged.page, judged.levels[index]
        key = (level, judged.shapes[index])
        group = self._groups.get(key)
        if group and self._is_repeat(judged, index, group):
            group[-1].repeats += 1
        elif group or self._has_room(level, page.lines[index]):
            self._groups.setdefault(key, []).append(judged.line(index))
            if level == FAILURE or (level == LOGGED and indent(page.line(index + 1))):
                for near in self._around(judged, index):
                    self._context[page.numbers[near]] = judged.line(near)
                    self._context_texts.add(page.shown[near])
        elif level >= LOGGED:
            self.unshown += 1

    def _is_repeat(self, judged: _JudgedPage, index: int, group: list[UnclaimedLine]) -> bool:
        last, shown = group[-1], judged.page.shown
        if len(group) < _VARIANTS[last.level] and last.text != shown[index]:
            return False
        if last.level < FAILURE or last.in_run or len(group) >= _MAX_WITH_CONTEXT or last.repeats >= _VARIANTS[FAILURE]:
            return True
        # Failures may all have the same title, such as `Failure:`, and then only its neighbours tell them apart.
        return all(shown[near] in self._context_texts for near in self._around(judged, index))

    def _has_room(self, level: int, line: str) -> bool:
        if self._shapes_by_level[level] >= _MAX_SHAPES[level]:
            return False
        if level >= LOGGED:
            start = " ".join(re.findall(r"[^\W\d_]{2,}", line[:120])[:2])
            self._starts[start] += 1
            if self._starts[start] > _MAX_SAME_START[level]:
                return False
        self._shapes_by_level[level] += 1
        return True

    def _around(self, judged: _JudgedPage, index: int) -> list[int]:
        """The lines that belong with an error: its neighbours, up to where routine output resumes."""
        if len(self._context) > _MAX_CONTEXT:
            return []
        before = range(index - 1, index - 4, -1)
        after = range(index + 1, min(index + _REACH, len(judged.page.lines)))
        in_run = judged.page.in_run(index)
        return [
            *self._neighbours(judged, before, _BEFORE, indented_only=in_run),
            *self._neighbours(judged, after, _AFTER, indented_only=in_run),
        ]

    def _neighbours(self, judged: _JudgedPage, outward: range, most: int, *, indented_only: bool) -> list[int]:
        found: list[int] = []
        for index in outward:
            line = judged.page.line(index)
            if index not in judged.shapes:
                if line and not _is_filler(line):  # A format has claimed it.
                    break
                continue
            places = frames.mentioned(line)
            if places and not frames.own(places) and indent(line):
                continue
            if len(found) == most or judged.levels[index] >= LOGGED or severity.is_passing(line):
                break
            if (indented_only and not indent(line)) or (not places and self._is_routine(judged, index)):
                break
            found.append(index)
        return found

    def _is_routine(self, judged: _JudgedPage, index: int) -> bool:
        limit = 2 * self._common if judged.levels[index] == HINT else self._common
        common = self._openings[judged.shapes[index][:_OPENING]] >= limit
        return common and not _DETAIL.match(judged.page.lines[index])


class _Choice:
    """The lines to show, each with the best rank and turn that it was given."""

    def __init__(self) -> None:
        self._lines: dict[int, UnclaimedLine] = {}
        self._ranks: dict[int, tuple[Rank, int]] = {}

    def add(self, lines: Iterable[UnclaimedLine], rank: Rank, turn: int = 0) -> None:
        for line in lines:
            self._lines.setdefault(line.number, line)
            self._ranks[line.number] = min(self._ranks.get(line.number, (rank, turn)), (rank, turn))

    def add_unfolded(self, lines: Iterable[UnclaimedLine], rank: Rank) -> None:
        """Add lines of which several may have one shape. Those that are shown no longer count as another's repeats."""
        folded = {severity.shape(line.text): line for line in self._lines.values() if line.repeats}
        for turn, line in enumerate(lines):
            first = folded.get(severity.shape(line.text))
            if first and first.repeats and line.number not in self._lines:
                first.repeats = max(first.repeats - line.repeats - 1, 0)
            self.add([line], rank, turn)

    def fragments(self) -> Iterator[Fragment]:
        """A line carries its number in the raw log, unless it is sure to follow the line before it."""
        for number, line in sorted(self._lines.items()):
            rank, turn = self._ranks[number]
            earlier = [self._ranks[near] for near in (number - 1, number - 2) if near in self._ranks]
            label = "  " if earlier and min(earlier) <= (rank, turn) else f"L{number}: "
            repeats = f" [+{line.repeats} similar]" if line.repeats else ""
            unit = {FAILURE: "error line", LOGGED: "log record"}.get(line.level, "")
            # A line that was squeezed holds little but its errors, so it is not clipped again.
            text = clip(line.text.strip(), 2000 if len(line.text) >= 900 and line.level >= LOGGED else 300)
            yield Fragment(f"\n{label}{text}{repeats}", rank, unit, line.repeats + 1, turn)


def _without_chatter(group: list[UnclaimedLine]) -> list[UnclaimedLine]:
    """An error line that a run's own tests print many times over is shown once."""
    chatter = [line for line in group if line.in_run]
    if len(chatter) <= 3:
        return group
    once = replace(chatter[0], repeats=sum(line.repeats + 1 for line in chatter) - 1)
    return _in_order([once, *(line for line in group if not line.in_run)])


def _in_order(lines: Iterable[UnclaimedLine]) -> list[UnclaimedLine]:
    return sorted(lines, key=lambda line: line.number)


def _is_complaint(line: UnclaimedLine) -> bool:
    return line.level >= HINT or bool(
        _COMPLAINT.search(line.text) or _BARE_FILE.match(streams.without_label(line.text))
    )


def _is_filler(line: str) -> bool:
    return bool(_DECORATION.match(line) or _NPM_FILLER.match(line) or _LIBRARY_FRAME.match(line))
