"""`git agentpack init`."""

import click

from agentpack_git.cli.commands._setup import AGENT, ask_about, can_ask, print_report
from agentpack_git.cli.terminal import json_option, note, progress_line

GROUP = "Set-up"


@click.command("init")
@click.option("--agent", "agents", type=AGENT, multiple=True, help="Also set this agent up. Repeat it for more.")
@click.option(
    "--prompt-hook/--no-prompt-hook",
    default=None,
    help="Set up the agent's hooks: the prompt's and the others. A terminal asks; the default is yes.",
)
@click.option("-y", "--yes", is_flag=True, help="Also change tracked files and shared hook folders, where needed.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@json_option
def command(agents: tuple[str, ...], prompt_hook: bool | None, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Install the hooks that learn from each commit, and set agents up.

    They work beside the hooks that you have. `--agent` registers the MCP server and our hooks in the project's
    settings, and adds a short block to the agent's instructions. `git agentpack uninstall` restores every byte.
    """
    from agentpack_git.api.setup import init

    if prompt_hook is None and not (yes or dry_run) and can_ask() and agents:
        # Only where the answer makes a difference.
        offered, plain = (init(agents=agents, prompt_hook=hook, dry_run=True).steps for hook in (True, False))
        prompt_hook = offered == plain or click.confirm(
            "Add hooks that bring a pack with each task and summarise test logs?", True, err=True
        )
    with progress_line() as progress:
        consent = yes or (not dry_run and ask_about)
        report = init(
            agents=agents, prompt_hook=prompt_hook is not False, yes=consent, dry_run=dry_run, progress=progress
        )
    print_report(report, "Nothing to change: all is installed.", dry_run=dry_run, as_json=as_json)
    if report.steps and not (dry_run or report.manual):
        first = "commit the agent's files, or ignore them" if agents else '`git agentpack pack "TASK"`'
        note(f"Next: {first}, then {'work' if agents else 'commit'} as usual.")
