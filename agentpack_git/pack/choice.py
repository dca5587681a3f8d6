"""What a pack shows of one file."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from agentpack_git.git.diff import Hunk
from agentpack_git.index import kinds
from agentpack_git.pack import blocks, views
from agentpack_git.rank.ranking import RankedFile
from agentpack_git.store.records.pack import Block
from agentpack_git.style import Style

SKELETON, SUMMARY, FULL, SYMBOLS, DIFF = "skeleton", "summary", "full", "symbols", "diff"

_SKELETON_DEFINITIONS = 10


@dataclass
class Choice:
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
        """Empty for a file that is not shown."""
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
