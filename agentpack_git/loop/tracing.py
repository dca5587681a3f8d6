"""Recognising a loop's work away from its branch: after `git switch -c`, a merge or a cherry-pick."""

from collections.abc import Collection, Sequence

from agentpack_git.errors import GitError
from agentpack_git.git.objects import read_blob
from agentpack_git.git.repo import Repo
from agentpack_git.git.trees import entries
from agentpack_git.store.records.loop import IterationRecord

_MOST_BYTES = 2 << 20


def survives(repo: Repo, iterations: Sequence[IterationRecord], tree: str, paths: Collection[str]) -> bool:
    """Whether one of `paths` in `tree` is as the iterations left it, or has most of their changes to its lines."""
    done = [iteration for iteration in iterations if iteration.after]
    if not (shared := {path for iteration in done for path in iteration.paths if path in paths}):
        return False
    try:
        sides = [entries(repo, side) for side in (done[0].before, done[-1].after, tree)]
    except GitError:  # Its snapshots have been pruned.
        return False
    return any(_shows(repo, *(side[path].oid if path in side else "" for side in sides)) for path in shared)


def _shows(repo: Repo, before: str, after: str, now: str) -> bool:
    if now in (before, after):
        return now != before
    old, new, held = (_lines(repo, blob) for blob in (before, after, now))
    kept = len((new - old) & held) + len(old - new - held)
    return 2 * kept > len(old ^ new)


def _lines(repo: Repo, blob: str) -> set[bytes]:
    """Without white space, which a formatter may have moved, and without lone brackets, which any change has."""
    data = read_blob(repo, blob, _MOST_BYTES) if blob else None
    return {bare for line in (data or b"").splitlines() if len(bare := b"".join(line.split())) > 2}
