"""The checks in the settings, and the trust that those of a committed file need before they may run."""

import re
from dataclasses import dataclass

from agentpack_git import config, trust
from agentpack_git.agents.table import RUNNERS
from agentpack_git.config import Settings
from agentpack_git.errors import SettingsError
from agentpack_git.git.repo import Repo
from agentpack_git.redact import redact
from agentpack_git.text import one_line


@dataclass(frozen=True)
class Checks:
    commands: tuple[str, ...] = ()
    committed: tuple[str, ...] = ()
    """The commands that only a committed file asks for. Their trust is looked up anew for each run."""

    def __add__(self, other: "Checks") -> "Checks":
        commands = tuple(dict.fromkeys(self.commands + other.commands))
        own = {command for side in (self, other) for command in side.commands if command not in side.committed}
        return Checks(commands, tuple(command for command in commands if command not in own))

    def untrusted(self, repo: Repo) -> tuple[str, ...]:
        return trust.lacking(repo, self.committed)

    def runnable(self, repo: Repo) -> tuple[str, ...]:
        untrusted = self.untrusted(repo)
        return tuple(command for command in self.commands if command not in untrusted)


def gate_settings(repo: Repo) -> tuple[Settings, SettingsError | None]:
    """The settings for a push, or blank ones and the error. Even then the user's own `warn` or `off` holds."""
    try:
        return config.load(repo, needed=("verify", "finish.pre_push")), None
    except SettingsError as error:
        own = [value.strip().lower() for _, value in repo.config(r"^agentpack\.finish\.pre-?push$")]
        return Settings(pre_push=own[-1] if own and own[-1] in ("warn", "off") else "block"), error


def of_settings(settings: Settings) -> Checks:
    return Checks(settings.verify, trust.committed(settings, "verify"))


def of_commit(repo: Repo, commit: str) -> Checks:
    """The checks in a commit's own settings, which the work tree may not have."""
    try:
        return of_settings(config.load(repo, needed=("verify",), commit=commit))
    except SettingsError:
        return Checks()


@dataclass(frozen=True)
class TeamCommand:
    setting: str
    """The setting that holds the command: `verify` or `runner`."""
    command: str
    trusted: bool
    changed: bool
    """Whether this call gave or withdrew the trust."""


def set_trust(repo: Repo, *, revoke: bool, dry_run: bool) -> tuple[TeamCommand, ...]:
    settings = config.load(repo)
    # An agent's name picks one of our own command lines.
    fields = ("verify",) if settings.runner in RUNNERS else ("verify", "runner")
    commands = [(field, command) for field in fields for command in trust.committed(settings, field)]
    waiting = {command for field in fields for command in trust.untrusted(repo, settings, field)}
    if revoke and not dry_run:
        trust.revoke(repo)
    elif not dry_run:
        trust.grant(repo, waiting)
    found = []
    for field, command in commands:
        was = command not in waiting
        now = was if dry_run else not revoke
        found.append(TeamCommand(field, redact(command), now, now != was))
    return tuple(found)


def as_code(command: str) -> str:
    """A command as it stands in a message: masked, and as inline code that it cannot break out of."""
    line = one_line(redact(command), 1000)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"
