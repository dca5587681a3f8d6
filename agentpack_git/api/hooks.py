"""What Git's hooks ask for, and whether they still get to ask."""

import os
from contextlib import suppress
from pathlib import Path

from agentpack_git.errors import AgentpackError, RepositoryError
from agentpack_git.git.repo import discover


def drain(*, wait: bool, common_dir: str | None = None) -> None:
    """Do the queued jobs. Without `wait`, leave them to a worker that is already running.

    `common_dir` leads to the spares of a work tree that has been removed since its hook ran.
    """
    from agentpack_git.learning import draining

    with suppress(RepositoryError):  # Also a bare repository, which has hooks too, and no work to look at.
        repo = discover()
        common_dir = str(repo.common_dir)
        draining.drain(repo, wait=wait)
    if common_dir:
        draining.drain_orphans(Path(common_dir))


def warning(*, cwd: str | os.PathLike[str] | None = None) -> str | None:
    """What to say if hooks that `init` installed no longer run. Quick enough for every command."""
    from agentpack_git.install import watch

    try:
        repo = discover(cwd)
        if watch.needs_no_look(repo):
            return None
        from agentpack_git.install import wiring

        return wiring.warning(repo)
    except (AgentpackError, OSError):
        return None
