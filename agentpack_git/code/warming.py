"""Parsing files before anyone asks about them, so that a pack or a `find` only has to look them up."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from agentpack_git.code import outlined, source, symbols
from agentpack_git.code.outline import outline
from agentpack_git.index import documents, kinds, postings
from agentpack_git.index.cache import Cache
from agentpack_git.index.content import text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.workers import spread
from agentpack_git.progress import Progress, silent

MOST_AT_FIRST = 40 << 20
"""Bytes, which take about half a minute of one core."""
MOST_OUTLINED = 1 << 30
"""Bytes of the code beyond those, which take about three minutes of one core. The rest is parsed as it is needed."""
MOST_AFTER_A_HOOK = 1 << 20
"""Commands wait for the hooks' worker, so it must be done soon."""

_BATCH_BYTES = 1 << 20
_Records = dict[str, tuple[Any, ...]]


def warm(cache: Cache, corpus: Corpus, progress: Progress = silent) -> None:
    """Fill the indexes for the whole corpus, source files first."""
    postings.add(cache, corpus, _unindexed(cache, corpus), progress)
    _parse(cache, corpus, list(corpus.blobs), MOST_AT_FIRST, progress)
    _outline(cache, corpus, progress)


def keep_warm(cache: Cache, corpus: Corpus) -> None:
    """Add the blobs that a commit, a merge or a switch has brought. A cache that is empty stays so."""
    if documents.total(cache):
        new = _unindexed(cache, corpus)
        postings.add(cache, corpus, new, silent)
        _parse(cache, corpus, new, MOST_AFTER_A_HOOK, silent)


def _unindexed(cache: Cache, corpus: Corpus) -> list[str]:
    numbers = documents.of(cache, list(corpus.keys.values())).numbers
    lacking = (path for path, number in zip(corpus.blobs, numbers, strict=True) if number == documents.UNINDEXED)
    return [path for path in lacking if kinds.role(path) not in kinds.LAST]


def _parse(cache: Cache, corpus: Corpus, paths: Sequence[str], most: int, progress: Progress) -> None:
    done = symbols.defined_names(cache, corpus, paths)
    wanted = _batches(corpus, _by_importance(paths), most)
    batches = [new for batch in wanted if (new := [path for path in batch if path not in done])]
    total, count = sum(map(len, batches)), 0
    for batch, (sources, records) in zip(
        batches, spread(partial(_read, corpus), batches, worthwhile=len(batches) > 1), strict=True
    ):
        source.store(cache, sources)
        symbols.store(cache, records)
        count += len(batch)
        progress("Parsing files", count, total)


def _outline(cache: Cache, corpus: Corpus, progress: Progress) -> None:
    """An outline is all that a plain `find` needs of most files, and saves a pack most of its parsing."""
    done = outlined.stored_keys(cache).union(cache.keys(symbols.TOPIC))
    wanted = _batches(corpus, _by_importance(filter(kinds.is_code, corpus.blobs)), MOST_OUTLINED)
    batches = [new for batch in wanted if (new := [p for p in batch if outlined.key_of(corpus, p) not in done])]
    total, count = sum(map(len, batches)), 0
    made = spread(partial(_read_outlines, corpus), batches, worthwhile=len(batches) > 1)
    for batch, outlines in zip(batches, made, strict=True):
        outlined.store(cache, outlines)
        count += len(batch)
        progress("Outlining the other files", count, total)


def _by_importance(paths: Iterable[str]) -> list[str]:
    """Without the files that nobody is expected to edit."""
    wanted = (path for path in paths if kinds.by_path(path) not in kinds.LAST)
    return sorted(wanted, key=lambda path: (kinds.role(path) != kinds.SOURCE, not kinds.is_code(path)))


def _batches(corpus: Corpus, paths: Sequence[str], most: int) -> Iterator[list[str]]:
    """The first of `paths`, up to `most` bytes in all."""
    batch: list[str] = []
    filled = 0
    for path in paths:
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


def _read(corpus: Corpus, paths: Sequence[str]) -> tuple[_Records, _Records]:
    sources, records = {}, {}
    for path in paths:
        data = corpus.read(path)
        if data is not None and (text := text_of(path, data)) is not None:
            found = outline(path, text)
            key, record = source.record_of(path, data, text, found)
            sources[key] = record
            records[outlined.key_of(corpus, path)] = symbols.record_of(text, found)
    return sources, records


def _read_outlines(corpus: Corpus, paths: Sequence[str]) -> dict[str, outlined.Packed]:
    texts = ((path, corpus.text(path)) for path in paths)
    return {outlined.key_of(corpus, path): outlined.pack(outline(path, text)) for path, text in texts if text}
