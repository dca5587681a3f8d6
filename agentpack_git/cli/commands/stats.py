"""`git agentpack stats`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Reports"


@click.command("stats")
@json_option
def command(as_json: bool) -> None:
    """Show what was sent, and how much of what was then edited it covered.

    Each commit is judged against its task's first pack: by the edited places that it showed or pointed at, and by the
    edited files (the hit rate). Summaries are compared with the raw log; for code, no saving is claimed.
    """
    from agentpack_git.api.reports import stats
    from agentpack_git.reports.stats_text import render_stats
    from agentpack_git.store.records.codec import dump

    if as_json:
        emit_json(dump(stats()))
    else:
        emit(render_stats(stats()))
