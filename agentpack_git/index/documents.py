"""The blobs that the inverted index holds, each under a number."""

from array import array
from collections.abc import Collection, Iterable, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple

from agentpack_git.git.objects import blob_id
from agentpack_git.index.cache import Cache, DamagedCacheError

UNINDEXED = -1
"""In place of a document's number."""
NUMBER_BITS = 24

Row = tuple[str, int, int, str]
"""A blob with its number, its length and its kind."""
_ROWS = "SELECT blob, id, length, kind FROM documents"
_Packed = tuple[bytes, bytes, dict[int, str]]
_MOST_NEW = 500


class Documents(NamedTuple):
    """What the index knows of a list of blobs, in that list's order."""

    numbers: Sequence[int]
    """`UNINDEXED` for a blob that it lacks."""
    lengths: Sequence[int]
    """In terms."""
    kinds: dict[int, str]
    """By position, where the content decides that."""


def of(cache: Cache, blobs: Sequence[str]) -> Documents:
    """The answer is kept, since looking up 50,000 blobs takes a fifth of a second."""
    key = f"{_counter(cache, 'changes')} {blob_id(','.join(blobs).encode())}"
    if (packed := cache.recall("documents", [key]).get(key)) is not None:
        return _unpacked(packed)
    # A blob keeps its row until it is pruned. So after an edit, an earlier answer holds for nearly all of them.
    era = str(_counter(cache, "prunings"))
    earlier = cache.recall("earlier documents", [era]).get(era)
    found = earlier and _updated(cache, blobs, earlier[0].split(","), _unpacked(earlier[1]))
    if not found:
        found = _look_up(cache, blobs)
        cache.remember("earlier documents", {era: (",".join(blobs), _packed(found))}, keep=1)
    cache.remember("documents", {key: _packed(found)}, keep=8)
    return found


def _packed(found: Documents) -> _Packed:
    return array("i", found.numbers).tobytes(), array("I", found.lengths).tobytes(), found.kinds


def _unpacked(packed: _Packed) -> Documents:
    return Documents(array("i", packed[0]), array("I", packed[1]), packed[2])


def _look_up(cache: Cache, blobs: Sequence[str]) -> Documents:
    known = _known(cache.db.execute(_ROWS))
    rows = [known.get(blob, (UNINDEXED, 0, "")) for blob in blobs]
    special = {position: kind for position, (_, _, kind) in enumerate(rows) if kind}
    return Documents([row[0] for row in rows], [row[1] for row in rows], special)


def _updated(cache: Cache, blobs: Sequence[str], earlier_blobs: list[str], earlier: Documents) -> Documents | None:
    """None if so much is new that the earlier answer is of little help."""
    places = list(map(dict(zip(earlier_blobs, count())).get, blobs, repeat(-1)))
    numbers = list(map([*earlier.numbers, UNINDEXED].__getitem__, places))
    lengths = list(map([*earlier.lengths, 0].__getitem__, places))
    special = {position: earlier.kinds[place] for position, place in enumerate(places) if place in earlier.kinds}
    lacking = [position for position, number in enumerate(numbers) if number == UNINDEXED]
    known = _known(cache.select_in(f"{_ROWS} WHERE blob IN", [blobs[position] for position in lacking]))
    if len(known) > _MOST_NEW:
        return None
    for position in lacking:
        numbers[position], lengths[position], kind = known.get(blobs[position], (UNINDEXED, 0, ""))
        if kind:
            special[position] = kind
    return Documents(numbers, lengths, special)


def total(cache: Cache) -> int:
    return int(cache.db.execute("SELECT count(*) FROM documents").fetchone()[0])


def reserve(cache: Cache, many: int) -> int:
    """Numbers are handed out first, so that no lock is held while files are read."""
    with cache.writing():
        row = cache.db.execute("SELECT value FROM counters WHERE name = 'documents'").fetchone()
        first = row[0] if row else 0
        if not isinstance(first, int) or not 0 <= first < (1 << NUMBER_BITS) - many:
            raise DamagedCacheError("document numbers")
        cache.db.execute("REPLACE INTO counters VALUES ('documents', ?)", (first + many,))
    return first


def insert(cache: Cache, rows: Iterable[Row]) -> None:
    """In the transaction that stores their terms."""
    _count_up(cache, "changes")
    cache.db.executemany("INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?)", rows)


def keep_only(cache: Cache, blobs: Collection[str]) -> set[int]:
    """Returns the numbers that are left. In the transaction that prunes the terms."""
    _count_up(cache, "changes")
    _count_up(cache, "prunings")
    known = _known(cache.db.execute(_ROWS))
    cache.db.executemany("DELETE FROM documents WHERE blob = ?", [(blob,) for blob in known if blob not in blobs])
    return {known[blob][0] for blob in blobs if blob in known}


def _known(rows: Iterable[Any]) -> dict[str, tuple[int, int, str]]:
    """The number, the length and the kind of each blob."""
    known = {row[0]: row[1:] for row in rows}
    for number, length, _ in known.values():
        if not (type(number) is type(length) is int and 0 <= number < 1 << NUMBER_BITS and 0 <= length < 1 << 32):
            raise DamagedCacheError("documents")
    return known


def _counter(cache: Cache, name: str) -> object:
    return cache.db.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()


def _count_up(cache: Cache, name: str) -> None:
    """Outdates what `of` has kept under that counter."""
    cache.db.execute("INSERT INTO counters VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET value = value + 1", (name,))
