"""`git agentpack remember`."""

import click

from agentpack_git.cli.commands._memory import remembered_lines, warn_if_waiting
from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Memory"


@click.command("remember")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option(
    "--about",
    "targets",
    metavar="TARGET",
    multiple=True,
    help="Its code: PATH, PATH::Class.method or PATH:10-40. Repeat it for more. Default: the project.",
)
@click.option("--replaces", metavar="ID", help="The fact that this one corrects.")
@json_option
def command(words: tuple[str, ...], targets: tuple[str, ...], replaces: str | None, as_json: bool) -> None:
    """Note a short fact about some code, for whoever works on it next.

    Keep what the code does not show: a constraint, a trap, why the obvious fix is wrong, how to run something. The same
    words again confirm a fact. It stays in this clone until `sync`.
    """
    from agentpack_git.api.memory import remember
    from agentpack_git.store.records.codec import dump

    noted = remember(" ".join(words), targets, replaces=replaces)
    if as_json:
        emit_json(dump(noted))
    else:
        emit("\n".join(remembered_lines(noted)))
    warn_if_waiting(noted.waiting)
