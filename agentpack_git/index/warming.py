"""Parsing files before anyone asks about them, so that a pack or a `find` only has to look them up."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from agentpack_git.index import kinds, postings, source, symbols
from agentpack_git.index.cache import Cache
from agentpack_git.index.content import text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.outline import outline
from agentpack_git.index.workers import spread
from agentpack_git.progress import Progress, silent

MOST_AT_FIRST = 40 << 20
"""Bytes, which take about half a minute of one core. The rest of a larger repository is parsed as it is needed."""
MOST_AFTER_A_HOOK = 1 << 20
"""Commands wait for the hooks' worker, so it must be done soon."""

_BATCH_BYTES = 1 << 20
_Records = dict[str, tuple[Any, ...]]


def warm(cache: Cache, corpus: Corpus, progress: Progress = silent) -> None:
    """Fill the indexes for the whole corpus, source files first."""
    postings.add(cache, corpus, _unindexed(cache, corpus), progress)
    _parse(cache, corpus, list(corpus.blobs), MOST_AT_FIRST, progress)


def keep_warm(cache: Cache, corpus: Corpus) -> None:
    """Add the blobs that a commit, a merge or a switch has brought. A cache that is empty stays so."""
    if not postings.is_empty(cache):
        new = _unindexed(cache, corpus)
        postings.add(cache, corpus, new, silent)
        _parse(cache, corpus, new, MOST_AFTER_A_HOOK, silent)


def _unindexed(cache: Cache, corpus: Corpus) -> list[str]:
    numbers = postings.documents(cache, list(corpus.blobs.values())).numbers
    lacking = (path for path, number in zip(corpus.blobs, numbers, strict=True) if number == postings.UNINDEXED)
    return [path for path in lacking if kinds.role(path) not in kinds.LAST]


def _parse(cache: Cache, corpus: Corpus, paths: Sequence[str], most: int, progress: Progress) -> None:
    done = symbols.defined_names(cache, corpus, paths)
    wanted = sorted((path for path in paths if kinds.by_path(path) not in kinds.LAST), key=_importance)
    batches = [new for batch in _batches(corpus, wanted, most) if (new := [path for path in batch if path not in done])]
    total, count = sum(map(len, batches)), 0
    for batch, (sources, records) in zip(
        batches, spread(partial(_read, corpus), batches, worthwhile=len(batches) > 1), strict=True
    ):
        source.store(cache, sources)
        symbols.store(cache, records)
        count += len(batch)
        progress("Parsing files", count, total)


def _importance(path: str) -> tuple[bool, bool]:
    return kinds.role(path) != kinds.SOURCE, not kinds.is_code(path)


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
            records[symbols.key_of(corpus, path)] = symbols.record_of(text, found)
    return sources, records
