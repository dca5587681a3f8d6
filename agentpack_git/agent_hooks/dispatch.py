"""Handing an event to its hook. A hook never fails the agent: what goes wrong is logged, and the answer is silence."""

import json
import os

from agentpack_git.agent_hooks.events import Answer, HookEvent, Workplace
from agentpack_git.errors import AgentpackError
from agentpack_git.git import glance
from agentpack_git.store import places
from agentpack_git.store.switch import hooks_are_off


def answer(event: HookEvent) -> str:
    """What to print, or "" for silence. A failure goes to the hooks' log, where `doctor` finds it."""
    if not event.kind or hooks_are_off():
        return ""
    try:
        found = _hook_answer(event)
    except Exception as error:
        _log_failure(event, error)
        return ""
    return json.dumps(found, ensure_ascii=False) if isinstance(found, dict) else found or ""


def _hook_answer(event: HookEvent) -> Answer | str:
    if not (tree := glance.work_tree(event.folder, f"{places.NOTES}lessons")):
        return None
    here = Workplace(event, tree)
    if event.kind == "command":
        from agentpack_git.agent_hooks.commands import on_command

        return on_command(event, here)
    if event.kind == "edit":
        from agentpack_git.agent_hooks.edits import on_edit

        return on_edit(event, here)
    if event.kind == "stop":
        from agentpack_git.agent_hooks.stop import on_stop

        return on_stop(event, here)
    if event.kind == "prompt":
        from agentpack_git.agent_hooks.prompts import on_prompt

        return on_prompt(event, here)
    if event.kind == "compacting":
        from agentpack_git.agent_hooks.fresh_starts import on_compacting

        return on_compacting(event, here)
    from agentpack_git.agent_hooks.handover import on_compaction, on_end, on_start

    return {"start": on_start, "compaction": on_compaction, "end": on_end}[event.kind](event, here)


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
