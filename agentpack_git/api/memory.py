"""Searching and rating what was learned."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentpack_git.errors import NoTaskError, UsageError
from agentpack_git.git.repo import discover

if TYPE_CHECKING:
    from agentpack_git.memory.feedback import Receipt
    from agentpack_git.memory.messages import PastCommit
    from agentpack_git.memory.recall import PastTask
    from agentpack_git.store.records.lesson import Lesson
    from agentpack_git.transcripts.search import Said

_Place = str | os.PathLike[str] | None
_MOST_SAID = 5
"""Excerpts of conversations in one answer. Each may take 300 tokens."""


@dataclass(frozen=True)
class Memory:
    tasks: "tuple[PastTask, ...]"
    lessons: "tuple[Lesson, ...]"
    commits: "tuple[PastCommit, ...]" = ()
    """Those whose message matches the query."""
    notice: str = ""
    """Why there may be more to find, or ""."""
    conversations: "tuple[Said, ...]" = ()
    """What was said about the query in this repository's conversations."""


def search_memory(query: str = "", *, task: str | None = None, limit: int | None = 100, cwd: _Place = None) -> Memory:
    """Tasks, lessons and commits that match `query`, best first; without one, the newest tasks and lessons.

    `task` narrows it to what bears on one task: its text, its id, or "auto" for the saved one.
    """
    from agentpack_git.memory import messages, recall
    from agentpack_git.transcripts import search

    if limit is not None and limit < 1:
        raise UsageError(f"the limit must be at least 1, not {limit}", "give a larger `--limit`")
    repo = discover(cwd)
    if task == "auto":
        from agentpack_git.tasks import choose

        if (saved := choose(repo, None).task) is None:
            raise NoTaskError("no task is saved", 'name one: `git agentpack memory --task "TEXT"`')
        task = saved.text
    elif task:
        task = next((past.text for past in recall.tasks(repo) if past.id == task), task)
    if task:
        tasks, lessons = recall.tasks(repo, task), recall.lessons(repo, task)
    else:
        tasks, lessons = recall.tasks(repo, query, limit), recall.lessons(repo, query, limit)
    if task and query:
        matching = {found.id for found in recall.tasks(repo, query)} | {one.id for one in recall.lessons(repo, query)}
        tasks, lessons = [one for one in tasks if one.id in matching], [one for one in lessons if one.id in matching]
    commits = messages.search(repo, query, limit)
    said = search.search(repo, query, min(limit or _MOST_SAID, _MOST_SAID))
    notice = recall.notice(repo, searched=bool(query), found=bool(lessons or commits or said))
    return Memory(tuple(tasks[:limit]), tuple(lessons[:limit]), tuple(commits), notice, tuple(said))


def lesson_feedback(
    helpful: bool, targets: str | Sequence[str] = (), *, note: str = "", cwd: _Place = None
) -> "Receipt":
    """Raise or retire lessons, by default those of the latest `learn`. The start of an id will do."""
    from agentpack_git.memory import feedback
    from agentpack_git.store.records.lesson import HELPFUL, NOT_HELPFUL

    ids = [targets] if isinstance(targets, str) else targets
    return feedback.give(discover(cwd), HELPFUL if helpful else NOT_HELPFUL, ids, note)
