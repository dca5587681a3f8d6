"""`git agentpack quota`."""

from typing import TYPE_CHECKING

import click

from agentpack_git.cli.commands.skill import session_option
from agentpack_git.cli.terminal import emit, emit_json, json_option
from agentpack_git.text import one_line

if TYPE_CHECKING:
    from agentpack_git.chat.quota import QuotaUsage

GROUP = "Skills"


@click.group("quota", invoke_without_command=True)
@session_option
@json_option
@click.pass_context
def command(ctx: click.Context, session: str | None, as_json: bool) -> None:
    """Show the tokens used today and in this session, against their caps."""
    ctx.default_map = {"record": {"session": session, "as_json": as_json}}
    if ctx.invoked_subcommand is None:
        from agentpack_git.api.quota import quota_usage

        _show(quota_usage(session), as_json)


@command.command("record")
@click.option("--tokens", type=int, required=True, metavar="N", help="Input and output, as the model reported them.")
@session_option
@json_option
def record(tokens: int, session: str | None, as_json: bool) -> None:
    """Count what a turn cost, in place of the size that `compile` last counted for the session."""
    from agentpack_git.api.quota import quota_record

    _show(quota_record(tokens, session), as_json)


def _show(usage: "QuotaUsage", as_json: bool) -> None:
    meters = {"daily": usage.daily, "session": usage.session}
    if as_json:
        described = {
            scope: {"used": one.used, "cap": one.cap, "exceeded": one.exceeded, "resets_at": one.resets_at.isoformat()}
            for scope, one in meters.items()
        }
        emit_json({**described, "session_id": usage.session_id})
        return
    labels = {"daily": "daily", "session": usage.session_id and f"session {one_line(usage.session_id, 60)}"}
    for scope, meter in meters.items():
        cap = f"of {meter.cap:,} tokens{' (exceeded)' * meter.exceeded}" if meter.cap else "tokens, no cap"
        if labels[scope]:
            emit(f"{labels[scope]}: {meter.used:,} {cap}; resets {meter.resets_at:%Y-%m-%d %H:%M %Z}")
