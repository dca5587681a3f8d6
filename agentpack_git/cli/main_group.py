"""The top-level command, which loads only the subcommand that was asked for."""

import os
from importlib import import_module
from types import ModuleType

import click

from agentpack_git import __version__
from agentpack_git.api import hooks
from agentpack_git.cli import commands
from agentpack_git.cli.terminal import closed_pipe, note

GROUPS = ("Context", "Command output", "Memory", "Agents", "Skills", "Reports", "Set-up")
"""The jobs that help lists commands under, in this order."""


def _module(name: str) -> ModuleType:
    return import_module(f"{commands.__name__}.{name.replace('-', '_')}")


class LazyGroup(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would make it status 1, which here means a refusal.
            return closed_pipe()

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = (name for name in os.listdir(commands.__path__[0]) if name.endswith(".py") and name[0].isalpha())
        return sorted(name.removesuffix(".py").replace("_", "-") for name in files)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name in names:
            command: click.Command = _module(cmd_name).command
            return command
        if ctx.resilient_parsing:
            return None
        from agentpack_git.text import closest

        nearest = "".join(f" Did you mean '{name}'?" for name in closest(cmd_name, names, most=1))
        raise click.UsageError(f"No such command '{cmd_name}'.{nearest}", ctx)

    def by_job(self, ctx: click.Context) -> dict[str, list[tuple[str, click.Command]]]:
        jobs: dict[str, list[tuple[str, click.Command]]] = {job: [] for job in GROUPS}
        for name in self.list_commands(ctx):
            jobs[_module(name).GROUP].append((name, _module(name).command))
        return {job: members for job, members in jobs.items() if members}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, members in self.by_job(ctx).items():
            with formatter.section(job):
                formatter.write_dl([(f"{name:15}", command.get_short_help_str(80)) for name, command in members])


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="git agentpack %(version)s")
@click.pass_context
def group(ctx: click.Context) -> None:
    """Give a coding agent the code that its task needs, within a token budget."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())
    elif _speaks_to_the_user(ctx.invoked_subcommand) and (warning := hooks.warning()):
        note(f"warning: {warning}")


def _speaks_to_the_user(name: str) -> bool:
    """The commands for set-up report on the hooks themselves, and no one reads the stderr of a server or a hook."""
    return _module(name).GROUP != "Set-up" and name != "mcp" and not name.endswith("hook")
