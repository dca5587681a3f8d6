"""The printed answer to one query: totals, definitions, then lines by file, within a number of tokens.

What does not fit with its code is listed by line number, and what does not fit at all is counted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from agentpack_git.code.parsed_file import ParsedFile, Symbol
from agentpack_git.code.searched_files import Lines, Match, SearchedFiles, Usage, Use
from agentpack_git.code.symbol_index import precedence
from agentpack_git.code.targets import retrieve_command
from agentpack_git.compiler import Count, Room
from agentpack_git.find.hits import Hits
from agentpack_git.index import kinds
from agentpack_git.redact import redact, redact_lines
from agentpack_git.style import MARKDOWN
from agentpack_git.text import counted, one_line, quote_path

LONGEST_LINE, _LONGEST_CODE_LINE = 160, 300
"""The most characters of a line that was hit, and of a line in a definition. A longer one is clipped."""
_MASKED_AROUND = 4000
"""How many characters on each side of its hit a huge line is masked. No secret reaches further into what is shown."""
_MOST_WITH_CODE = 3
"""How many definitions are shown with their code."""
_CODE_SHARE, _CODE_SHARE_ALONE = 0.45, 0.8
"""The share of the room that the code of definitions may take, with and without other lines to list."""
_LINES_SHARE = 0.25
"""The share of the room that is kept for other lines, however many definitions there are."""
_NUMBERS_SHARE = 0.4
"""The share of the room for lines that is kept for bare line numbers when not all of them fit."""
_CROWDED_FILE = 6
"""How many lines one file shows with their code while other files have to go without."""
_FEW = 3
"""Up to this many unsure uses, or lines outside the source, are shown with their code, which saves opening them."""
_LONG_CLASS, _MOST_MEMBERS = 60, 30
"""A class of so many lines is given as a list of its members, of which so many are named."""
_MOST_MENTIONS = 20
"""With `--uses`, more mentions than this are only counted."""
_LONG_PROSE = 6
"""A comment or a docstring of more lines than this is cut short where room is scarce."""
_CLOSING_TOKENS = 40
"""The room that is kept for the line that says what is not listed."""
_NUMBER_TOKENS = 3
"""About what a bare line number takes."""


class Manner(NamedTuple):
    """What the listings of one answer share."""

    uses_only: bool
    advice: str
    """How to get what is not listed."""
    searched_all: bool


@dataclass
class Listing:
    text: str
    complete: bool
    """Whether every definition and every line is listed, if only by its number."""
    listed: set[tuple[str, int]] = field(default_factory=set)


@dataclass
class _Group:
    """Lines of one kind, such as the unsure uses, under one title."""

    title: str
    lines: Lines
    with_code: bool

    @cached_property
    def paths(self) -> list[str]:
        return sorted((path for path in self.lines if self.lines[path]), key=precedence)

    @property
    def total(self) -> int:
        return sum(map(len, self.lines.values()))


class ListingWriter:
    """Writes the listing of one query within `room` tokens. The totals are given whatever the room."""

    def __init__(self, files: SearchedFiles, hits: Hits, room: int, count: Count, manner: Manner) -> None:
        self._files, self._hits, self._count, self._manner = files, hits, count, manner
        self._groups, self._totals = _groups(hits, manner.uses_only)
        self._room = Room(room - count(self._totals) - _CLOSING_TOKENS, count)
        self._parts: list[str] = []
        self._listed: set[tuple[str, int]] = set()
        paths = [symbol.path for symbol in hits.definitions] + [path for one in self._groups for path in one.paths[:1]]
        self._has_source = kinds.SOURCE in map(kinds.by_path, paths)

    def listing(self) -> Listing:
        unlisted = self._add_definitions()
        for position, group in enumerate(self._groups):
            self._add_group(group, self._groups[position + 1 :])
        left = {
            (path, line) for group in self._groups for path, lines in group.lines.items() for line in lines
        } - self._listed
        if not left and not unlisted and self._hits.is_implicit:
            closing = "[Not listed: the lines where the language calls it without naming it.]\n"
            return Listing(f"{self._totals} Not complete.\n{''.join(self._parts)}{closing}", False, self._listed)
        if not left and not unlisted:
            verdict = "Complete" if self._manner.searched_all else "Not complete"
            return Listing(f"{self._totals} {verdict}.\n{''.join(self._parts)}", True, self._listed)
        missing = [counted(unlisted, "definition")] if unlisted else []
        if left:
            missing.append(f"{counted(len(left), 'line')} in {counted(len({path for path, _ in left}), 'file')}")
        closing = f"[Not listed: {' and '.join(missing)}. {self._manner.advice}]\n"
        return Listing(f"{self._totals} Not complete.\n{''.join(self._parts)}{closing}", False, self._listed)

    def _is_aside(self, path: str) -> bool:
        """Whether it is a test, a doc or the like while the source has hits. Its code is then seldom wanted."""
        return self._has_source and kinds.by_path(path) != kinds.SOURCE

    def _add(self, text: str, reserved: float = 0) -> bool:
        """Add the text if it fits, and leaves `reserved` tokens."""
        if is_taken := self._room.take(text, reserved):
            self._parts.append(text)
        return is_taken

    def _shown(self, file: ParsedFile, columns: dict[int, int], longest: int) -> dict[int, str]:
        """Each of these lines with its secrets masked, and then clipped around its column."""
        lines, found = _shortened(file.lines, columns), {}
        for _, run in groupby(enumerate(sorted(columns)), lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            plain = list(lines[numbers[0] - 1 : numbers[-1]])
            masked = redact_lines(lines, numbers[0] - 1, numbers[-1])
            if masked != plain and not self._files.corpus.is_masked(file.path):
                masked = plain
            for number, line in zip(numbers, masked, strict=True):
                column = columns[number]
                hit = file.lines[number - 1][column : column + 20]
                found[number] = _clipped(line, hit, min(column, _MASKED_AROUND), longest)
        return found

    # Definitions

    def _add_definitions(self) -> int:
        """List the definitions, and return how many did not fit."""
        definitions, whole = self._hits.definitions, self._room.left
        has_others = any(group.total for group in self._groups)
        code_room = 0 if self._manner.uses_only else int(whole * (_CODE_SHARE if has_others else _CODE_SHARE_ALONE))
        reserved = whole * _LINES_SHARE if has_others else 0
        for position, symbol in enumerate(definitions):
            place = f"{symbol.start}-{symbol.end}" if symbol.end > symbol.start else str(symbol.start)
            if not self._add(f"{quote_path(symbol.path)}:{place} {_name(symbol.name)}\n", reserved if position else 0):
                return len(definitions) - position
            self._listed.add((symbol.path, symbol.line))
            if position < _MOST_WITH_CODE and code_room > 0 and not self._is_aside(symbol.path):
                before = self._room.left
                self._add_code(symbol, code_room // min(len(definitions) - position, _MOST_WITH_CODE - position))
                code_room -= before - self._room.left
        return 0

    def _add_code(self, symbol: Symbol, room: int) -> None:
        file = self._files.outlined([symbol.path])[0]
        if (members := _members(file, symbol)) and self._add(members, max(self._room.left - room, 0)):
            return
        numbers = list(range(symbol.start, min(symbol.end, len(file.lines)) + 1))
        if sum(len(file.lines[number - 1]) for number in numbers) > 3 * room:
            numbers = _without_long_prose(self._files.open([symbol.path])[0], numbers, symbol.line)
        kept, characters = [], 0
        for number in numbers:
            characters += min(len(file.lines[number - 1]), _LONGEST_CODE_LINE) + 1
            if characters > 5 * room:
                break
            kept.append(number)
        masked = self._shown(file, dict.fromkeys(kept, 0), _LONGEST_CODE_LINE)
        while kept and kept[-1] >= symbol.line:
            if self._add(_fenced(file, symbol, kept, masked), max(self._room.left - room, 0)):
                self._listed.update((symbol.path, number) for number in kept)
                return
            kept = kept[: len(kept) * 4 // 5]

    # Lines

    def _add_group(self, group: _Group, later: Sequence[_Group]) -> None:
        lines = {
            path: rest
            for path in group.paths
            if (rest := {n: column for n, column in group.lines[path].items() if (path, n) not in self._listed})
        }
        if not lines or (group.title and not self._add(f"{group.title}\n")):
            return
        # Room for every line's number comes first, if there is enough for that. Code gets what is left.
        costs = self._number_costs(lines)
        owed = sum(costs.values()) + sum(sum(self._number_costs(other.lines).values()) + 10 for other in later)
        all_fit = owed <= self._room.left
        reserved = owed if all_fit else self._room.left * _NUMBERS_SHARE
        main = {path: numbers for path, numbers in lines.items() if not self._is_aside(path)}
        readable = lines if sum(len(lines[path]) for path in lines.keys() - main) <= _FEW else main
        is_crowded = self._characters(readable) > 3 * (self._room.left - (owed - sum(costs.values())))
        with_code = group.with_code
        for path, numbers in lines.items():
            if all_fit:
                reserved -= costs[path]
            if with_code and path in readable and self._add(self._with_code(path, numbers, is_crowded), reserved):
                self._listed.update((path, number) for number in numbers)
                continue
            with_code = with_code and path not in readable
            if not self._add_numbers(path, list(numbers)):
                return

    def _number_costs(self, lines: Lines) -> dict[str, int]:
        """The tokens that each file takes by line numbers alone. Counting stops once the room is used up."""
        costs, total = {}, 0
        for path, numbers in lines.items():
            guess = _NUMBER_TOKENS * len(numbers)
            costs[path] = guess if guess > self._room.left else self._count(_numbers(path, numbers))
            total += costs[path]
            if total > self._room.left:
                break
        return costs

    def _characters(self, lines: Lines) -> int:
        """About how many characters these lines take with their code."""
        total = sum(map(len, lines.values()))
        if 2 * _NUMBER_TOKENS * total > self._room.left:
            return total * LONGEST_LINE
        texts = {path: (self._files.text(path) or "").split("\n", max(lines[path])) for path in lines}
        return sum(len(p) + sum(min(len(texts[p][n - 1].strip()), LONGEST_LINE) + 16 for n in lines[p]) for p in lines)

    def _add_numbers(self, path: str, numbers: list[int]) -> bool:
        """List as many of these line numbers as fit, and say whether all did."""
        likely = max(self._room.left // _NUMBER_TOKENS, 0)
        kept = numbers if len(numbers) <= 2 * likely else numbers[:likely]
        while kept and not self._add(_numbers(path, kept, more=len(kept) < len(numbers))):
            kept = kept[: len(kept) * 3 // 4]
        self._listed.update((path, number) for number in kept)
        return len(kept) == len(numbers)

    def _with_code(self, path: str, columns: dict[int, int], is_crowded: bool) -> str:
        numbers = sorted(columns)
        shown = numbers[:_CROWDED_FILE] if is_crowded and len(numbers) > _CROWDED_FILE + 1 else numbers
        rows = [quote_path(path)]
        for file in self._files.outlined([path]):
            word = self._hits.name.rpartition(".")[2]
            at = {number: columns[number] or max(file.lines[number - 1].find(word), 0) for number in shown}
            masked = self._shown(file, at, LONGEST_LINE)
            for within, run in groupby(shown, file.within):
                rows += [f" {_name(within)}"] if within else []
                rows += [f"{'  ' if within else ' '}{number}: {masked[number].strip()}" for number in run]
        if rest := numbers[len(shown) :]:
            rows.append(f" also {' '.join(map(str, rest))}")
        return "\n".join(rows) + "\n"


def _groups(hits: Hits, uses_only: bool) -> tuple[list[_Group], str]:
    """The lines to list, best first, and the totals."""
    query = one_line(redact(hits.query), 100)
    if hits.usage is None or (hits.lines and "." not in hits.name):
        groups, totals = _plain_groups(hits)
        return groups, f"{query}: {totals}."
    groups, totals = _use_groups(hits, hits.usage, uses_only)
    return groups, f"{_name(hits.name) if uses_only and len(hits.definitions) == 1 else query}: {totals}."


def _lines_but(hits: Hits, uses: Iterable[Use] = ()) -> Lines:
    """The lines that hold the query, without its definitions and these uses."""
    taken = {(one.path, one.line) for one in hits.definitions} | {(use.path, use.line) for use in uses}
    return {
        path: {line: column for line, column in lines.items() if (path, line) not in taken}
        for path, lines in hits.lines.items()
    }


def _plain_groups(hits: Hits) -> tuple[list[_Group], str]:
    group = _Group("", _lines_but(hits), with_code=True)
    files = counted(len(group.paths), "file")
    if not hits.definitions:
        return [group], f"{counted(group.total, 'line')} in {files}"
    others = f"{counted(group.total, 'other line')} in {files}" if group.total else "no other line"
    return [group], f"{counted(len(hits.definitions), 'definition')}, {others}"


def _use_groups(hits: Hits, usage: Usage, uses_only: bool) -> tuple[list[_Group], str]:
    sure, unsure = [use for use in usage.uses if use.sure], [use for use in usage.uses if not use.sure]
    groups = [
        _Group("", _by_path(sure), with_code=True),
        _Group("Unsure, so check these:", _by_path(unsure), with_code=len(unsure) <= _FEW or not sure),
    ]
    defined = len(hits.definitions)
    totals = [] if defined == 1 else [counted(defined, "definition") if defined else "no definition here"]
    totals.append(counted(len(sure), "sure use"))
    totals += [f"{len(unsure):,} unsure"] if unsure else []
    aside = [counted(len(usage.namesakes), "namesake")] if usage.namesakes else []
    # A dotted query may also stand in docs and settings, as it was written.
    in_text = _by_path(usage.mentions) if uses_only else _lines_but(hits, usage.uses)
    mentions = _Group("In text:", in_text, with_code=not uses_only)
    # A common word is mentioned everywhere, and a plain `find` lists that.
    if uses_only and mentions.total > _MOST_MENTIONS:
        aside.append(f"{counted(mentions.total, 'mention')} in text")
    elif mentions.total:
        groups.append(mentions)
        totals.append(f"{mentions.total:,} in text")
    return groups, ", ".join(totals) + (f" ({' and '.join(aside)} left out)" if aside else "")


def _by_path(places: Iterable[Use | Match]) -> Lines:
    lines: Lines = {}
    for place in places:
        lines.setdefault(place.path, {})[place.line] = 0
    return lines


def _name(name: str) -> str:
    """A name that is safe to print. A test or a heading goes by its text, which may hold a secret."""
    return one_line(name if name.replace(".", "").isidentifier() else redact(name), 80)


def _numbers(path: str, numbers: Iterable[int], *, more: bool = False) -> str:
    return f"{quote_path(path)}: {' '.join(map(str, sorted(numbers)))}{' …' if more else ''}\n"


def _shortened(lines: Sequence[str], columns: dict[int, int]) -> Sequence[str]:
    """The lines, with each huge one cut to the part around its hit, since masking megabytes would take seconds."""
    if max(map(len, lines), default=0) <= 2 * _MASKED_AROUND:
        return lines
    starts = (max(columns.get(index + 1, 0) - _MASKED_AROUND, 0) for index in range(len(lines)))
    return [line[start : start + 2 * _MASKED_AROUND] for line, start in zip(lines, starts, strict=True)]


def _clipped(line: str, hit: str, column: int, longest: int) -> str:
    if len(line.strip()) <= longest:
        return line
    if not line.startswith(hit, column):  # A mask has moved it.
        column = line.find(hit) if hit in line else min(column, len(line))
    indent = len(line) - len(line.lstrip())
    start = 0 if column - indent < longest * 2 // 3 else min(column - longest // 3, len(line) - longest)
    end = max(start, indent) + longest
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _members(file: ParsedFile, symbol: Symbol) -> str:
    """The members of a long class, which tell more than its first lines do. It is "" for any other definition."""
    if symbol.end - symbol.start < _LONG_CLASS or symbol.kind in ("function", "method"):
        return ""
    inside = (one for one in file.outline.definitions if symbol.start <= one.start <= symbol.end)
    own = [one for one in inside if one.name.rpartition(".")[0] == symbol.name]
    listed = [f"{one.start}-{one.end} {_name(one.name.rpartition('.')[2])}" for one in own[:_MOST_MEMBERS]]
    more = f", and {len(own) - len(listed)} more" if len(own) > len(listed) else ""
    return f" Members: {', '.join(listed)}{more}\n" if own else ""


def _without_long_prose(file: ParsedFile, numbers: list[int], signature: int) -> list[int]:
    """These lines, with only the first two of a long comment or docstring, and of any that is above the signature."""
    indents = {n: len(file.lines[n - 1]) - len(file.lines[n - 1].lstrip()) for n in numbers}
    is_prose = {n: file.is_quoted(file.line_starts[n] + indent) for n, indent in indents.items()}
    kept: list[int] = []
    for quoted, run in groupby(numbers, is_prose.__getitem__):
        lines = list(run)
        kept += lines[:2] if quoted and (len(lines) > _LONG_PROSE or lines[0] < signature) else lines
    return kept


def _fenced(file: ParsedFile, symbol: Symbol, numbers: list[int], masked: dict[int, str]) -> str:
    rows, expected = [], symbol.start
    for number in numbers:
        if number > expected:
            rows.append(f"[… lines {expected}-{number - 1}]")
        rows.append(masked[number])
        expected = number + 1
    rest = f"[rest: {retrieve_command(file.path, expected, symbol.end)}]\n" if expected <= symbol.end else ""
    return MARKDOWN.fence("\n".join(rows), file.language) + f"\n{rest}"
