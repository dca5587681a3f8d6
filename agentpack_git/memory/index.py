"""The lessons in the notes, indexed in the cache so that a pack reads only the few that bear on its task."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from agentpack_git.errors import GitError
from agentpack_git.git import notes
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.memory import ledger, topics
from agentpack_git.store.records.codec import load, short_id
from agentpack_git.store.records.lesson import FACTS, FORGET, HELPFUL, NOT_HELPFUL, Feedback, LessonLine

T = TypeVar("T")

FACT_WORD, SIGNATURE, CITES_LINES = "fact:", "signature:", "lines:"
"""The prefixes of a lesson's keys: a term of a fact, the failure that was fixed, and a file whose lines are cited."""
_CITES = "cites:"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS noted_lines (id BLOB, time REAL, digest TEXT, line BLOB, UNIQUE (id, time, digest));
CREATE TABLE IF NOT EXISTS noted_commits (digest TEXT, oid TEXT, PRIMARY KEY (digest, oid)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS noted_by_commit ON noted_commits (oid);
CREATE TABLE IF NOT EXISTS noted_keys (key BLOB, time REAL, id BLOB, PRIMARY KEY (key, time, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS noted_tip (tip TEXT);
"""
_LINES = """
SELECT line, (SELECT group_concat(oid) FROM (SELECT oid FROM noted_commits WHERE digest = l.digest LIMIT 100))
FROM noted_lines AS l WHERE id = ?1 ORDER BY time DESC
LIMIT ?2 + (SELECT count(*) FROM noted_lines WHERE id = ?1 AND time = ?3)
"""
_FEEDBACK_TIME = math.inf
"""Feedback is filed as newer than any other line, since a limit must never leave it out."""
_ALL = 1 << 40
_PER_KEY = 200
"""How many of the newest lessons with one key are found."""


class NotedLine(NamedTuple):
    line: LessonLine
    commits: list[str]
    """The commits whose notes hold the line. A rewrite leaves it on the old commit too."""


@dataclass(frozen=True)
class LessonHistory:
    """All that the notes say under one id, oldest first."""

    id: str
    lines: list[NotedLine]
    feedback: list[Feedback]
    withdrawn: dict[str, LessonLine]
    """The drafts whose work was rolled back, by key. They are not among the lines."""

    @property
    def latest(self) -> LessonLine:
        return self.lines[-1].line

    @property
    def seen(self) -> int:
        return len({line.key for line, _ in self.lines})

    @property
    def forgotten(self) -> bool:
        return any(said.verdict == FORGET for said in self.feedback)

    @property
    def retired(self) -> bool:
        """The last word counts, so `helpful` brings a lesson back."""
        verdicts = [said.verdict for said in self.feedback if said.verdict in (HELPFUL, NOT_HELPFUL)]
        return verdicts[-1:] == [NOT_HELPFUL]


class LessonIndex:
    """The noted lessons, with others laid over them that are not noted yet, or never will be."""

    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache
        self._added: defaultdict[str, list[tuple[LessonLine | Feedback, list[str]]]] = defaultdict(list)
        self._keys: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, commit: str, record: LessonLine | Feedback) -> None:
        """Lay a record over the noted ones, in memory only."""
        self._added[_lesson_id(record)].append((record, [commit]))
        for key in _keys(record):
            self._keys[key].append(record.id)

    def ids(self) -> list[str]:
        stored = (_text(id) for (id,) in self._select("SELECT DISTINCT id FROM noted_lines"))
        return list(dict.fromkeys((*stored, *self._added)))

    def history(self, id: str, newest: int = _ALL) -> LessonHistory:
        """What is noted under an id, with all its lines or only so many of the `newest`."""
        rows = self._select(_LINES, _bytes(id), newest, _FEEDBACK_TIME)
        records = [(_record(line), commits.split(",")) for line, commits in rows if commits]
        records += self._added.get(id, ())
        feedback = {record for record, _ in records if isinstance(record, Feedback)}
        lines = [NotedLine(record, commits) for record, commits in records if isinstance(record, LessonLine)]
        lines.sort(key=lambda noted: (noted.line.time, noted.line.key, noted.line.text))
        # What was committed replaces its draft, and so does a later draft.
        committed = {line.key for line, _ in lines if not line.draft}
        drafts = {line.key: line for line, _ in lines if line.key not in committed}
        standing = [draft for draft in drafts.values() if not draft.withdrawn]
        return LessonHistory(
            id,
            [noted for noted in lines if not noted.line.draft or noted.line in standing],
            sorted(feedback, key=lambda said: (said.time, said.id)),
            {key: draft for key, draft in drafts.items() if draft.withdrawn},
        )

    def lessons(self, ids: Iterable[str], newest: int = _ALL) -> list[LessonHistory]:
        """Those of `ids` that are lessons, and not forgotten."""
        histories = (self.history(id, newest) for id in ids)
        return [history for history in histories if history.lines and not history.forgotten]

    def sizes(self, ids: Iterable[str]) -> Iterator[tuple[str, float, float]]:
        """Each id with upper bounds for the number of its lines and for the time of its newest. No line is read."""
        for id in ids:
            query = "SELECT count(*), max(time) FROM noted_lines WHERE id = ?"
            lines, time = (math.inf, math.inf) if id in self._added else self._select(query, _bytes(id))[0]
            yield id, lines, time

    def having(self, key: str) -> list[str]:
        """The ids with this key, newest first."""
        rows = self._select("SELECT id FROM noted_keys WHERE key = ? ORDER BY time DESC LIMIT ?", _bytes(key), _PER_KEY)
        return list(dict.fromkeys((*reversed(self._keys.get(key, ())), *(_text(id) for (id,) in rows))))

    def matching(self, keys: Iterable[str], limit: int) -> list[str]:
        """The ids that have the most of `keys`; a rare key counts for more."""
        scores: Counter[str] = Counter()
        for key in sorted(keys):
            ids = self.having(key)
            scores.update(dict.fromkeys(ids, 2 * _PER_KEY - min(len(ids), _PER_KEY)))
        return [id for id, _ in scores.most_common(limit)]

    def cited(self) -> list[tuple[str, str]]:
        """Each (path, name) that a fact cites, as it was noted."""
        first = _bytes(_CITES)
        rows = self._select("SELECT DISTINCT key FROM noted_keys WHERE key > ? AND key < ?", first, first + b"\xff")
        keys = {_text(key) for (key,) in rows} | {key for key in self._keys if key.startswith(_CITES)}
        parted = (key.removeprefix(_CITES).partition("\0") for key in sorted(keys))
        return [(path, name) for path, _, name in parted]

    def citing(self, path: str, name: str) -> list[str]:
        return self.having(_citation_key(path, name))

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._cache.db.execute(query, values).fetchall() if self._cache else []


def with_index(repo: Repo, work: Callable[[LessonIndex], T], tip: str | None = None) -> T:
    """Run `work` on the index, and again if the cache proves damaged. A caller that knows the `tip` can pass it."""
    tip = tip or ledger.tip(repo, ledger.LESSONS)

    def attempt(cache: Cache | None) -> T:
        if cache and tip:
            _catch_up(cache, repo, tip)
        index = LessonIndex(cache)
        for commit, lines in ledger.waiting(repo, ledger.LESSONS).items():
            for record in filter(None, map(_record, lines)):
                index.add(commit, record)
        return work(index)

    return with_cache(repo, attempt) if tip else attempt(None)


def _catch_up(cache: Cache, repo: Repo, tip: str) -> None:
    db = cache.db
    db.executescript(_SCHEMA)
    if db.execute("SELECT tip FROM noted_tip").fetchone() == (tip,):
        return
    with cache.writing():
        # The tip is looked up again, so that a slow process cannot undo what a quicker one has indexed.
        tip = ledger.tip(repo, ledger.LESSONS) or tip
        (indexed,) = db.execute("SELECT tip FROM noted_tip").fetchone() or (None,)
        try:
            changed = notes.changed(repo, indexed, tip)
        except GitError:  # The notes were purged since, and their objects pruned.
            db.execute("DELETE FROM noted_commits")
            changed = notes.changed(repo, None, tip)
        db.executemany("DELETE FROM noted_commits WHERE oid = ?", ((commit,) for commit in changed))
        for commit, lines in changed.items():
            for line in lines:
                _insert(cache, commit, line)
        db.execute("DELETE FROM noted_tip")
        db.execute("INSERT INTO noted_tip VALUES (?)", (tip,))


def _insert(cache: Cache, commit: str, line: bytes) -> None:
    if (record := _record(line)) is None:
        return
    id, digest = _bytes(_lesson_id(record)), short_id(line, length=20)
    time = _FEEDBACK_TIME if isinstance(record, Feedback) else record.time
    cache.db.execute("INSERT OR IGNORE INTO noted_lines VALUES (?, ?, ?, ?)", (id, time, digest, line))
    cache.db.execute("INSERT OR IGNORE INTO noted_commits VALUES (?, ?)", (digest, commit))
    keys = ((_bytes(key), time, id) for key in _keys(record))
    cache.db.executemany("INSERT OR IGNORE INTO noted_keys VALUES (?, ?, ?)", keys)


@lru_cache(maxsize=1000)  # A pack asks several questions, which lead to the same lines.
def _record(line: bytes) -> LessonLine | Feedback | None:
    data = ledger.parse(line)
    return load(LessonLine, data) or load(Feedback, data)


def _lesson_id(record: LessonLine | Feedback) -> str:
    return record.target if isinstance(record, Feedback) else record.id


def _keys(record: LessonLine | Feedback) -> set[str]:
    if isinstance(record, Feedback):
        return set()
    if record.kind in FACTS:
        words = {FACT_WORD + term for term in topics.of_text(topics.own_words(record))}
        lines = {CITES_LINES + citation.path for citation in record.cited if citation.is_of_lines}
        return words | lines | {_citation_key(citation.path, citation.name) for citation in record.cited}
    return {SIGNATURE + record.signature} if record.signature else set()


def _citation_key(path: str, name: str) -> str:
    return f"{_CITES}{path}\0{name}"


# SQLite refuses text that is not Unicode, as a path may be.
def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
