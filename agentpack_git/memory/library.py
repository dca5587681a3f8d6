"""The lessons in the notes, indexed in the cache so that a pack reads only the few that bear on its task."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from agentpack_git.errors import GitError
from agentpack_git.git import notes
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.memory import ledger, topics
from agentpack_git.store.records.codec import load, short_id
from agentpack_git.store.records.lesson import FORGET, HELPFUL, NOT_HELPFUL, Sighting, Verdict

T = TypeVar("T")

PATH, SIGNATURE = "path:", "signature:"
"""Prefixes of keys. Any other key is a term."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS lesson_lines (id BLOB, place REAL, digest TEXT, line BLOB, UNIQUE (id, place, digest));
CREATE TABLE IF NOT EXISTS lesson_places (digest TEXT, noted TEXT, PRIMARY KEY (digest, noted)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS lesson_notes ON lesson_places (noted);
CREATE TABLE IF NOT EXISTS lesson_keys (key BLOB, time REAL, id BLOB, PRIMARY KEY (key, time, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lesson_tip (tip TEXT);
"""
_LINES = """
SELECT line, (SELECT group_concat(noted) FROM (SELECT noted FROM lesson_places WHERE digest = l.digest LIMIT 100))
FROM lesson_lines AS l WHERE id = ?1 ORDER BY place DESC
LIMIT ?2 + (SELECT count(*) FROM lesson_lines WHERE id = ?1 AND place = ?3)
"""
_VERDICT_PLACE = math.inf
"""Sightings are placed by their time. Verdicts come before them all, since none may be left out."""
_ALL = 1 << 40
_PER_KEY = 200
"""Of the lessons that share a word or a path, the newest are found."""


@dataclass
class Entry:
    """All that the notes say under one id."""

    id: str
    sightings: list[tuple[Sighting, list[str]]] = field(default_factory=list)
    """Oldest first, each with the commits that carry it: a rewrite leaves it on the old commit too."""
    verdicts: list[Verdict] = field(default_factory=list)
    """Oldest first."""
    withdrawn: dict[str, Sighting] = field(default_factory=dict)
    """The drafts whose work was rolled back, by key. They are not among the sightings."""

    @property
    def latest(self) -> Sighting:
        return self.sightings[-1][0]

    @property
    def forgotten(self) -> bool:
        return any(verdict.verdict == FORGET for verdict in self.verdicts)

    @property
    def retired(self) -> bool:
        """The last word counts, so `helpful` brings a lesson back."""
        said = [verdict.verdict for verdict in self.verdicts if verdict.verdict in (HELPFUL, NOT_HELPFUL)]
        return said[-1:] == [NOT_HELPFUL]


class Library:
    """The noted lessons, with others laid over them that are not noted yet, or never will be."""

    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache
        self._added: defaultdict[str, list[tuple[Sighting | Verdict, list[str]]]] = defaultdict(list)
        self._keys: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, commit: str, record: Sighting | Verdict) -> None:
        """In memory only."""
        self._added[_subject(record)].append((record, [commit]))
        for key in _keys(record):
            self._keys[key].append(record.id)

    def ids(self) -> list[str]:
        rows = self._cache.db.execute("SELECT DISTINCT id FROM lesson_lines") if self._cache else ()
        return list(dict.fromkeys((*(_text(id) for (id,) in rows), *self._added)))

    def entry(self, id: str, newest: int | None = None) -> Entry:
        """With all its sightings, or only the `newest`."""
        rows = self._cache.db.execute(_LINES, (_bytes(id), newest or _ALL, _VERDICT_PLACE)) if self._cache else ()
        stored = [(_record(line), commits.split(",")) for line, commits in rows if commits]
        entry = Entry(id)
        for record, commits in (*stored, *self._added.get(id, ())):
            if isinstance(record, Sighting):
                entry.sightings.append((record, commits))
            elif record and record not in entry.verdicts:
                entry.verdicts.append(record)
        entry.sightings.sort(key=lambda pair: (pair[0].time, len(pair[0].key), pair[0].key, pair[0].text))
        # What was committed replaces its draft, and so does a later draft.
        final = {sighting.key for sighting, _ in entry.sightings if not sighting.draft}
        drafts = {one.key: one for one, _ in entry.sightings if one.key not in final}
        entry.withdrawn = {key: one for key, one in drafts.items() if one.withdrawn}
        entry.sightings = [
            (one, commits)
            for one, commits in entry.sightings
            if not one.draft or (drafts.get(one.key) is one and not one.withdrawn)
        ]
        entry.verdicts.sort(key=lambda verdict: (verdict.time, verdict.id))
        return entry

    def lessons(self, ids: Iterable[str], newest: int | None = None) -> list[Entry]:
        """Those of `ids` that are lessons, and not forgotten."""
        return [entry for id in ids if (entry := self.entry(id, newest)).sightings and not entry.forgotten]

    def matching(self, keys: Iterable[str], limit: int) -> list[str]:
        """The ids that have the most of `keys`; a rare key counts for more."""
        scores: Counter[str] = Counter()
        query = f"SELECT id FROM lesson_keys WHERE key = ? ORDER BY time DESC LIMIT {_PER_KEY}"
        for key in sorted(keys):
            rows = self._cache.db.execute(query, (_bytes(key),)) if self._cache else ()
            ids = dict.fromkeys((*reversed(self._keys.get(key, ())), *(_text(id) for (id,) in rows)))
            scores.update(dict.fromkeys(ids, 2 * _PER_KEY - min(len(ids), _PER_KEY)))
        return [id for id, _ in scores.most_common(limit)]


def with_library(repo: Repo, work: Callable[[Library], T], tip: str | None = None) -> T:
    """Run `work`, again if the cache proves damaged. `tip` saves looking the notes up where the caller has."""
    tip = tip or ledger.tip(repo, ledger.LESSONS)

    def attempt(cache: Cache | None) -> T:
        if cache and tip:
            _catch_up(cache, repo, tip)
        library = Library(cache)
        for commit, lines in ledger.waiting(repo, ledger.LESSONS).items():
            for record in filter(None, map(_record, lines)):
                library.add(commit, record)
        return work(library)

    return with_cache(repo, attempt) if tip else attempt(None)


def _catch_up(cache: Cache, repo: Repo, tip: str) -> None:
    db = cache.db
    db.executescript(_SCHEMA)
    if db.execute("SELECT tip FROM lesson_tip").fetchone() == (tip,):
        return
    with cache.writing():
        # Looked up again, so that a slow process never turns back what a quicker one has indexed.
        tip = ledger.tip(repo, ledger.LESSONS) or tip
        (indexed,) = db.execute("SELECT tip FROM lesson_tip").fetchone() or (None,)
        try:
            changed = notes.changed(repo, indexed, tip)
        except GitError:  # The notes were purged since, and their objects pruned.
            db.execute("DELETE FROM lesson_places")
            changed = notes.changed(repo, None, tip)
        db.executemany("DELETE FROM lesson_places WHERE noted = ?", ((commit,) for commit in changed))
        for commit, lines in changed.items():
            for line in lines:
                if record := _record(line):
                    id, digest = _bytes(_subject(record)), short_id(line, length=20)
                    place = _VERDICT_PLACE if isinstance(record, Verdict) else record.time
                    db.execute("INSERT OR IGNORE INTO lesson_lines VALUES (?, ?, ?, ?)", (id, place, digest, line))
                    db.execute("INSERT OR IGNORE INTO lesson_places VALUES (?, ?)", (digest, commit))
                    keys = ((_bytes(key), record.time, id) for key in _keys(record))
                    db.executemany("INSERT OR IGNORE INTO lesson_keys VALUES (?, ?, ?)", keys)
        db.execute("DELETE FROM lesson_tip")
        db.execute("INSERT INTO lesson_tip VALUES (?)", (tip,))


def _record(line: bytes) -> Sighting | Verdict | None:
    data = ledger.parse(line)
    return load(Sighting, data) or load(Verdict, data)


def _subject(record: Sighting | Verdict) -> str:
    return record.target if isinstance(record, Verdict) else record.id


def _keys(record: Sighting | Verdict) -> set[str]:
    if isinstance(record, Verdict):
        return set()
    keys = {PATH + path for path in record.paths}.union(*topics.of_sighting(record))
    return keys | {SIGNATURE + record.signature} if record.signature else keys


# SQLite refuses text that is not Unicode, as a path may be.
def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
