"""`git agentpack compress-output`."""

import sys
from pathlib import Path

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, note
from agentpack_git.errors import UsageError

GROUP = "Command output"

kind_option = click.option(
    "--kind",
    default="auto",
    metavar="KIND",
    help="auto (the default), test, diff, search or ls; also pytest, npm, vitest, jest, git-diff, patch, rg, grep, "
    "find and tree.",
)
max_tokens_option = click.option(
    "--max-tokens",
    type=click.IntRange(min=0),
    metavar="N",
    help="Stay within N tokens: 3,000 by default, 0 for no cap. Causes are the last thing to go.",
)


@click.command("compress-output")
@click.argument("file", default="-", type=click.Path(allow_dash=True))
@kind_option
@max_tokens_option
@json_option
def command(file: str, kind: str, max_tokens: int | None, as_json: bool) -> None:
    """Summarise a log, failures first, and count what is left out.

    Reads FILE, or standard input. In a repository the raw log is kept in .agentpack/logs/.

    \b
      pytest 2>&1 | git agentpack compress-output
      git agentpack compress-output --max-tokens 500 build.log
    """
    from agentpack_git.api.output import compress_output
    from agentpack_git.store.records.codec import dump

    if file == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                "there is nothing to read", "name a file, pipe a log in, or use `git agentpack run -- CMD`"
            )
        result = compress_output(sys.stdin.buffer, kind=kind, max_tokens=max_tokens)
    else:
        with open(file, "rb") as stream:
            # A pipe, as from `<(make)`, cannot be read again.
            source = file if Path(file).is_file() else ""
            result = compress_output(stream, kind=kind, max_tokens=max_tokens, source=source)
    if result.notice:
        note(result.notice)
    if as_json:
        emit_json(dump(result))
    else:
        emit(result.text)
