"""The hook that brings a pack with a prompt.

A conversation's first task gets a pack. A later prompt gets one only if it speaks of code that was not sent yet.
"""

from __future__ import annotations

import os
import re
import time

from agentpack_git.agent_hooks.events import ADDED_BYTES, Answer, HookEvent, Workplace
from agentpack_git.rank.small_talk import FILLER_WORDS, TALK_WORDS, is_small_talk
from agentpack_git.store.conversations import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.store.conversations import Entry
    from agentpack_git.store.records.pack import PackRecord

REFUSAL = "git agentpack ran the project's checks, since files have changed, and they do not pass."

_PREFACE = "git agentpack chose this from the prompt's words. It may be incomplete or beside the point.\n\n"
_PACK_TOKENS = 2400
"""The most tokens of a prompt's pack. That is about as much code as fits into what a hook may add."""
_NEW_WORDS = 2
"""A later prompt that names no new identifier needs so many plain words that the code which was sent lacks."""
_NOT_A_REQUEST = r"\s*(?:/[\w:-]+(?:\s|$)|!|<(?:task-notification|command-name|local-command|bash-))"
"""A slash command, a shell escape, or the agent's own news of a background job."""
_GIT_TALK = r"(?i)\b(?:pull|merge) requests?\b"
_CODE = r"`[^`\n]{1,80}`|\b\w{1,80}(?:\(|\.\w{1,80})|\b[A-Za-z]\w{0,40}?(?:_|[a-z][A-Z])\w{1,40}"
_REFERS_BACK = r"(?i)\b(?:for|of|to|about|with|do|fix|test|document) (?:that|this|it|them|those)\s*(?:[.,!?]|too|$)"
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
    if not latest:
        from agentpack_git.agent_hooks import handover
        from agentpack_git.handoff.succession import refers_back
        from agentpack_git.transcripts.transcript import typed

        if refers_back(typed(event.prompt)):
            return event.adding(handover.for_first_prompt(event, here))
    return None if is_small_talk(event.prompt) else event.adding(_pack_for_new_task(event, here))


def _is_handed_over(prompt: str) -> bool:
    """Whether the loop or `wrap` has already given the agent a pack for this prompt."""
    task, pack = os.environ.get("AGENTPACK_TASK", "").strip(), os.environ.get("AGENTPACK_CONTEXT")
    is_task = bool(task) and prompt.rstrip().replace("\\@", "@").endswith(task.replace("\\@", "@"))
    return is_task or "AGENTPACK_ITERATION" in os.environ or bool(pack and pack in prompt)


def _pack_for_new_task(event: HookEvent, here: Workplace) -> str:
    from agentpack_git.index.terms import terms
    from agentpack_git.text import both_ends, well_formed

    prompt = well_formed(both_ends(event.prompt, _READ_CHARACTERS))
    code_words = set(terms(" ".join(re.findall(_CODE, prompt))))
    # Words that only steer a conversation count for the ranking, but a prompt needs some other word to be a task.
    subject = (set(terms(re.sub(_GIT_TALK, "", prompt))) - set(terms(FILLER_WORDS + TALK_WORDS))) | code_words
    earlier = here.conversation.in_sight("pack") if event.session else []
    if earlier:
        known = {term for entry in earlier for term in entry["terms"]}
        new = {word for word in subject if checksum(word) not in known}
        if not new & code_words and (len(new) < _NEW_WORDS or re.search(_REFERS_BACK, prompt)):
            return ""
        from agentpack_git.rank.query import INTENT_TERMS

        if not new & code_words and len(new - INTENT_TERMS) < _NEW_WORDS:
            return ""
    if not subject or re.match(_NOT_A_REQUEST, prompt) or here.skips("prompt"):
        return ""
    return _pack(event, here, prompt, subject, earlier)


def _pack(event: HookEvent, here: Workplace, prompt: str, subject: set[str], earlier: list[Entry]) -> str:
    """A sized pack without the code of the `earlier` ones, or "" if it would not be about the prompt's `subject`."""
    from agentpack_git import tokens
    from agentpack_git.compiler import remade_to_fit
    from agentpack_git.index.terms import terms
    from agentpack_git.pack import packing, pointers
    from agentpack_git.pack.registry import Requester
    from agentpack_git.pack.sent import Sent
    from agentpack_git.store import events
    from agentpack_git.store.state import State
    from agentpack_git.text import well_formed

    repo, started, requester = here.repo(), time.perf_counter(), Requester()
    sent_before = {line for entry in earlier for line in entry["lines"]}

    def make(ceiling: int) -> tuple[str, Sent]:
        sent, occasion = Sent(sent_before), packing.Occasion.PASSING
        pack = packing.make(
            repo, prompt, ceiling=ceiling, occasion=occasion, requester=requester, sent=sent, within=here.folder
        )
        return _PREFACE + well_formed(pack.text), sent

    text, sent = remade_to_fit(make, _PACK_TOKENS, lambda made: len(made[0].encode()), ADDED_BYTES)
    assert requester.registry
    record, views, new_lines = requester.registry.pack, requester.registry.views, sent.checksums - sent_before
    if (earlier and not new_lines) or not _is_about(record, views, prompt, subject, is_later=bool(earlier)):
        return ""
    places = pointers.of_pack(record)
    if event.agent.escapes_html and any("<" in view or ">" in view for view in views.values()):
        text = _PREFACE + "\n".join(("Read these lines first:", *pointers.lines(places)))
    else:
        here.conversation.add("facts", ids=record.lessons)
    words = list(map(checksum, set(terms(" ".join((*views, *views.values()))))))
    here.conversation.add("pack", lines=list(new_lines), terms=words)
    count, seconds = tokens.counter().count(text), time.perf_counter() - started
    events.log(State(repo.root), events.Prompted(tokens=count, files=len(record.files), seconds=seconds))
    return text


def _is_about(pack: PackRecord, views: dict[str, str], prompt: str, subject: set[str], *, is_later: bool) -> bool:
    """Whether a pack has the prompt's words. It always holds something, if only the README or the work in progress."""
    from agentpack_git.index.terms import terms
    from agentpack_git.rank.query import INTENT_TERMS
    from agentpack_git.store.records.pack import STRONG, WEAK

    names = [block.name for file in pack.files for block in file.blocks] + [one.name for one in pack.pointers[:5]]
    in_names = subject.intersection(terms(" ".join((*(path.rpartition(".")[0] for path in views), *names))))
    in_code = subject.intersection(terms(" ".join(views.values()))) | in_names
    if is_later:
        return bool(in_code) and (pack.match == STRONG or (pack.match != WEAK and bool(in_names - INTENT_TERMS)))
    if not INTENT_TERMS.isdisjoint(terms(prompt)) or re.search(_CODE, prompt):  # The prompt asks for work.
        return bool(in_names) or len(in_code) >= min((len(subject) + 1) // 2, 2)
    return len(in_code) >= min(len(subject) // 2 + 1, 4) or (bool(in_names) and pack.match != WEAK)
