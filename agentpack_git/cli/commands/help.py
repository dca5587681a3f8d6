"""`git agentpack help`."""

import click

GROUP = "Set-up"


@click.command("help")
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.pass_context
def command(ctx: click.Context, names: tuple[str, ...]) -> None:
    """Show the help of a command, or list the commands."""
    ctx = ctx.find_root()
    for name in names:
        found = ctx.command.get_command(ctx, name) if isinstance(ctx.command, click.Group) else None
        if found is None:
            raise click.UsageError(f"No such command '{name}'.", ctx)
        ctx = click.Context(found, parent=ctx, info_name=name)
    click.echo(ctx.get_help())
