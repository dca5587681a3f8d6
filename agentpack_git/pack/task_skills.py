"""The skills that a coding task brings into its pack."""

import re
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.errors import AgentpackError
from agentpack_git.pack.brief import Brief
from agentpack_git.skills import LOOSE, PACKS, routing, sessions
from agentpack_git.skills.library import InstalledSkills
from agentpack_git.skills.skill import Skill
from agentpack_git.skills.skill_files import PastSkillFiles, SkillFiles
from agentpack_git.store.state import State


@dataclass(frozen=True)
class TaskSkills:
    matching: tuple[tuple[str, Skill], ...] = ()
    """Best first, each with the name that `skill view` knows it by."""
    active: tuple[Skill, str] | None = None
    """With its body."""


def for_task(brief: Brief) -> TaskSkills:
    corpus = brief.corpus
    files = PastSkillFiles(corpus, *(f"{top}/" for top in (PACKS, *LOOSE))) if corpus.past else SkillFiles(corpus.repo)
    with InstalledSkills(files, brief.settings).remembering() as library:
        active = _active(library, brief)
        offered = [skill for pack in library.packs for skill in pack.offered()]
        if corpus.is_confined:
            offered = [skill for skill in offered if skill.path in corpus.blobs]
        found = routing.matching(offered, brief.task or (corpus.branch or "").rpartition("/")[2])
        return TaskSkills(
            tuple(
                (skill.name if len(library.called(skill.name)) == 1 else skill.id, skill)
                for skill in found
                if not active or skill is not active[0]
            ),
            active,
        )


def _active(library: InstalledSkills, brief: Brief) -> tuple[Skill, str] | None:
    """The skill of the task's session, else the one that its `/command` names."""
    stored = sessions.read(State(brief.corpus.repo.root), brief.saved.id if brief.saved else None)
    command = re.match(r"/([^\s/]+)(?!\S)", brief.task)
    name = f"{stored.skill_pack}:{stored.skill}" if stored.skill else command[1] if command else None
    with suppress(AgentpackError):
        if name:
            skill = library.skill(name)
            return skill, skill.body(library.files)
    return None
