"""The commands in the team's committed settings, and giving or withdrawing trust in all of them."""

from dataclasses import dataclass

from agentpack_git import config, trust
from agentpack_git.agents.table import RUNNERS
from agentpack_git.git.repo import Repo
from agentpack_git.redact import redact


@dataclass(frozen=True)
class TeamCommand:
    setting: str
    """verify or runner."""
    command: str
    trusted: bool
    changed: bool
    """This call changed whether it is trusted."""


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
