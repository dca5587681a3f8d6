"""The files of a review pack: as many hunks as fit, each inside its definition, and a line for every other file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import merge
from itertools import accumulate

from agentpack_git.code.edits import URGENCY, Edit
from agentpack_git.compiler import Count
from agentpack_git.git.diff import Hunk
from agentpack_git.impact.wording import named
from agentpack_git.index import kinds, notebooks
from agentpack_git.index.content import hunks_between
from agentpack_git.pack import blocks, views
from agentpack_git.style import Style
from agentpack_git.text import counted, one_line, quote_path

_WHOLE_DEFINITION = 40
"""Lines. A hunk in a longer definition gets only its name."""
_SOURCE_WEIGHT = 3
"""How much more of the room a source file gets than another."""
_OPENING = 1000
"""Characters that are added to every file's size, so that small edits to tests and pages do not go before source."""
_TITLE_TOKENS = 25
_NAMES = 5


@dataclass
class FileDiff:
    edit: Edit
    moved_from: str = ""
    kept: dict[int, Hunk] = field(default_factory=dict)
    """The hunks that are shown, by their place among all."""

    @property
    def path(self) -> str:
        return self.edit.path

    @cached_property
    def hunks(self) -> list[Hunk]:
        """Each headed by the name of its definition."""
        found = hunks_between(self.path, self.edit.old, self.edit.new, mask=False)
        owners = self.edit.owners
        names = (owners[line].name if (line := _changed_lines(hunk)[0]) in owners else "" for hunk in found)
        return [hunk._replace(heading=blocks.shown_name(name)) for hunk, name in zip(found, names, strict=True)]

    def widened(self, place: int) -> Hunk:
        """A hunk with the rest of the small definitions that it lies in, as far as the hunks beside it."""
        hunk, owners = self.hunks[place], self.edit.owners
        start, stop = hunk.new_start, hunk.new_start + hunk.new_count
        around = (owners[line] for line in _changed_lines(hunk) if line in owners)
        small = [definition for definition in around if definition.end - definition.start < _WHOLE_DEFINITION]
        first = min([start, *(definition.start for definition in small)])
        after = max([stop, *(definition.end + 1 for definition in small)])
        if place:
            above = self.kept.get(place - 1, self.hunks[place - 1])
            first = max(first, above.new_start + above.new_count)
        if place + 1 < len(self.hunks):
            after = min(after, self.hunks[place + 1].new_start)
        before, behind = self._context(first, start), self._context(stop, after)
        grown = len(before) + len(behind)
        return hunk._replace(
            old_start=hunk.old_start - len(before),
            old_count=hunk.old_count + grown,
            new_start=first,
            new_count=hunk.new_count + grown,
            lines=(*before, *hunk.lines, *behind),
        )

    def _context(self, first: int, after: int) -> list[str]:
        return [f" {line}" for line in self.edit.new_lines[first - 1 : after - 1]]

    def body(self, style: Style) -> str:
        moved = f"Moved from {quote_path(self.moved_from)}.\n" if self.moved_from else ""
        shown = style.fence("\n".join(self.kept[place].text for place in sorted(self.kept)), "diff")
        left = [hunk for place, hunk in enumerate(self.hunks) if place not in self.kept]
        if not left:
            return moved + shown
        names = _some(list(dict.fromkeys(hunk.heading for hunk in left if hunk.heading)))
        return f"{moved}{shown}\n{counted(len(left), 'hunk')} left out (`--mode diff`){names}"

    def text(self, style: Style) -> str:
        return views.titled(style, self.path, "diff", self.body(style))

    @cached_property
    def line(self) -> str:
        """The file in brief."""
        edit = self.edit
        # The names of tests are long, and say little that their file's does not.
        changed = [] if kinds.role(self.path) == kinds.TEST else edit.definitions
        names = [named(definition) for definition in sorted(changed, key=lambda d: URGENCY.index(d.how))]
        state = "new, " if not edit.old else "deleted, " if not edit.new else ""
        state += f"moved from {quote_path(self.moved_from)}, " if self.moved_from else ""
        return f"{quote_path(self.path)} ({state}+{len(edit.added)} -{len(edit.removed)}){_some(names)}"


def _some(names: Sequence[str]) -> str:
    more = f", +{len(names) - _NAMES}" if len(names) > _NAMES else ""
    return f": {one_line(', '.join(names[:_NAMES]), 300)}{more}" if names else ""


def choose(diffs: Sequence[FileDiff], room: int, count: Count) -> None:
    """Every file gets its turn, so that a large one cannot crowd out the rest. What room is left goes to context."""
    # A deleted file's code is not worth reading, and nobody reviews what is generated.
    worth = [diff for diff in diffs if diff.edit.new and not kinds.doubt_by_path(diff.path)]
    for diff in diffs:
        diff.kept.clear()
    for _, number, place in merge(*(_turns(number, diff) for number, diff in enumerate(worth))):
        diff = worth[number]
        text = diff.hunks[place].text
        # No token is that long, so most of a very large change is never counted.
        if len(text) > 8 * room:
            continue
        if (cost := count(text) + (0 if diff.kept else _TITLE_TOKENS + count(diff.path))) <= room:
            diff.kept[place] = diff.hunks[place]
            room -= cost
    for diff in worth:
        for place in () if notebooks.is_notebook(diff.path) else sorted(diff.kept):
            wide = diff.widened(place)
            if (cost := count(wide.text) - count(diff.kept[place].text)) <= room:
                diff.kept[place] = wide
                room -= cost


def _turns(number: int, diff: FileDiff) -> Iterator[tuple[float, int, int]]:
    """For each hunk: how much of the file has come by then, the file's number, and the hunk's place."""
    weight = _SOURCE_WEIGHT if kinds.by_path(diff.path) == kinds.SOURCE else 1
    # Imports and the like, outside any definition, come last.
    order = sorted(range(len(diff.hunks)), key=lambda place: not diff.hunks[place].heading)
    sizes = accumulate(sum(map(len, diff.hunks[place].lines)) for place in order)
    return (((_OPENING + size) / weight, number, place) for place, size in zip(order, sizes, strict=True))


def _changed_lines(hunk: Hunk) -> tuple[int, int]:
    """The first and the last line of the new text at which a hunk changes something."""
    changed, number = [], hunk.new_start
    for line in hunk.lines:
        if line[0] != " " and line[1:].strip():
            changed.append(number)
        if line[0] != "-":
            number += 1
    return (changed[0], changed[-1]) if changed else (hunk.new_start, hunk.new_start)


def not_shown(lines: Sequence[str], most: int, style: Style) -> str:
    if not lines:
        return ""
    more = [f"and {counted(len(lines) - most, 'file')} more"] if len(lines) > most else []
    title = "Changed, not shown (`retrieve PATH --mode diff`; a new file needs no mode)"
    return style.section(title, style.items([*lines[:most], *more]))
