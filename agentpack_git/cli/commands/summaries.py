"""The commands that summarise a command's output: `run` and `compress-output`."""

import shutil
import sys
from pathlib import Path

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, note, output_limit
from agentpack_git.errors import UsageError
from agentpack_git.store.records.codec import dump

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


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- CMD...", nargs=-1)
@kind_option
@max_tokens_option
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Then end the command and all that it started, with status 124.",
)
@json_option
def run_command(words: tuple[str, ...], kind: str, max_tokens: int | None, timeout: float | None, as_json: bool) -> int:
    """Run a command and print a summary of its output.

    Exits with the command's status. A failure feeds the next pack until the same command passes. One quoted argument
    is run by the shell.

    \b
      git agentpack run -- pytest -q
      git agentpack run --timeout 300 -- 'make && make check'
    """
    from agentpack_git.agents.table import shell_bytes
    from agentpack_git.api.output import run_command

    shell_line = len(words) == 1 and not shutil.which(words[0]) and not set(words[0]).isdisjoint(" ;|&<>$\n")
    result = run_command(
        words[0] if shell_line else words,
        kind=kind,
        max_tokens=max_tokens,
        timeout=timeout,
        inherit_stdin=True,
        max_bytes=shell_bytes if max_tokens is None and not as_json and output_limit() else None,
    )
    if result.output.notice:
        note(result.output.notice)
    if as_json:
        facts = {"command": result.check.command, "status": result.status, "timed_out": result.timed_out}
        emit_json(facts | {"seconds": result.seconds} | dump(result.output))
    else:
        emit(result.output.text)
    return result.status


@click.command("compress-output")
@click.argument("file", default="-", type=click.Path(allow_dash=True))
@kind_option
@max_tokens_option
@json_option
def compress_output_command(file: str, kind: str, max_tokens: int | None, as_json: bool) -> None:
    """Summarise a log, failures first, and count what is left out.

    Reads FILE, or standard input. In a repository the raw log is kept in .agentpack/logs/.

    \b
      pytest 2>&1 | git agentpack compress-output
      git agentpack compress-output --max-tokens 500 build.log
    """
    from agentpack_git.api.output import compress_output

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
        emit_json(result)
    else:
        emit(result.text)
