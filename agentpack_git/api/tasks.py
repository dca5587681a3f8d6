"""The saved task of the current branch."""

import os

from agentpack_git import tasks
from agentpack_git.git.repo import discover
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State


def current_task(*, cwd: str | os.PathLike[str] | None = None) -> TaskRecord | None:
    return tasks.choose(discover(cwd), None).task


def set_task(text: str, *, cwd: str | os.PathLike[str] | None = None) -> TaskRecord:
    """Save a task without packing. The same text keeps its id."""
    repo = discover(cwd)
    return tasks.store(State(repo.root), tasks.named(repo, text))


def clear_task(*, cwd: str | os.PathLike[str] | None = None) -> TaskRecord | None:
    """End the task, and return it."""
    repo = discover(cwd)
    task = tasks.current(repo)
    tasks.clear(State(repo.root), repo.branch())
    return task
