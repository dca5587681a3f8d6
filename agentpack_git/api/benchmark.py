"""Measuring the packs on a repository's own history."""

import os
from typing import TYPE_CHECKING

from agentpack_git.git.repo import discover
from agentpack_git.progress import Progress, silent

if TYPE_CHECKING:
    from agentpack_git.reports.benchmark import Benchmark


def benchmark(
    commits: int = 30,
    *,
    budget: int | None = None,
    cwd: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> "Benchmark":
    """Replay the last commits, with and without lessons. The notes, the task and the registry are left alone."""
    from agentpack_git.reports.benchmark import replay

    return replay(discover(cwd), commits, budget, progress)
