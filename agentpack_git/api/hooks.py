"""What Git's hooks ask for, and whether they still get to ask."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agentpack_git.errors import AgentpackError, RepositoryError
from agentpack_git.git.repo import discover


def drain(*, wait: bool, common_dir: str | None = None) -> None:
    """Do the queued jobs. Without `wait`, leave them to a worker that is already running.

    `common_dir` leads to the spares of a work tree that has been removed since its hook ran.
    """
    from agentpack_git.git import snapshot
    from agentpack_git.git_hooks import worker

    with suppress(RepositoryError):  # Also a bare repository, which has hooks too, and no work to look at.
        repo = discover()
        common_dir = str(repo.common_dir)
        worker.drain(repo, wait=wait)
        with suppress(AgentpackError, OSError):  # The next command that uses snapshots tries again.
            snapshot.migrate(repo)
    if common_dir:
        worker.drain_orphans(Path(common_dir))


def check_push(updates: str, tell: Callable[[str], object]) -> bool:
    """Whether a push may go ahead. `updates` is the hook's input, and `tell` gets each line for the user.

    Only a verdict stops a push: a failure of ours is logged, and lets it through.
    """
    try:
        repo = discover()
    except RepositoryError:
        return True
    from agentpack_git.git_hooks import log
    from agentpack_git.loop import prepush
    from agentpack_git.store.state import State

    with log.logged(State(repo.root), "pre-push"):
        try:
            verdict = prepush.check(repo, updates, tell)
        except AgentpackError as error:
            tell(f"warning: {error.message}\nhint: {error.hint}")
            raise
        for line in verdict.lines:
            tell(line)
        return verdict.ok
    tell("warning: git agentpack could not check this push; see .agentpack/logs/hooks.log")
    return True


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
