"""The hook that refuses, once, to let an agent stop with edits that newly fail the trusted checks."""

from __future__ import annotations

import os

from agentpack_git.agent_hooks import place
from agentpack_git.git import glance
from agentpack_git.store import turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.agents.hook_events import Answer, HookEvent

HOOK = "stop"


def on_stop(event: HookEvent) -> Answer:
    if not (here := place.of(event)):
        return None
    turn = here.turn
    is_second = turn.stage == turns.REFUSED or event.given.get("stop_hook_active") is True
    # The loop gives its own verdict.
    is_due = not is_second and "AGENTPACK_ITERATION" not in os.environ and here.may_have_checks() and _is_edited(here)
    if not turn.reach(turns.STOPPED, here.head) or not is_due or here.skips(HOOK):
        return None
    from agentpack_git.agent_hooks import refusal

    # Edits that the agent has already committed are still its own. Work that was there before it came is not.
    reason = refusal.reason(here.repo(), turn.head if turn.stage == turns.EDITED else "", turn.conversation_began())
    # It is refused only if that is on record, so that the next stop is sure to pass.
    return event.refusing(reason) if reason and turn.reach(turns.REFUSED, here.head) else None


def _is_edited(here: place.Place) -> bool:
    """With an edit tool, or through the shell since the turn began."""
    if here.turn.stage == turns.EDITED:
        return True
    for name in glance.uncommitted(here.root):
        path = os.path.join(here.root, name)
        while not os.path.lexists(path):  # A deletion shows in the time of its folder.
            path = os.path.dirname(path)
        if os.lstat(path).st_ctime >= here.turn.since:
            return True
    return False
