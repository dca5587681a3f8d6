"""The current task: the one answer to "what is being worked on here?", and to "does this text start a task?".

Each branch has at most one saved task, in `.agentpack/tasks/`. `task.md` mirrors the one that was last saved or packed.
People may edit it: text there that we did not write becomes the task of the branch that it is first seen on.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from agentpack_git import task_wording
from agentpack_git.errors import StateError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.redact import redact
from agentpack_git.store import places, queue
from agentpack_git.store.records.codec import load, short_id
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State, parse_object
from agentpack_git.text import one_line, well_formed

MAX_CHARACTERS = 1_000_000
LIFETIME = 24 * 3600
"""Seconds without a request for its pack, after which a task is taken for forgotten."""


class Basis(NamedTuple):
    """The text that a pack is made for, and the task that it belongs to."""

    text: str
    """It is masked. It is empty where nothing was given and no task is saved."""
    task: TaskRecord | None
    """None for a lookup. A new task is not saved until `note_pack` is called."""
    warnings: tuple[str, ...] = ()


def clean(text: str, what: str = "the task") -> str:
    """A task as it is stored and shown."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{what} is longer than the limit of {MAX_CHARACTERS:,} characters", "shorten it")
    text = well_formed(text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").removeprefix("\ufeff")
    return redact(text.strip())


def current(repo: Repo) -> TaskRecord | None:
    """The task of the branch that is checked out."""
    return of_branch(repo, repo.branch())


Position = tuple[str | None, str | None]
"""A work tree's branch and its commit."""


def of_branch(repo: Repo, branch: str | None) -> TaskRecord | None:
    """The task of a branch, or of the detached HEAD, once the hooks are done and an edit of `task.md` is adopted."""
    queue.wait(repo)  # A commit's hooks may be about to end the task.
    state = State(repo.root)
    if _is_edited(state) and branch == repo.branch():
        return _adopt(state, branch, repo.head())
    return _saved(state, branch)


def at_commit(
    repo: Repo, branch: str | None, seen: TaskRecord | None, when: float, parent: str | None
) -> TaskRecord | None:
    """The task at the time `when` of a commit.

    `seen` is the saved task that the commit's hook copied. An edit of `task.md` from before the commit takes its place,
    and so does a task that was begun by then and saved only afterwards.
    """
    state = State(repo.root)
    pending = _is_edited(state) and _edited_at(state) <= when
    saved = _adopt(state, branch, parent) if pending else _saved(state, branch)
    replaced = saved and saved.created <= when and (seen is None or saved.created > seen.created)
    return saved if replaced or (pending and saved is None) else seen


def choose(repo: Repo, text: str | None, own: TaskRecord | None = None, at: Position | None = None) -> Basis:
    """What to pack for: `text`, else the running task. A question, or a search beside that task, is a lookup.

    `own` is the task of a caller that shares the work tree with others, such as one of several MCP servers.
    A caller that knows the branch and the commit passes them as `at`, which saves two calls of Git.
    """
    text, (branch, head) = clean(text or ""), at or (repo.branch(), repo.head())
    running = _own_or_saved(own, saved := of_branch(repo, branch))
    if running and text in ("", running.text):
        return Basis(running.text, running)
    if not text:
        _edited_text(State(repo.root))  # Refuses an edit that is too long to be adopted.
        return Basis("", None)
    if task_wording.is_question(text):
        return Basis(text, None)
    if running and task_wording.is_search(text) and _is_under_way(running):
        kept = f'this was taken for a lookup, so the task is still "{one_line(running.text, 60)}"'
        return Basis(text, None, (f"{kept}; `git agentpack task set` replaces it",))
    return Basis(text, _named(text, branch, head, saved))


def named(repo: Repo, text: str) -> TaskRecord:
    """The task with this text, whatever its wording: the current one, or else a new one that is not saved yet."""
    if not (text := clean(text)):
        raise UsageError("the task is empty", 'say what is to be done: `git agentpack task set "fix the login bug"`')
    branch = repo.branch()
    return replace(_named(text, branch, repo.head(), of_branch(repo, branch)), set_by_hand=True)


def _named(text: str, branch: str | None, head: str | None, saved: TaskRecord | None) -> TaskRecord:
    return saved if saved and saved.text == text else _new(text, branch, head, time.time())


def store(state: State, task: TaskRecord, change: Callable[[TaskRecord], TaskRecord] = lambda task: task) -> TaskRecord:
    """Make `task` its branch's task, asked for just now. A saved one with the same text stays, and keeps its id."""
    with state.lock("tasks"):
        saved = _saved(state, task.branch)
        kept = saved if saved and saved.text == task.text else task
        task = change(replace(kept, asked=time.time(), set_by_hand=kept.set_by_hand or task.set_by_hand))
        state.write_json(_file(task.branch), task)
        _mirror(state, task.text)
    return task


def note_pack(state: State, task: TaskRecord, pack: PackRecord, *, asked: bool) -> TaskRecord:
    """Record that `pack` was made for `task`. Only a pack that someone `asked` for saves the task, or renews it."""

    def packed(task: TaskRecord) -> TaskRecord:
        return replace(task, first_pack=task.first_pack or pack, packed_head=pack.head, packed_dirty=pack.dirty)

    if asked:
        return store(state, task, packed)
    update(state, task, packed)
    return packed(task)


def update(state: State, task: TaskRecord, change: Callable[[TaskRecord], TaskRecord]) -> None:
    """Change the stored form of `task`, unless it has ended meanwhile."""
    with state.lock("tasks"):
        saved = _saved(state, task.branch)
        if saved and saved.id == task.id:
            state.write_json(_file(task.branch), change(saved))


def clear(state: State, branch: str | None, only: str | None = None) -> None:
    """End a branch's task. With `only`, just the task of that id."""
    with state.lock("tasks"):
        saved = _saved(state, branch)
        if only is not None and (saved is None or saved.id != only):
            return
        state.remove(_file(branch))
        if only is None or not _is_edited(state):
            state.remove(places.TASK_MIRROR)
            state.remove(places.MIRRORED_TASK)


def show_in_mirror(state: State, task: TaskRecord | None) -> None:
    """Make `task.md` follow a branch switch, unless it holds an edit that nothing has read yet."""
    with state.lock("tasks"):
        if _is_edited(state):
            return
        if task:
            _mirror(state, task.text)
        else:
            state.remove(places.TASK_MIRROR)


def _own_or_saved(own: TaskRecord | None, saved: TaskRecord | None) -> TaskRecord | None:
    """A caller's own task gives way to `task clear`, `task set`, an edit of `task.md` and a switch of branch."""
    if own is None or saved is None or saved.id == own.id or saved.branch != own.branch:
        return saved
    # A task that another caller saved has a first pack. One without was set by hand, and so wins.
    return saved if saved.first_pack is None else own


def _is_under_way(task: TaskRecord) -> bool:
    """Whether the task asks for work that `finish` has not passed. A commit is no sign, as it may hold only a part."""
    return not task.finished and (task.set_by_hand or not task_wording.is_search(task.text))


def _new(text: str, branch: str | None, head: str | None, created: float) -> TaskRecord:
    return TaskRecord(short_id(text, branch, created), text, branch, head, created, time.time())


def _saved(state: State, branch: str | None) -> TaskRecord | None:
    task = _parsed(state.read(_file(branch)) or "")
    return task if task and time.time() - task.asked < LIFETIME else None


@lru_cache(maxsize=1)  # A pack reads the saved task twice, and that holds a whole pack's record.
def _parsed(text: str) -> TaskRecord | None:
    return load(TaskRecord, parse_object(text))


def _adopt(state: State, branch: str | None, head: str | None) -> TaskRecord | None:
    """Make the edit of `task.md` the branch's task. One that is too long leaves the branch without any."""
    try:
        text = _edited_text(state)
    except UsageError:
        return None
    if not text:  # Another process has just adopted it.
        return _saved(state, branch)
    task = replace(_new(text, branch, head, _edited_at(state)), set_by_hand=True)
    # Where it cannot be saved, it is adopted again each time, with the same id.
    with suppress(StateError):
        return store(state, task)
    return task


def _edited_text(state: State) -> str:
    """What someone wrote into `task.md` since we last did, or ""."""
    text = clean(state.read(places.TASK_MIRROR) or "", f".agentpack/{places.TASK_MIRROR}")
    return "" if short_id(text) == state.read(places.MIRRORED_TASK) else text


def _is_edited(state: State) -> bool:
    try:
        return bool(_edited_text(state))
    except UsageError:
        return True


def _edited_at(state: State) -> float:
    try:
        return state.path(places.TASK_MIRROR).stat().st_mtime
    except OSError:
        return time.time()


def _mirror(state: State, text: str) -> None:
    # The file is removed first, so that our own text cannot look like someone's edit if we die in between.
    if state.read(places.MIRRORED_TASK) != short_id(text) or state.read(places.TASK_MIRROR) != text + "\n":
        state.remove(places.TASK_MIRROR)
        state.write(places.MIRRORED_TASK, short_id(text))
        state.write(places.TASK_MIRROR, text + "\n")


def _file(branch: str | None) -> str:
    return f"{places.TASKS}{short_id(branch or '')}.json"
