"""Recent history as the ranking reads it: what each commit said, and which of today's paths it changed."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial

from agentpack_git.git import changes, commits, history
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
_Digest = tuple[list[str], list[str], dict[str, int], bytes]
"""The first three arguments of a `History`, and a byte for each commit that was read: 1 if it was kept."""
_Ages = tuple[dict[str, bytes], dict[str, bytes]]
"""The ages of the commits that say each term, and of those that changed each path."""


class History:
    """The recent commits. Each goes by its age, and the newest has the age 0."""

    def __init__(self, subjects: list[str], paths: list[str], changes: dict[str, int], ages: _Ages) -> None:
        # Joined text and packed numbers load from the cache at once.
        self._subjects = subjects
        self._paths = paths
        self._by_term, self._by_path = ages
        self.changes = changes
        """How many commits changed each path."""

    def __len__(self) -> int:
        return len(self._paths)

    def paths(self, age: int) -> list[str]:
        return self._paths[age][1:-1].split("\0")

    def touching(self, path: str) -> list[int]:
        return list(array("H", self._by_path.get(path, b"")))

    def saying(self, wanted: set[str]) -> list[tuple[int, set[str], int]]:
        """(age, the wanted terms in its subject, the subject's length) for each commit that has any."""
        said: defaultdict[int, set[str]] = defaultdict(set)
        for term in wanted:
            for age in array("H", self._by_term.get(term, b"")):
                said[age].add(term)
        return [(age, said[age], self._subjects[age].count(" ") + 1) for age in sorted(said)]


_latest: dict[tuple[Repo, str, str], History] = {}
"""The latest history, for a process that packs again and again."""


def load(cache: Cache, repo: Repo, head: str | None, progress: Progress) -> History:
    if head is None:
        return History([], [], {}, ({}, {}))
    topic = f"commits by age {short_id(history.depth_mark(repo))}"
    if known := _latest.get(key := (repo, topic, head)):
        return known
    digest, ages = cache.recall(topic, [head]).get(head, (None, None))
    if digest is None:
        digest = _extended(cache, repo, head, topic, progress)
        digest = digest or _digest(_rows(cache, repo, history.recent(repo, head, DEPTH), progress))
        subjects, paths = digest[:2]
        ages = _inverted(map(str.split, subjects)), _inverted(joined[1:-1].split("\0") for joined in paths)
        cache.remember(topic, {head: (digest, ages)}, keep=8)
    _latest.clear()
    _latest[key] = known = History(digest[0], digest[1], digest[2], ages)
    return known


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
    if base is None or (old := cache.recall(topic, [base]).get(base, (None, None))[0]) is None:
        return None
    rows = _rows(cache, repo, line[: line.index(base)], progress)
    if any(moves for _, _, moves in rows):
        return None
    new = _digest(rows)
    subjects, paths, changes, useful = new[0] + old[0], new[1] + old[1], Counter(old[2]), new[3] + old[3]
    changes.update(new[2])
    for _ in range(sum(useful[DEPTH:])):
        subjects.pop()
        changes.subtract(paths.pop()[1:-1].split("\0"))
    return subjects, paths, dict(+changes), useful[:DEPTH]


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
                tuple(changes.renames_among(commit.changes)),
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
    subjects, joined, changed = [], [], []
    trail = changes.Trail()
    for subject, paths, moves in rows:
        if paths:
            current = [trail.latest(path) for path in paths]
            subjects.append(subject)
            joined.append("\0".join(("", *current, "")))
            changed += current
        if moves:
            trail.step_back(moves)
    return subjects, joined, dict(Counter(changed)), bytes(bool(paths) for _, paths, _ in rows)
