"""What an agent's hook runs. It skips click, which takes longer to load than a silent hook may take in all."""

import os
import sys

from agentpack_git.agent_hooks import hooks
from agentpack_git.agents import hook_events

SECONDS = 20
STOP_SECONDS = 570
"""Both are less than the agents wait, so that they never report a hook that timed out."""


def run(arguments: list[str]) -> int:
    """`arguments` follow `git agentpack`. Wrong ones are passed over: on status 2 an agent would erase the prompt."""
    if arguments[1:2] == ["--summarise"] and len(arguments) == 3:
        from agentpack_git.agent_hooks.summaries import of_pipe

        return of_pipe(arguments[2], sys.stdin.fileno(), _write)
    try:
        if sys.stdin.isatty():
            print(
                f"An agent runs this, with its event on stdin. See `git agentpack {arguments[0]} -h`.", file=sys.stderr
            )
        else:
            _answer(arguments)
    except (Exception, KeyboardInterrupt):
        pass
    return 0


def _answer(arguments: list[str]) -> None:
    # The `signal` module would load `enum`.
    import _signal  # type: ignore[import-not-found]

    agent = next((word for word in arguments if word in hook_events.SHELL_TOOLS), "")
    event = hook_events.read(agent, sys.stdin.buffer.read().decode(errors="replace"))
    if event is None or ("--everywhere" in arguments and hooks.is_in_project(event)):
        return
    _signal.signal(_signal.SIGALRM, _give_up)
    _signal.alarm(STOP_SECONDS if event.kind == hook_events.STOP else SECONDS)
    answer = hooks.answer(event)
    _signal.alarm(0)
    if answer:
        _write(f"{answer}\n")


def _give_up(*_: object) -> None:
    from agentpack_git.errors import AgentpackError

    raise AgentpackError("no answer was ready in time", "`git agentpack init` builds the index; checks may be too slow")


def _write(text: str) -> None:
    # Past `sys.stdout`, whose last flush would fail the command if the agent has gone.
    with open(os.dup(1), "wb") as output:
        output.write(text.encode(errors="replace"))
