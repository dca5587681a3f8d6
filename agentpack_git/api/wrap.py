"""Getting an interactive agent ready to start, with a fresh pack."""

import os
from collections.abc import Sequence

from agentpack_git.git.repo import discover
from agentpack_git.loop.wrap import Launch, prepare
from agentpack_git.progress import Progress, silent


def wrap(
    agent: str | None = None,
    args: Sequence[str] = (),
    *,
    task: str | None = None,
    mode: str | None = None,
    starting: bool = True,
    cwd: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Launch:
    """Refresh the pack, and return the command that hands it to an agent. The caller starts it.

    With no `agent`, `args` is a command of its own; with neither, the agent is the settings' runner or the first on
    PATH. Unless `starting`, the agent need not be installed and no quota is checked or used.
    """
    task = None if task == "auto" else task
    return prepare(discover(cwd), agent, args, task=task, mode=mode, starting=starting, progress=progress)
