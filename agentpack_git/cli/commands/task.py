"""`git agentpack task`."""

from typing import TYPE_CHECKING

import click

from agentpack_git.cli.task_text import read_task
from agentpack_git.cli.terminal import emit, emit_json, json_option, note

if TYPE_CHECKING:
    from agentpack_git.store.records.task import TaskRecord

GROUP = "Context"


@click.group("task", invoke_without_command=True)
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Show, set or clear this branch's saved task."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(show, as_json=as_json)


@command.command("show")
@json_option
def show(as_json: bool) -> None:
    """Print the saved task."""
    from agentpack_git.api.tasks import current_task

    task = current_task()
    if as_json:
        emit_json(_describe(task))
    elif task:
        emit(task.text)
    else:
        note('No task is saved. Set one with `git agentpack task set "TASK"`.')


@command.command("set")
@click.argument("words", metavar="TASK", nargs=-1, required=True)
@json_option
def set_(words: tuple[str, ...], as_json: bool) -> None:
    """Save a task without packing; `-` reads it from stdin."""
    from agentpack_git.api.tasks import set_task

    task = set_task(read_task(words) or "")
    if as_json:
        emit_json(_describe(task))
    else:
        note(f"Saved task {task.id}. Next: `git agentpack pack`.")


@command.command("clear")
@json_option
def clear(as_json: bool) -> None:
    """End the saved task."""
    from agentpack_git.api.tasks import clear_task

    task = clear_task()
    if as_json:
        emit_json(_describe(task))
    else:
        note(f"Ended task {task.id}." if task else "No task was saved.")


def _describe(task: "TaskRecord | None") -> dict[str, object]:
    return {key: getattr(task, key, None) for key in ("id", "text", "branch", "base", "created", "asked")}
