"""The saved task of the current branch."""

import os
from contextlib import suppress

from agentpack_git import tasks
from agentpack_git.errors import StateError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.store import queue
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State


def current_task(*, cwd: str | os.PathLike[str] | None = None) -> TaskRecord | None:
    repo = _settled(cwd)
    state, branch = State(repo.root), repo.branch()
    if edited := tasks.edited_text(state):
        with suppress(StateError):
            return tasks.save(state, edited, branch, repo.head())
    return tasks.current(state, branch)


def set_task(text: str, *, cwd: str | os.PathLike[str] | None = None) -> TaskRecord:
    """Save a task without packing. The same text keeps its id."""
    repo = _settled(cwd)
    return tasks.save(State(repo.root), text, repo.branch(), repo.head())


def clear_task(*, cwd: str | os.PathLike[str] | None = None) -> TaskRecord | None:
    """End the task, and return it."""
    repo = _settled(cwd)
    return tasks.clear(State(repo.root), repo.branch())


def _settled(cwd: str | os.PathLike[str] | None) -> Repo:
    """A commit's hooks may be about to end the task."""
    repo = discover(cwd)
    queue.wait(repo)
    return repo
