"""What a change touches."""

import os

from agentpack_git.git.repo import discover
from agentpack_git.impact.analysis import Impact, of_work
from agentpack_git.progress import Progress, silent


def impact(
    since: str | None = None, *, cwd: str | os.PathLike[str] | None = None, progress: Progress = silent
) -> Impact:
    """The impact of the work in progress, and with `since` also of the commits since that revision."""
    return of_work(discover(cwd), since, progress)
