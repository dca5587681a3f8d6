"""`git agentpack why`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Memory"


@click.command("why")
@click.argument("target")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most commits, and facts. Default: 5.")
@json_option
def command(target: str, limit: int | None, as_json: bool) -> None:
    """Show the commits that shaped some code, with their reasons and its facts.

    TARGET is PATH, PATH::Class.method, PATH:10-40 or a definition's name. Renames and moves are followed; reformats and
    the commits in .git-blame-ignore-revs are left out.
    """
    from agentpack_git.api.memory import why
    from agentpack_git.store.records.codec import dump

    answer = why(target, limit=limit)
    if as_json:
        emit_json(dump(answer))
    else:
        emit(answer.text, page=True)
