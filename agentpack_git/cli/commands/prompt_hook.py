"""`git agentpack prompt-hook`."""

import os
import signal
import sys
from contextlib import suppress

import click

from agentpack_git.errors import AgentpackError

GROUP = "Agents"

_SECONDS = 20
"""Less than the agents wait, so that they never report a hook that timed out."""


class _Lenient(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A usage error exits 2, on which the agent erases the prompt.
        return super().parse_args(ctx, args if args in (["-h"], ["--help"]) else [])


@click.command("prompt-hook", cls=_Lenient)
def command() -> None:
    """Answer an agent's prompt hook with a small pack.

    Claude Code and Gemini CLI run this with their event on stdin; `git agentpack init --agent NAME` sets that up. It
    prints nothing for a prompt that is no task, keeps nothing, and always exits 0.
    """
    with suppress(Exception, KeyboardInterrupt):
        if sys.stdin.isatty():
            click.echo("An agent runs this, with its event on stdin. See `git agentpack prompt-hook -h`.", err=True)
            return
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(_SECONDS)
        from agentpack_git.api.prompt_hook import prompt_hook
        from agentpack_git.text import decode

        answer = prompt_hook(decode(sys.stdin.buffer.read()))
        # Past `sys.stdout`, whose last flush would fail the command if the agent has gone.
        with open(os.dup(1), "w", encoding="utf-8") as output:
            output.write(answer and f"{answer}\n")
    signal.alarm(0)


def _give_up(*_: object) -> None:
    raise AgentpackError(f"no pack was ready within {_SECONDS} s", "`git agentpack init` builds the index")
