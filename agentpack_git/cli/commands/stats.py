"""`git agentpack stats`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Reports"


@click.command("stats")
@json_option
def command(as_json: bool) -> None:
    """Show the hit rate, the latest pack's make-up and total tokens.

    The hit rate is how much of what each commit edited was in its task's first pack. Tokens are compared with reading
    the selected files whole, or the raw log, and retrievals count against the saving.
    """
    from agentpack_git.api.reports import stats
    from agentpack_git.reports.stats.plain import render
    from agentpack_git.store.records.codec import dump

    if as_json:
        emit_json(dump(stats()))
    else:
        emit(render(stats()))
