"""`git agentpack loop-metrics`."""

import click

from agentpack_git.cli.commands.work import show
from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Reports"


@click.command("loop-metrics")
@json_option
def command(as_json: bool) -> None:
    """Sum up how this work tree's loops have ended."""
    from agentpack_git.api.loop import loop_metrics
    from agentpack_git.store.records.codec import dump

    sums = loop_metrics(listen=show)
    if as_json:
        emit_json(dump(sums))
    elif not sums.runs:
        emit('No loop has run here yet. Start one with `git agentpack work "TASK" --run`.')
    else:
        per_success = f" ({sums.iterations_per_success:g} for a success)" if sums.ready else ""
        rows = {
            "runs": sums.runs,
            "tasks": sums.tasks,
            "ready to finish": f"{sums.ready} ({sums.success_rate:.0%})",
            "iterations": f"{sums.iterations}{per_success}",
            "tokens": f"{sums.tokens:,}",
            "time": ", ".join(
                f"{name} {spent:.1f}s" for name, spent in {"in all": sums.seconds, **sums.phases}.items()
            ),
            "risk": ", ".join(f"{count} {level}" for level, count in sums.risk.items()),
        }
        stops = (f"{count:5}  {reason}" for reason, count in sums.stop_reasons.items())
        emit("\n".join((*(f"{name:17}{value}" for name, value in rows.items()), "", "Stop reasons", *stops)))
