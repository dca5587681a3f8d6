"""Answering an agent's hook. It never fails the agent, and mostly has nothing to say.

That silence has to be cheap. Each hook first asks what it can without a heavy import, and only then loads the rest.
"""

from __future__ import annotations

import os

from agentpack_git.agents import hook_events
from agentpack_git.agents.hook_events import HookEvent
from agentpack_git.store.switch import hooks_are_off

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.agents.hook_events import Answer


def answer(event: HookEvent, cwd: str = ".") -> str:
    """JSON, or "" for silence. A failure goes to the hooks' log, where `doctor` finds it."""
    if not event.kind or hooks_are_off():
        return ""
    event.folder = os.path.realpath(event.folder if os.path.isdir(event.folder) else cwd)
    try:
        found = _dispatch(event)
    except Exception as error:
        _log_failure(event, error)
        return ""
    if not found:
        return ""
    import json

    return json.dumps(found, ensure_ascii=False)


def is_in_project(event: HookEvent) -> bool:
    """Whether the project's own settings call us on this event too. Then a plugin's call yields."""
    project = os.environ.get(f"{event.agent.upper()}_PROJECT_DIR") or event.folder
    try:
        with open(os.path.join(project, f".{event.agent}", "settings.json"), "rb") as file:
            settings = file.read()
    except OSError:
        return False
    return (b"agentpack prompt-hook" if event.kind == hook_events.PROMPT else b"agentpack hook") in settings


def _dispatch(event: HookEvent) -> Answer:
    if event.kind in (hook_events.BEFORE_COMMAND, hook_events.AFTER_COMMAND):
        from agentpack_git.agent_hooks import commands

        return commands.before(event) if event.kind == hook_events.BEFORE_COMMAND else commands.after(event)
    if event.kind in (hook_events.START, hook_events.PROMPT):
        from agentpack_git.agent_hooks import prompts

        return prompts.on_start(event) if event.kind == hook_events.START else prompts.on_prompt(event)
    if event.kind == hook_events.EDIT:
        from agentpack_git.agent_hooks import edits

        return edits.on_edit(event)
    from agentpack_git.agent_hooks import stop

    return stop.on_stop(event)


def _log_failure(event: HookEvent, error: Exception) -> None:
    from agentpack_git.errors import AgentpackError
    from agentpack_git.git.repo import discover
    from agentpack_git.git_hooks import log
    from agentpack_git.store.state import State

    # The message of an error that we did not foresee might quote the prompt.
    known = f"{error.message}; {error.hint}" if isinstance(error, AgentpackError) else ""
    hook = "prompt-hook" if event.kind == hook_events.PROMPT else f"{event.agent}'s {event.name} hook"
    try:
        log.record(State(discover(event.folder).root), hook, known or f"unexpected {type(error).__name__}")
    except AgentpackError:
        return
