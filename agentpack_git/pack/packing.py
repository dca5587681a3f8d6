"""Making a pack for a work tree: finding its task, gathering what is known, and keeping the result."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

from agentpack_git import config, tasks
from agentpack_git.errors import GitError, StateError, UsageError
from agentpack_git.git import changes as git_changes
from agentpack_git.git.repo import Repo
from agentpack_git.git.worktree import PendingStatus
from agentpack_git.index import corpus as corpora
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import facts
from agentpack_git.pack import last_checks, overview, registry
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.builder import Built, build
from agentpack_git.pack.registry import Requester
from agentpack_git.pack.work_in_progress import usual_base
from agentpack_git.progress import Progress, silent
from agentpack_git.store import events, places
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.style import COMPACT, MARKDOWN, STYLES
from agentpack_git.text import one_line

if TYPE_CHECKING:
    from agentpack_git.pack.lessons import Lessons

_FILES = {MARKDOWN.name: places.CONTEXT, COMPACT.name: places.COMPACT_CONTEXT}


class Occasion(Enum):
    """Why a pack is made, which decides what it leaves behind."""

    ASKED = "asked"
    """A person or an agent wants it: the task is saved or renewed, and the pack becomes the latest."""
    REFRESH = "refresh"
    """The saved task's pack follows the work. It becomes the latest, but does not keep the task alive."""
    PASSING = "passing"
    """Nothing is kept: for a past commit or a benchmark."""


@dataclass(frozen=True)
class Pack:
    text: str
    """What the agent reads, in the format that was asked for. Never over the budget."""
    record: PackRecord
    warnings: tuple[str, ...] = ()
    task: TaskRecord | None = None
    """What it was packed for. None for a lookup, and where nothing is kept."""


def make(
    repo: Repo,
    text: str | None = None,
    *,
    mode: str | None = None,
    budget: int | None = None,
    since: str | None = None,
    at: str | None = None,
    review: bool = False,
    style: str = MARKDOWN.name,
    occasion: Occasion = Occasion.ASKED,
    with_lessons: bool = True,
    requester: Requester | None = None,
    progress: Progress = silent,
    pending: PendingStatus | None = None,
) -> Pack:
    """Pack for `text`; without it, for the saved task, else for the branch's name and the work in progress.

    `budget` or `mode` is room to fill. With neither, the pack is sized to its task, within the settings' budget.
    A review is about the change, and is no task.
    """
    started, settings, state = time.perf_counter(), config.load(repo), State(repo.root)
    if style not in STYLES:
        raise UsageError(f"no format is named '{one_line(style, 40)}'", f"use {' or '.join(STYLES)}")
    filled = budget is not None or mode is not None
    budget = settings.budget(budget, mode)
    if review or since is not None:
        from agentpack_git.pack import review as reviews  # Slow to import, and few packs need it.

        since = usual_base(repo) if since is None else since
    base = None if since is None else repo.resolve(since)
    corpus = (
        corpora.of_work_tree(repo, base, pending) if at is None else corpora.of_commit(repo, repo.resolve(at), base)
    )
    corpus = replace(corpus, exempt=settings.unmasked)
    occasion = Occasion.PASSING if corpus.past else occasion
    position = None if corpus.past else (corpus.branch, corpus.head)
    choice = tasks.choose(repo, text, requester.task if requester else None, position)

    if since is not None and corpus.changes and not review:
        review = reviews.is_asked_for(choice.text, since, corpus.branch)
    saved = None if occasion is Occasion.PASSING or review else choice.task
    failure = last_checks.latest_failure(corpus, saved)
    delta = _delta(corpus, saved)
    passed = last_checks.last_passed(corpus) if with_lessons else ""
    brief = Brief(corpus, choice.text, budget, settings, STYLES[style], saved, failure, delta, filled, passed)
    if review:
        built = reviews.build(brief, since, progress)
    elif (folder := overview.folder_asked_for(brief)) is not None:
        built = overview.Overview(brief, folder).build()
    else:
        built = build(brief, lessons_for(brief) if with_lessons else None, progress)

    warnings = list(settings.warnings)
    if occasion is not Occasion.PASSING:
        warnings += choice.warnings
        try:
            saved = _keep(state, built, saved, occasion)
        except StateError as error:
            warnings.append(f"{error.message}; this pack is not kept, so `retrieve` will not know it")
        _log(state, built, occasion, time.perf_counter() - started)
    if requester:
        requester.task, requester.registry = saved or requester.task, built.registry
    return Pack(built.texts[style], built.registry.pack, tuple(warnings), saved)


def lessons_for(brief: Brief) -> "Lessons | None":
    if (consult := facts.consultation(brief.corpus.repo)) is None:
        return None
    from agentpack_git.pack.lessons import Lessons  # Slow to import, and many repositories have none.

    return Lessons(brief, consult)


def _delta(corpus: Corpus, task: TaskRecord | None) -> list[str]:
    """The files that changed since the task's last pack."""
    if task is None or task.first_pack is None:
        return []
    paths = {*task.packed_dirty, *corpus.dirty}
    then = dict(task.packed_dirty)
    if task.packed_head and corpus.head and task.packed_head != corpus.head:
        with suppress(GitError):  # That commit may have been rewritten and pruned.
            for change in git_changes.between(corpus.repo, task.packed_head, corpus.head):
                then.setdefault(change.path, change.old or "")
                paths.add(change.path)
    return sorted(path for path in corpus.visible(paths) if then.get(path) != corpus.blobs.get(path, ""))


def _keep(state: State, built: Built, task: TaskRecord | None, occasion: Occasion) -> TaskRecord | None:
    # One lock, so that the task, the context and the registry of two packs at once are never mixed.
    with state.lock("pack"):
        if task:
            task = tasks.note_pack(state, task, built.registry.pack, asked=occasion is Occasion.ASKED)
        for style, name in _FILES.items():
            state.write(name, built.texts[style])
        registry.write(state, built.registry)
    return task


def _log(state: State, built: Built, occasion: Occasion, seconds: float) -> None:
    record = built.registry.pack
    event = events.Packed(
        id=record.id,
        task=record.task_id,
        occasion=occasion.value,
        tokens=record.tokens,
        budget=record.budget,
        tokenizer=record.tokenizer,
        files=len(record.files),
        seconds=seconds,
    )
    events.log(state, event)
