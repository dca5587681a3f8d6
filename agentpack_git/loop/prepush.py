"""The finish checks, applied to each tip that is about to be pushed."""

from dataclasses import dataclass

from agentpack_git import config
from agentpack_git.git.repo import Repo


@dataclass(frozen=True)
class PushVerdict:
    ok: bool
    lines: tuple[str, ...] = ()
    """For stderr, whatever the verdict."""


def check(repo: Repo, updates: str) -> PushVerdict:
    """Judge a push. `updates` is what Git gave the hook on stdin."""
    settings = config.load(repo)
    if settings.pre_push == "off" or not settings.verify or not updates.strip():
        return PushVerdict(True)
    return PushVerdict(True, ("warning: this push was not verified",))
