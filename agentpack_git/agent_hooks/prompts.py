"""The hook that brings a pack with a prompt.

A conversation's first task gets one. A later prompt is mostly a follow-up about code that the agent has, so it gets one
only if it is surely about a file that the conversation has not read.
"""

from __future__ import annotations

import os
import re
import time

from agentpack_git.agent_hooks.events import ADDED_BYTES, Answer, HookEvent, Workplace
from agentpack_git.rank.small_talk import FILLER_WORDS, TALK_WORDS, is_small_talk
from agentpack_git.store.conversations import checksum

REFUSAL = "git agentpack ran the project's checks, since files have changed, and they do not pass."

_PACK_TOKENS = 2400
"""The most tokens of a prompt's pack, which is about what a hook may add. The usual one has a quarter of that."""
_LATER_WORDS = 2
"""A later prompt that names no new code is a new task only with so many words that the packs so far lack."""
_NOT_A_REQUEST = r"\s*(?:!|<(?:task-notification|command-name|local-command|bash-))"
"""A shell escape, or the agent's own news of a background job."""
_PLACEHOLDER = r"\[(?:Image|Pasted (?:text|Content))[ :][^\]\n]{0,300}\]"
"""What an agent writes where the user has pasted something, as in `[Image #1]`."""
_SLASH_COMMAND = r"/[\w:-]+(?:\s+|$)"
_TASK_WORDS = 4
"""What follows a slash command is a task from this many words on. Fewer are its settings, as in `/model opus`."""
_GIT_TALK = r"(?i)\b(?:pull|merge) requests?\b"
_CODE = r"`[^`\n]{1,80}`|\b\w{1,80}(?:\(|\.\w{1,80})|\b[A-Za-z]\w{0,40}?(?:_|[a-z][A-Z])\w{1,40}"
_FOLLOWS_UP = r"(?i)\b(?:for|of|to|about|with|do|fix|test|document) (?:that|this|it|them|those)\s*(?:[.,!]|too|$)|\?"
"""A prompt that points back at what was said, or asks a question."""
_READ_CHARACTERS = 40_000
"""Of a longer prompt only both ends are read, as in the ranking."""


def on_prompt(event: HookEvent, here: Workplace) -> Answer:
    latest = next((one for one in here.conversation.newest_first() if one["kind"] in ("prompt", "compaction")), {})
    here.conversation.add("prompt", roots=[here.tree.root], head=here.tree.head)
    if latest.get("handed_over") is False:
        from agentpack_git.agent_hooks import handover

        return event.adding(handover.after_compaction(event, here))
    # Gemini CLI and opencode send our own refusal of a stop as a prompt.
    if REFUSAL in event.prompt or _is_handed_over(event.prompt):
        return None
    prompt = request(event.prompt)
    if not latest:
        from agentpack_git.agent_hooks import handover
        from agentpack_git.handoff.succession import refers_back

        if refers_back(prompt):
            return event.adding(handover.for_first_prompt(event, here))
    if is_small_talk(prompt) or (not latest and here.conversation.latest("handoff")):
        return None
    return event.adding(_pack(event, here, prompt))


def request(prompt: str) -> str:
    """What the user asks for in their own words, or ""."""
    from agentpack_git.transcripts.transcript import typed

    words = re.sub(_PLACEHOLDER, "", typed(prompt)).strip()
    if command := re.match(_SLASH_COMMAND, words):
        return words[command.end() :] if len(words.split()) > _TASK_WORDS else ""
    return "" if re.match(_NOT_A_REQUEST, words) else words


def _is_handed_over(prompt: str) -> bool:
    """Whether the loop or `wrap` has already given the agent a pack for this prompt."""
    task, pack = os.environ.get("AGENTPACK_TASK", "").strip(), os.environ.get("AGENTPACK_CONTEXT")
    is_task = bool(task) and prompt.rstrip().replace("\\@", "@").endswith(task.replace("\\@", "@"))
    return is_task or "AGENTPACK_ITERATION" in os.environ or bool(pack and pack in prompt)


def _pack(event: HookEvent, here: Workplace, prompt: str) -> str:
    from agentpack_git.index.terms import terms
    from agentpack_git.text import both_ends, well_formed

    started, prompt = time.perf_counter(), well_formed(both_ends(prompt, _READ_CHARACTERS))
    code_words = set(terms(" ".join(re.findall(_CODE, prompt))))
    # Words that only steer a conversation count for the ranking, but a prompt needs some other word to be a task.
    subject = (set(terms(re.sub(_GIT_TALK, "", prompt))) - set(terms(FILLER_WORDS + TALK_WORDS))) | code_words
    packs = here.conversation.in_sight("pack") if event.session else []
    known = {term for entry in packs for term in entry["terms"]}
    new = {word for word in subject if checksum(word) not in known}
    follows_up = not new & code_words and (len(new) < _LATER_WORDS or re.search(_FOLLOWS_UP, prompt))
    if not subject or (follows_up and packs):
        return ""
    from agentpack_git.transcripts import touched
    from agentpack_git.transcripts.sources import RECENT_BYTES

    # A subagent's event names its parent's transcript.
    had = set() if event.subagent else touched.in_conversation(event.transcript().read(RECENT_BYTES), here.tree.root)
    had |= {path for entry in packs for path in entry.get("files", ())}
    is_later = bool(packs or had or here.conversation.latest("handoff"))
    if (follows_up and is_later) or here.skips("prompt"):
        return ""
    from agentpack_git import tokens
    from agentpack_git.compiler import remade_to_fit
    from agentpack_git.pack import prompted
    from agentpack_git.store import events
    from agentpack_git.store.state import State

    repo = here.repo()
    asked = prompted.Prompt(
        prompt, subject, bool(code_words), here.folder, had if is_later else None, event.transcript()
    )
    reply = remade_to_fit(
        lambda budget: prompted.reply(repo, asked, budget, shows_brackets=not event.agent.escapes_html),
        _PACK_TOKENS,
        lambda made: len(well_formed(made.text).encode()) if made else 0,
        ADDED_BYTES,
    )
    if reply is None:
        here.log_added("prompt", "", time.perf_counter() - started)
        return ""
    here.conversation.add("facts", ids=reply.facts)
    here.conversation.add("pack", files=reply.files, terms=list(map(checksum, set(terms(reply.text)))))
    count, seconds = tokens.counter().count(reply.text), time.perf_counter() - started
    events.log(State(repo.root), events.Prompted(tokens=count, files=len(reply.files), seconds=seconds))
    return well_formed(reply.text)
