"""The hook that brings the facts about edited code, once in a conversation."""

from __future__ import annotations

import os

from agentpack_git.agent_hooks import passages, place
from agentpack_git.store import places, turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.agents.hook_events import Answer, HookEvent

HOOK = "edits"


def on_edit(event: HookEvent) -> Answer:
    if not (here := place.of(event)):
        return None
    edits = {}
    for name, texts in event.edits().items():
        path = os.path.realpath(os.path.join(here.folder, name))
        if path.startswith(f"{here.root}/"):
            edits[path.removeprefix(f"{here.root}/")] = texts
    if edits and here.turn.stage in ("", turns.STARTED, turns.STOPPED):
        here.turn.reach(turns.EDITED, here.turn.head if here.turn.stage == turns.STARTED else here.head)
    if not edits or not _may_have_facts(here, list(edits)) or here.skips(HOOK):
        return None
    from agentpack_git.agent_hooks import edit_facts

    text = edit_facts.untold(here, edits, escaped=event.escapes_html)
    return event.adding(text) if text else None


def _may_have_facts(here: place.Place, paths: list[str]) -> bool:
    if here.has_state(places.WAITING_NOTES):
        return True
    if not here.lessons:
        return False
    cited = here.turn.cited_paths(here.stamp)
    # A cited file that is gone may have become one of these.
    if cited is None or not all(os.path.lexists(f"{here.root}/{path}") for path in cited):
        return True
    watched = here.turn.watched(here.stamp)
    return any(
        path not in watched or not passages.are_intact(f"{here.root}/{path}", watched[path])
        for path in paths
        if path in cited
    )
