"""The commands that start an agent or that an agent starts: `wrap`, `mcp` and the hooks."""

import shlex
import sys

import click

from agentpack_git import system
from agentpack_git.cli.terminal import emit, emit_json, json_option, mode_option, note, progress_line, read_task
from agentpack_git.errors import UsageError
from agentpack_git.git.repo import discover


class _Wrap(click.Command):
    """Click drops the `--`, and with it the difference between an agent's name and a command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["rest"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS...]"]


@click.command("wrap", cls=_Wrap)
@click.argument("agent", required=False)
@click.option("--task", metavar="TEXT", help="The task. The default is the saved one.")
@mode_option
@click.option("--dry-run", is_flag=True, help="Pack, and print the command instead of starting it.")
@click.option("--print-env", is_flag=True, help="Pack, and print the agent's variables for `eval`.")
@json_option
@click.pass_context
def wrap_command(
    ctx: click.Context,
    agent: str | None,
    task: str | None,
    mode: str | None,
    dry_run: bool,
    print_env: bool,
    as_json: bool,
) -> int:
    """Refresh the pack and hand the terminal to an agent.

    AGENT is claude, codex, gemini, aider or opencode, and ARGS go to it. With no AGENT, ARGS is any command; it finds
    the pack at $AGENTPACK_CONTEXT. Exits with that command's status.

    \b
      git agentpack wrap claude --task "fix the login timeout" -- --model opus
      git agentpack wrap -- my-agent --some-flag
    """
    from agentpack_git import process
    from agentpack_git.loop.wrap import prepare
    from agentpack_git.redact import redact

    starting = not (dry_run or print_env)
    with progress_line() as progress:
        launch = prepare(
            discover(),
            agent,
            ctx.meta["rest"],
            task=None if task == "auto" else read_task((), task),
            mode=mode,
            starting=starting,
            progress=progress,
        )
    for warning in launch.warnings:
        note(f"warning: {warning}")
    if starting:
        if launch.pack:
            note(f"pack {launch.pack.id}: {launch.pack.tokens:,} tokens in .agentpack/context.md")
        # The agent takes our place, so the terminal, the signals and the exit status are its own.
        return system.become(launch.command, process.clean_environment(launch.env))
    shown = [redact(word) for word in launch.command]
    if as_json:
        emit_json({"command": shown, "env": launch.env})
    else:
        exports = [f"export {name}={shlex.quote(value)}" for name, value in launch.env.items()]
        emit("\n".join(exports * print_env + [shlex.join(shown) or "# No agent was found on PATH."] * dry_run))
    return 0


@click.command("mcp")
def mcp_command() -> None:
    """Serve packs, retrieval, compression and memory to an agent over MCP.

    The agent starts this command and talks to it on stdin and stdout. `git agentpack init --agent NAME` registers it.
    """
    if sys.stdin is None or sys.stdout is None:
        raise UsageError("the server needs stdin and stdout", "register it with `git agentpack init --agent NAME`")
    if sys.stdin.isatty():
        note("Waiting for an MCP client on stdin; Ctrl-D ends it. `git agentpack init --agent NAME` registers it.")
    from agentpack_git.mcp_server.server import serve

    serve()


@click.command("hook")
@click.argument("agent")
@click.option("--everywhere", is_flag=True, help="For a plugin: stay silent where the project has its own hooks.")
def hook_command(agent: str, everywhere: bool) -> int:
    """Answer an agent's hook on a prompt, a command, an edit, a stop or a fresh start.

    AGENT is claude, codex, gemini or opencode. It runs this with its event on stdin; `git agentpack init --agent NAME`
    sets that up. It prints nothing unless it has something to say, and always exits 0.
    """
    from agentpack_git.cli import agent_hook

    return agent_hook.run(["hook", agent, "--everywhere"] if everywhere else ["hook", agent])


@click.command("prompt-hook")
def prompt_hook_command() -> int:
    """Answer an agent's prompt hook with a small pack.

    Settings that an earlier release wrote call this, with the event on stdin. `git agentpack init --agent NAME` puts
    `hook` in its place. It prints nothing for a prompt that is no task, never keeps the prompt, and always exits 0.
    """
    from agentpack_git.cli import agent_hook

    return agent_hook.run(["prompt-hook"])
