"""The commands that give the context for a task: `pack`, `retrieve`, `task` and `handoff`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.terminal import (
    bounded,
    emit,
    emit_json,
    json_option,
    mode_option,
    note,
    output_limit,
    output_option,
    progress_line,
    read_task,
)
from agentpack_git.git.repo import discover
from agentpack_git.store.records.codec import dump
from agentpack_git.text import counted, quote_path

if TYPE_CHECKING:
    from agentpack_git.store.records.pack import PackRecord
    from agentpack_git.store.records.task import TaskRecord


@click.command("pack")
@click.argument("words", metavar="[TASK]", nargs=-1)
@click.option("--task", metavar="TEXT|auto|-", help="The task; `-` reads it from stdin.")
@mode_option
@click.option("--budget", type=int, metavar="N", help="Fill up to N tokens. Beats --mode.")
@click.option("--since", metavar="REV", help="Count the commits after REV as work in progress.")
@click.option("--review", is_flag=True, help="Pack the change itself: its commits, hunks and impact.")
@click.option("--at", metavar="REV", help="Pack a past commit, seeing nothing later and saving nothing.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "compact", "json"], case_sensitive=False),
    default="markdown",
    help="How to print the pack. JSON holds the Markdown as `text`.",
)
@json_option
@click.option("--explain", is_flag=True, help="Also say on stderr why each file was chosen or omitted.")
@click.option("-q", "--quiet", is_flag=True, help="No receipt and no progress on stderr.")
@output_option
def pack_command(
    words: tuple[str, ...],
    task: str | None,
    mode: str | None,
    budget: int | None,
    since: str | None,
    review: bool,
    at: str | None,
    form: str,
    as_json: bool,
    explain: bool,
    quiet: bool,
    output: Path | None,
) -> None:
    """Print the code that a task needs, and point at the rest.

    The pack is sized to its task, unless --budget or --mode gives it room to fill.

    The task is saved for this branch. With no task, or `auto`, the saved one is used, else the branch's name and the
    work in progress. The pack is also written to .agentpack/context.md.
    """
    from agentpack_git.api.packs import pack

    text, style = read_task(words, task), "markdown" if form == "json" else form
    with progress_line(quiet=quiet) as progress:
        made = pack(text, mode=mode, budget=budget, since=since, at=at, review=review, format=style, progress=progress)
    if as_json or form == "json":
        emit_json({**dump(made.record), "text": made.text}, output)
    else:
        emit(made.text if mode or budget else bounded(made.text, "-o -", output), output, page=True)
    for warning in made.warnings:
        note(f"warning: {warning}")
    if explain:
        note(_explanation(made.record))
    if not quiet:
        note(_receipt(made.record))


def _receipt(record: "PackRecord") -> str:
    files = counted(len(record.files), "file")
    how = " (estimated)" if record.tokenizer == "estimate" else ""
    if not record.filled:
        return f"pack {record.id}: {files}, {counted(len(record.pointers), 'pointer')}, {record.tokens:,} tokens{how}"
    size = f"{record.tokens:,} of {record.budget:,} tokens{how}"
    return f"pack {record.id}: {files}, {size}, {len(record.omitted)} omitted"


def _explanation(record: "PackRecord") -> str:
    lines = []
    for file in record.files:
        lines.append(f"{quote_path(file.path)}: {file.view}, {file.tokens:,} tokens")
        lines += [f"    {reason}" for reason in file.reasons]
        if file.view != "full":
            lines += [f"    [{block.id}] {block.start}-{block.end} {block.name}" for block in file.blocks]
    lines += [f"{quote_path(file.path)}: omitted; {'; '.join(file.reasons)}" for file in record.omitted]
    return "\n".join(lines)


@click.command("retrieve")
@click.argument("targets", metavar="[TARGET]...", nargs=-1)
@click.option("--block-id", "block_ids", metavar="ID", multiple=True, help="A block of the latest pack. Repeatable.")
@click.option(
    "--mode",
    type=click.Choice(["full", "symbols", "skeleton", "summary", "diff", "as_stored"], case_sensitive=False),
    default="full",
    show_default=True,
    help="How much to show. `as_stored` is what the pack showed.",
)
@click.option(
    "--kind",
    type=click.Choice(["any", "selected", "omitted"], case_sensitive=False),
    default="any",
    show_default=True,
    help="Serve only such files of the latest pack; with no target, all of them.",
)
@click.option("--allow-stale", is_flag=True, help="Read a whole file although it changed since the pack.")
@click.option(
    "--max-tokens",
    type=int,
    metavar="N",
    help="Stop here, and say how to get the rest. Without it, a pipe gets what an agent can read.",
)
@json_option
@output_option
def retrieve_command(
    targets: tuple[str, ...],
    block_ids: tuple[str, ...],
    mode: str,
    kind: str,
    allow_stale: bool,
    max_tokens: int | None,
    as_json: bool,
    output: Path | None,
) -> None:
    """Print a file, a definition, some lines, or a folder's map.

    TARGET is `path`, `path::Class.method` or `path:10-40`, from the current folder or from the repository's root.
    A bare `name` or `Class.method` needs no path, and a folder, such as `.`, gives its map. Of several targets,
    one that fails is only noted.
    """
    from agentpack_git.api.packs import retrieve

    found = retrieve(
        targets,
        block_ids=block_ids,
        mode=mode,
        kind=kind,
        allow_stale=allow_stale,
        max_tokens=max_tokens,
        max_bytes=None if as_json else output_limit(output),
    )
    if as_json:
        emit_json({"blocks": dump(found.blocks), "tokens": found.tokens, "notes": found.notes}, output)
    else:
        emit(found.text if max_tokens else bounded(found.text, "-o -", output), output, page=True)


@click.group("task", invoke_without_command=True)
@json_option
@click.pass_context
def task_command(ctx: click.Context, as_json: bool) -> None:
    """Show, set or clear this branch's saved task."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(show, as_json=as_json)


@task_command.command("show")
@json_option
def show(as_json: bool) -> None:
    """Print the saved task."""
    from agentpack_git import tasks

    task = tasks.choose(discover(), None).task
    if as_json:
        emit_json(_describe(task))
    elif task:
        emit(task.text)
    else:
        note('No task is saved. Set one with `git agentpack task set "TASK"`.')


@task_command.command("set")
@click.argument("words", metavar="TASK", nargs=-1, required=True)
@json_option
def set_(words: tuple[str, ...], as_json: bool) -> None:
    """Save a task without packing; `-` reads it from stdin."""
    from agentpack_git import tasks
    from agentpack_git.store.state import State

    repo = discover()
    task = tasks.store(State(repo.root), tasks.named(repo, read_task(words) or ""))
    if as_json:
        emit_json(_describe(task))
    else:
        note(f"Saved task {task.id}. Next: `git agentpack pack`.")


@task_command.command("clear")
@json_option
def clear(as_json: bool) -> None:
    """End the saved task."""
    from agentpack_git import tasks
    from agentpack_git.store.state import State

    task = tasks.current(repo := discover())
    tasks.clear(State(repo.root), repo.branch())
    if as_json:
        emit_json(_describe(task))
    else:
        note(f"Ended task {task.id}." if task else "No task was saved.")


def _describe(task: "TaskRecord | None") -> dict[str, object]:
    return {key: getattr(task, key, None) for key in ("id", "text", "branch", "base", "created", "asked")}


@click.command("handoff")
@click.option(
    "--note", "text", metavar="TEXT", help="Keep what remains to be done with the branch. An empty one ends it."
)
@click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="The most to print.")
@json_option
def handoff_command(text: str | None, max_tokens: int | None, as_json: bool) -> None:
    """Print what the next agent needs to go on with the work on this branch.

    That is the user's own words and the agent's last answer, from the transcript of the latest conversation, and the
    commits, edits and last check, from Git. It takes at most 9,000 characters. `sync` shares only the note.
    """
    from agentpack_git.handoff import branch_note, document

    repo = discover()
    if text is not None:
        if waiting := branch_note.write(repo, text):
            note(f"warning: {waiting}; this waits in .agentpack/ and is noted as soon as it can be")
        if not as_json:
            shared = "`git agentpack sync` shares that once the branch is pushed."
            emit(f"{'Noted for this branch.' if text.strip() else 'The note is ended.'} {shared}")
            return
    handoff = document.of_branch(repo).handoff(max_tokens)
    if as_json:
        emit_json(handoff)
    else:
        emit(handoff.text, page=True)
