"""Spending tokens: which view of which files, by chance per token."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from agentpack_git.compiler import Count
from agentpack_git.git.diff import Hunk
from agentpack_git.index import kinds
from agentpack_git.index.terms import count_terms
from agentpack_git.output import hunk_choice
from agentpack_git.pack import blocks, units, views
from agentpack_git.pack.work_in_progress import WorkInProgress
from agentpack_git.rank.ranking import RankedFile, Ranking
from agentpack_git.store.records.pack import Block
from agentpack_git.style import MARKDOWN, Style

SKELETON, SUMMARY, FULL, SYMBOLS, DIFF = "skeleton", "summary", "full", "symbols", "diff"

_SKELETON_DEFINITIONS = 10
_OUTLINE_VALUES = {SKELETON: 0.08, SUMMARY: 0.012}
"""What seeing only this view of a file is worth, where seeing the very lines to edit is worth 1."""
_OUTLINE_TOKENS = {SKELETON: 150, SUMMARY: 30}
_LEADING_FILES, _LEADING_BOOST = 5, 8
"""The summaries of so many files are worth so many times more, since the reader should at least hear of them."""
_LABEL_TOKENS = 26
"""About what the label and the fence around one run of chunks cost."""
_SCATTER = 2.0
"""A new run is weighed as this many labels, since scattered fragments are harder to read and to edit."""
_CHARACTERS_PER_TOKEN = 4.2
_SMALL_FILE = 900
"""A file of up to this many characters is shown whole, since labels for its parts would cost as much as the rest."""
_LEAST_CHANCE = 0.0005
"""A file with less chance than this is not even used as filler."""
_MAIN_FILE = 0.1
"""The chance from which a file's imports may be shown before any of its code."""
_MOST_DIFFS, _MOST_UNITS = 12, 30
"""The most files that are shown as diffs, and the most units of one file that are weighed."""


@dataclass
class Choice:
    """What a pack shows of one file."""

    file: RankedFile
    chunks: set[int] = field(default_factory=set)
    hunks: Sequence[Hunk] = ()
    kept: Sequence[int] = ()
    """The hunks that are shown."""
    outline: str = ""
    """`SKELETON` or `SUMMARY`, where no code is shown."""
    _bodies: dict[tuple[object, ...], str] = field(default_factory=dict, init=False)

    @property
    def view(self) -> str:
        """The view's name, or "" for a file that is not shown."""
        if self.hunks:
            return DIFF
        if self.chunks and self.file.source:
            return FULL if len(self.chunks) == len(self.file.source.chunks) else SYMBOLS
        return self.outline

    def body(self, style: Style, view: str = "") -> str:
        key = style.name, view or self.view, frozenset(self.chunks)
        if key not in self._bodies:
            self._bodies[key] = self._render(style, view or self.view)
        return self._bodies[key]

    def text(self, style: Style, view: str = "") -> str:
        body = self.body(style, view)
        source = self.file.source
        encoding_note = source.encoding_note if source and not body.isascii() else ""
        return views.titled(
            style, self.file.path, view or self.view, body, views.masking_note(source, body), encoding_note
        )

    def blocks(self) -> list[Block]:
        changed = blocks.of_hunks(self.file.path, self.hunks)
        code = blocks.of_chunks(self.file.source, self.chunks) if self.file.source and self.chunks else []
        return [*(changed[index] for index in self.kept), *code]

    def shows(self, number: int) -> bool:
        """Whether a chunk is shown, as itself or for the most part in the hunks."""
        assert self.file.source
        chunk, in_hunks = self.file.source.chunks[number], 0
        for hunk in (self.hunks[index] for index in self.kept):
            in_hunks += max(min(hunk.new_start + hunk.new_count, chunk.end + 1) - max(hunk.new_start, chunk.start), 0)
        return number in self.chunks or in_hunks >= 0.7 * (chunk.end - chunk.start + 1)

    def _render(self, style: Style, view: str) -> str:
        source = self.file.source
        if source is None:
            return f"A {self.file.kind} file, not shown." if self.file.kind in kinds.LAST else "Not shown."
        if view == FULL:
            return views.full(style, source)
        if view == SKELETON:
            return views.skeleton(style, source, self._leading_definitions(with_parents=True))
        if view == SUMMARY:
            return views.summary(source, self._leading_definitions(with_parents=False)[:3], most=4)
        changed = views.diff(style, source.path, self.hunks, self.kept) if self.hunks else ""
        return "\n".join(filter(None, (changed, views.symbols(style, source, self.chunks))))

    def _leading_definitions(self, *, with_parents: bool) -> list[int]:
        assert self.file.source
        definitions, shown = self.file.source.outline.definitions, set(views.outlined(self.file.source))
        shares: defaultdict[int, float] = defaultdict(float)
        for chunk, share in zip(self.file.source.chunks, self.file.chunk_shares, strict=True):
            if chunk.owner in shown:
                shares[chunk.owner] += share
        leading = heapq.nlargest(_SKELETON_DEFINITIONS, shares, key=shares.__getitem__)
        parents = [definitions[index].parent for index in leading if with_parents]
        return list(dict.fromkeys((*leading, *(parent for parent in parents if parent in shown))))


def rendered(choices: Sequence[Choice], style: Style) -> str:
    """Best first, but tests after the code that they test."""
    return "".join(choice.text(style) for choice in sorted(choices, key=lambda c: c.file.kind == kinds.TEST))


class _Option(NamedTuple):
    """One more thing to show of a file."""

    place: int
    """The file's place in the ranking."""
    view: str
    chunks: tuple[int, ...] = ()


class _Offer(NamedTuple):
    """An option with its price. Offers sort with the best first."""

    cost_per_chance: float
    option: _Option
    guessed_tokens: float


class Selection:
    """A greedy knapsack. Costs are guessed to order the options, and counted only for those that are taken."""

    def __init__(self, ranking: Ranking, count: Count) -> None:
        self._ranking, self._count = ranking, count
        self.choices = [Choice(file) for file in ranking.files]
        self._taken: list[_Option] = []

    @property
    def chosen(self) -> list[Choice]:
        return [choice for choice in self.choices if choice.view]

    @property
    def omitted(self) -> list[RankedFile]:
        return [choice.file for choice in self.choices if not choice.view]

    def tokens(self) -> int:
        return sum(self._count(choice.text(MARKDOWN)) for choice in self.chosen)

    def forms(self, style: Style) -> Iterator[str]:
        """The files as a layer. Each further form gives up the latest option, which stays undone."""
        yield rendered(self.chosen, style)
        while self._taken:
            self._undo()
            yield rendered(self.chosen, style)

    def take_diffs(self, changes: WorkInProgress, room: int) -> None:
        """Changed files share `room` by their chances, and pass on what they do not need."""
        changed = set(changes.paths)
        places = [place for place, file in enumerate(self._ranking.files) if file.path in changed and file.source]
        places = [place for place in places[:_MOST_DIFFS] if changes.hunks(self.choices[place].file.path)]
        worth = self._ranking.worth

        def relevance(hunk: Hunk) -> float:
            edited = count_terms("\n".join(line for line in hunk.lines if line[0] != " ").encode())
            nearby = count_terms(hunk.text.encode())
            return sum(worth[term] * (1.0 if term in edited else 0.4) for term in nearby if term in worth)

        def size(place: int) -> int:
            return sum(len(hunk.text) for hunk in changes.hunks(self.choices[place].file.path))

        weights = {place: self.choices[place].file.chance ** 0.5 for place in places}
        for place in sorted(places, key=lambda place: size(place) / weights[place]):
            choice, share = self.choices[place], int(room * weights[place] / sum(weights.values()))
            del weights[place]
            found = changes.hunks(choice.file.path)
            frame = self._count(views.titled(MARKDOWN, choice.file.path, DIFF, views.diff(MARKDOWN, "", found, ())))
            if frame < share:
                choice.hunks = found
                choice.kept = hunk_choice.select(found, list(map(relevance, found)), share - frame, self._count)
                room -= self._count(choice.text(MARKDOWN))
        self._taken += [_Option(place, DIFF) for place in places if self.choices[place].hunks]

    def take_what_pays(self, room: int, price: float) -> None:
        """Take the leading file's best unit of logic, and then code while its chance per token is at least `price`.

        A file comes up only once the one before it is shown, so that a cheap one never passes a likelier one.
        """
        left = room - self.tokens()
        leading = self._units(0, left) if self.choices else []
        self._take([self._offer(option) for option in list(filter(self._is_logic, leading)) or leading], left, most=1)
        offers: list[_Offer] = []
        for place, choice in enumerate(self.choices):
            own = [offer for offer in map(self._offer, self._units(place, left)) if offer.cost_per_chance <= 2 / price]
            if not choice.view and not any(offer.cost_per_chance <= 1 / price for offer in own):
                break
            offers += own
        imports = [offer for offer in offers if self._is_preamble(offer.option)]
        self._take([offer for offer in offers if offer not in imports], room - self.tokens(), dearest=1 / price)
        # Imports are often edited, but tell nothing without some of their file's code.
        imports = [offer for offer in imports if self.choices[offer.option.place].view]
        self._take(imports, room - self.tokens(), dearest=1 / price)
        self.give_back(room)

    def fill(self, room: int, *, new_files: bool = True) -> None:
        """Add the best of any kind that fits, until the files take `room` tokens in all."""
        # A label's cost is a guess, so the second round corrects the first.
        for _ in range(2):
            left = room - self.tokens()
            offers = [
                self._offer(option)
                for place, choice in enumerate(self.choices)
                if choice.file.chance >= _LEAST_CHANCE and (new_files or choice.view) and left > _LABEL_TOKENS
                for option in self._options(place, left)
            ]
            self._take(offers, left, with_neighbours=True)
            self.give_back(room)

    def _take(
        self,
        offers: list[_Offer],
        left: int,
        *,
        dearest: float = float("inf"),
        most: int | None = None,
        with_neighbours: bool = False,
    ) -> None:
        known, last = {offer.option for offer in offers}, None if most is None else len(self._taken) + most
        heapq.heapify(offers)
        while offers and left > _LABEL_TOKENS // 2 and len(self._taken) != last:
            offer = heapq.heappop(offers)
            if offer.cost_per_chance > dearest:
                return
            option = offer.option
            if offer.guessed_tokens > left * 1.3 + _LABEL_TOKENS * _SCATTER or not self._is_open(option):
                continue
            if (cost := self._cost(option)) > left:
                continue
            left -= cost
            if option.chunks:
                self.choices[option.place].chunks.update(option.chunks)
            else:
                self.choices[option.place].outline = option.view
            self._taken.append(option)
            # What lies next to it now needs no label of its own.
            for neighbour in self._neighbours(option):
                if with_neighbours or neighbour in known:
                    heapq.heappush(offers, self._offer(neighbour))

    def give_back(self, room: int) -> None:
        """Give up the latest options until the files take at most `room` tokens."""
        while self._taken and self.tokens() > room:
            self._undo()

    def _units(self, place: int, left: int) -> list[_Option]:
        """The whole units of a file that say what the code does."""
        choice = self.choices[place]
        file, source = choice.file, choice.file.source
        if source is None or not source.chunks:
            return [] if place else [_Option(place, SUMMARY)]
        if self._is_small(choice, left):
            first = 1 if len(source.chunks) > 1 and units.is_licence(source, 0) else 0
            return [_Option(place, FULL, tuple(range(first, len(source.chunks))))]
        shares = {unit: sum(file.chunk_shares[number] for number in unit) for unit in units.of(source)}
        order = sorted(shares, key=shares.__getitem__, reverse=True)
        allowed = (unit for unit in order if file.chance * shares[unit] >= units.least_chance(source, unit))
        best = list(islice(allowed, _MOST_UNITS)) or ([] if place else order[:_MOST_UNITS])
        return [_Option(place, SYMBOLS, unit) for unit in best]

    def _is_logic(self, option: _Option) -> bool:
        source = self.choices[option.place].file.source
        return source is None or option.view != SYMBOLS or not units.least_chance(source, option.chunks)

    def _is_preamble(self, option: _Option) -> bool:
        source = self.choices[option.place].file.source
        return source is not None and option.view == SYMBOLS and units.is_preamble(source, option.chunks[0])

    def _options(self, place: int, left: int) -> list[_Option]:
        choice = self.choices[place]
        file, source, summary = choice.file, choice.file.source, _Option(place, SUMMARY)
        if source is None:
            return [summary] if file.kind in kinds.LAST else []
        if not source.chunks:
            return [summary]
        if self._is_small(choice, left):
            return [_Option(place, FULL, tuple(range(len(source.chunks)))), summary]
        # No more chunks are weighed than could fit; the neighbours of those that are taken come up anyway.
        worth = [share / (chunk.size + 100) for share, chunk in zip(file.chunk_shares, source.chunks, strict=True)]
        free = (number for number in range(len(worth)) if number not in choice.chunks)
        best = heapq.nlargest(20 + int(left * file.chance**0.5 / 25), free, key=worth.__getitem__)
        # A file's imports are often edited, but tell nothing without some of its code.
        if not (choice.chunks or choice.hunks) and file.chance < _MAIN_FILE:
            best = [number for number in best if number > 1 or source.chunks[number].owner >= 0]
        outlines = [_Option(place, SKELETON), summary] if len(views.outlined(source)) > 2 else [summary]
        return [*(_Option(place, SYMBOLS, (number,)) for number in best), *outlines]

    def _is_small(self, choice: Choice, left: int) -> bool:
        assert choice.file.source
        return len(choice.file.source.text) <= min(_SMALL_FILE, 3 * left) and not choice.hunks

    def _neighbours(self, option: _Option) -> list[_Option]:
        if option.view != SYMBOLS:
            return []
        numbers = range(len(self.choices[option.place].file.chunk_shares))
        beside = (option.chunks[0] - 1, option.chunks[-1] + 1)
        return [_Option(option.place, SYMBOLS, (number,)) for number in beside if number in numbers]

    def _offer(self, option: _Option) -> _Offer:
        choice = self.choices[option.place]
        file = choice.file
        tokens = 0 if choice.chunks else len(file.path) / 3 + 5
        if option.chunks and file.source:
            value = sum(file.chunk_shares[number] for number in option.chunks)
            tokens += sum(file.source.chunks[number].size for number in option.chunks) / _CHARACTERS_PER_TOKEN
            tokens += max(self._labels(option), 0) * (_SCATTER if option.view == SYMBOLS else 1)
        else:
            value = _OUTLINE_VALUES[option.view] if file.source else 1.0
            tokens += _OUTLINE_TOKENS[option.view]
            if file.source and option.view == SUMMARY and option.place < _LEADING_FILES:
                value *= _LEADING_BOOST
        return _Offer(tokens / (file.chance * value + 1e-12), option, tokens)

    def _is_open(self, option: _Option) -> bool:
        choice = self.choices[option.place]
        if option.chunks:
            return not any(map(choice.shows, option.chunks))
        return choice.view == "" or (choice.view, option.view) == (SUMMARY, SKELETON)

    def _cost(self, option: _Option) -> int:
        choice, count = self.choices[option.place], self._count
        source = choice.file.source
        replaced = count(choice.text(MARKDOWN)) if choice.view in (SKELETON, SUMMARY) else 0
        if option.view != SYMBOLS or source is None:
            return count(choice.text(MARKDOWN, option.view)) - replaced
        title = 0 if choice.chunks or choice.hunks else count(views.titled(MARKDOWN, source.path, SYMBOLS))
        code = sum(count(source.chunk_text(number) + "\n") for number in option.chunks)
        return code + title + self._labels(option) - replaced

    def _labels(self, option: _Option) -> int:
        """The tokens that labels add: one more label for a new run, none to extend a run, one less to join two."""
        shown = self.choices[option.place].chunks
        runs_beside = len(shown & {option.chunks[0] - 1, option.chunks[-1] + 1})
        return _LABEL_TOKENS * (1 - runs_beside) + 2

    def _undo(self) -> None:
        option = self._taken.pop()
        choice = self.choices[option.place]
        if option.view == DIFF:
            choice.hunks = choice.kept = ()
        elif option.chunks:
            choice.chunks.difference_update(option.chunks)
        else:
            choice.outline = SUMMARY if _Option(option.place, SUMMARY) in self._taken else ""
