"""Lessons from uncommitted work go when a rollback takes that work back, and return when it is undone."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache

from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus
from agentpack_git.memory import ledger
from agentpack_git.store.records.lesson import LessonLine


def withdraw(repo: Repo, rollback: str, heads: Collection[str], paths: Collection[str], since: float) -> None:
    """Hide the drafts on `heads` that were learned from `paths` after `since`, once those files are rolled back."""
    blobs = cache(lambda: corpus.of_work_tree(repo).blobs)

    def is_gone(draft: LessonLine) -> bool:
        undone = [path for path in draft.paths if path in paths]
        if draft.withdrawn or not undone or draft.time < int(since):
            return False
        return any(blobs().get(path) != draft.blobs.get(path) for path in undone)

    _restate(repo, heads, is_gone, rollback)


def reinstate(repo: Repo, rollback: str, heads: Collection[str]) -> None:
    _restate(repo, heads, lambda draft: draft.withdrawn == rollback, "")


def _restate(repo: Repo, heads: Iterable[str], applies: Callable[[LessonLine], bool], withdrawn: str) -> None:
    lines = {}
    for commit, note in ledger.read(repo, ledger.LESSONS, heads).items():
        noted = sorted(ledger.decode(LessonLine, note), key=lambda one: one.time)
        latest = {(one.id, one.key): one for one in noted if one.draft}
        changed = (
            replace(one, withdrawn=withdrawn, time=ledger.time_after([one.time]))
            for one in latest.values()
            if applies(one)
        )
        lines[commit] = list(map(ledger.encode, changed))
    ledger.write(repo, ledger.LESSONS, {commit: note for commit, note in lines.items() if note})
