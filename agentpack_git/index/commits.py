"""Recent history as the ranking reads it: what each commit said, and which of today's paths it changed."""

from collections import Counter
from functools import cached_property
from itertools import compress, count, repeat
from operator import contains

from agentpack_git.git import commits, history, renames
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache
from agentpack_git.index.terms import terms
from agentpack_git.progress import Progress
from agentpack_git.store.records.codec import short_id

DEPTH = 4000
SWEEP = 30
"""A commit that changes more files is a reformat or the like, and says nothing about any of them."""

_BATCH = 1000
_Row = tuple[str, tuple[str, ...], tuple[tuple[str, str], ...]]
_Digest = tuple[list[str], list[str], dict[str, int], bytes]
"""The fields of a `History`, and for each commit that was read whether it is among them."""


class History:
    """Commits by age: 0 is the newest."""

    def __init__(self, subjects: list[str], paths: list[str], changes: dict[str, int]) -> None:
        # Joined text loads from the cache at once and is searched in C.
        self._subjects = subjects
        self._paths = paths
        self.changes = changes
        """How many commits changed each path."""

    def __len__(self) -> int:
        return len(self._paths)

    def paths(self, age: int) -> list[str]:
        return self._paths[age][1:-1].split("\0")

    def touching(self, path: str) -> list[int]:
        if path not in self.changes:
            return []
        return list(compress(count(), map(contains, self._paths, repeat(f"\0{path}\0"))))

    @cached_property
    def _words(self) -> list[list[str]]:
        return list(map(str.split, self._subjects))

    def saying(self, wanted: set[str]) -> list[tuple[int, set[str], int]]:
        """(age, the wanted terms in its subject, the subject's length) for each commit that has any."""
        split = enumerate(self._words)
        return [(age, wanted.intersection(words), len(words)) for age, words in split if not wanted.isdisjoint(words)]


def load(cache: Cache, repo: Repo, head: str | None, progress: Progress) -> History:
    if head is None:
        return History([], [], {})
    topic = f"history {short_id(history.depth_mark(repo))}"
    digest = cache.recall(topic, [head]).get(head)
    if digest is None:
        digest = _extended(cache, repo, head, topic, progress)
        digest = digest or _digest(_rows(cache, repo, history.recent(repo, head, DEPTH), progress))
        cache.remember(topic, {head: digest}, keep=8)
    return History(*digest[:3])


def _extended(cache: Cache, repo: Repo, head: str, topic: str, progress: Progress) -> _Digest | None:
    """After a few plain commits, the digest is an earlier one with those put in front."""
    known = set(cache.keys(topic))
    line = history.straight_line(repo, head, 100) if known else []
    base = next((commit for commit in line if commit in known), None)
    if base is None or (old := cache.recall(topic, [base]).get(base)) is None:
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
                tuple(renames.among(commit.changes)),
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
    trail = renames.Trail()
    for subject, paths, moves in rows:
        if paths:
            current = [trail.latest(path) for path in paths]
            subjects.append(subject)
            joined.append("\0".join(("", *current, "")))
            changed += current
        if moves:
            trail.step_back(moves)
    return subjects, joined, dict(Counter(changed)), bytes(bool(paths) for _, paths, _ in rows)
