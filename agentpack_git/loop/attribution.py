"""Recognising a loop's work: among the user's other files, and after `git switch -c`, a merge or a cherry-pick."""

from collections.abc import Collection, Sequence

from agentpack_git.errors import GitError
from agentpack_git.git import history, worktree
from agentpack_git.git.objects import read_blob
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import tree_state
from agentpack_git.git.snapshot.tree_state import TreeState, covering
from agentpack_git.git.trees import differing, entries
from agentpack_git.index import kinds
from agentpack_git.loop.journals import Journal
from agentpack_git.store.records.loop import IterationRecord

_MOST_BYTES = 2 << 20
"""A larger file is not compared line by line, as that would be slow."""


def holds_work_of(
    repo: Repo, journal: Journal, branch: str | None, base: str | None, tree: str, paths: Collection[str]
) -> bool:
    """Whether a branch's changes to `paths`, from `base` to `tree`, take in a loop's work."""
    if not journal.is_recent or not (shared := journal.share_of(paths)):
        return False
    if journal.branch != branch and not survives(repo, journal.iterations, tree, paths):
        return False
    if not base or not journal.head or history.merge_base(repo, journal.head, base) != journal.head:
        return True
    return not shared <= differing(repo, journal.head, base)


def with_hidden_work(repo: Repo, seen: TreeState, loops: Sequence[Journal]) -> TreeState:
    """Add the code that a runner made and then had Git ignore, since that is uncommitted work."""
    ignored = set(seen.ignored)
    hidden = {
        path for journal in loops for path in journal.paths if kinds.is_own_code(path) and covering(ignored, path)
    }
    return tree_state.read(repo, also=hidden) if hidden else seen


def predating(repo: Repo, seen: TreeState, loops: Sequence[Journal]) -> set[str]:
    """The files that Git does not watch, that were there before the task, and that are no part of its work."""
    began = min((journal.created for journal in loops), default=0)
    known = {path: entry for journal in loops for path, entry in journal.untracked.items()}
    worked_on = {path for journal in loops for path in journal.paths}
    held, older = entries(repo, seen.tree), set()
    for path in (*seen.untracked, *seen.unwatched):
        if path in known:
            if known[path] == str(held.get(path)) or not (path in worked_on or kinds.is_own_code(path)):
                older.add(path)
        elif worktree.is_untouched_since(repo, path, began):
            older.add(path)
    return older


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
    """A blob's lines without white space, which a formatter may move, and without those as short as a bracket."""
    data = read_blob(repo, blob, _MOST_BYTES) if blob else None
    return {bare for line in (data or b"").splitlines() if len(bare := b"".join(line.split())) > 2}
