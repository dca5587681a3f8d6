"""The inverted index: for each term, the blobs that hold it and how often. A blob is read once, ever.

Each blob in it is a document with a number. "Blob" here means a key of the corpus, which is nearly always a blob id.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import count, repeat
from typing import Any, NamedTuple

from agentpack_git.git import trees, worktree
from agentpack_git.git.objects import blob_id
from agentpack_git.git.repo import Repo
from agentpack_git.index import kinds
from agentpack_git.index.cache import Cache, DamagedCacheError, delete_unused, shared_path, with_cache
from agentpack_git.index.content import text_of
from agentpack_git.index.corpus import Corpus, of_work_tree
from agentpack_git.index.terms import compound, count_terms, defined_names
from agentpack_git.index.workers import Work
from agentpack_git.progress import Progress

DEFINES, NAME_PART = "=", "+"
"""The prefixes of the terms for a whole defined name, and for a word in one."""
PARTIAL = "!partial"
"""The term of a blob whose end was not indexed."""
UNINDEXED = -1
"""This stands for the number of a blob that the index lacks."""

COUNT_BITS, _NUMBER_BITS = 8, 24
"""An entry has 32 bits: a document's number, and below it how often the document holds the term."""
COUNT_MASK = (1 << COUNT_BITS) - 1
_DATA_BYTES = 100_000
"""How much of a file that is in doubt, or is not code, is indexed. The rest of a table or a fixture adds only noise."""
_BATCH, _WORTH_SPREADING = 100, 300
"""How many files a worker reads at a time, and from how many files more processes pay."""
_FLUSH_BYTES = 12 << 20
"""Entries are written once so many wait, which bounds the memory of a cold start."""
_SPARE_DOCUMENTS = 20_000
"""The index is pruned once it has this many documents beyond four for each file, so that other branches stay in it."""
_MOST_NEW = 500
"""With more new blobs than this, a list of documents is kept as the one that later lists start from."""
_ROWS = "SELECT blob, id, length, kind FROM documents"

_Row = tuple[str, int, int, str]
"""A blob with its number, its length and its kind."""
_Packed = tuple[bytes, bytes, dict[int, str]]
"""`Documents` as the cache holds them."""


class Documents(NamedTuple):
    """What the index knows of a list of blobs, in that list's order."""

    numbers: Sequence[int]
    lengths: Sequence[int]
    """How many terms each holds."""
    kinds: dict[int, str]
    """The kind of each blob whose content decides it, by position."""


def documents(cache: Cache, blobs: Sequence[str]) -> Documents:
    """The answer is kept, since looking up 50,000 blobs takes a fifth of a second."""

    key = f"{_counter(cache, 'changes')} {blob_id(','.join(blobs).encode())}"
    return _unpacked(cache.memo("documents", key, lambda: _look_up(cache, blobs)))


def unindexed(cache: Cache, corpus: Corpus) -> list[str]:
    """The files that the index lacks and should have."""
    numbers = documents(cache, list(corpus.keys.values())).numbers
    lacking = (path for path, number in zip(corpus.blobs, numbers, strict=True) if number == UNINDEXED)
    return [path for path in lacking if kinds.role(path) not in kinds.LAST]


def total(cache: Cache) -> int:
    return int(cache.db.execute("SELECT count(*) FROM documents").fetchone()[0])


def adding(cache: Cache, corpus: Corpus, paths: Sequence[str], progress: Progress) -> Work:
    """The work of indexing these files, which the index lacks."""
    new = {corpus.keys[path]: path for path in paths}
    if new and total(cache) > 4 * len(corpus.blobs) + _SPARE_DOCUMENTS:
        prune(cache, set(corpus.keys.values()))
    numbered = list(enumerate(new.values(), _reserve(cache, len(new)))) if new else []
    jobs = [partial(_read, corpus, numbered[start : start + _BATCH]) for start in range(0, len(numbered), _BATCH)]

    def store(results: Iterable[tuple[list[_Row], dict[str, bytes]]]) -> None:
        rows: list[_Row] = []
        entries: defaultdict[str, bytearray] = defaultdict(bytearray)
        waiting = 0
        for done, (read, found) in enumerate(results, 1):
            rows += read
            for term, packed in found.items():
                entries[term] += packed
                waiting += len(packed)
            progress("Indexing files", min(done * _BATCH, len(new)), len(new))
            if waiting > _FLUSH_BYTES or done == len(jobs):
                _store(cache, rows, entries)
                rows, entries, waiting = [], defaultdict(bytearray), 0

    return Work(jobs, store, len(new) > _WORTH_SPREADING)


def lookup(cache: Cache, terms: Iterable[str]) -> dict[str, Sequence[int]]:
    """The entries of each term that any blob holds."""
    rows = cache.select_in("SELECT term, entries FROM postings WHERE term IN", list(terms))
    return {term: _entries(packed) for term, packed in rows}


def holding_all(cache: Cache, terms: Collection[str]) -> set[int]:
    """The numbers of the documents that hold every one of these terms."""
    entries = lookup(cache, terms)
    return set.intersection(*({entry >> COUNT_BITS for entry in entries.get(term, ())} for term in terms))


def terms_after(cache: Cache, prefix: str) -> list[str]:
    """What follows the prefix, in each term that has it."""
    query = "SELECT substr(term, ?) FROM postings WHERE term >= ? AND term < ?"
    beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
    return [term for (term,) in cache.db.execute(query, (len(prefix) + 1, prefix, beyond))]


def prune(cache: Cache, blobs: Collection[str]) -> None:
    """Forget every blob but these."""
    with cache.writing():
        _count_up(cache, "changes")
        _count_up(cache, "prunings")
        known = _known(cache.db.execute(_ROWS))
        cache.db.executemany("DELETE FROM documents WHERE blob = ?", [(blob,) for blob in known if blob not in blobs])
        live = {known[blob][0] for blob in blobs if blob in known}
        rows = cache.db.execute("SELECT term, entries FROM postings").fetchall()
        cache.db.execute("DELETE FROM postings")
        kept = ((term, array("I", (e for e in _entries(packed) if e >> COUNT_BITS in live))) for term, packed in rows)
        cache.db.executemany("INSERT INTO postings VALUES (?, ?)", (row for row in kept if row[1]))


def shrink(repo: Repo) -> None:
    """Forget the files that no work tree holds, and delete the caches that are not in use."""
    delete_unused(repo)
    if not shared_path(repo).exists():
        return
    live = set(of_work_tree(repo).keys.values())
    # The cache is shared, and each work tree is mostly its HEAD.
    for head in filter(None, (tree.head() for tree in worktree.work_trees(repo))):
        live.update(trees.files(repo, head).values())

    def compact(cache: Cache) -> None:
        prune(cache, live)
        cache.db.execute("VACUUM")

    with_cache(repo, compact)


def _entries(packed: object) -> "array[int]":
    if not isinstance(packed, bytes) or len(packed) % 4:
        raise DamagedCacheError("postings")
    return array("I", packed)


def _store(cache: Cache, rows: list[_Row], entries: dict[str, bytearray]) -> None:
    # If another process stored a blob first, our entries for it are under a number that nothing uses.
    append = "ON CONFLICT (term) DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)"
    with cache.writing():
        _count_up(cache, "changes")
        cache.db.executemany("INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?)", rows)
        cache.db.executemany(f"INSERT INTO postings VALUES (?, ?) {append}", sorted(entries.items()))


def _read(corpus: Corpus, batch: list[tuple[int, str]]) -> tuple[list[_Row], dict[str, bytes]]:
    rows = []
    entries: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
    for number, path in batch:
        data = corpus.read(path)
        if data is None:  # It is not stored, since it may be readable next time.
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


def _reserve(cache: Cache, many: int) -> int:
    """The first of `many` new numbers. They are handed out first, so that no lock is held while files are read."""
    with cache.writing():
        first = _counter(cache, "documents")
        if not isinstance(first, int) or not 0 <= first < (1 << _NUMBER_BITS) - many:
            raise DamagedCacheError("document numbers")
        cache.db.execute("REPLACE INTO counters VALUES ('documents', ?)", (first + many,))
    return first


def _unpacked(packed: _Packed) -> Documents:
    return Documents(array("i", packed[0]), array("I", packed[1]), packed[2])


def _look_up(cache: Cache, blobs: Sequence[str]) -> _Packed:
    """A blob keeps its row until it is pruned. So after an edit, only those that an earlier answer lacks are read."""
    era = str(_counter(cache, "prunings"))
    earlier_blobs, packed = cache.recall("earlier documents", [era]).get(era, ("", (b"", b"", {})))
    earlier = _unpacked(packed)
    places = list(map(dict(zip(earlier_blobs.split(","), count())).get, blobs, repeat(-1)))
    numbers = list(map([*earlier.numbers, UNINDEXED].__getitem__, places))
    lengths = list(map([*earlier.lengths, 0].__getitem__, places))
    special = {position: earlier.kinds[place] for position, place in enumerate(places) if place in earlier.kinds}
    lacking = [position for position, number in enumerate(numbers) if number == UNINDEXED]
    known = _known(cache.select_in(f"{_ROWS} WHERE blob IN", [blobs[position] for position in lacking]))
    for position in lacking:
        numbers[position], lengths[position], kind = known.get(blobs[position], (UNINDEXED, 0, ""))
        if kind:
            special[position] = kind
    found = array("i", numbers).tobytes(), array("I", lengths).tobytes(), special
    if len(known) > _MOST_NEW:
        cache.remember("earlier documents", {era: (",".join(blobs), found)}, keep=1)
    return found


def _known(rows: Iterable[Any]) -> dict[str, tuple[int, int, str]]:
    """The number, the length and the kind of each blob."""
    known = {row[0]: row[1:] for row in rows}
    for number, length, _ in known.values():
        if not (type(number) is type(length) is int and 0 <= number < 1 << _NUMBER_BITS and 0 <= length < 1 << 32):
            raise DamagedCacheError("documents")
    return known


def _counter(cache: Cache, name: str) -> object:
    row = cache.db.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return row[0] if row else 0


def _count_up(cache: Cache, name: str) -> None:
    """This outdates what `documents` has kept under that counter."""
    cache.db.execute("INSERT INTO counters VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET value = value + 1", (name,))
