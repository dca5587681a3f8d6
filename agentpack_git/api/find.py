"""Finding definitions, uses, text and chains of calls."""

import os
import time
from pathlib import Path
from typing import Literal

from agentpack_git import system
from agentpack_git.find import Answer, FindRequest, Lists
from agentpack_git.git.repo import Repo, discover
from agentpack_git.git.worktree import PendingStatus
from agentpack_git.progress import Progress, silent
from agentpack_git.trace import Trace, TraceRequest


def find(request: FindRequest, *, cwd: str | os.PathLike[str] | None = None) -> Answer:
    """The answer as text, within a number of tokens. It starts no task."""
    began = time.monotonic()
    pending = PendingStatus(repo := discover(cwd))  # Git works while the rest is imported.
    from agentpack_git.find.answer import answer

    found = answer(repo, Path(system.real_path(cwd or ".")), request, pending)
    _log(repo, "find", found.text, began)
    return found


def find_all(request: FindRequest, *, cwd: str | os.PathLike[str] | None = None) -> Lists:
    """The answer as lists, which the default number of tokens does not cut."""
    pending = PendingStatus(repo := discover(cwd))
    from agentpack_git.find.answer import lists

    return lists(repo, Path(system.real_path(cwd or ".")), request, pending)


def trace(request: TraceRequest, *, cwd: str | os.PathLike[str] | None = None, progress: Progress = silent) -> Trace:
    """The chains of calls between two definitions, or the tree of calls from or to one."""
    began = time.monotonic()
    pending = PendingStatus(repo := discover(cwd))
    from agentpack_git.trace.answer import answer

    found = answer(repo, Path(system.real_path(cwd or ".")), request, pending, progress)
    _log(repo, "trace", found.text, began)
    return found


def _log(repo: Repo, command: Literal["find", "trace"], text: str, began: float) -> None:
    """Count an answer in `stats`. Its tokens are estimated, since loading the vocabulary takes longer than a search."""
    from agentpack_git.store import events
    from agentpack_git.store.state import State
    from agentpack_git.transcripts.transcript import USUAL_TOKEN_LENGTH

    tokens = round(len(text) / USUAL_TOKEN_LENGTH)
    events.log(State(repo.root), events.Answered(event=command, tokens=tokens, seconds=time.monotonic() - began))
