"""`git agentpack perf`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Reports"


@click.command("perf")
@click.option("--history", type=click.IntRange(min=0), default=10, metavar="N", help="How many to list. Default: 10.")
@json_option
def command(history: int, as_json: bool) -> None:
    """List recent packs, retrievals and compressions, with tokens and time.

    The newest come first. The times and totals below the list cover the whole activity log.
    """
    from agentpack_git.api.reports import perf
    from agentpack_git.reports.stats_text import render_perf
    from agentpack_git.store.records.codec import dump

    if as_json:
        emit_json(dump(perf(history)))
    else:
        emit(render_perf(perf(history)), page=True)
