"""Groups failures by their cause, and writes each group as its names with the cause once under them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.fragments import PER_TURN, Fragment, Rank, clip
from agentpack_git.output.frames import Frame, shortened
from agentpack_git.output.parsed_log import Failure
from agentpack_git.text import counted

_FEW_NAMES = 5
"""This many names of each cause get room before any detail does, which is enough to see what they have in common."""
USUAL_NAMES = 60
"""The most names that are shown for one cause if no budget was given."""
_FEW_LINES = 4
"""This many lines of each message get room before the other names do, since they hold the values that differ."""
_COUNTED_FROM = 3
"""A cause of this many failures or more is shown with their number, and is the last to be dropped."""
_FEW_TRAILS = 3
"""A message that is reached by more paths of calls than this is taken for one cause, such as a missing import."""
_SHOWN_TRAILS = 8
"""The most paths of calls that are shown for one cause if no budget was given."""

# These messages name the importing file too, so their texts differ although the cause does not.
_MISSING_IMPORT = lazy(
    r"(?:No module named|Cannot find (?:module|package)|Failed to (?:resolve import|load url)|Can't resolve"
    r"|cannot load such file --|NoClassDefFoundError:) \S+"
)
_ADDRESS = lazy(r"\b0x[0-9a-fA-F]{4,}|@[0-9a-f]{6,8}\b")
_QUOTED = lazy(r"'[^']*'|\"[^\"]*\"|`[^`]*`|‘[^’]*’")
_ONLY_A_TITLE = lazy(r"\bexpect\(|:$")
"""A first line that leaves the values to the lines under it."""


@dataclass(frozen=True)
class Layout:
    roots: list[str]
    """Paths are shown without these folders."""
    unit: str = "failure"
    best_rank: Rank = Rank.ESSENTIAL
    most_causes: int | None = None
    most_names: int | None = USUAL_NAMES
    """The most names that are shown for each cause."""


def fragments(failures: Iterable[Failure], layout: Layout) -> Iterator[Fragment]:
    alike: Counter[str] = Counter()
    for place, group in enumerate(_groups(failures)):
        if layout.most_causes is not None and place >= layout.most_causes:
            yield Fragment("", Rank.OMITTED, layout.unit, len(group))
            continue
        # The causes of many failures go first. Those that differ only in their values take turns with the others, and
        # all take turns with the error lines that no format read, so that a flood cannot hide a rare one.
        pattern = severity.shape(_QUOTED.sub("", "".join(group[0].message[:1])))
        turn = -1 if len(group) >= _COUNTED_FROM else alike[pattern] + place // PER_TURN
        alike[pattern] += 1
        for fragment in _Group(group, layout).fragments():
            # A warning's missing message must not be counted as if it were a failure's.
            unit = fragment.unit if layout.unit in ("failure", fragment.unit) else ""
            rank = max(fragment.rank, layout.best_rank)
            yield replace(fragment, rank=rank, unit=unit, turn=turn + fragment.turn)


def _groups(failures: Iterable[Failure]) -> list[list[Failure]]:
    by_message: dict[tuple[bool, bool, str], list[Failure]] = {}
    for failure in failures:
        by_message.setdefault((bool(failure.label), bool(failure.name), _cause(failure)), []).append(failure)
    groups: list[list[Failure]] = []
    for group in by_message.values():
        by_trail: dict[tuple[object, ...], list[Failure]] = {}
        for failure in group:
            by_trail.setdefault((_ADDRESS.sub("", "\n".join(failure.message)), *_trail(failure)), []).append(failure)
        groups += [group] if len(by_trail) > _FEW_TRAILS else by_trail.values()
    # Names without a message go last, or they would seem to share the cause of the next group.
    return sorted(groups, key=lambda group: (not group[0].message, group[0].line))


def _cause(failure: Failure) -> str:
    message = "\n".join(failure.message)
    missing = _MISSING_IMPORT.search("\n".join(failure.message[:1]))
    return missing[0] if missing else _ADDRESS.sub("", message)


def _trail(failure: Failure) -> tuple[Frame, ...]:
    """The calls that led to a failure, without the frames that its name already gives."""
    if failure.label:
        return tuple(failure.frames[1:])
    return tuple(frame for frame in failure.frames if not (failure.name and failure.name.startswith(frame.text)))


def full_name(failure: Failure, roots: list[str]) -> str:
    return _tagged(failure, shortened(failure.name, roots))


def _tagged(failure: Failure, text: str) -> str:
    return f"[{failure.stream}] {text}" if failure.stream and text else text


class _Group:
    """The failures with one cause."""

    def __init__(self, failures: list[Failure], layout: Layout) -> None:
        self.failures, self.layout = failures, layout
        self.first = failures[0]

    def fragments(self) -> Iterator[Fragment]:
        first, amount = self.first, len(self.failures)
        cause = clip(first.message[0], 600) if first.message else ""
        if not (first.name or first.label):
            streams = ", ".join(dict.fromkeys(failure.stream for failure in self.failures if failure.stream))
            where = f"[{clip(streams)}] " if streams else ""
            similar = f" [+{amount - 1} similar]" if amount > 1 else ""
            yield Fragment(f"\n{where}{cause}{similar}", Rank.ESSENTIAL, self.layout.unit, amount)
        else:
            yield from self._test_names() if first.label else self._places()
            if cause:
                joint = "\n  " if first.label else ": "
                unit = "error" if self.layout.unit == "failure" and not first.label else self.layout.unit
                count = f" [{counted(amount, unit)}]" if amount >= _COUNTED_FROM else ""
                yield Fragment(joint + cause + count, Rank.ESSENTIAL, "cause")
        yield from self._message()
        yield from self._trails()
        said = " ".join(first.message)
        for line in first.extras:
            if line.lstrip("> ") not in said:
                yield Fragment(f"\n  {clip(line, 160)}", Rank.EXTRA)

    def _name(self, text: str, position: int) -> Fragment:
        if not position:
            return Fragment(text, Rank.ESSENTIAL, self.layout.unit, tied=bool(self.first.message))
        rank = Rank.IMPORTANT if position < _FEW_NAMES else Rank.MORE
        if self.layout.most_names is not None and position >= self.layout.most_names:
            rank = Rank.OMITTED
        return Fragment(text, rank, self.layout.unit, turn=position)

    def _test_names(self) -> Iterator[Fragment]:
        """A line for the tests that failed at one place."""
        said, roots = "\n".join(self.first.message), self.layout.roots
        lines: dict[tuple[str, str, str], list[Failure]] = {}
        for failure in self.failures:
            place = failure.frames[0].text if failure.frames and failure.frames[0].text not in said else ""
            lines.setdefault((failure.label, failure.stream, shortened(place, roots)), []).append(failure)
        position = 0
        for (label, _, place), failures in lines.items():
            opening = self._name(f"\n{label} {clip(full_name(failures[0], roots))}", position)
            yield opening
            file = shortened(failures[0].name, roots).partition("::")[0] + "::"
            for later, failure in enumerate(failures[1:], position + 1):
                yield self._name(f", {clip(shortened(failure.name, roots).removeprefix(file))}", later)
            position += len(failures)
            if place:
                yield Fragment(f" {place}", max(opening.rank, Rank.PLACE), turn=opening.turn + 1)

    def _places(self) -> Iterator[Fragment]:
        """The names of diagnostics, which are their places."""
        stream = ""
        for position, failure in enumerate(self.failures):
            place = shortened(failure.name, self.layout.roots)
            if failure.stream != stream:
                place, stream = _tagged(failure, place), failure.stream
            yield self._name((", " if position else "\n") + clip(place), position)

    def _message(self) -> Iterator[Fragment]:
        """The lines of the message after its first. Those that are part of the cause share its rank."""
        message = self.first.message
        root_cause = next((line for line in reversed(message) if line.startswith("caused by ")), None)
        for position, line in enumerate(message[1:], 1):
            if line is root_cause or (position <= 2 and _ONLY_A_TITLE.search(message[0])):
                yield Fragment(f"\n  {clip(line)}", Rank.ESSENTIAL, "detail line")
            else:
                rank = Rank.DETAIL if position <= _FEW_LINES else Rank.MORE
                yield Fragment(f"\n  {clip(line)}", rank, "detail line", turn=position)

    def _trails(self) -> Iterator[Fragment]:
        """For each line that raised the error, one path of calls to it, with the deepest frame first."""
        trails: dict[Frame, tuple[Frame, ...]] = {}
        for trail in filter(None, map(_trail, self.failures)):
            trails.setdefault(trail[-1], trail)
        for position, trail in enumerate(trails.values()):
            text = "\n  at " + " < ".join(shortened(frame.text, self.layout.roots) for frame in reversed(trail))
            if not position:
                yield Fragment(text, Rank.PLACE, turn=1)
            elif position < _SHOWN_TRAILS:
                yield Fragment(text, Rank.DETAIL, "place", turn=position)
            else:
                yield Fragment(
                    text, Rank.MORE if self.layout.most_names is None else Rank.OMITTED, "place", turn=position
                )
