"""`git agentpack impact`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, progress_line

GROUP = "Context"


@click.command("impact")
@click.option("--since", metavar="REV", help="Also count the commits that REV lacks, as for a branch.")
@json_option
def command(since: str | None, as_json: bool) -> None:
    """Say what a change touches, which tests to run, and what may be forgotten.

    It reads the work in progress, and lists the changed definitions, their untouched callers, the tests to run first
    with a command for them, and the files that tend to change along with it. It runs nothing.
    """
    from agentpack_git.api.impact import impact
    from agentpack_git.impact.report import render
    from agentpack_git.store.records.codec import dump

    with progress_line() as progress:
        found = impact(since, progress=progress)
    if as_json:
        emit_json(dump(found))
    else:
        emit(render(found))
