"""`git agentpack init`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.commands._setup import agrees, can_ask, print_report
from agentpack_git.cli.terminal import json_option, note, progress_line

if TYPE_CHECKING:
    from agentpack_git.install.changes import Change

GROUP = "Set-up"


@click.command("init")
@click.option("-y", "--yes", is_flag=True, help="Also change tracked files and shared hook folders, where needed.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@json_option
def command(yes: bool, dry_run: bool, as_json: bool) -> None:
    """Install the hooks that learn from each commit.

    They work beside the hooks that you have. `git agentpack uninstall` restores every byte.
    """
    from agentpack_git.api.setup import init

    with progress_line() as progress:
        report = init(yes=yes or (not dry_run and _ask), dry_run=dry_run, progress=progress)
    print_report(report, "Nothing to change: the hooks are installed.", dry_run=dry_run, as_json=as_json)
    if report.steps and not (dry_run or report.manual):
        note('Next: `git agentpack pack "TASK"`, then commit as usual.')


def _ask(changes: "Sequence[Change]") -> bool:
    if can_ask():
        note("\n".join(f"  {change.summary} {change.path} ({change.consent})" for change in changes))
    return agrees("Other people or repositories use these files too. Change them?")
