"""Files of which only the outline is known. That takes a third of the time of their records in the symbol index."""

from bisect import bisect_right
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from agentpack_git.code import outline
from agentpack_git.code.outline import Definition, Outline
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.notebooks import is_notebook
from agentpack_git.text import split_lines

_TOPIC = f"outline {outline.VERSION}"
_NAMES_TOPIC = f"outline names {outline.VERSION}"
_KEPT = 400_000

Packed = tuple[str, list[tuple[Any, ...]], tuple[str, ...], str]
"""An `Outline` as plain values, which the cache can hold."""


class OutlinedFile:
    """One file's text with its definitions."""

    def __init__(self, path: str, text: str, language: str, definitions: Sequence[tuple[Any, ...]]) -> None:
        self.path = path
        self.text = "\n" + text
        """With a line end in front, so that a line's number is the count of those before it."""
        self.language = language
        self._rows = definitions

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text[1:])

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset) - 1

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line by its number, and after them one beyond the end of the text."""
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    @cached_property
    def outline(self) -> list[Definition]:
        return list(map(Definition._make, self._rows))

    def definitions(self, name: str) -> list[Definition]:
        """Those with this name or this end of a qualified name."""
        suffix = f".{name}"
        found = [Definition._make(row) for row in self._rows if row[0] == name or row[0].endswith(suffix)]
        return [definition for definition in found if definition.kind not in ("heading", "window", "test")]

    def within(self, line: int) -> str:
        """The name of the innermost definition around a line, or nothing."""
        index = bisect_right(self._starts, line) - 1
        while index >= 0 and self.outline[index].end < line:
            index = self.outline[index].parent
        return self.outline[index].name if index >= 0 else ""

    @cached_property
    def _starts(self) -> list[int]:
        return [definition.start for definition in self.outline]


def key_of(corpus: Corpus, path: str) -> str:
    """One blob may be read as several languages, under several names."""
    return f"{corpus.keys[path]} {'notebook' if is_notebook(path) else outline.language_of(path)}"


def recall_by_path(cache: Cache, topic: str, corpus: Corpus, paths: Iterable[str]) -> dict[str, Any]:
    keys = {path: key_of(corpus, path) for path in paths}
    known = cache.recall(topic, list(keys.values()))
    return {path: known[key] for path, key in keys.items() if key in known}


def recall(cache: Cache, corpus: Corpus, paths: Iterable[str]) -> dict[str, Packed]:
    return recall_by_path(cache, _TOPIC, corpus, paths)


def defined_names(cache: Cache, corpus: Corpus, paths: Iterable[str]) -> dict[str, Container[str]]:
    """For each of these files whose outline is known, the last parts of the names in it."""
    return {path: names.split("\n") for path, names in recall_by_path(cache, _NAMES_TOPIC, corpus, paths).items()}


def joined_names(definitions: Iterable[tuple[Any, ...]]) -> str:
    return "\n".join({row[0].rpartition(".")[2] for row in definitions})


def stored_keys(cache: Cache) -> set[str]:
    return set(cache.keys(_NAMES_TOPIC))


def store(cache: Cache, outlines: dict[str, Packed]) -> None:
    cache.remember(_TOPIC, outlines, keep=_KEPT)
    cache.remember(_NAMES_TOPIC, {key: joined_names(packed[1]) for key, packed in outlines.items()}, keep=_KEPT)


def pack(found: Outline) -> Packed:
    return found.language, list(map(tuple, found.definitions)), found.imports, found.doc


def unpack(packed: Packed) -> Outline:
    language, definitions, imports, doc = packed
    return Outline(language, tuple(map(Definition._make, definitions)), imports, doc)
