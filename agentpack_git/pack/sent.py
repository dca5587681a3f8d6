"""The code that a conversation has been sent with its prompts, so that it is not sent again while it stays the same.

Only checksums are kept: of each line, and of each line with the next. So code is known again after edits above it have
moved it, and however it is cut into chunks next time.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from zlib import crc32

from agentpack_git.pack import blocks, pointers
from agentpack_git.pack.selection import Choice
from agentpack_git.store.records.pack import Pointer


class Sent:
    def __init__(self, checksums: Iterable[int] = ()) -> None:
        self.checksums = set(checksums)

    def add(self, path: str, text: str) -> None:
        self.checksums.update(_checksums(path, text))

    def has(self, path: str, text: str) -> bool:
        return self.checksums.issuperset(_checksums(path, text))

    def add_choices(self, choices: Sequence[Choice]) -> None:
        for choice in choices:
            for text in (*_chunk_texts(choice).values(), *(choice.hunks[index].text for index in choice.kept)):
                self.add(choice.file.path, text)

    def split(self, choices: Sequence[Choice]) -> tuple[list[Choice], list[Pointer]]:
        """What is new in `choices`, and pointers to the rest."""
        new, known = [], list[Pointer]()
        for choice in choices:
            path, source = choice.file.path, choice.file.source
            old = {number for number, text in _chunk_texts(choice).items() if self.has(path, text)}
            if source:
                known += pointers.joined(pointers.at(source, number) for number in sorted(old))
            left = replace(choice, chunks=choice.chunks - old, outline="" if old else choice.outline)
            # A diff is read as a whole, so it comes again when any of its hunks is new.
            if choice.kept and all(self.has(path, choice.hunks[index].text) for index in choice.kept):
                known += [pointers.clipped(path, *blocks.new_span(choice.hunks[n]), "changes") for n in choice.kept]
                left.hunks = left.kept = ()
            if left.view:
                new.append(left)
        return new, known


def _chunk_texts(choice: Choice) -> dict[int, str]:
    source = choice.file.source
    if source is None:
        return {}
    return {n: source.shown(source.chunks[n].start, source.chunks[n].end) for n in choice.chunks}


def _checksums(path: str, text: str) -> Iterator[int]:
    lines, seed = text.encode(errors="replace").split(b"\n"), crc32(path.encode(errors="replace"))
    return (crc32(part, seed) for part in chain(lines, map(b"\n".join, pairwise(lines))))
