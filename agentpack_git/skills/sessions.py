"""A session's active skill: viewing a skill makes it active, and `.agentpack/sessions/` remembers that."""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from agentpack_git import tasks
from agentpack_git.errors import TargetError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.redact import redact
from agentpack_git.skills.skill import FILES, Skill
from agentpack_git.skills.skill_files import SkillFiles
from agentpack_git.store import places
from agentpack_git.store.records.codec import load, short_id
from agentpack_git.store.state import State
from agentpack_git.text import nearest, one_line

_KEPT = 500
"""Old sessions are removed only once there are more than this many."""
_LIFETIME = 30 * 24 * 3600
"""Seconds without a change after which a session counts as old."""
_MOST_LISTED = 200
"""The most attachments of one skill that are named."""


@dataclass(frozen=True)
class SessionState:
    skill_pack: str = ""
    skill: str = ""
    """The active skill, if there is one."""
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
    state.write_json(_file(session), value)
    stored = list(state.path(_file(session)).parent.glob("*-1.json"))
    for path in stored if len(stored) > _KEPT else ():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _LIFETIME:
                path.unlink()


def _file(session: str) -> str:
    # The version is in the name too, so that a later release's file is never written over.
    return f"{places.SESSIONS}{short_id(session, length=16)}-1.json"


@dataclass(frozen=True)
class SkillView:
    name: str
    skill_pack: str
    folder: str
    """Relative to the repository's root. Paths in the body are relative to it."""
    file: str | None
    """The attachment that was asked for."""
    text: str
    """The body, or the attachment."""
    attachments: tuple[str, ...]
    session: str | None
    """The session that the skill became active for."""

    def __str__(self) -> str:
        return self.text


def view(files: SkillFiles, skill: Skill, session: str | None) -> SkillView:
    """The one way in which a skill becomes active. It takes the place of the one before."""
    body = skill.body(files)
    write(State(files.repo.root), session, SessionState(skill.pack, skill.name))
    return SkillView(skill.name, skill.pack, skill.folder, None, body, _attachments(files, skill), session)


def attachment(files: SkillFiles, skill: Skill, file: str) -> SkillView:
    """A file in the skill's folder. The active skill stays as it is."""
    names = _attachments(files, skill)
    real = None if file.startswith("/") else files.real(f"{skill.folder}/{file}", skill.folder)
    if not real:
        raise TargetError(
            f"'{one_line(file, 80)}' is not a file inside the folder of {skill.name}{nearest(file, names)}",
            f"it has {one_line(', '.join(names), 300) or 'no attachments'}",
        )
    return SkillView(skill.name, skill.pack, skill.folder, file, redact(files.text(real)), names, None)


def _attachments(files: SkillFiles, skill: Skill) -> tuple[str, ...]:
    return tuple(name for name in islice(files.below(skill.folder), _MOST_LISTED) if name not in FILES)
