"""The inverted index: for each term, the blobs that hold it and how often. A blob is read once, ever."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from agentpack_git.index import documents, kinds
from agentpack_git.index.cache import Cache, DamagedCacheError
from agentpack_git.index.content import text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.names import defined_names
from agentpack_git.index.terms import compound, count_terms
from agentpack_git.index.workers import spread
from agentpack_git.progress import Progress

DEFINES, NAME_PART = "=", "+"
"""Prefixes of the terms for a whole defined name, and for a word in one."""
PARTIAL = "!partial"
"""The term of a blob whose end was not indexed."""

COUNT_BITS = 32 - documents.NUMBER_BITS
"""An entry is a document's number, above this many bits that say how often it holds the term."""
COUNT_MASK = (1 << COUNT_BITS) - 1
_DATA_BYTES = 100_000
"""How much of a file that is in doubt, or is not code, is indexed; the rest of a table or a fixture adds only noise."""
_BATCH = 100
_FLUSH_BYTES = 12 << 20
_SPARE_DOCUMENTS = 20_000


def add(cache: Cache, corpus: Corpus, paths: Sequence[str], progress: Progress) -> None:
    """Index these files, which the index lacks."""
    new = {corpus.keys[path]: path for path in paths}
    if not new:
        return
    if documents.total(cache) > 4 * len(corpus.blobs) + _SPARE_DOCUMENTS:
        prune(cache, set(corpus.keys.values()))
    numbered = list(enumerate(new.values(), documents.reserve(cache, len(new))))
    batches = [numbered[start : start + _BATCH] for start in range(0, len(numbered), _BATCH)]
    rows: list[documents.Row] = []
    entries: defaultdict[str, bytearray] = defaultdict(bytearray)
    waiting = 0
    for done, (read, found) in enumerate(spread(partial(_read, corpus), batches, worthwhile=len(new) > 300), 1):
        rows += read
        for term, packed in found.items():
            entries[term] += packed
            waiting += len(packed)
        progress("Indexing files", min(done * _BATCH, len(new)), len(new))
        if waiting > _FLUSH_BYTES or done == len(batches):
            _store(cache, rows, entries)
            rows, entries, waiting = [], defaultdict(bytearray), 0


def lookup(cache: Cache, terms: Iterable[str]) -> dict[str, Sequence[int]]:
    """The entries of each term that any blob holds."""
    rows = cache.select_in("SELECT term, entries FROM postings WHERE term IN", list(terms))
    return {term: _unpack(packed) for term, packed in rows}


def terms_after(cache: Cache, prefix: str) -> list[str]:
    """What follows the prefix, in each term that has it."""
    query = "SELECT substr(term, ?) FROM postings WHERE term >= ? AND term < ?"
    beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    return [term for (term,) in cache.db.execute(query, (len(prefix) + 1, prefix, beyond))]


def prune(cache: Cache, blobs: Collection[str]) -> None:
    """Forget every blob but these."""
    with cache.writing():
        live = documents.keep_only(cache, blobs)
        rows = cache.db.execute("SELECT term, entries FROM postings").fetchall()
        cache.db.execute("DELETE FROM postings")
        kept = ((term, array("I", (e for e in _unpack(packed) if e >> COUNT_BITS in live))) for term, packed in rows)
        cache.db.executemany("INSERT INTO postings VALUES (?, ?)", (row for row in kept if row[1]))


def _unpack(packed: object) -> "array[int]":
    if not isinstance(packed, bytes) or len(packed) % 4:
        raise DamagedCacheError("postings")
    return array("I", packed)


def _store(cache: Cache, rows: list[documents.Row], entries: dict[str, bytearray]) -> None:
    # If another process stored a blob first, our entries for it are under a number that nothing uses.
    append = "ON CONFLICT (term) DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)"
    with cache.writing():
        documents.insert(cache, rows)
        cache.db.executemany(f"INSERT INTO postings VALUES (?, ?) {append}", sorted(entries.items()))


def _read(corpus: Corpus, batch: list[tuple[int, str]]) -> tuple[list[documents.Row], dict[str, bytes]]:
    rows = []
    entries: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
    for number, path in batch:
        data = corpus.read(path)
        if data is None:  # Not stored: it may be readable next time.
            continue
        text = text_of(path, data)
        data, prose = (text or "").encode(), kinds.role(path) in (kinds.DOCS, kinds.CHANGELOG)
        kind = kinds.BINARY if text is None else kinds.doubt_by_content(data, prose=prose)
        whole = kinds.is_code(path) and not kind and not kinds.doubt_by_path(path)
        counts = count_terms(data if whole else data[:_DATA_BYTES])
        rows.append((corpus.keys[path], number, sum(counts.values()), kind))
        if counts:
            names = defined_names(path, data if kinds.is_code(path) else data[:_DATA_BYTES])
            counts |= {NAME_PART + term: times for term, times in count_terms(" ".join(names).encode()).items()}
            counts |= {} if prose else {DEFINES + compound(name): 1 for name in names}
        if not whole and len(data) > _DATA_BYTES:
            counts[PARTIAL] = 1
        base = number << COUNT_BITS
        for term, times in counts.items():
            entries[term].append(base | (times if times < COUNT_MASK else COUNT_MASK))
    return rows, {term: packed.tobytes() for term, packed in entries.items()}
