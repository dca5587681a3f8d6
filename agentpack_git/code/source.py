"""One file, read closely: its lines, its outline, its chunks and their terms."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

from agentpack_git.code import outline, outlined
from agentpack_git.code.chunks import Chunk, clipped, cut
from agentpack_git.code.outline import Definition, Outline
from agentpack_git.git.objects import blob_id
from agentpack_git.index import kinds
from agentpack_git.index.cache import Cache
from agentpack_git.index.content import encoding_note, shown_lines, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.notebooks import is_notebook
from agentpack_git.index.terms import count_terms
from agentpack_git.index.workers import spread
from agentpack_git.text import split_lines

_COUNT_BITS = 8
"""A term's entry is a chunk's number, above this many bits that say how often the chunk holds it."""
_MOST_TIMES = (1 << _COUNT_BITS) - 1
_TOPIC = f"source {outline.VERSION}"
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
    terms: Sequence[str] = ()
    """Sorted."""
    bounds: Sequence[int] = (0,)
    """Where each term's entries begin, and where the last one's end."""
    entries: Sequence[int] = ()
    is_masked: bool = True
    encoding_note: str = ""
    _shown: dict[tuple[int, int], str] = field(default_factory=dict, repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    def shown(self, start: int, end: int) -> str:
        """These lines as a pack shows them."""
        if (start, end) not in self._shown:
            text = self.verbatim(start, end)
            self._shown[start, end] = "\n".join(map(clipped, text.split("\n"))) if kinds.is_code(self.path) else text
        return self._shown[start, end]

    def verbatim(self, start: int, end: int) -> str:
        return shown_lines(self.path, self.lines, start, end, mask=self.is_masked)

    def holding(self, term: str) -> list[tuple[int, int]]:
        """(chunk, count) for each chunk that holds `term`."""
        entries = self.entries[self.bounds[bisect_left(self.terms, term)] : self.bounds[bisect_right(self.terms, term)]]
        return [(entry >> _COUNT_BITS, entry & _MOST_TIMES) for entry in entries]

    def holds(self, term: str) -> bool:
        return bisect_left(self.terms, term) < bisect_right(self.terms, term)

    def chunk_text(self, number: int) -> str:
        lines = self.lines[self.chunks[number].start - 1 : self.chunks[number].end]
        return "\n".join(map(clipped, lines) if kinds.is_code(self.path) else lines)

    def owner(self, chunk: Chunk) -> Definition | None:
        return self.outline.definitions[chunk.owner] if chunk.owner >= 0 else None


_recent: dict[tuple[str, str], Source] = {}
"""By path and blob, for a process that packs again and again: the server, the loop, a benchmark."""


def load(cache: Cache, corpus: Corpus, paths: Sequence[str]) -> dict[str, Source]:
    """The text files among `paths`. Each content is parsed once."""
    found: dict[str, Source] = {}
    files = []
    for path in paths:
        if (data := corpus.read(path)) is None:
            continue
        blob = blob_id(data)
        if (source := _recent.get((path, blob))) and source.is_masked == corpus.is_masked(path):
            found[path] = source
        elif (text := text_of(path, data)) is not None:
            files.append(_File(path, blob, text, encoding_note(data)))
    parsed = _parse_all(cache, corpus, files)
    if sum(len(source.text) for source in list(_recent.values())) > _RECENT_CHARACTERS:
        _recent.clear()
    for file in files:
        source = _source(file, parsed[file.key], corpus.is_masked(file.path))
        found[file.path] = _recent[file.path, file.blob] = source
    return {path: found[path] for path in paths if path in found}


class _File(NamedTuple):
    path: str
    blob: str
    text: str
    encoding_note: str = ""

    @property
    def key(self) -> str:
        """The same bytes are parsed differently in another language, or as a notebook."""
        language = outline.language_of(self.path, self.text[:200].partition("\n")[0])
        return f"{self.blob} {'notebook' if is_notebook(self.path) else language}"


def _parse_all(cache: Cache, corpus: Corpus, files: Sequence[_File]) -> dict[str, tuple[Any, ...]]:
    known = cache.recall(_TOPIC, [file.key for file in files])
    new = {file.key: file for file in files if file.key not in known}
    outlines = outlined.recall(cache, corpus, (file.path for file in new.values()))
    worthwhile = sum(len(file.text) for file in new.values() if file.path not in outlines) > WORTH_FORKING
    parsed = dict(zip(new, spread(partial(_parse, outlines), list(new.values()), worthwhile=worthwhile), strict=True))
    store(cache, parsed)
    return known | parsed


def store(cache: Cache, records: dict[str, tuple[Any, ...]]) -> None:
    cache.remember(_TOPIC, records, keep=_KEPT)


def record_of(path: str, data: bytes, text: str, found: Outline) -> tuple[str, tuple[Any, ...]]:
    """The key and the record to store for a file that has been outlined already."""
    return _File(path, blob_id(data), text).key, _record(path, text, found)


def _parse(outlines: dict[str, outlined.Packed], file: _File) -> tuple[Any, ...]:
    known = outlines.get(file.path)
    return _record(file.path, file.text, outlined.unpack(known) if known else outline.outline(file.path, file.text))


def _record(path: str, text: str, found: Outline) -> tuple[Any, ...]:
    """Plain values only, which the cache can hold."""
    lines = split_lines(text)
    chunks = cut(list(map(clipped, lines)) if kinds.is_code(path) else lines, found.definitions)
    entries: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
    for number, chunk in enumerate(chunks):
        for term, times in count_terms("\n".join(lines[chunk.start - 1 : chunk.end]).encode()).items():
            entries[term].append(number << _COUNT_BITS | min(times, _MOST_TIMES))
    # Joined text and packed numbers load many times quicker than a dict.
    terms = sorted(entries)
    bounds = array("I", accumulate((len(entries[term]) for term in terms), initial=0))
    return (
        *outlined.pack(found),
        list(map(tuple, chunks)),
        "\n".join(terms),
        bounds.tobytes(),
        b"".join(map(entries.__getitem__, terms)),
    )


def _source(file: _File, parsed: tuple[Any, ...], is_masked: bool) -> Source:
    language, definitions, imports, doc, chunks, terms, bounds, entries = parsed
    found = outlined.unpack((language, definitions, imports, doc))
    index = split_lines(terms), array("I", bounds), array("I", entries)
    return Source(
        file.path, file.blob, file.text, found, list(map(Chunk._make, chunks)), *index, is_masked, file.encoding_note
    )
