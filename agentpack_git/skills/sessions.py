"""What each session is in the middle of, in `.agentpack/sessions/`."""

import time
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git import tasks
from agentpack_git.errors import UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.state import State

_KEPT, _LIFETIME = 500, 30 * 24 * 3600
"""Once there are more files than that, those unchanged for so many seconds go."""


@dataclass(frozen=True)
class SessionState:
    skill_pack: str = ""
    skill: str = ""
    """The active one."""
    v: int = 1


def identify(repo: Repo, session: str | None) -> str | None:
    """The session that was named, else the task's id, else None."""
    if session is not None:
        if not session.strip():
            raise UsageError("the session's id is empty", "name one, or leave `--session` out")
        return session
    task = tasks.current(repo)
    return task.id if task else None


def read(state: State, session: str | None) -> SessionState:
    return (session and load(SessionState, state.read_json(_file(session)))) or SessionState()


def write(state: State, session: str | None, value: SessionState) -> None:
    if not session or read(state, session) == value:
        return
    state.write_json(_file(session), dump(value))
    stored = list(state.path(_file(session)).parent.glob("*-1.json"))
    for path in stored if len(stored) > _KEPT else ():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _LIFETIME:
                path.unlink()


def _file(session: str) -> str:
    # The version is in the name too, so that a later release's file is never written over.
    return f"{places.SESSIONS}{short_id(session, length=16)}-1.json"
