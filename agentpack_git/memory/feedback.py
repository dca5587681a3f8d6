"""Raising, retiring and hiding lessons: on someone's word, or because their work was rolled back.

Each change is one more line in the notes, so it conflicts with no other clone's.
"""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

from agentpack_git import tasks
from agentpack_git.errors import AgentpackError, StateError, TargetError, UsageError
from agentpack_git.git import commits
from agentpack_git.git.repo import Repo
from agentpack_git.git.worktree import work_trees
from agentpack_git.index import corpus
from agentpack_git.memory import ledger, recall
from agentpack_git.memory.index import LessonHistory, LessonIndex, with_index
from agentpack_git.memory.reader import LessonReader
from agentpack_git.redact import redact
from agentpack_git.store import places, queue
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import (
    ACTIVE,
    FORGET,
    HELPFUL,
    MAX_TEXT,
    MISS,
    NOT_HELPFUL,
    RETIRED,
    STALE,
    Feedback,
    Lesson,
    LessonLine,
)
from agentpack_git.store.state import State
from agentpack_git.text import one_line

_LEAST_PREFIX = 4
"""How many characters of an id have to be given."""
_MOST_VERSIONS = 20
"""How many of a file's latest versions `prune` searches for code that was uncommitted when its lesson was noted."""
_LIST_THEM = "list the ids with `git agentpack memory`"


@dataclass(frozen=True)
class Receipt:
    ids: tuple[str, ...]
    lessons: tuple[Lesson, ...]
    """The lessons as they stand now, without the forgotten ones."""
    waiting: str
    """Why it could not be noted yet, or "". It counts in this work tree all the same."""


def remember_latest(repo: Repo, ids: Sequence[str]) -> None:
    """Keep the ids of the lessons that feedback without a target is about."""
    with suppress(StateError):
        State(repo.root).write_json(places.LATEST_LESSONS, {"v": 1, "ids": list(ids)})


def give(repo: Repo, verdict: str, targets: Sequence[str] = (), reason: str = "") -> Receipt:
    if verdict not in (HELPFUL, NOT_HELPFUL):
        raise UsageError(f"no feedback is named '{one_line(verdict, 40)}'", f"use {HELPFUL} or {NOT_HELPFUL}")
    queue.wait(repo)
    latest = (State(repo.root).read_json(places.LATEST_LESSONS) or {}).get("ids")
    ids = [lesson_named(repo, target).id for target in targets] or map(str, latest if isinstance(latest, list) else ())
    lessons = recall.lessons_by_id(repo, ids)
    if targets and not lessons:
        raise TargetError(f"no fact has the id '{one_line(targets[0], 40)}'", _LIST_THEM)
    if not lessons:
        raise TargetError("the latest `learn` found no fact", f"name one with `--target ID`; {_LIST_THEM}")
    return note(repo, verdict, {lesson.id: lesson.commit for lesson in lessons}, reason)


def lesson_named(repo: Repo, target: str) -> LessonHistory:
    """The lesson whose id is, or begins with, `target`."""
    id = _expand(target, with_index(repo, LessonIndex.ids), "fact")
    if not (found := with_index(repo, lambda index: index.lessons([id]))):
        raise TargetError(f"no fact has the id '{id}'", _LIST_THEM)
    return found[0]


def forget(repo: Repo, target: str) -> Receipt:
    """Hide a lesson or a task."""
    past = {task.id: task for task in recall.tasks(repo)}
    id = _expand(target, [*with_index(repo, LessonIndex.ids), *past], "fact or task")
    history = with_index(repo, lambda index: index.history(id))
    if history.forgotten:
        return Receipt((id,), (), "")
    if id in past:
        tasks.clear(State(repo.root), repo.branch(), only=id)
    noted_on = list(past[id].commits) if id in past else []
    if history.lines:
        noted_on = history.lines[-1].commits
    # A task that has no commit yet may still be named by a loop that waits for one.
    if not (noted_on := noted_on or list(filter(None, [repo.head()]))):
        return Receipt((id,), (), "")
    # The misses that earlier releases noted quote their task.
    lessons = with_index(repo, lambda index: index.lessons(index.ids())) if id in past else []
    quoting = {one.id: one.lines[-1].commits[-1] for one in lessons if (one.latest.kind, one.latest.key) == (MISS, id)}
    return note(repo, FORGET, {id: noted_on[-1]} | quoting)


def retire_reworded(repo: Repo, commit_of: Mapping[str, str]) -> str:
    """Retire the lessons that their author has put otherwise, unless other work attests them too."""
    histories = with_index(repo, lambda index: index.lessons(commit_of))
    alone = [history.id for history in histories if history.seen == 1 and not history.retired]
    return note(repo, NOT_HELPFUL, {id: commit_of[id] for id in alone}, "its commit message was reworded").waiting


def prune(repo: Repo) -> Receipt:
    """Forget the retired lessons, and those whose code this branch has deleted and nothing else here has."""
    queue.wait(repo)
    if (head := repo.head()) is None:
        return Receipt((), (), "")

    @cache
    def reader_at(commit: str) -> LessonReader:
        return LessonReader(corpus.of_commit(repo, commit))

    def holds(reader: LessonReader, lesson: Lesson) -> bool:
        judged = reader.lesson(histories[lesson.id])
        return judged is not None and judged.status == ACTIVE

    def was_committed(lesson: Lesson) -> bool:
        """Code that this branch never had was not deleted: it may be in a stash, or in someone's uncommitted work."""
        later = (
            commit.oid
            for path in histories[lesson.id].latest.paths
            for commit in reversed(commits.of_file(repo, head, lesson.commit, path, _MOST_VERSIONS))
        )
        return any(holds(reader_at(commit), lesson) for commit in chain([lesson.commit], later))

    histories = {one.id: one for one in with_index(repo, lambda index: index.lessons(index.ids()))}
    # Judged at commits, since the work tree may be sparse or half way through a change.
    lessons = reader_at(head).lessons([one for one in histories.values() if one.retired or not one.latest.draft])
    ours = commits.reachable(repo, {lesson.commit for lesson in lessons}, head)
    gone = [one for one in lessons if one.status == STALE and one.commit in ours and was_committed(one)]
    # Forgetting is for good and for everyone, and this branch may be an experiment.
    elsewhere = chain(
        (LessonReader(corpus.of_work_tree(tree)) for tree in work_trees(repo)),
        (LessonReader(corpus.of_commit(repo, tip)) for tip in commits.other_branches(repo)),
    )
    while gone and (there := next(elsewhere, None)):
        gone = [lesson for lesson in gone if not holds(there, lesson)]
    spent = [*(lesson for lesson in lessons if lesson.status == RETIRED), *gone]
    return note(repo, FORGET, {lesson.id: lesson.commit for lesson in spent}, "pruned")


def note(repo: Repo, verdict: str, commit_of: Mapping[str, str], reason: str = "") -> Receipt:
    """Add one verdict on each of these ids, to the note of its commit."""
    said = with_index(repo, lambda index: [one.time for id in commit_of for one in index.history(id).feedback])
    now = ledger.time_after(said)
    reason = one_line(redact(reason), MAX_TEXT)
    lines: dict[str, list[bytes]] = {}
    for id, commit in commit_of.items():
        record = Feedback(id=short_id(id, verdict, time.time_ns()), target=id, verdict=verdict, note=reason, time=now)
        lines.setdefault(commit, []).append(ledger.encode(record))
    waiting = ledger.write(repo, ledger.LESSONS, lines)
    return Receipt(tuple(commit_of), tuple(recall.lessons_by_id(repo, commit_of)), waiting)


def _expand(target: str, known: Sequence[str], what: str) -> str:
    target = target.strip().strip("[]")
    if target in known:
        return target
    found = {id for id in known if len(target) >= _LEAST_PREFIX and id.startswith(target)}
    if len(found) > 1:
        raise AgentpackError(f"several ids begin with '{one_line(target, 40)}'", "give more of it")
    if not found:
        raise TargetError(f"no {what} has the id '{one_line(target, 40)}'", _LIST_THEM)
    return found.pop()


def withdraw_drafts(repo: Repo, rollback: str, heads: Collection[str], paths: Collection[str], since: float) -> None:
    """Hide the drafts on `heads` that were learned from `paths` after `since`, once those files are rolled back."""
    blobs = cache(lambda: corpus.of_work_tree(repo).blobs)

    def is_gone(draft: LessonLine) -> bool:
        undone = [path for path in draft.paths if path in paths]
        if draft.withdrawn or not undone or draft.time < int(since):
            return False
        return any(blobs().get(path) != draft.blobs.get(path) for path in undone)

    _restate(repo, heads, is_gone, rollback)


def reinstate_drafts(repo: Repo, rollback: str, heads: Collection[str]) -> None:
    """Show the drafts again that a rollback hid, once that rollback is undone."""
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
