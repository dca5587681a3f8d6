"""`git agentpack uninstall`."""

import click

from agentpack_git.cli.commands._setup import AGENT, agrees, ask_about, can_ask, print_report
from agentpack_git.cli.terminal import json_option
from agentpack_git.errors import AgentpackError

GROUP = "Set-up"


@click.command("uninstall")
@click.option("--agent", "agents", type=AGENT, multiple=True, help="Take out only this agent's set-up.")
@click.option("--purge", is_flag=True, help="Also delete this clone's notes, snapshots, trust and .agentpack/.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before purging, or changing a committed agent set-up.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@json_option
def command(agents: tuple[str, ...], purge: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take out all that `init` put in. The notes are kept."""
    from agentpack_git.api.setup import uninstall

    if (
        purge
        and not (yes or dry_run or agents)
        and can_ask()
        and not agrees("Delete the notes and snapshots for good?")
    ):
        raise AgentpackError("nothing was changed", "`git agentpack uninstall` keeps them")
    report = uninstall(agents=agents, purge=purge, yes=yes or (not dry_run and ask_about), dry_run=dry_run)
    print_report(report, "Nothing to change: nothing is installed.", dry_run=dry_run, as_json=as_json)
