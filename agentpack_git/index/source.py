"""One file, read closely: its lines, its outline, its chunks and their terms."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from agentpack_git.git.objects import blob_id
from agentpack_git.index import outline
from agentpack_git.index.cache import Cache
from agentpack_git.index.chunks import Chunk, cut
from agentpack_git.index.content import text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.outline import Definition, Outline
from agentpack_git.index.terms import count_terms
from agentpack_git.index.workers import spread
from agentpack_git.text import split_lines

_KEPT = 20_000
_RECENT_CHARACTERS = 8_000_000
WORTH_FORKING = 400_000
"""Characters to parse."""


@dataclass(frozen=True)
class Source:
    path: str
    blob: str
    """Of the bytes that were read, which filters and line ends can make differ from the index's."""
    text: str
    outline: Outline
    chunks: Sequence[Chunk] = ()
    terms: dict[str, bytes] = field(default_factory=dict)
    masked: dict[tuple[int, int], str] = field(default_factory=dict, repr=False)
    """Line ranges that a view has masked already."""

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    def holding(self, term: str) -> list[tuple[int, int]]:
        """(chunk, count) for each chunk that holds `term`."""
        return [(entry >> 8, entry & 255) for entry in array("I", self.terms.get(term, b""))]

    def holds(self, term: str) -> bool:
        return term in self.terms

    def chunk_text(self, number: int) -> str:
        return "\n".join(self.lines[self.chunks[number].start - 1 : self.chunks[number].end])

    def owner(self, chunk: Chunk) -> Definition | None:
        return self.outline.definitions[chunk.owner] if chunk.owner >= 0 else None


_recent: dict[tuple[str, str], Source] = {}
"""By path and blob, for a process that packs again and again: the server, the loop, a benchmark."""


def load(cache: Cache, corpus: Corpus, paths: Sequence[str]) -> dict[str, Source]:
    """The text files among `paths`. Each content is parsed once."""
    found: dict[str, Source] = {}
    read = {}
    for path in paths:
        if (data := corpus.read(path)) is not None:
            if source := _recent.get((path, blob := blob_id(data))):
                found[path] = source
            elif (text := text_of(path, data)) is not None:
                read[path] = text, blob, f"{blob} {outline.language_of(path, text[:200].partition(chr(10))[0])}"
    topic = f"outline {outline.VERSION}"
    known = cache.recall(topic, [key for _, _, key in read.values()])
    new = {key: (path, text) for path, (text, _, key) in read.items() if key not in known}
    worthwhile = sum(len(text) for _, text in new.values()) > WORTH_FORKING
    parsed = dict(zip(new, spread(_parse, list(new.values()), worthwhile=worthwhile), strict=True))
    cache.remember(topic, parsed, keep=_KEPT)
    known |= parsed
    if sum(len(source.text) for source in list(_recent.values())) > _RECENT_CHARACTERS:
        _recent.clear()
    for path, (text, blob, key) in read.items():
        found[path] = _recent[path, blob] = _source(path, blob, text, known[key])
    return {path: found[path] for path in paths if path in found}


def _parse(file: tuple[str, str]) -> tuple[Any, ...]:
    path, text = file
    found, lines = outline.outline(path, text), split_lines(text)
    chunks = cut(lines, found.definitions)
    entries: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
    for number, chunk in enumerate(chunks):
        for term, times in count_terms("\n".join(lines[chunk.start - 1 : chunk.end]).encode()).items():
            entries[term].append(number << 8 | (times if times < 255 else 255))
    terms = {term: packed.tobytes() for term, packed in entries.items()}
    return (
        found.language,
        list(map(tuple, found.definitions)),
        found.imports,
        found.doc,
        list(map(tuple, chunks)),
        terms,
    )


def _source(path: str, blob: str, text: str, parsed: tuple[Any, ...]) -> Source:
    language, definitions, imports, doc, chunks, terms = parsed
    found = Outline(language, tuple(map(Definition._make, definitions)), imports, doc)
    return Source(path, blob, text, found, list(map(Chunk._make, chunks)), terms)
