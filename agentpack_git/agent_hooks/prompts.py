"""The hooks that bring a pack with a prompt, and the task back after a compaction or a resume."""

from __future__ import annotations

import os

from agentpack_git.agent_hooks import place
from agentpack_git.agents.hook_events import CONTEXT_CHARACTERS
from agentpack_git.rank.small_talk import is_small_talk
from agentpack_git.store import places, turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.agents.hook_events import Answer, HookEvent

HOOK = "prompt"
REFUSAL = "git agentpack ran the project's checks on your edits, and these newly fail."


def on_prompt(event: HookEvent) -> Answer:
    if not event.prompt or not (here := place.of(event)):
        return None
    if REFUSAL in event.prompt:  # Gemini CLI and opencode send our own refusal as a prompt.
        return None
    if here.turn.stage not in (turns.STARTED, turns.EDITED):
        here.turn.reach(turns.STARTED, here.head)
    if is_small_talk(event.prompt) or _is_handed_over(event.prompt) or _is_on_known_ground(event.prompt, here.turn):
        return None
    if here.skips(HOOK):
        return None
    import re

    from agentpack_git.agent_hooks import reminder
    from agentpack_git.pack import prompted

    text = prompted.context(here.repo(), event.prompt, event.session, CONTEXT_CHARACTERS, escaped=event.escapes_html)
    if not text:
        return None
    lessons = re.findall(r"(?m)^(?:> |- )\[(\w+)\]", text)
    here.turn.keep_told([*here.turn.told(), *lessons, reminder.mark(event.prompt)])
    if event.session:
        code = " ".join(found[1] for found in re.findall(r"(?ms)^(```+)\w*\n(.*?)^\1$", text))
        here.turn.keep_ground(list({*here.turn.ground(), *map(_checksum, re.findall("[A-Za-z]+", code))}))
    return event.adding(text)


def on_start(event: HookEvent) -> Answer:
    if not (here := place.of(event)):
        return None
    source = event.given.get("source")
    here.turn.forget_old_conversations()
    knows_a_task = here.has_state(places.CONVERSATIONS) or here.has_state(places.TASKS)
    if source not in ("compact", "resume"):
        return None
    if source == "compact":
        here.turn.forget_what_was_seen()
    if not knows_a_task or here.skips(HOOK):
        return None
    from agentpack_git.agent_hooks import reminder

    text = reminder.of_conversation(here.repo(), event, here.turn.told())
    return event.adding(text) if text else None


def _is_on_known_ground(prompt: str, turn: turns.AgentTurn) -> bool:
    """Plain words, all but one of them talk or in the code sent. `prompted` would say nothing, but is slow to load."""
    words = [word.strip(",.!?:;") for word in prompt.replace("'", " ").split()]
    if not all(word.isascii() and word.isalpha() and word[1:] == word[1:].lower() for word in words):
        return False
    ground = set(turn.ground())
    return (
        bool(ground) and len({word for word in words if not is_small_talk(word) and _checksum(word) not in ground}) < 2
    )


def _checksum(word: str) -> str:
    from zlib import crc32

    return str(crc32(word.lower().encode()))


def _is_handed_over(prompt: str) -> bool:
    """The loop or `wrap` has already given the agent a pack for this prompt."""
    task, pack = os.environ.get("AGENTPACK_TASK", "").strip(), os.environ.get("AGENTPACK_CONTEXT")
    is_task = bool(task) and prompt.rstrip().replace("\\@", "@").endswith(task.replace("\\@", "@"))
    return is_task or "AGENTPACK_ITERATION" in os.environ or bool(pack and pack in prompt)
