"""Handing an event to its hook. A hook never fails the agent: what goes wrong is logged, and the answer is silence."""

import json
import os
from importlib import import_module

from agentpack_git.agent_hooks.events import Answer, HookEvent
from agentpack_git.agent_hooks.place import Place
from agentpack_git.errors import AgentpackError
from agentpack_git.git import glance
from agentpack_git.store import places
from agentpack_git.store.switch import hooks_are_off

_MODULES = {
    "start": "prompts",
    "prompt": "prompts",
    "compaction": "prompts",
    "command": "commands",
    "edit": "edits",
    "stop": "stop",
}
"""The module that answers each kind of event, with its function `on_KIND`."""


def answer(event: HookEvent) -> str:
    """JSON, or "" for silence. A failure goes to the hooks' log, where `doctor` finds it."""
    if not event.kind or hooks_are_off():
        return ""
    try:
        tree = glance.work_tree(event.folder, f"{places.NOTES}lessons")
        hook = getattr(import_module(f"{__package__}.{_MODULES[event.kind]}"), f"on_{event.kind}")
        found: Answer = hook(event, Place(event, tree)) if tree else None
    except Exception as error:
        _log_failure(event, error)
        return ""
    return json.dumps(found, ensure_ascii=False) if found else ""


def is_in_project(event: HookEvent) -> bool:
    """Whether the project's own settings call us on this event too, so that a plugin's call should stay silent."""
    try:
        with open(os.path.join(event.project, f".{event.agent.name}", "settings.json"), "rb") as file:
            settings = file.read()
    except OSError:
        return False
    return b"agentpack hook" in settings or (event.kind == "prompt" and b"agentpack prompt-hook" in settings)


def _log_failure(event: HookEvent, error: Exception) -> None:
    from agentpack_git.git.repo import discover
    from agentpack_git.git_hooks import log
    from agentpack_git.store.state import State

    # The message of an error that we did not foresee might quote the prompt.
    known = f"{error.message}; {error.hint}" if isinstance(error, AgentpackError) else ""
    hook = f"{event.agent.name}'s {event.name} hook"
    try:
        log.record(State(discover(event.folder).root), hook, known or f"unexpected {type(error).__name__}")
    except AgentpackError:
        return
