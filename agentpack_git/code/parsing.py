"""Parsing many files through the cache, so that each content is parsed once: when it is asked for, or ahead of that."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from agentpack_git.code.outline.languages import PARSED, language_of
from agentpack_git.code.parsed_file import CHUNKS, OUTLINE, SCOPES, ParsedFile
from agentpack_git.index import commits, kinds, postings, workers
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.workers import Work, spread
from agentpack_git.progress import Progress, silent

MOST_AT_FIRST = 40 << 20
"""The bytes that `init` parses in full, which take about half a minute of one core."""
MANY_FILES = 3000
"""About so many files make up those bytes. Where there are more, the ones that are edited most are parsed first."""
_MOST_OUTLINED = 1 << 30
"""The bytes of further code that `init` only outlines, which take about three minutes of one core."""
_MOST_AFTER_A_HOOK = 1 << 20
"""The bytes that are parsed after a commit. Commands wait for the hooks' worker, so it must be done soon."""
_BATCH_BYTES = 1 << 20
_WORTH_SPREADING = 400_000
"""From this many characters to parse, more processes save more time than they take to start."""
_MOST_RECENT = 250
"""How many files stay in memory from one pack to the next. That is about what a dozen packs open."""
_NAMES = f"names of {SCOPES}"
_KEPT = {OUTLINE: 400_000, _NAMES: 400_000, SCOPES: 200_000, CHUNKS: 20_000}
"""How many files the cache keeps each part of. Chunks are large, and a pack needs those of only a few files."""

Span = tuple[int, int]
"""The first and the last line."""
_Parts = dict[str, dict[str, Any]]
"""By part, and then by the file's key."""


class Names(NamedTuple):
    """What a file defines. This is read for many more files than any part is."""

    bare: list[str]
    """The last part of each name."""
    has_fields: bool
    """Whether the file's scopes were known, without which its fields are not."""


def parse(cache: Cache, files: Sequence[ParsedFile], *more: str) -> None:
    """Give these files their outlines and the `more` parts. A file is not read if the cache has them."""
    parts = (OUTLINE, *more)
    for part in parts:
        lacking = [file for file in files if part not in file.parts]
        known = cache.recall(part, [file.key for file in lacking])
        for file in lacking:
            if file.key in known:
                file.parts[part] = known[file.key]
    new = [file for file in files if any(part not in file.parts for part in parts) and file.is_text]
    # Cutting the chunks of a file that has its outline is quick.
    size = sum(len(file.text) for file in new if SCOPES in parts or OUTLINE not in file.parts)
    made = list(spread(partial(_make, parts=parts), [[file] for file in new], worthwhile=size > _WORTH_SPREADING))
    for file, own in zip(new, made, strict=True):
        file.parts |= {part: own[part][file.key] for part in parts if part in own}
    _store(cache, made)


_recent: dict[tuple[str, str, bool], ParsedFile] = {}
"""What `chunked` gave lately, for a process that packs again and again, such as the server or the loop."""


def chunked(cache: Cache, corpus: Corpus, paths: Iterable[str]) -> list[ParsedFile]:
    """The text files among `paths`, with their outlines and their chunks."""
    if len(_recent) > _MOST_RECENT:
        _recent.clear()
    files = []
    for path in paths:
        file = ParsedFile(corpus, path)
        key = path, file.key, corpus.is_masked(path)
        if key in _recent or file.is_text:
            files.append(_recent.setdefault(key, file))
    parse(cache, files, CHUNKS)
    return files


def known_names(cache: Cache, corpus: Corpus, paths: Iterable[str]) -> dict[str, Names]:
    """For each of these files that has been parsed, the names that it defines."""
    keys = {path: ParsedFile(corpus, path).key for path in paths}
    known = cache.recall(_NAMES, list(keys.values()))
    return {path: Names(known[key][0].split("\n"), known[key][1]) for path, key in keys.items() if key in known}


def _make(files: Iterable[ParsedFile], parts: Sequence[str]) -> _Parts:
    """The parts that these files lack, and the names that follow from them."""
    made: _Parts = {}
    for file in files:
        lacking = [part for part in parts if part not in file.parts]
        for part in lacking:
            made.setdefault(part, {})[file.key] = file.part(part)
        if OUTLINE in lacking or SCOPES in lacking:
            definitions = (*file.outline.definitions, *(file.fields() if SCOPES in parts else ()))
            names = "\n".join({definition.name.rpartition(".")[2] for definition in definitions})
            made.setdefault(_NAMES, {})[file.key] = names, SCOPES in parts
    return made


def _store(cache: Cache, made: Sequence[_Parts]) -> None:
    for topic, kept in _KEPT.items():
        cache.remember(topic, {key: value for one in made for key, value in one.get(topic, {}).items()}, keep=kept)


class Version(NamedTuple):
    """A file at one time."""

    path: str
    blob: str = ""
    """It is empty for the file as the corpus has it."""


class Definitions:
    """The definitions of files by name, today and in older versions, for a caller that has no cache open."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._files: dict[Version, ParsedFile] = {}
        self._spans: dict[Version, dict[str, list[Span]]] = {}

    def load(self, versions: Iterable[Version], *more: str) -> None:
        """Loading many versions at once takes only one visit to the cache."""
        files = [file for file in map(self._file, set(versions)) if not file.parts.keys() >= {OUTLINE, *more}]
        if files:
            with_cache(self._corpus.repo, lambda cache: parse(cache, files, *more))

    def of(self, version: Version) -> dict[str, list[Span]]:
        """The lines of each name in the outline. Overloads give a name several spans."""
        if version not in self._spans:
            self.load([version])
            spans = self._spans[version] = {}
            for definition in self._file(version).outline.definitions:
                if definition.name:
                    spans.setdefault(definition.name, []).append((definition.start, definition.end))
        return self._spans[version]

    def spans(self, version: Version, name: str) -> list[Span]:
        """The lines of the definitions with exactly this name, be it a field's or a component's."""
        if name in self.of(version):
            return self.of(version)[name]
        file = self._file(version)
        symbols = file.component()
        if "." in name and name.rpartition(".")[2] in file.text:
            self.load([version], SCOPES)
            symbols += map(file.symbol, file.fields())
        return [(symbol.start, symbol.end) for symbol in symbols if symbol.name == name]

    def lines(self, version: Version) -> list[str]:
        return self._file(version).lines

    def code(self, version: Version, name: str = "") -> str:
        """The text of every definition of that name; without a name, of the file."""
        lines = self.lines(version)
        spans = self.spans(version, name) if name else [(1, len(lines))]
        return "\n".join(line for start, end in spans for line in lines[start - 1 : end])

    def _file(self, version: Version) -> ParsedFile:
        if version not in self._files:
            self._files[version] = ParsedFile(self._corpus, *version)
        return self._files[version]


def warm(cache: Cache, corpus: Corpus, progress: Progress = silent) -> None:
    """Fill the cache for the whole corpus, source files first."""
    history, paths = partial(commits.load, cache, corpus.repo, corpus.head, progress), list(corpus.blobs)
    if len(paths) > MANY_FILES:
        paths.sort(key=history().changes, reverse=True)
    in_full = list(_batches(corpus, paths, MOST_AT_FIRST))
    taken = {ParsedFile(corpus, path).key for path in chain(*in_full)}
    # An outline is all that a plain `find` needs of most files, and it saves a pack most of its parsing.
    others = (path for path in paths if kinds.is_code(path) and ParsedFile(corpus, path).key not in taken)
    workers.do(
        postings.adding(cache, corpus, postings.unindexed(cache, corpus), progress),
        Work((), lambda _: history()),
        _parsing_ahead(cache, corpus, in_full, (CHUNKS, SCOPES), progress),
        _parsing_ahead(cache, corpus, _batches(corpus, others, _MOST_OUTLINED), (), progress),
    )


def keep_warm(cache: Cache, corpus: Corpus) -> None:
    """Add the blobs that a commit, a merge or a switch has brought. A cache that is empty stays so."""
    if postings.total(cache):
        new = postings.unindexed(cache, corpus)
        parsing = _parsing_ahead(cache, corpus, _batches(corpus, new, _MOST_AFTER_A_HOOK), (CHUNKS, SCOPES), silent)
        workers.do(postings.adding(cache, corpus, new, silent), parsing)


def _parsing_ahead(
    cache: Cache, corpus: Corpus, wanted: Iterable[list[str]], more: Sequence[str], progress: Progress
) -> Work:
    """Unlike `parse`, this has each worker read its own files, and keeps none of them in memory."""
    done = set(cache.keys(SCOPES if more else _NAMES))
    batches = [new for batch in wanted if (new := [p for p in batch if ParsedFile(corpus, p).key not in done])]

    def store(results: Iterable[_Parts]) -> None:
        total, count = sum(map(len, batches)), 0
        for batch, made in zip(batches, results, strict=True):
            _store(cache, [made])
            count += len(batch)
            progress("Parsing files" if more else "Outlining the other files", count, total)

    return Work(
        [partial(_read_and_make, corpus, (OUTLINE, *more), batch) for batch in batches], store, len(batches) > 1
    )


def _read_and_make(corpus: Corpus, parts: Sequence[str], paths: list[str]) -> _Parts:
    return _make((file for path in paths if (file := ParsedFile(corpus, path)).is_text), parts)


def _batches(corpus: Corpus, paths: Iterable[str], most: int) -> Iterator[list[str]]:
    """The most important of `paths`, up to `most` bytes in all, without data and what else is seldom edited."""
    edited = (path for path in paths if kinds.by_path(path) not in kinds.LAST)
    edited = (path for path in edited if kinds.role(path) != kinds.DATA or language_of(path) in PARSED)
    batch: list[str] = []
    filled = 0
    for path in sorted(edited, key=lambda path: (kinds.role(path) != kinds.SOURCE, not kinds.is_code(path))):
        try:
            size = os.lstat(f"{corpus.repo.root}/{path}").st_size
        except OSError:
            continue
        if size > most:
            continue
        most -= size
        batch.append(path)
        if (filled := filled + size) > _BATCH_BYTES:
            yield batch
            batch, filled = [], 0
    yield batch
