"""The saved task of each branch, in `.agentpack/tasks/`.

`task.md` mirrors the task that was last saved or packed. People may edit it: text there that we did not write becomes
the task of the branch that it is first seen on.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from agentpack_git.errors import UsageError
from agentpack_git.redact import redact
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import well_formed

MIRROR = "task.md"
MAX_CHARACTERS = 1_000_000
LIFETIME = 24 * 3600
"""Seconds without a request for its pack, after which a task is taken for forgotten."""

_MIRRORED = "tasks/mirrored"


def clean(text: str) -> str:
    """A task as it is stored and shown."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"the task is longer than the limit of {MAX_CHARACTERS:,} characters", "shorten it")
    text = well_formed(text).replace("\r\n", "\n").replace("\0", "").removeprefix("\ufeff")
    return redact(text.strip())


def current(state: State, branch: str | None) -> TaskRecord | None:
    """The live task of a branch, or of the detached HEAD. Writes nothing."""
    task = load(TaskRecord, state.read_json(_file(branch)))
    return task if task and time.time() - task.asked < LIFETIME else None


def edited_text(state: State) -> str | None:
    """What someone wrote into `task.md` since we last did."""
    text = clean(state.read(MIRROR) or "")
    return text if text and short_id(text) != state.read(_MIRRORED) else None


def draft(text: str, branch: str | None, head: str | None) -> TaskRecord:
    """A new task, not yet stored. `text` is clean."""
    now = time.time()
    return TaskRecord(short_id(text, branch, now), text, branch, head, now, now)


def store(state: State, task: TaskRecord) -> TaskRecord:
    """Make `task` its branch's task, asked for just now. A live one with the same text stays, and keeps its id."""
    with state.lock("tasks"):
        live = current(state, task.branch)
        task = replace(live if live and live.text == task.text else task, asked=time.time())
        state.write_json(_file(task.branch), dump(task))
        _mirror(state, task.text)
    return task


def save(state: State, text: str, branch: str | None, head: str | None) -> TaskRecord:
    if not (text := clean(text)):
        raise UsageError("the task is empty", 'say what is to be done: `git agentpack task set "fix the login bug"`')
    return store(state, draft(text, branch, head))


def update(state: State, task: TaskRecord, change: Callable[[TaskRecord], TaskRecord]) -> None:
    """Change the stored form of `task`, unless it has ended meanwhile."""
    with state.lock("tasks"):
        stored = current(state, task.branch)
        if stored and stored.id == task.id:
            state.write_json(_file(task.branch), dump(change(stored)))


def clear(state: State, branch: str | None, only: str | None = None) -> TaskRecord | None:
    """End a branch's task and return it. With `only`, just the task of that id."""
    with state.lock("tasks"):
        task = current(state, branch)
        if only is not None and (task is None or task.id != only):
            return None
        state.remove(_file(branch))
        if only is None or not edited_text(state):
            state.remove(MIRROR)
            state.remove(_MIRRORED)
    return task


def show_in_mirror(state: State, task: TaskRecord | None) -> None:
    """Make `task.md` follow a branch switch, unless it holds an edit that nothing has read yet."""
    with state.lock("tasks"):
        if edited_text(state):
            return
        if task:
            _mirror(state, task.text)
        else:
            state.remove(MIRROR)


def _mirror(state: State, text: str) -> None:
    # Removed first: if we die in between, our own text must not look like someone's edit.
    if state.read(_MIRRORED) != short_id(text) or state.read(MIRROR) != text + "\n":
        state.remove(MIRROR)
        state.write(_MIRRORED, short_id(text))
        state.write(MIRROR, text + "\n")


def _file(branch: str | None) -> str:
    return f"tasks/{short_id(branch or '')}.json"
