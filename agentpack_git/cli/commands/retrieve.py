"""`git agentpack retrieve`."""

from pathlib import Path

import click

from agentpack_git.cli.terminal import bounded, emit, emit_json, json_option, output_limit, output_option

GROUP = "Context"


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
def command(
    targets: tuple[str, ...],
    block_ids: tuple[str, ...],
    mode: str,
    kind: str,
    allow_stale: bool,
    max_tokens: int | None,
    as_json: bool,
    output: Path | None,
) -> None:
    """Print a file, a definition or lines that the pack left out.

    TARGET is `path`, `path::Class.method` or `path:10-40`, from the current folder or from the repository's root.
    A bare `name` or `Class.method` needs no path. Of several targets, one that fails is only noted.
    """
    from agentpack_git.api.packs import retrieve
    from agentpack_git.store.records.codec import dump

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
