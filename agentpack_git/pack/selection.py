"""Spending the budget: which view of which files, by expected value per token."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from agentpack_git.compiler import Count
from agentpack_git.git.diff import Hunk
from agentpack_git.index import kinds
from agentpack_git.index.terms import count_terms
from agentpack_git.output import hunks
from agentpack_git.pack import blocks, views
from agentpack_git.pack.changes import Changes
from agentpack_git.rank.ranking import RankedFile, Ranking
from agentpack_git.store.records.pack import Block
from agentpack_git.style import MARKDOWN, Style

# What seeing only this much of a file is worth, against seeing the very lines to edit.
_SKELETON_VALUE, _SUMMARY_VALUE = 0.08, 0.012
_SKELETON, _SUMMARY, _WHOLE, _HUNKS = -1, -2, -3, -4
_SKELETON_DEFINITIONS = 10
_LABEL_TOKENS = 26
_SCATTER = 5.0
"""A new run is weighed as dearer than its label, since scattered fragments are harder to read and to edit."""
_CHARACTERS_PER_TOKEN = 4.2
_SMALL_FILE = 900
"""Characters. Headers for the parts of a smaller file would cost as much as the rest of it."""
_LEAST_CHANCE = 0.0005
_LEADING_BOOST = 8
_MAIN_FILE = 0.1
_MOST_DIFFS = 12


@dataclass
class Choice:
    """What is shown of one file."""

    file: RankedFile
    chunks: set[int] = field(default_factory=set)
    hunks: Sequence[Hunk] = ()
    kept: Sequence[int] = ()
    """The hunks that are shown."""
    outline: int = 0
    """`_SKELETON` or `_SUMMARY`, where no code is shown."""
    _bodies: dict[tuple[object, ...], str] = field(default_factory=dict)

    @property
    def view(self) -> str:
        if self.hunks:
            return "diff"
        if self.chunks and self.file.source:
            return "full" if len(self.chunks) == len(self.file.source.chunks) else "symbols"
        return {_SKELETON: "skeleton", _SUMMARY: "summary", 0: ""}[self.outline]

    def body(self, style: Style, view: str = "") -> str:
        key = style.name, view or self.view, frozenset(self.chunks)
        if key not in self._bodies:
            self._bodies[key] = self._render(style, view or self.view)
        return self._bodies[key]

    def _render(self, style: Style, view: str) -> str:
        source = self.file.source
        if source is None:
            return f"A {self.file.kind} file, not shown." if self.file.kind in kinds.LAST else "Not shown."
        if view == "full":
            return views.full(style, source)
        if view == "skeleton":
            return views.skeleton(style, source, self._leading_definitions(with_parents=True))
        if view == "summary":
            return views.summary(source, self._leading_definitions(with_parents=False)[:3], most=4)
        changed = views.diff(style, source.path, self.hunks, self.kept) if self.hunks else ""
        return "\n".join(filter(None, (changed, views.symbols(style, source, self.chunks))))

    def text(self, style: Style, view: str = "") -> str:
        return views.titled(style, self.file.path, view or self.view, self.body(style, view))

    def blocks(self) -> list[Block]:
        changed = blocks.of_hunks(self.file.path, self.hunks)
        code = blocks.of_chunks(self.file.source, self.chunks) if self.file.source and self.chunks else []
        return [*(changed[index] for index in self.kept), *code]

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


class Selection:
    """A greedy knapsack. Costs are guessed to order the options, and counted only for those that are taken."""

    def __init__(self, ranking: Ranking, count: Count) -> None:
        self._ranking, self._count = ranking, count
        self._choices = [Choice(file) for file in ranking.files]
        self._taken: list[tuple[int, int]] = []
        """(file, option) in the order of choosing. An option is a chunk's number or one of the constants above."""

    @property
    def chosen(self) -> list[Choice]:
        return [choice for choice in self._choices if choice.view]

    @property
    def omitted(self) -> list[RankedFile]:
        return [choice.file for choice in self._choices if not choice.view]

    def text(self, style: Style) -> str:
        return "".join(choice.text(style) for choice in self.chosen)

    def tokens(self) -> int:
        return sum(self._count(choice.text(MARKDOWN)) for choice in self.chosen)

    def forms(self, style: Style) -> Iterator[str]:
        """The files as a layer. Each further form gives up the least valuable choice, for good."""
        yield self.text(style)
        while self._taken:
            self._undo()
            yield self.text(style)

    def take_diffs(self, changes: Changes, room: int) -> None:
        """Changed files share `room` by their chances, and pass on what they do not need."""
        changed = set(changes.paths)
        places = [place for place, file in enumerate(self._ranking.files) if file.path in changed and file.source]
        places = [place for place in places[:_MOST_DIFFS] if changes.hunks(self._choices[place].file.path)]
        worth = self._ranking.worth

        def relevance(hunk: Hunk) -> float:
            edited = count_terms("\n".join(line for line in hunk.lines if line[0] != " ").encode())
            nearby = count_terms(hunk.text.encode())
            return sum(worth[term] * (1.0 if term in edited else 0.4) for term in nearby if term in worth)

        def size(place: int) -> int:
            return sum(len(hunk.text) for hunk in changes.hunks(self._choices[place].file.path))

        weights = {place: self._choices[place].file.chance ** 0.5 for place in places}
        for place in sorted(places, key=lambda place: size(place) / weights[place]):
            choice, share = self._choices[place], int(room * weights[place] / sum(weights.values()))
            del weights[place]
            found = changes.hunks(choice.file.path)
            frame = self._count(views.titled(MARKDOWN, choice.file.path, "diff", views.diff(MARKDOWN, "", found, ())))
            if frame < share:
                choice.hunks, choice.kept = found, hunks.select(found, share - frame, self._count, relevance)
                room -= self._count(choice.text(MARKDOWN))
        self._taken += [(place, _HUNKS) for place in places if self._choices[place].hunks]

    def fill(self, room: int, *, new_files: bool = True) -> None:
        """Add the best that fits, until the files take `room` tokens in all."""
        # A label's cost is a guess, so each round corrects the one before.
        for _ in range(2):
            self._add(room, new_files)
            while self._taken and self.tokens() > room:
                self._undo()

    def _add(self, room: int, new_files: bool) -> None:
        left, options = room - self.tokens(), []
        for place, choice in enumerate(self._choices):
            if choice.file.chance >= _LEAST_CHANCE and (new_files or choice.view) and left > _LABEL_TOKENS:
                options += [self._entry(place, option) for option in self._options(choice, left)]
        heapq.heapify(options)
        while options and left > _LABEL_TOKENS // 2:
            _, place, option, guess = heapq.heappop(options)
            choice = self._choices[place]
            if (
                guess > left * 1.3 + _LABEL_TOKENS * _SCATTER
                or not self._is_open(choice, option)
                or (cost := self._cost(choice, option)) > left
            ):
                continue
            left -= cost
            self._apply(place, option)
            if option >= 0:  # Its neighbours now need no label of their own.
                for neighbour in (option - 1, option + 1):
                    if 0 <= neighbour < len(choice.file.chunk_shares):
                        heapq.heappush(options, self._entry(place, neighbour))

    def _options(self, choice: Choice, left: int) -> list[int]:
        source = choice.file.source
        if source is None:
            return [_SUMMARY] if choice.file.kind in kinds.LAST else []
        if not source.chunks:
            return [_SUMMARY]
        outlines = [_SKELETON, _SUMMARY] if len(views.outlined(source)) > 2 else [_SUMMARY]
        if len(source.text) <= _SMALL_FILE and not choice.hunks and len(source.text) < 3 * left:
            return [_WHOLE, _SUMMARY]
        # No more chunks are weighed than could fit; the neighbours of those that are taken come up anyway.
        worth = [
            share / (chunk.size + 100) for share, chunk in zip(choice.file.chunk_shares, source.chunks, strict=True)
        ]
        free = (number for number in range(len(worth)) if number not in choice.chunks)
        return [*heapq.nlargest(20 + int(left * choice.file.chance**0.5 / 25), free, key=worth.__getitem__), *outlines]

    def _entry(self, place: int, option: int) -> tuple[float, int, int, float]:
        choice = self._choices[place]
        file, title = choice.file, 0 if choice.chunks else len(choice.file.path) / 3 + 5
        if option >= 0 and file.source:
            value, size = file.chunk_shares[option], file.source.chunks[option].size
            guess = size / _CHARACTERS_PER_TOKEN + title + max(self._labels(choice, option), 0) * _SCATTER
        elif option == _WHOLE and file.source:
            value, guess = 1.0, len(file.source.text) / _CHARACTERS_PER_TOKEN + title + 5
        else:
            value, guess = (_SKELETON_VALUE, 150 + title) if option == _SKELETON else (_SUMMARY_VALUE, 30 + title)
            # Whatever else fits, the reader should hear of the leading files.
            value = 1.0 if not file.source else value * (_LEADING_BOOST if option == _SUMMARY and place < 5 else 1)
        return -file.chance * value / guess, place, option, guess

    def _is_open(self, choice: Choice, option: int) -> bool:
        if option in (_SKELETON, _SUMMARY):
            return choice.view == "" or (choice.view, option) == ("summary", _SKELETON)
        if option == _WHOLE or not choice.file.source:
            return not choice.chunks
        chunk = choice.file.source.chunks[option]
        spans = (
            (hunk.new_start, hunk.new_start + hunk.new_count) for hunk in map(choice.hunks.__getitem__, choice.kept)
        )
        in_diff = sum(max(min(end, chunk.end + 1) - max(start, chunk.start), 0) for start, end in spans)
        # A file's imports are often edited, but tell nothing without some of its code.
        if not (choice.chunks or choice.hunks) and chunk.owner < 0 and option < 2 and choice.file.chance < _MAIN_FILE:
            return False
        return option not in choice.chunks and in_diff < 0.7 * (chunk.end - chunk.start + 1)

    def _cost(self, choice: Choice, option: int) -> int:
        count, source = self._count, choice.file.source
        replaced = count(choice.text(MARKDOWN)) if choice.view in ("skeleton", "summary") else 0
        if option < 0 or source is None:
            return (
                count(choice.text(MARKDOWN, {_SKELETON: "skeleton", _WHOLE: "full"}.get(option, "summary"))) - replaced
            )
        title = 0 if choice.chunks or choice.hunks else count(views.titled(MARKDOWN, source.path, "symbols"))
        return count(source.chunk_text(option) + "\n") + title + self._labels(choice, option) - replaced

    def _labels(self, choice: Choice, chunk: int) -> int:
        """A chunk begins a run, extends one, or joins two."""
        return _LABEL_TOKENS * (1 - (chunk - 1 in choice.chunks) - (chunk + 1 in choice.chunks)) + 2

    def _apply(self, place: int, option: int) -> None:
        choice = self._choices[place]
        if option in (_SKELETON, _SUMMARY):
            choice.outline = option
        else:
            choice.chunks.update(range(len(choice.file.chunk_shares)) if option == _WHOLE else (option,))
        self._taken.append((place, option))

    def _undo(self) -> None:
        place, option = self._taken.pop()
        choice = self._choices[place]
        if option == _HUNKS:
            choice.hunks = choice.kept = ()
        elif option in (_SKELETON, _SUMMARY):
            choice.outline = _SUMMARY if (place, _SUMMARY) in self._taken else 0
        else:
            choice.chunks -= choice.chunks if option == _WHOLE else {option}
