"""Getting an interactive agent ready to start, with a fresh pack."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git import config, tasks
from agentpack_git.agents import table
from agentpack_git.errors import AgentpackError, NoTaskError, UsageError
from agentpack_git.git.repo import discover
from agentpack_git.pack import packing
from agentpack_git.process import NOT_FOUND
from agentpack_git.progress import Progress, silent
from agentpack_git.skills import quota
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.state import State
from agentpack_git.text import one_line

_NO_TASK = """\
No task was given, so nothing is packed yet.
Once you know the task, `git agentpack pack "TASK"` prints the code that it needs.
"""


class NotInstalledError(AgentpackError):
    exit_code = NOT_FOUND


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    """Empty if none was needed and none could be chosen."""
    env: dict[str, str]
    """To add to the environment."""
    pack: PackRecord | None
    """None if there was no task to pack for."""
    warnings: tuple[str, ...] = ()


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
    repo = discover(cwd)
    settings, state, task = config.load(repo), State(repo.root), None if task == "auto" else task
    chosen = table.named(agent, "put any command after `--`") if agent else None if args else _usual(settings)
    choice = tasks.choose(repo, task)
    if starting:
        if not chosen and not args:
            raise UsageError(
                "no agent was found on PATH", f"name one of {', '.join(table.AGENTS)}, or a command after `--`"
            )
        if not shutil.which(program := chosen.name if chosen else args[0]):
            raise NotInstalledError(f"{one_line(program)}: command not found", "install it, or put it on PATH")
        quota.check(repo, settings, choice.task.id if choice.task else None)
    try:
        pack = packing.make(repo, task, mode=mode, progress=progress)
    except NoTaskError:
        # An earlier task's pack must not pass for this session's.
        pack = None
        state.write(packing.CONTEXT, _NO_TASK)
    text, path = choice.text, state.path(packing.CONTEXT)
    if starting and pack:
        quota.record(repo, pack.record.task_id, pack.record.tokens, "estimate")
    command = chosen.interactive_command(path, text, args) if chosen else args
    warnings = pack.warnings if pack else ('nothing is packed, as there is no task; give one with `--task "TASK"`',)
    return Launch(tuple(command), table.environment(repo.root, text, path), pack.record if pack else None, warnings)


def _usual(settings: config.Settings) -> table.Agent | None:
    installed = (agent for agent in table.AGENTS.values() if shutil.which(agent.name))
    return table.AGENTS.get(settings.runner) or next(installed, None)
