"""Finding definitions, uses, text and chains of calls."""

import os
from pathlib import Path

from agentpack_git.find import Answer, FindRequest, Lists
from agentpack_git.git.repo import discover
from agentpack_git.git.worktree import PendingStatus
from agentpack_git.progress import Progress, silent
from agentpack_git.trace import Trace, TraceRequest


def find(request: FindRequest, *, cwd: str | os.PathLike[str] | None = None) -> Answer:
    """The answer as text, within a number of tokens. It starts no task."""
    pending = PendingStatus(repo := discover(cwd))  # Git works while the rest is imported.
    from agentpack_git.find.answer import answer

    return answer(repo, Path(cwd or ".").resolve(), request, pending)


def find_all(request: FindRequest, *, cwd: str | os.PathLike[str] | None = None) -> Lists:
    """The answer as lists, which the default number of tokens does not cut."""
    pending = PendingStatus(repo := discover(cwd))
    from agentpack_git.find.answer import lists

    return lists(repo, Path(cwd or ".").resolve(), request, pending)


def trace(request: TraceRequest, *, cwd: str | os.PathLike[str] | None = None, progress: Progress = silent) -> Trace:
    """The chains of calls between two definitions, or the tree of calls from or to one."""
    pending = PendingStatus(repo := discover(cwd))
    from agentpack_git.trace.answer import answer

    return answer(repo, Path(cwd or ".").resolve(), request, pending, progress)
