"""`git agentpack run`."""

import shutil

import click

from agentpack_git.cli.commands.compress_output import kind_option, max_tokens_option
from agentpack_git.cli.terminal import emit, emit_json, json_option, note, output_limit

GROUP = "Command output"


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
def command(words: tuple[str, ...], kind: str, max_tokens: int | None, timeout: float | None, as_json: bool) -> int:
    """Run a command and print a summary of its output.

    Exits with the command's status. A failure feeds the next pack until the same command passes. One quoted argument
    is run by the shell.

    \b
      git agentpack run -- pytest -q
      git agentpack run --timeout 300 -- 'make && make check'
    """
    from agentpack_git.agents.table import shell_bytes
    from agentpack_git.api.output import run_command
    from agentpack_git.store.records.codec import dump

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
