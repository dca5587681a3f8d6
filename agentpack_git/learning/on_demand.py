"""`learn`: what the hooks do at each commit, done now for work in progress or for a stretch of history."""

import time
from dataclasses import dataclass

from agentpack_git import tasks
from agentpack_git.git import commits
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.learning import credit, learner, lesson_sources
from agentpack_git.learning.changeset import Changeset
from agentpack_git.memory import feedback, ledger, messages, recall
from agentpack_git.progress import Progress, silent
from agentpack_git.store import queue
from agentpack_git.store.records.lesson import Lesson, LessonLine
from agentpack_git.store.records.task import TaskRecord

_RECENT = 200
"""How many of the newest commits are read with their changes, since they may hold the fix of a check."""


@dataclass(frozen=True)
class Learned:
    lessons: tuple[Lesson, ...]
    """All that the work teaches, new or not, so that a second run gives the same list."""
    new: tuple[str, ...]
    """The ids of those that this run added to."""
    commits: int
    waiting: str = ""
    """Why the lessons could not be noted yet, or ""."""


def learn(repo: Repo, since: str | None = None, progress: Progress = silent) -> Learned:
    """Study the uncommitted work and the commits after `since`: by default the task's commits, or else the last."""
    base = None if since is None else repo.resolve(since)
    queue.wait(repo)
    ledger.flush(repo)
    corpus = corpora.of_work_tree(repo)
    if (head := corpus.head) is None:
        return Learned((), (), 0)
    task = tasks.of_branch(repo, corpus.branch)
    own = _commits_of(repo, task, head) if task else []
    # The commit that work in progress merely began from is not part of it.
    recent = own or ([] if task and corpus.dirty else [head])
    oids = commits.between(repo, base, head) if base else recent
    packed = ledger.read(repo, ledger.PACKS, oids)

    studied = []
    for commit in commits.details(repo, _worth_reading(repo, oids, own)):
        made_here = commit.oid in own and credit.is_own_work(commit)
        studied.append(Changeset.of_commit(corpus, commit))
        if made_here and commit.oid not in packed:
            learner.note_outcome(credit.judge(studied[-1], task), time.time())
        # This is needed even after the hooks have run, since a runner may commit before its loop has a record.
        if made_here or commit.oid == head:
            learner.note_loops(repo, commit, corpus.branch, commit.time + 1, own=made_here)
    studied.append(Changeset.in_progress(corpus, head))
    taught = learner.note_lessons(corpus, studied, progress)

    noted = ledger.read(repo, ledger.LESSONS, oids)
    earlier = (one.id for oid in oids for one in ledger.decode(LessonLine, noted.get(oid, ())) if not one.draft)
    lessons = recall.lessons_by_id(repo, sorted({*earlier, *taught.ids}))
    lessons.sort(key=lambda lesson: -lesson.time)
    feedback.remember_latest(repo, [lesson.id for lesson in lessons])
    return Learned(tuple(lessons), taught.new, len(oids), taught.waiting)


def _worth_reading(repo: Repo, oids: list[str], own: list[str]) -> list[str]:
    """An older commit teaches only by its message, which is far quicker to read than its changes."""
    chosen = {*own, *oids[-_RECENT:]}
    for commit in commits.messages(repo, oids[:-_RECENT]):
        if lesson_sources.trailers(commit.message) or messages.as_revert(commit):
            chosen.add(commit.oid)
    return [oid for oid in oids if oid in chosen]


def _commits_of(repo: Repo, task: TaskRecord, head: str) -> list[str]:
    """The commits made on this branch since the task's first pack. The reflog tells them from pulled ones."""
    if task.first_pack is None:
        return []
    actions = commits.reflog(repo, f"refs/heads/{task.branch}" if task.branch else "HEAD")
    since = commits.between(repo, task.first_pack.head, head)
    return [oid for oid in since if actions.get(oid) in credit.MADE_HERE]
