"""`git agentpack pack`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.task_text import read_task
from agentpack_git.cli.terminal import (
    bounded,
    emit,
    emit_json,
    json_option,
    mode_option,
    note,
    output_option,
    progress_line,
)
from agentpack_git.text import counted, quote_path

if TYPE_CHECKING:
    from agentpack_git.store.records.pack import PackRecord

GROUP = "Context"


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
def command(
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
    from agentpack_git.store.records.codec import dump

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
