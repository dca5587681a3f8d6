"""Answering an agent's prompt hook with a small pack. Its size is logged; the prompt is never kept."""

import os

from agentpack_git.agent_hooks import hooks
from agentpack_git.agents import hook_events


def prompt_hook(event: str, *, cwd: str | os.PathLike[str] | None = None) -> str:
    """The JSON that answers an agent's JSON `event`; "" where there is nothing to say. It never raises."""
    found = hook_events.read("", event)
    return hooks.answer(found, os.fspath(cwd or ".")) if found else ""
