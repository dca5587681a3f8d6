"""Packing and retrieving."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentpack_git import system
from agentpack_git.git.repo import discover
from agentpack_git.git.worktree import PendingStatus
from agentpack_git.progress import Progress, silent

# Each function imports its own machinery, so that neither pays for the other's at start-up.
if TYPE_CHECKING:
    from agentpack_git.pack.packing import Pack
    from agentpack_git.pack.registry import Requester
    from agentpack_git.pack.retrieval import Retrieval


def pack(
    task: str | None = None,
    *,
    mode: str | None = None,
    budget: int | None = None,
    since: str | None = None,
    at: str | None = None,
    review: bool = False,
    format: str = "markdown",
    cwd: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> "Pack":
    """Pack the code that `task` needs, save the task, and keep the pack in `.agentpack/`.

    With no `budget` or `mode` it is sized to the task. With no task, or "auto", this uses the saved one, else the
    branch's name and the work in progress. `at` packs a past commit and keeps nothing. `review` packs the change
    itself.
    """
    repo = discover(cwd)
    pending = PendingStatus(repo) if at is None else None  # Git works while the rest is imported.
    from agentpack_git.pack.packing import make

    text = None if task == "auto" else task
    return make(
        repo,
        text,
        mode=mode,
        budget=budget,
        since=since,
        at=at,
        review=review,
        style=format,
        progress=progress,
        pending=pending,
    )


def retrieve(
    targets: str | Sequence[str] = (),
    *,
    block_ids: str | Sequence[str] = (),
    mode: str = "full",
    kind: str = "any",
    allow_stale: bool = False,
    max_tokens: int | None = None,
    max_bytes: int | None = None,
    cwd: str | os.PathLike[str] | None = None,
) -> "Retrieval":
    """Read files (`path`), definitions (`path::Class.method`), lines (`path:10-40`) or blocks of the latest pack."""
    from agentpack_git.pack import retrieval

    return retrieval.retrieve(
        discover(cwd),
        Path(system.real_path(cwd or ".")),
        [targets] if isinstance(targets, str) else targets,
        [block_ids] if isinstance(block_ids, str) else block_ids,
        mode=mode,
        kind=kind,
        allow_stale=allow_stale,
        max_tokens=max_tokens,
        max_bytes=max_bytes,
    )


def pack_in(
    requester: "Requester",
    task: str | None,
    *,
    mode: str | None,
    budget: int | None,
    since: str | None,
    progress: Progress,
) -> "Pack":
    """`pack` for a requester that has a task of its own."""
    from agentpack_git.pack.packing import make

    repo, text = discover(), None if task == "auto" else task
    pending = PendingStatus(repo)
    return make(
        repo, text, mode=mode, budget=budget, since=since, requester=requester, progress=progress, pending=pending
    )


def retrieve_in(
    requester: "Requester",
    targets: Sequence[str],
    block_ids: Sequence[str],
    *,
    mode: str,
    kind: str,
    allow_stale: bool,
    max_tokens: int | None,
) -> "Retrieval":
    """`retrieve` from that requester's own latest pack."""
    from agentpack_git.pack import retrieval

    return retrieval.retrieve(
        discover(),
        Path.cwd(),
        targets,
        block_ids,
        mode=mode,
        kind=kind,
        allow_stale=allow_stale,
        max_tokens=max_tokens,
        requester=requester,
    )
