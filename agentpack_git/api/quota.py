"""Token quotas."""

import os

from agentpack_git import config
from agentpack_git.chat import quota
from agentpack_git.chat.quota import QuotaUsage
from agentpack_git.git.repo import discover
from agentpack_git.skills.sessions import identify


def quota_usage(session: str | None = None, *, cwd: str | os.PathLike[str] | None = None) -> QuotaUsage:
    """What today and the session have used of their caps. The session defaults to the task's id."""
    repo = discover(cwd)
    return quota.usage(repo, config.load(repo), identify(repo, session))


def quota_record(tokens: int, session: str | None = None, *, cwd: str | os.PathLike[str] | None = None) -> QuotaUsage:
    """Report what a turn cost. This takes the place of the size that `compile` last counted for the session."""
    repo = discover(cwd)
    settings, session = config.load(repo), identify(repo, session)
    quota.record(repo, session, tokens, "report")
    return quota.usage(repo, settings, session)
