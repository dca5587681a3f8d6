"""What an agent's hook runs. It skips click, which takes longer to load than a silent hook takes in all."""

import json
import sys

from agentpack_git import system
from agentpack_git.agent_hooks import dispatch
from agentpack_git.agent_hooks.events import HookEvent
from agentpack_git.agents.table import HOOK_SECONDS, HOOKED, STOP_SECONDS
from agentpack_git.errors import AgentpackError

_SPARE_SECONDS = 10
"""We give up so long before the agent would, so that it never reports a hook that timed out."""


def run(arguments: list[str]) -> int:
    """`arguments` follow `git agentpack`. Wrong ones are passed over: on status 2 an agent would erase the prompt."""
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
    given = json.loads(sys.stdin.buffer.read().decode(errors="replace").removeprefix("\ufeff"))
    event = HookEvent(next((word for word in arguments if word in HOOKED), ""), given)
    if "--everywhere" in arguments and dispatch.is_in_project(event):
        return
    with system.time_limit((STOP_SECONDS if event.kind == "stop" else HOOK_SECONDS) - _SPARE_SECONDS, _give_up):
        answer = dispatch.answer(event)
    if answer:
        sys.stdout.buffer.write(f"{answer}\n".encode(errors="replace"))
        sys.stdout.buffer.flush()


def _give_up(*_: object) -> None:
    raise AgentpackError("no answer was ready in time", "`git agentpack init` builds the index; checks may be too slow")
