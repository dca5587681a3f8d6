"""Skills, compiling a skill pack's prompt, and the quota that counts it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentpack_git import config, tasks
from agentpack_git.chat import quota
from agentpack_git.errors import UsageError
from agentpack_git.git.repo import discover
from agentpack_git.skills import sessions
from agentpack_git.skills.fields import Problem
from agentpack_git.skills.library import InstalledSkills
from agentpack_git.skills.sessions import SkillView
from agentpack_git.skills.skill_files import SkillFiles
from agentpack_git.store.state import State

if TYPE_CHECKING:
    from agentpack_git.chat.history import Summariser
    from agentpack_git.chat.turn import Prompt

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class SkillCard:
    name: str
    skill_pack: str
    description: str
    path: str
    active: bool


@dataclass(frozen=True)
class PackCard:
    name: str
    description: str
    modes: tuple[str, ...]


@dataclass(frozen=True)
class Installed:
    skill_packs: tuple[PackCard, ...]
    skills: tuple[SkillCard, ...]
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        return all(problem.severity != "error" for problem in self.problems)


def compile_prompt(
    message: str | None = None,
    *,
    skill_pack: str | None = None,
    mode: str | None = None,
    session: str | None = None,
    history: Place | Sequence[Mapping[str, Any]] | None = None,
    callback: str | None = None,
    locale: str | None = None,
    allow: Iterable[str] | None = None,
    params: Mapping[str, Any] | None = None,
    max_tokens: int | None = None,
    summariser: "Summariser | None" = None,
    cwd: Place | None = None,
) -> "Prompt":
    """The smallest useful prompt for one turn. Raises `QuotaExceededError` before `history` is opened.

    `history` is a file or the messages themselves. `allow` narrows the manifest's permissions; an empty one allows
    none. `params` are values for the active skill's queries.
    """
    from agentpack_git.chat.turn import Turn, compile_turn

    if len(message or "") > tasks.MAX_CHARACTERS:
        raise UsageError(f"the message is longer than the limit of {tasks.MAX_CHARACTERS:,} characters", "shorten it")
    if isinstance(history, str | os.PathLike):
        history = os.path.join(cwd or "", history)
    allowed = None if allow is None else frozenset([allow] if isinstance(allow, str) else allow)
    with _library(cwd) as library:
        session, text = sessions.identify(library.files.repo, session), tasks.clean(message or "")
        turn = Turn(
            text, skill_pack, mode, session, history, callback, locale, allowed, params or {}, max_tokens, summariser
        )
        return compile_turn(library, turn)


def skill_view(name: str, file: str | None = None, session: str | None = None, cwd: Place | None = None) -> SkillView:
    """A skill's body, which then stays active for the session; with `file`, an attachment from its folder.

    `name` may be `pack:skill`. The session defaults to the task's id.
    """
    with _library(cwd) as library:
        repo = library.files.repo
        session = sessions.identify(repo, session)
        usual = sessions.read(State(repo.root), session).skill_pack
        skill = library.skill(name.removeprefix("/"), library.find(usual) if usual else None)
        return sessions.attachment(library.files, skill, file) if file else sessions.view(library.files, skill, session)


def skill_clear(session: str | None = None, *, cwd: Place | None = None) -> str | None:
    """Let the session's next message be routed afresh. Returns the skill that was active."""
    repo = discover(cwd)
    state, session = State(repo.root), sessions.identify(repo, session)
    active = sessions.read(state, session).skill
    sessions.write(state, session, sessions.SessionState())
    return active or None


def skill_list(session: str | None = None, *, cwd: Place | None = None) -> Installed:
    """The cards of every skill pack and skill. No body is read."""
    with _library(cwd) as library:
        return _installed(library, session)


def skill_check(*, cwd: Place | None = None) -> Installed:
    """As `skill_list`, after opening every file and trying every query."""
    from agentpack_git.skills.problems import check

    with _library(cwd) as library:
        return _installed(library, None, check(library))


def _installed(library: InstalledSkills, session: str | None, problems: Sequence[Problem] | None = None) -> Installed:
    repo, packs = library.files.repo, library.packs
    stored = sessions.read(State(repo.root), sessions.identify(repo, session))
    skills = tuple(
        SkillCard(one.name, one.pack, one.description, one.path, sessions.SessionState(one.pack, one.name) == stored)
        for pack in packs
        for one in pack.skills
    )
    cards = tuple(PackCard(pack.name, pack.manifest.description, tuple(pack.manifest.modes)) for pack in packs)
    return Installed(cards, skills, tuple(library.problems(packs) if problems is None else problems))


def _library(cwd: Place | None) -> AbstractContextManager[InstalledSkills]:
    repo = discover(cwd)
    return InstalledSkills(SkillFiles(repo), config.load(repo)).remembering()


def quota_usage(session: str | None = None, *, cwd: Place | None = None) -> quota.QuotaUsage:
    """What today and the session have used of their caps. The session defaults to the task's id."""
    repo = discover(cwd)
    return quota.usage(repo, config.load(repo), sessions.identify(repo, session))


def quota_record(tokens: int, session: str | None = None, *, cwd: Place | None = None) -> quota.QuotaUsage:
    """Report what a turn cost. This takes the place of the size that `compile` last counted for the session."""
    repo = discover(cwd)
    settings, session = config.load(repo), sessions.identify(repo, session)
    quota.record(repo, session, tokens, "report")
    return quota.usage(repo, settings, session)
