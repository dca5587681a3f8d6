"""The SQLite cache. Everything in it can be made again, so on any doubt it is thrown away."""

import marshal
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from agentpack_git import files
from agentpack_git.errors import StateError
from agentpack_git.git.repo import Repo
from agentpack_git.store import places
from agentpack_git.store.state import State

T = TypeVar("T")

VERSION = 8
"""This is in the file's name. It changes with the schema, with how terms are made, and with what is kept in memos."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS documents (blob TEXT PRIMARY KEY, id INTEGER, length INTEGER, kind TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS postings (term TEXT PRIMARY KEY, entries BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER);
CREATE TABLE IF NOT EXISTS memos (topic TEXT, key TEXT, made REAL, checksum INTEGER, value BLOB, UNIQUE (topic, key));
CREATE INDEX IF NOT EXISTS memo_age ON memos (topic, made);
"""
KEPT_TREES = 8
"""How many values of a topic are kept where each describes a whole tree: enough for a few branches in turn."""
_PATIENCE = 60
"""Seconds to wait for another process's write."""


class DamagedCacheError(sqlite3.DatabaseError):
    """Damage that SQLite does not notice itself."""


class Cache:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.executescript(_SCHEMA)

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def select_in(self, query: str, keys: Sequence[str], *before: str) -> Iterator[Any]:
        """The rows of a query that ends in `IN`, for any number of keys."""
        for start in range(0, len(keys), 900):
            batch = keys[start : start + 900]
            yield from self.db.execute(f"{query} ({','.join('?' * len(batch))})", (*before, *batch)).fetchall()

    def recall(self, topic: str, keys: Sequence[str]) -> dict[str, Any]:
        found = {}
        query = "SELECT key, checksum, value FROM memos WHERE topic = ? AND key IN"
        for key, checksum, value in self.select_in(query, keys, topic):
            if not isinstance(value, bytes) or zlib.crc32(value) != checksum:
                raise DamagedCacheError(topic)
            found[key] = marshal.loads(value)
        return found

    def remember(self, topic: str, values: Mapping[str, Any], keep: int) -> None:
        """Store plain values (no classes, not even named tuples), and keep only the topic's newest `keep`."""
        if not values:
            return
        # Version 4 is read by every Python that we support.
        packed = ((key, marshal.dumps(value, 4)) for key, value in values.items())
        rows = [(topic, key, time.time(), zlib.crc32(value), value) for key, value in packed]
        with self.writing():
            self.db.executemany("REPLACE INTO memos VALUES (?, ?, ?, ?, ?)", rows)
            old = "SELECT rowid FROM memos WHERE topic = ? ORDER BY made DESC LIMIT -1 OFFSET ?"
            self.db.execute(f"DELETE FROM memos WHERE rowid IN ({old})", (topic, keep))

    def memo(self, topic: str, key: str, make: Callable[[], Any], keep: int = KEPT_TREES) -> Any:
        """The value under `key`, which is made and stored if there is none."""
        if (value := self.recall(topic, [key]).get(key)) is None:
            self.remember(topic, {key: (value := make())}, keep)
        return value

    def keys(self, topic: str) -> list[str]:
        """The keys of a topic, newest first."""
        return [key for (key,) in self.db.execute("SELECT key FROM memos WHERE topic = ? ORDER BY made DESC", (topic,))]


def shared_path(repo: Repo) -> Path:
    return repo.common_dir / places.CACHES.replace("*", str(VERSION))


def size(repo: Repo) -> int:
    """The bytes that the cache takes, with those of other releases."""
    return sum(file.stat().st_size for file in repo.common_dir.glob(places.CACHES))


def delete_unused(repo: Repo) -> None:
    """Delete other releases' caches, and the work tree's own, which serves only while `.git` is read-only."""
    current = shared_path(repo)
    for file in (*current.parent.glob("cache-*"), *State(repo.root).path(places.LOCAL_CACHE).glob("cache-*")):
        is_ours = re.fullmatch(r"cache-\d+\.sqlite(?:-journal|-wal|-shm)?", file.name) and file.resolve() == file
        if is_ours and not str(file).startswith(str(current)):
            with suppress(OSError):
                file.unlink()


def with_cache(repo: Repo, work: Callable[[Cache], T]) -> T:
    """Run `work` on the cache. It runs again on a fresh one after damage, and elsewhere if it cannot write."""
    for path in _places(repo):
        for _ in range(2):
            try:
                return _attempt(path, work)
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY or not _discard(path):
                    break
    return _attempt(":memory:", work)


def _attempt(path: Path | str, work: Callable[[Cache], T]) -> T:
    with closing(sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None)) as connection:
        return work(Cache(connection))


def _places(repo: Repo) -> Iterator[Path]:
    shared = shared_path(repo)
    with suppress(OSError):
        shared.parent.mkdir(exist_ok=True)
    if files.is_writable(shared.parent):
        yield shared
    # Some agents' sandboxes make the git directory read-only.
    try:
        local = State(repo.root).prepare(places.LOCAL_CACHE + shared.name)
    except StateError:
        return
    if local.is_symlink():
        return
    if shared.is_file() and not local.exists():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"{shared.as_uri()}?mode=ro", uri=True, timeout=1)) as source,
            closing(sqlite3.connect(local)) as target,
        ):
            source.backup(target)
    yield local


def _discard(path: Path) -> bool:
    try:
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        path.unlink(missing_ok=True)
    except OSError:
        return False
    return True
