"""Whether a commit is work that was done here, or work from elsewhere that only arrived here."""

import re

from agentpack_git.git.commits import Commit

MADE_HERE = ("commit", "commit (initial)", "commit (amend)", "revert")
"""Reflog actions."""

_ARRIVED = re.compile(r"cherry-pick|rebase|merge|pull|^am\b")


def is_own_work(commit: Commit, action: str = "") -> bool:
    """`action` is the reflog's, where there is one. Scripts may set it to anything."""
    squashed = commit.message.startswith("Squashed commit of the following:")
    return len(commit.parents) < 2 and not squashed and not _ARRIVED.search(action)
