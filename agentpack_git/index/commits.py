"""Recent history as the ranking reads it: what each commit said, and which of today's paths it changed."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from agentpack_git.git import commits, history
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache
from agentpack_git.index.terms import terms
from agentpack_git.progress import Progress
from agentpack_git.store.records.codec import short_id

DEPTH = 4000
"""How many of the latest commits are read. Older ones say little about today's files."""
SWEEP = 30
"""A commit that changes more files is a reformat or the like, and says nothing about any of them."""

_BATCH = 1000
"""How many commits one git command reads, between two reports of progress."""
_Row = tuple[str, tuple[str, ...], tuple[tuple[str, str], ...]]
"""One commit: the terms of its subject, the paths that it edited, and the files that it moved."""
_Digest = list[tuple[str, str]]
"""For each commit, newest first: the terms of its subject, and today's names of its edited files, joined by NULs."""
_Ages = tuple[dict[str, bytes], dict[str, bytes]]
"""The ages of the commits that say each term, and of those that changed each path. Each age takes two bytes."""


class History:
    """The recent commits. Each goes by its age, and the newest has the age 0."""

    def __init__(self, digest: _Digest, ages: _Ages) -> None:
        self._commits = _with_edits(digest)
        self._by_term, self._by_path = ages

    def __len__(self) -> int:
        return len(self._commits)

    def paths(self, age: int) -> list[str]:
        return self._commits[age][1].split("\0")

    def changes(self, path: str) -> int:
        return len(self._by_path.get(path, b"")) // 2

    def touching(self, path: str) -> list[int]:
        return list(array("H", self._by_path.get(path, b"")))

    def saying(self, wanted: set[str]) -> list[tuple[int, set[str], int]]:
        """(age, the wanted terms in its subject, the subject's length) for each commit that has any."""
        said: defaultdict[int, set[str]] = defaultdict(set)
        for term in wanted:
            for age in array("H", self._by_term.get(term, b"")):
                said[age].add(term)
        return [(age, said[age], self._commits[age][0].count(" ") + 1) for age in sorted(said)]


_latest: dict[tuple[str, str], History] = {}
"""The latest history, for a process that packs again and again."""


def load(cache: Cache, repo: Repo, head: str | None, progress: Progress) -> History:
    if head is None:
        return History([], ({}, {}))
    topic = f"digests of commits {short_id(history.depth_mark(repo))}"

    def read() -> tuple[_Digest, _Ages]:
        digest = _extended(cache, repo, head, topic, progress)
        digest = digest or _digest(_rows(cache, repo, history.recent(repo, head, DEPTH), progress))
        kept = _with_edits(digest)
        return digest, (_inverted(said.split() for said, _ in kept), _inverted(paths.split("\0") for _, paths in kept))

    if (found := _latest.get((topic, head))) is None:
        _latest.clear()
        found = _latest[topic, head] = History(*cache.memo(topic, head, read))
    return found


def _with_edits(digest: _Digest) -> _Digest:
    return [commit for commit in digest if commit[1]]


def _inverted(rows: Iterable[list[str]]) -> dict[str, bytes]:
    ages: defaultdict[str, array[int]] = defaultdict(partial(array, "H"))
    for age, keys in enumerate(rows):
        for key in set(keys):
            ages[key].append(age)
    return {key: packed.tobytes() for key, packed in ages.items()}


def _extended(cache: Cache, repo: Repo, head: str, topic: str, progress: Progress) -> _Digest | None:
    """An earlier digest with the commits since then put in front. None if there is none, or if they moved files."""
    known = set(cache.keys(topic))
    line = history.straight_line(repo, head, 100) if known else []
    base = next((commit for commit in line if commit in known), None)
    if base is None or (old := cache.recall(topic, [base]).get(base)) is None:
        return None
    rows = _rows(cache, repo, line[: line.index(base)], progress)
    return None if any(moves for _, _, moves in rows) else [*_digest(rows), *old[0]][:DEPTH]


def _rows(cache: Cache, repo: Repo, oids: list[str], progress: Progress) -> list[_Row]:
    rows: dict[str, _Row] = cache.recall("commit", oids)
    new = [oid for oid in oids if oid not in rows]
    for start in range(0, len(new), _BATCH):
        progress("Reading history", start, len(new))
        skimmed = commits.skim(repo, new[start : start + _BATCH])
        read = {
            commit.oid: (
                " ".join(dict.fromkeys(terms(commit.message.partition("\n\n")[0][:300]))),
                commit.edited if len(commit.edited) <= SWEEP else (),
                tuple((change.old_path, change.path) for change in commit.changes if change.renamed),
            )
            for commit in skimmed
        }
        # At a shallow clone's edge a commit has no parents yet, and so no changes.
        cache.remember(
            "commit", {commit.oid: read[commit.oid] for commit in skimmed if commit.parents}, keep=10 * DEPTH
        )
        rows |= read
    return [rows[oid] for oid in oids if oid in rows]


def _digest(rows: list[_Row]) -> _Digest:
    digest, today = [], dict[str, str]()
    for subject, paths, moves in rows:
        digest.append((subject, "\0".join(today.get(path, path) for path in paths)))
        # A commit's moves are applied all at once, since two files may have swapped names.
        today |= {old: today.get(new, new) for old, new in moves}
    return digest
