"""What was said, as a handoff quotes it: masked, and with `> ` before each line, so that no text can change speaker."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from agentpack_git.redact import spoken
from agentpack_git.text import both_ends, one_line, well_formed
from agentpack_git.transcripts.transcript import Transcript

USER, AGENT = "User", "Agent"
CUT = "[…]"

_READ_CHARACTERS = 60_000
"""Of a longer message only both ends are read. It is mostly a pasted log."""
_STANDING = (
    r"\b(?:never|always|ever|from now on|going forward|must(?:n['’]t| not)|no circumstances|forbidden|not allowed"
    r"|off.limits|remember|important|rules?|constraints?|nie(?:mals)?|immer|jamais|toujours|nunca|s[ie]{1,2}mpre"
    r"|никогда|всегда)\b|永远|始终|禁止|絶対|必ず|절대|항상"
)
_BINDING = (
    r"\b(?:don['’]?t|do not|must|should(?:n['’]t| not)|instead|rather than|avoid|wrong|no need|nicht|pas|não|не"
    r"|нельзя)\b|^no\b|, not\b|不要|不能|必须|ないで|지 ?마"
)
_LIMITING = r"\b(?:only|keep|without|make sure|ensure|prefer|actually|stop|leave|stick|we use|can(?:not|['’]t))\b"
_WORDINGS = (_STANDING, _BINDING, _LIMITING)
"""How a user sets a rule or corrects the agent, in lower case. The wordings that last longest come first."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_LONGEST_SENTENCE = 400


@dataclass(frozen=True)
class Message:
    place: int
    speaker: str
    raw: str
    """Not yet masked."""
    occasion: str = ""
    """The agent's question, where the user replied through a tool."""
    passwords: Collection[str] = ()

    @cached_property
    def text(self) -> str:
        masked = spoken.masked(well_formed(both_ends(self.raw, _READ_CHARACTERS)), self.passwords)
        return re.sub("[\x00-\x08\x0e-\x1b\x7f]", "", masked)

    @cached_property
    def rules(self) -> dict[str, int]:
        """What it asks for, from a rule's first word to the end of the sentence, with the place of that wording."""
        text, found = both_ends(self.raw, _READ_CHARACTERS).lower(), {self.raw: 1} if self.occasion else {}
        for place, wording in enumerate(_WORDINGS):
            found = dict.fromkeys(re.findall(f"(?:{wording})[^.!?\n]{{0,{_LONGEST_SENTENCE}}}", text), place) | found
        return found

    def shown(self, limit: int) -> str:
        """Under its speaker's name, and cut to about `limit` characters."""
        asked = f', asked "{one_line(spoken.masked(self.occasion, self.passwords), 160)}"' if self.occasion else ""
        text = self.text if len(self.text) <= limit else self._gist(limit)
        return f"{self.speaker}{asked}:\n{quoted(text)}"

    def _gist(self, limit: int) -> str:
        """Both ends, and between them the sentences in which the user sets a rule."""
        text, rules = self.text, []
        sentences = _SENTENCE_END.split(text[limit // 4 :])[1:] if self.speaker == USER and self.rules else []
        room = limit // 2
        for sentence in sorted(dict.fromkeys(sentences), key=_wording):
            if len(sentence) <= min(room, _LONGEST_SENTENCE) and _wording(sentence) < len(_WORDINGS):
                rules.append(sentence)
                room -= len(sentence)
        ends = limit // 2 + room
        head, tail = text[: ends * 2 // 3].rpartition(" ")[0], text[-ends // 3 :].partition(" ")[2]
        middle = (rule for rule in sorted(rules, key=text.find) if rule not in head and rule not in tail)
        return f" {CUT} ".join((head or text[: ends * 2 // 3], *middle, tail))


def passwords(chain: Sequence[Transcript]) -> set[str]:
    """Those that the user has told the agent."""
    return spoken.passwords(both_ends(text, _READ_CHARACTERS) for speaker, text, _ in _said(chain) if speaker == USER)


def messages(chain: Sequence[Transcript], hidden: Collection[str]) -> list[Message]:
    """The user's words and each turn's answer, in order."""
    # A prompt that was interrupted is often sent again.
    distinct = (said for said, _ in groupby(_said(chain)))
    return [Message(place, *said, hidden) for place, said in enumerate(distinct)]


def setting_rules(words: Sequence[Message]) -> list[Message]:
    """The messages that set a rule which no later one repeats, in the order in which they are given room.

    A long message is mostly pasted text, so it comes after the short ones of its wording and of the next.
    """
    known: set[str] = set()
    ranked = []
    for message in reversed(words):
        if new := [place for rule, place in message.rules.items() if rule not in known]:
            is_long = len(message.raw) > _LONGEST_SENTENCE
            ranked.append(((min(new) + is_long, is_long), message))
            known.update(message.rules)
    return [message for _, message in sorted(ranked, key=lambda pair: pair[0])]


def quoted(text: str) -> str:
    return "".join(f"> {line}\n" if line.strip() else ">\n" for line in text.strip().splitlines())


def _wording(sentence: str) -> int:
    """The place of the first of the wordings that the sentence has, or their number if it has none."""
    return next((place for place, one in enumerate(_WORDINGS) if re.search(one, sentence.lower())), len(_WORDINGS))


def _said(chain: Sequence[Transcript]) -> Iterator[tuple[str, str, str]]:
    turns = [turn for transcript in chain for turn in transcript.said()]
    for turn in turns:
        yield from ((USER, words, "") for words in turn.words)
        yield from ((USER, reply, question) for question, reply in turn.replies)
        # What the agent said on its way to a tool matters only where the work stopped there.
        if turn.answer and (turn.is_finished or turn is turns[-1]):
            yield AGENT if turn.is_finished else f"{AGENT}, in mid-work", turn.answer, ""
