"""The hooks that bring the handoff: after a compaction, after a `/clear` that we advised, and when a prompt asks.

Any other new conversation is only told that there is one, since its user may have wanted a clean slate.
"""

from __future__ import annotations

import os
import time

from agentpack_git.agent_hooks.events import ADDED_BYTES, Answer, HookEvent, Workplace
from agentpack_git.git import glance
from agentpack_git.handoff import succession
from agentpack_git.handoff.succession import Succession
from agentpack_git.store import places
from agentpack_git.store.conversations import Conversation
from agentpack_git.transcripts.sources import Source

_OFFER = "If the user refers to earlier work on this branch, `git agentpack handoff` prints where it stood."
_CLEAR_SECONDS = 60
"""The most time between the end of a conversation that is cleared and the start of the next."""


def on_start(event: HookEvent, here: Workplace) -> Answer:
    here.conversation.forget_old_ones(here.tree.root)
    here.conversation.add("idle", roots=[here.tree.root], head=here.tree.head)
    cause = event.given.get("source")
    # A resumed conversation still has all that was said, and the loop tells its runner what was tried.
    if cause in ("resume", "fork") or "AGENTPACK_ITERATION" in os.environ:
        return None
    earlier = (_just_cleared(here) if cause == "clear" else None) or _latest(event, here)
    if cause != "clear" and "AGENTPACK_CONTEXT" in os.environ:  # `wrap` has passed the handoff on.
        succession.hand_to(here.conversation, earlier)
        return None
    if earlier and cause == "clear" and Conversation(here.tree.common_dir, earlier.read(0).id).latest("advice"):
        return event.adding(_handoff_from(earlier, event, here))
    if not (earlier or _has_note(here)) or here.skips("handoff"):
        return None
    # After a `/clear` it matters which of several conversations this one follows.
    here.conversation.add("offer", source=earlier.stored() if earlier and cause == "clear" else None)
    here.log_added("handoff", _OFFER)
    return event.adding(_OFFER)


def on_end(event: HookEvent, here: Workplace) -> Answer:
    if event.given.get("reason") == "clear":
        here.conversation.add("cleared", root=here.tree.root, source=event.transcript().stored())
    return None


def on_compaction(event: HookEvent, here: Workplace) -> Answer:
    # Gemini CLI has only an event before a compaction, which can add nothing. Its next prompt brings the handoff.
    is_over = event.name == "SessionStart"
    here.conversation.add("compaction", handed_over=is_over)
    return event.adding(after_compaction(event, here)) if is_over and not event.subagent else None


def after_compaction(event: HookEvent, here: Workplace) -> str:
    return _handoff(event.transcript(), event, here)


def for_first_prompt(event: HookEvent, here: Workplace) -> str:
    """The handoff for a prompt that refers back, or "" if this conversation has had one or has said anything yet."""
    if here.conversation.latest("handoff") or any(turn.steps for turn in event.transcript().read(0, True).turns):
        return ""
    offered = here.conversation.latest("offer").get("source")
    return _handoff_from(Source(**offered) if offered else _latest(event, here), event, here)


def _latest(event: HookEvent, here: Workplace) -> Source | None:
    return Succession(here.tree.root, here.tree.common_dir).latest(but=event.transcript())


def _just_cleared(here: Workplace) -> Source | None:
    entries = here.conversation.entries_of_others(here.tree.common_dir, time.time() - _CLEAR_SECONDS)
    cleared = [entry for entry in entries if entry["kind"] == "cleared" and entry["root"] == here.tree.root]
    # Where the latest `/clear` has gone unreported, an earlier one must not be taken for it.
    followed = [entry["source"] for entry in entries if entry["kind"] in ("handoff", "offer")]
    cleared = [entry for entry in cleared if entry["source"] not in followed]
    return Source(**max(cleared, key=lambda entry: entry["time"])["source"]) if cleared else None


def _has_note(here: Workplace) -> bool:
    if not (tree := glance.work_tree(here.tree.root, f"{places.NOTES}handoffs")) or not tree.named:
        return False
    from agentpack_git.handoff import branch_note

    return bool(branch_note.read(here.repo()))


def _handoff_from(earlier: Source | None, event: HookEvent, here: Workplace) -> str:
    if text := _handoff(earlier, event, here):
        succession.hand_to(here.conversation, earlier)
    return text


def _handoff(source: Source | None, event: HookEvent, here: Workplace) -> str:
    if here.skips("handoff"):
        return ""
    from agentpack_git.agents.launch import without_mentions
    from agentpack_git.handoff.document import Material

    material = Material(here.repo(), Succession(here.tree.root, here.tree.common_dir).chain(source), here.sendable)
    text = (
        material.text() if event.agent.name == "claude" else material.text(ADDED_BYTES, lambda text: len(text.encode()))
    )
    here.log_added("handoff", text)
    # Gemini CLI joins this to the prompt, where `@word` would attach a file.
    return without_mentions(event.agent, text) if event.agent.name == "gemini" else text
