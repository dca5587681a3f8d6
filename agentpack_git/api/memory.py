"""Learning, and reading, rating and sharing what was learned."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentpack_git.errors import NoTaskError, UsageError
from agentpack_git.git.repo import discover
from agentpack_git.progress import Progress, silent

if TYPE_CHECKING:
    from agentpack_git.learning.on_demand import Learned
    from agentpack_git.memory.feedback import Receipt
    from agentpack_git.memory.messages import PastCommit
    from agentpack_git.memory.recall import CommitNotes, PastTask
    from agentpack_git.memory.remembering import Remembered
    from agentpack_git.memory.sharing import Synced
    from agentpack_git.memory.why import Why
    from agentpack_git.store.records.lesson import Lesson
    from agentpack_git.store.records.pack import Outcome

_Place = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Memory:
    tasks: "tuple[PastTask, ...]"
    lessons: "tuple[Lesson, ...]"
    commits: "tuple[PastCommit, ...]" = ()
    """Those whose message matches the query."""
    notice: str = ""
    """Why there may be more to find, or ""."""


def learn(since: str | None = None, *, cwd: _Place = None, progress: Progress = silent) -> "Learned":
    """Learn from the work in progress, or from the commits after `since`. A second run notes nothing more."""
    from agentpack_git.learning import on_demand

    return on_demand.learn(discover(cwd), since, progress)


def remember(
    text: str, about: str | Sequence[str] = (), *, replaces: str | None = None, cwd: _Place = None
) -> "Remembered":
    """Note a short fact about these targets, or about the project. `replaces` is the id of one that it corrects."""
    from agentpack_git.memory import remembering

    targets = [about] if isinstance(about, str) else about
    return remembering.remember(discover(cwd), text, targets, Path(cwd or ".").resolve(), replaces)


def why(target: str, *, limit: int | None = None, cwd: _Place = None) -> "Why":
    """The commits that shaped a target's lines, with their reasons, and the facts about those lines."""
    from agentpack_git.memory.why import why

    return why(discover(cwd), target, Path(cwd or ".").resolve(), limit)


def search_memory(query: str = "", *, task: str | None = None, limit: int | None = 100, cwd: _Place = None) -> Memory:
    """Tasks, lessons and commits that match `query`, best first; without one, the newest tasks and lessons.

    `task` narrows it to what bears on one task: its text, its id, or "auto" for the saved one.
    """
    from agentpack_git.memory import messages, recall

    if limit is not None and limit < 1:
        raise UsageError(f"the limit must be at least 1, not {limit}", "give a larger `--limit`")
    repo = discover(cwd)
    if task == "auto":
        from agentpack_git.api.tasks import current_task

        if (saved := current_task(cwd=cwd)) is None:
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
    notice = recall.notice(repo, searched=bool(query), found=bool(lessons or commits))
    return Memory(tuple(tasks[:limit]), tuple(lessons[:limit]), tuple(commits), notice)


def lesson_feedback(
    helpful: bool, targets: str | Sequence[str] = (), *, note: str = "", cwd: _Place = None
) -> "Receipt":
    """Raise or retire lessons, by default those of the latest `learn`. The start of an id will do."""
    from agentpack_git.memory import feedback
    from agentpack_git.store.records.lesson import HELPFUL, NOT_HELPFUL

    ids = [targets] if isinstance(targets, str) else targets
    return feedback.give(discover(cwd), HELPFUL if helpful else NOT_HELPFUL, ids, note)


def forget(id: str, *, cwd: _Place = None) -> "Receipt":
    """Hide a lesson or a task, in every clone after `sync`. The notes' history still holds it."""
    from agentpack_git.memory import feedback

    return feedback.forget(discover(cwd), id)


def prune_memory(*, cwd: _Place = None) -> "Receipt":
    """Forget the lessons that are retired, or whose code this branch has deleted and no branch or work tree has."""
    from agentpack_git.memory import feedback

    return feedback.prune(discover(cwd))


def show(revision: str = "HEAD", *, cwd: _Place = None) -> "CommitNotes":
    """All that is noted on a commit."""
    from agentpack_git.memory import recall

    repo = discover(cwd)
    return recall.on_commit(repo, repo.resolve(revision))


def outcomes(*, cwd: _Place = None) -> "list[tuple[str, Outcome]]":
    """Each noted commit with the edited files that its task's first pack held and missed, oldest first."""
    from agentpack_git.memory import recall

    return recall.outcomes(discover(cwd))


def sync(
    remote: str | None = None,
    *,
    yes: "bool | Callable[[Synced], bool]" = False,
    fetch_only: bool = False,
    dry_run: bool = False,
    cwd: _Place = None,
) -> "Synced":
    """Exchange notes with a remote. Publishing to it for the first time needs `yes`, or a function that asks."""
    from agentpack_git.memory import sharing

    consent = yes if callable(yes) else lambda _: yes
    return sharing.sync(discover(cwd), remote, consent, fetch_only=fetch_only, dry_run=dry_run)
