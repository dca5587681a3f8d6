"""Getting an interactive agent ready to start, with a fresh pack."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git import config, tasks
from agentpack_git.agents import launch, table
from agentpack_git.chat import quota
from agentpack_git.errors import AgentpackError, NoTaskError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.handoff import document
from agentpack_git.pack import packing
from agentpack_git.process import NOT_FOUND
from agentpack_git.progress import Progress
from agentpack_git.store import places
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
    """The command to start. It is empty if none was needed and none could be chosen."""
    env: dict[str, str]
    """The variables to add to its environment."""
    pack: PackRecord | None
    """The pack, or None if there was no task to pack for."""
    warnings: tuple[str, ...] = ()


def prepare(
    repo: Repo,
    agent: str | None,
    args: Sequence[str],
    *,
    task: str | None,
    mode: str | None,
    starting: bool,
    progress: Progress,
) -> Launch:
    settings, state = config.load(repo), State(repo.root)
    if agent:
        chosen: table.Agent | None = table.runner(agent, "put any command after `--`")
    else:
        chosen = None if args else launch.usual(settings)
    choice = tasks.choose(repo, task)
    if starting:
        _require_installed([chosen.name] if chosen else args)
        quota.check(repo, settings, choice.task.id if choice.task else None)
    try:
        pack = packing.make(repo, task, mode=mode, budget=launch.budget(chosen, settings, mode), progress=progress)
    except NoTaskError:
        # An earlier task's pack must not pass for this session's.
        pack = None
        state.write(places.CONTEXT, _NO_TASK)
    earlier = document.of_branch(repo)
    context = pack.text if pack else _NO_TASK
    if earlier.chain or earlier.note:
        context = f"{earlier.text()}\n{context}"
        state.write(places.CONTEXT, context)
    if starting and pack:
        quota.record(repo, pack.record.task_id, pack.record.tokens, "estimate")
    path = state.path(places.CONTEXT)
    if chosen and chosen.needs_attachment:
        path = launch.attachment(f"{context}\nTask: {choice.text}\n" if pack else context)
    command = launch.interactive(chosen, repo.root, path, choice.text, args) if chosen else args
    env = launch.environment(repo.root, choice.text, path)
    if pack is None:
        return Launch(
            tuple(command), env, None, ('nothing is packed, as there is no task; give one with `--task "TASK"`',)
        )
    return Launch(tuple(command), env, pack.record, pack.warnings)


def _require_installed(command: Sequence[str]) -> None:
    if not command:
        raise UsageError(
            "no agent was found on PATH", f"name one of {', '.join(table.RUNNERS)}, or a command after `--`"
        )
    if not shutil.which(command[0]):
        raise NotInstalledError(f"{one_line(command[0])}: command not found", "install it, or put it on PATH")
