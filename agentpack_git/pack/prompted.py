"""What an agent's prompt brings: a sized pack for the first task, and after that only for new ground."""

import re
import time
from zlib import crc32

from agentpack_git.git.repo import Repo
from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER, INTENTS, READ_CHARACTERS
from agentpack_git.rank.small_talk import TALK_WORDS
from agentpack_git.store import conversations, events
from agentpack_git.store.conversations import Told
from agentpack_git.store.records.pack import STRONG, WEAK, PackRecord, Pointer
from agentpack_git.store.state import State
from agentpack_git.text import both_ends, well_formed

_PREFACE = "git agentpack chose this from the prompt's words. It may be incomplete or beside the point.\n\n"
_CEILING = 2400
# A slash command, a shell escape, or the agent's own news of a background job.
_NOT_A_REQUEST = re.compile(r"/[\w:-]+(?:\s|$)|!|<(?:task-notification|command-name|local-command|bash-)")
_NO_SUBJECT = FILLER | frozenset(terms(TALK_WORDS))
"""Words that steer a conversation. They count for ranking, but a prompt needs another to be a task."""
_WORK = frozenset().union(*INTENTS.values())
_GIT_TALK = re.compile(r"(?i)\b(?:pull|merge) requests?\b")
_CODE = re.compile(r"`[^`\n]{1,80}`|\b\w{1,80}(?:\(|\.\w{1,80})|\b[A-Za-z]\w{0,40}?(?:_|[a-z][A-Z])\w{1,40}")
_REFERS_BACK = re.compile(
    r"(?i)\b(?:for|of|to|about|with|do|fix|test|document) (?:that|this|it|them|those)\s*(?:[.,!?]|too|$)"
)
_NEW_WORDS = 2
"""How many plain words a later prompt needs that the code which was sent does not have."""


def context(repo: Repo, prompt: str, session: str, most_characters: int, *, escaped: bool = False) -> str:
    """The text to add to `prompt`; "" where there is nothing to say. `session` may be empty.

    An agent that shows `<` and `>` `escaped` would garble code that has them, so it gets pointers in place of that.
    """
    prompt, state, started = well_formed(both_ends(prompt, READ_CHARACTERS)), State(repo.root), time.perf_counter()
    code_words = set(terms(" ".join(_CODE.findall(prompt))))
    subject = (set(terms(_GIT_TALK.sub("", prompt))) - _NO_SUBJECT) | code_words
    if not subject or _NOT_A_REQUEST.match(prompt.lstrip()):
        return ""
    told = conversations.read(state, session)
    if told and not _may_be_new(prompt, subject, code_words, told):
        return ""

    from agentpack_git import tokens
    from agentpack_git.pack import pointers
    from agentpack_git.pack.conversation import Conversation
    from agentpack_git.pack.packing import Occasion, make
    from agentpack_git.pack.sent import Sent

    ceiling = _CEILING
    while True:
        conversation = Conversation(sent=Sent(told.checksums if told else ()))
        pack = make(repo, prompt, ceiling=ceiling, occasion=Occasion.PASSING, conversation=conversation)
        text = _PREFACE + well_formed(pack.text)
        # The agents count as JavaScript does.
        if (size := len(text.encode("utf-16-le")) // 2) <= most_characters:
            break
        ceiling = int(min(ceiling, pack.record.tokens) * 0.9 * most_characters / size)

    assert conversation.registry
    record, views = pack.record, conversation.registry.views
    has_new_code = not told or conversation.sent.checksums != set(told.checksums)
    if not has_new_code or not _is_about(record, views, prompt, subject, is_later=told is not None):
        return ""
    if escaped and any("<" in view or ">" in view for view in views.values()):
        text = _PREFACE + "\n".join(("Read these lines first:", *pointers.lines(places(record))))
    known = {*(told.terms if told else ()), *_checksums(set(terms(" ".join((*views, *views.values())))))}
    conversations.write(state, session, Told(tuple(conversation.sent.checksums), tuple(known), places(record)))
    seconds = round(time.perf_counter() - started, 3)
    events.log(state, events.Prompted(tokens=tokens.counter().count(text), files=len(record.files), seconds=seconds))
    return text


def _may_be_new(prompt: str, subject: set[str], code_words: set[str], told: Told) -> bool:
    """Whether a later prompt speaks of something that the code which was sent does not."""
    known = set(told.terms)
    if not known.issuperset(_checksums(code_words)):
        return True
    return not _REFERS_BACK.search(prompt) and len(_checksums(subject - _WORK) - known) >= _NEW_WORDS


def _is_about(pack: PackRecord, views: dict[str, str], prompt: str, subject: set[str], *, is_later: bool) -> bool:
    """A pack always holds something, if only the README or the work in progress. Does it have the prompt's words?"""
    names = [block.name for file in pack.files for block in file.blocks] + [one.name for one in pack.pointers[:5]]
    in_names = subject.intersection(terms(" ".join((*(path.rpartition(".")[0] for path in views), *names))))
    in_code = subject.intersection(terms(" ".join(views.values()))) | in_names
    if is_later:
        return bool(in_code) and (pack.match == STRONG or (pack.match != WEAK and bool(in_names - _WORK)))
    asks_for_work = not _WORK.isdisjoint(terms(prompt)) or _CODE.search(prompt)
    if asks_for_work:
        return bool(in_names) or len(in_code) >= min((len(subject) + 1) // 2, 2)
    return len(in_code) >= min(len(subject) // 2 + 1, 4) or (bool(in_names) and pack.match != WEAK)


def places(pack: PackRecord) -> tuple[Pointer, ...]:
    shown = (Pointer(file.path, block.start, block.end, block.name) for file in pack.files for block in file.blocks)
    return (*shown, *pack.pointers)


def _checksums(words: set[str]) -> set[int]:
    return {crc32(word.encode()) for word in words}
