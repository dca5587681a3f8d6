"""Promoting a card to its body, and reading a skill's attachments."""

from dataclasses import dataclass
from itertools import islice

from agentpack_git.errors import TargetError
from agentpack_git.redact import redact
from agentpack_git.skills import sessions
from agentpack_git.skills.files import SkillFiles
from agentpack_git.skills.sessions import SessionState
from agentpack_git.skills.skill import FILES, Skill
from agentpack_git.store.state import State
from agentpack_git.text import nearest, one_line

_MOST_LISTED = 200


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
    sessions.write(State(files.repo.root), session, SessionState(skill.pack, skill.name))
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
