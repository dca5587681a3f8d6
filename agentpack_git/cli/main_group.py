"""The top-level command, which loads only the subcommand that was asked for."""

from importlib import import_module

import click

from agentpack_git import __version__
from agentpack_git.api import hooks
from agentpack_git.cli.terminal import closed_pipe, note

GROUPS = {
    "Context": dict.fromkeys(("handoff", "pack", "retrieve", "task"), "packs")
    | dict.fromkeys(("find", "impact", "trace"), "questions"),
    "Command output": {"compress-output": "summaries", "run": "summaries"},
    "Memory": dict.fromkeys(("forget", "learn", "memory", "remember", "show", "sync"), "notes") | {"why": "questions"},
    "Agents": dict.fromkeys(("finish", "loop-rollback", "work"), "guarded_loop")
    | dict.fromkeys(("hook", "mcp", "prompt-hook", "wrap"), "agents"),
    "Skills": dict.fromkeys(("compile", "quota", "skill"), "skill_packs"),
    "Reports": dict.fromkeys(("benchmark", "dashboard", "perf", "stats"), "reports") | {"loop-metrics": "guarded_loop"},
    "Set-up": dict.fromkeys(("doctor", "gc", "init", "trust", "uninstall"), "installation")
    | {"completion": "manual", "help": "manual"},
}
"""The jobs that help lists commands under, in this order, with the module of each command."""
FIRST = {
    "init": "Set this repository up. For an agent too: `init --agent claude`.",
    "pack": 'Print the code that a task needs: `pack "fix the login timeout"`.',
    "find": "Show where a name is defined and used.",
    "impact": "Show what your change touches, and which tests to run.",
    "handoff": "Print what the next conversation needs to go on.",
    "remember": "Note a fact for the next agent. `forget` takes one back.",
    "doctor": "Check the install, and give the fix for each fault.",
}
"""The commands that most people need, in the order in which they come to them. Help leads with these."""
_MODULES = {name: module for members in GROUPS.values() for name, module in members.items()}
_GUESSED = {"install": "init", "setup": "init", "search": "find", "grep": "find"}
"""Names that people try. By its letters alone, `install` would lead to `uninstall`."""


def _command(name: str) -> click.Command:
    module = import_module(f"agentpack_git.cli.commands.{_MODULES[name]}")
    command: click.Command = getattr(module, f"{name.replace('-', '_')}_command")
    return command


class LazyGroup(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would make it status 1, which here means a refusal.
            return closed_pipe()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name in names:
            return _command(cmd_name)
        if ctx.resilient_parsing:
            return None
        from agentpack_git.text import closest

        meant = closest(cmd_name, [*names, *_GUESSED], most=1)
        nearest = "".join(f" Did you mean '{_GUESSED.get(name, name)}'?" for name in meant)
        raise click.UsageError(f"No such command '{cmd_name}'.{nearest}", ctx)

    def by_job(self, ctx: click.Context) -> dict[str, list[tuple[str, click.Command]]]:
        return {job: [(name, _command(name)) for name in sorted(members)] for job, members in GROUPS.items()}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Start here"):
            formatter.write_dl(FIRST.items())
        if not ctx.meta.get("everything"):
            with formatter.section("All commands"):
                formatter.write_dl([(job, ", ".join(sorted(members))) for job, members in GROUPS.items()])
            return
        for job, members in self.by_job(ctx).items():
            with formatter.section(job):
                formatter.write_dl([(f"{name:15}", command.get_short_help_str(80)) for name, command in members])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    epilog="`git agentpack COMMAND -h` explains a command, and `help --all` sums each one up.",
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
    return name not in GROUPS["Set-up"] and name != "mcp" and not name.endswith("hook")
