"""`git agentpack trust`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option
from agentpack_git.text import quote_path

GROUP = "Set-up"


@click.command("trust")
@click.option("--dry-run", is_flag=True, help="Only list the commands, and whether each is trusted.")
@click.option("--revoke", is_flag=True, help="Withdraw all trust in this clone.")
@json_option
def command(dry_run: bool, revoke: bool, as_json: bool) -> None:
    """Let the commands in agentpack.yml run in this clone.

    Trust is kept in the local git config, for each command as it now reads. A changed command needs it again.
    """
    from agentpack_git.api.upkeep import trust
    from agentpack_git.store.records.codec import dump

    found = trust(revoke=revoke, dry_run=dry_run)
    if as_json:
        emit_json({"commands": dump(found)})
        return
    # Quoted, so that a control character cannot hide part of what is being trusted.
    lines = [
        f"{'trusted' if one.trusted else 'not trusted'}: {one.setting}: {quote_path(one.command)}" for one in found
    ]
    emit("\n".join(lines) or "No command comes from agentpack.yml, so none needs trust.")
