"""What the formats read from (a `LogPage` of lines) and write to (a `LogReport`)."""

import re
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.fragments import Fragment, Rank, clip
from agentpack_git.output.frames import Frame, own
from agentpack_git.output.lines import GAP

MAX_FAILURES = 5000
"""The most failures that are held for one stream, so that memory is bounded. Further ones are only counted."""
_MAX_CRASHES = 100
"""This many crashes are held beyond that, since a crash may explain the flood of errors before it."""
_MAX_RESULTS = 5000
"""The most lines of results that are held. Essential ones, such as a plan's losses, have as much room again."""
_MESSAGE_LINES = 20
"""A longer message is cut to this many lines, and those further on that state a failure or a change."""
_CHANGE = lazy(r"\s*[-+](?: |$|[^-+])")
_FREE, _QUOTED, _CLAIMED = range(3)
"""The states of a line: no format has read it, it is a test's own output, or a format has accounted for it."""


@dataclass
class Failure:
    name: str
    """A test's name, a diagnostic's place, or "" for a crash."""
    line: int
    """The number of its line in the raw log."""
    message: list[str] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    """The calls that led to it, from the outermost in."""
    extras: list[str] = field(default_factory=list)
    """What is shown only if there is room: the source line, captured output or a hint."""
    label: str = "FAIL"
    """What the runner calls it; "" for diagnostics and crashes."""
    stream: str = ""
    """The package or service that it belongs to, in a log with several."""


@dataclass
class RunnerState:
    """All the runs of one test runner in a log."""

    totals: Counter[tuple[str, bool]] = field(default_factory=Counter)
    """How many runs ended in each way: with which totals, and whether they failed."""
    running: bool = False
    abandoned: bool = False
    """Whether a run began while an earlier one had not ended."""

    @property
    def unfinished(self) -> bool:
        return self.running or self.abandoned or not self.totals


class Findings:
    """A bounded number of failures, each held once, in the order of the log."""

    def __init__(self) -> None:
        self.overflow = 0
        self._by_name: dict[str, dict[tuple[object, ...], Failure]] = {}
        self._count = 0

    def add(self, failure: Failure) -> None:
        if not failure.name and not any(map(str.strip, failure.message)):
            failure.message = ["failed, with no message"]
        if self._count >= MAX_FAILURES + (0 if failure.name else _MAX_CRASHES):
            if not failure.name or failure.name not in self._by_name:
                self.overflow += 1
            return
        failure.message = _trimmed(failure.message, failure.line)
        frames = own(failure.frames) or ([] if failure.label else failure.frames[-1:])
        failure.frames = frames if len(frames) <= 4 else [frames[0], *frames[-3:]]
        # Runners name a failure as it happens and explain it later, some of them twice.
        namesakes = self._by_name.setdefault(failure.name, {})
        explanation = (*failure.message, *failure.frames)
        if failure.name and not failure.label:
            # A build repeats its diagnostics at the end, with other lines after them.
            explanation = (*failure.message[:1], *failure.frames[:1])
        if explanation in namesakes or (namesakes and not explanation):
            return
        if () in namesakes:
            del namesakes[()]
        else:
            self._count += 1
        namesakes[explanation] = failure

    def extend(self, failures: Iterable[Failure]) -> None:
        for failure in failures:
            self.add(failure)

    def __iter__(self) -> Iterator[Failure]:
        found = (failure for namesakes in self._by_name.values() for failure in namesakes.values())
        return iter(sorted(found, key=lambda failure: failure.line))

    def __len__(self) -> int:
        return self._count + self.overflow


class LogReport:
    """What the formats found in one stream."""

    def __init__(self) -> None:
        self.failures, self.warnings = Findings(), Findings()
        self.printed = Findings()
        """Stack traces and diagnostics that tests printed. Their runner's verdict stands."""
        self.results: list[Fragment] = []
        """What the tool was asked for, other than a verdict: timings, coverage, a plan."""
        self.results_dropped = 0
        self.runners: dict[str, RunnerState] = {}
        self.roots: set[str] = set()
        """Folders that the log says it ran in."""
        self.whole = True
        """Whether the formats see every line."""

    def begin(self, name: str) -> None:
        """A run starts. Unless `end` follows, it did not finish."""
        runner = self.runners.setdefault(name, RunnerState())
        runner.abandoned |= runner.running and self.whole
        runner.running = True

    def notice(self, name: str) -> None:
        """A line belongs to a run, whose start may not have been seen."""
        self.runners.setdefault(name, RunnerState()).running = True

    def end(self, name: str, totals: str, *, failed: bool) -> None:
        runner = self.runners.setdefault(name, RunnerState())
        runner.running = False
        if len(runner.totals) < (MAX_FAILURES if failed else MAX_FAILURES // 2):
            runner.totals[totals, failed] += 1

    def add_flaky(self, failure: Failure) -> None:
        """A test failed and then passed when it was tried again, so it is no failure."""
        said = "; ".join([text.strip() for text in failure.message if text.strip()][:3])
        self.add_result(
            f"flaky, passed on retry: {failure.name}: {said}".removesuffix(": "), Rank.MORE, unit="flaky test"
        )

    def add_result(self, line: str, rank: Rank, turn: int = 0, unit: str = "result line") -> None:
        if len(self.results) < _MAX_RESULTS or (rank <= Rank.ESSENTIAL and len(self.results) < 2 * _MAX_RESULTS):
            self.results.append(Fragment(f"\n{clip(line)}", rank, unit, turn=turn))
        else:
            self.results_dropped += 1


class LogPage:
    """Lines to be understood. A format claims those that it has accounted for; the rest are searched for failures."""

    def __init__(
        self,
        lines: list[str],
        numbers: Sequence[int],
        shown: list[str],
        gaps: Collection[int],
        documents: dict[int, str],
    ) -> None:
        self.lines, self.numbers = lines, numbers
        self.shown = shown
        """The same lines as they are shown, with any labels of a task runner still before them."""
        self.claimed_end = 0
        """The index after the last line that was claimed."""
        self.runs_end = 0
        """The index after the last line of a test runner or a build tool."""
        self.run_start: int | None = None
        """Where the run began that the current format is reading, until it has read the totals."""
        self._gaps = gaps
        """The indices before which lines of a long log were not kept."""
        self._documents = documents
        self._state = bytearray(len(lines))
        self._runs: list[tuple[int, int]] = []

    def free(self, *, quoted: bool = False) -> Iterator[tuple[int, str]]:
        """The lines, not blank, that are still unclaimed when the loop reaches them."""
        state, limit = self._state, _QUOTED if quoted else _FREE
        return ((index, line) for index, line in enumerate(self.lines) if line and state[index] <= limit)

    def is_free(self, index: int) -> bool:
        return index < len(self.lines) and self._state[index] != _CLAIMED

    def line(self, index: int) -> str:
        return self.lines[index] if 0 <= index < len(self.lines) else ""

    def uncut(self, start: int, stop: int) -> str:
        """These lines for a parser of JSON or XML, which needs them whole. "" if a part of them is gone."""
        text = "\n".join(map(self._documents.get, self.numbers[start:stop], self.lines[start:stop]))
        return "" if GAP in text or any(start < gap < stop for gap in self._gaps) else text

    def claim(self, start: int, stop: int | None = None) -> None:
        stop = start + 1 if stop is None else min(stop, len(self.lines))
        self._state[start:stop] = bytes([_CLAIMED]) * (stop - start)
        if start < stop:
            self.claimed_end = max(self.claimed_end, stop)

    def claim_outline(self, index: int) -> None:
        """Claim a test's line and the names of suites stepping down to it, which may well be `TypeError`."""
        self.claim(index)
        while 0 < indent(self.line(index - 1)) == indent(self.lines[index]) - 2:
            index -= 1
            self.claim(index)

    def quote(self, start: int, stop: int) -> None:
        """These lines are a test's own output, which a runner's format must not take for the runner's."""
        self._state[start:stop] = bytes([_QUOTED]) * (stop - start)

    def enter_run(self, index: int) -> None:
        """This line belongs to a run, whose first line may not have been seen."""
        if self.run_start is None:
            self.run_start = index

    def leave_run(self, index: int) -> None:
        """This line has the run's totals."""
        self.mark_run(index if self.run_start is None else self.run_start, index)
        self.run_start = None

    def mark_run(self, start: int, stop: int) -> None:
        """These lines were printed during a run that went on to give its verdict."""
        insort(self._runs, (stop, start))

    def in_run(self, index: int) -> bool:
        # Runs do not overlap, so only the one that ends next can hold the line.
        ending = bisect_left(self._runs, (index + 1, 0))
        return self._state[index] == _QUOTED or (ending < len(self._runs) and self._runs[ending][1] <= index)

    def until(self, start: int, ends: Callable[[str], object]) -> int:
        """The first index from `start` whose line `ends` a block, is claimed, or follows a gap."""
        for index in range(start, len(self.lines)):
            if index in self._gaps or self._state[index] == _CLAIMED or ends(self.lines[index]):
                return index
        return len(self.lines)

    def under(self, index: int) -> int:
        """The end of the lines that are indented under the one at `index`."""
        depth = indent(self.lines[index])
        return self.until(index + 1, lambda line: line and indent(line) <= depth)

    def take(self, start: int, stop: int) -> list[str]:
        """Claim a title and its block, and return the block."""
        self.claim(start, stop)
        return self.lines[start + 1 : stop]

    def skim(self, start: int, stop: int) -> list[str]:
        """Like `take`, for a block that is mostly dropped. A failure that another process wrote into it stays free."""
        self.claim(start)
        body = []
        for index, line in enumerate(self.lines[start + 1 : stop], start + 1):
            if line[:1] in " \t" or severity.level_of(line) < severity.LOGGED:
                self.claim(index)
                body.append(line)
        return body


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _trimmed(message: list[str], raw_line: int) -> list[str]:
    """The start of a long message, the changed lines of a diff in it, and whatever else in it states a failure."""
    lines = [line for line in message if line.strip()]
    changes = [index for index, line in enumerate(lines) if index and _CHANGE.match(line)]
    kept = _near_changes(lines, changes) if changes and len(lines) > 6 else list(range(len(lines)))
    lines = [re.sub(r"^([-+]) {2,}", r"\1 ", line.strip()) for line in lines]
    if len(kept) <= _MESSAGE_LINES + 2:
        return [lines[index] for index in kept]
    late = [index for index in kept[_MESSAGE_LINES:-2] if severity.level_of(lines[index]) == severity.FAILURE]
    # A long run of removed lines says little without the first of those that replace it.
    removed = [index for index in changes if lines[index][0] == "-"]
    added = [index for index in changes if lines[index][0] == "+"]
    shown = sorted({*kept[:_MESSAGE_LINES], *removed[:5], *added[:5], *late[:3], *late[-2:], *kept[-2:]})
    cut = [f"[{len(lines) - len(shown)} lines cut, from L{raw_line}]"] if len(shown) < len(lines) else []
    return [lines[index] for index in shown] + cut


def _near_changes(lines: list[str], changes: list[int]) -> list[int]:
    """The indices of a message's lines, without most unchanged lines of the diff in it."""
    margin, changed = min(indent(lines[index]) for index in changes), set(changes)
    # The last line before a change that has a word in it says where the change is.
    worded = [index for index, line in enumerate(lines) if index in changed or re.search(r"[^\W\d]", line)]
    leading = {index for index, following in pairwise(worded) if following in changed}
    prose = {index for index, line in enumerate(lines) if indent(line) <= margin or severity.level_of(line)}
    opening = range(changes[0] if changes[0] < 4 else 2)
    return sorted({*opening, *changed, *leading, *prose})
