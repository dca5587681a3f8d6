"""What was said, as a handoff quotes it: masked, and with `> ` before each line, so that no text can change speaker."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from agentpack_git.redact import redact
from agentpack_git.text import both_ends, one_line, well_formed
from agentpack_git.transcripts.transcript import Transcript

USER, AGENT = "User", "Agent"
CUT = "[…]"

_READ_CHARACTERS = 60_000
"""Of a longer message only both ends are read. It is mostly a pasted log."""
_CONSTRAINT = re.compile(
    r"(?i)\b(?:never|always|don['’]?t|do not|must(?:n['’]t)?|should(?:n['’]t| not)|only|instead|rather than|avoid"
    r"|keep|without|make sure|remember|prefer|wrong|actually|stop|leave|important|not allowed|no need"
    r"|can(?:not|['’]t))\b|^no\b"
)
"""The wording in which a user sets a rule or corrects the agent. In other languages, recency decides."""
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

    @cached_property
    def text(self) -> str:
        masked = redact(well_formed(both_ends(self.raw, _READ_CHARACTERS)))
        return re.sub("[\x00-\x08\x0e-\x1b\x7f]", "", masked)

    @cached_property
    def sets_a_rule(self) -> bool:
        return bool(self.occasion or _CONSTRAINT.search(both_ends(self.raw, _READ_CHARACTERS)))

    def shown(self, limit: int) -> str:
        """Under its speaker's name, and cut to about `limit` characters."""
        asked = f', asked "{one_line(redact(self.occasion), 160)}"' if self.occasion else ""
        text = self.text if len(self.text) <= limit else self._gist(limit)
        return f"{self.speaker}{asked}:\n{quoted(text)}"

    def _gist(self, limit: int) -> str:
        """Both ends, and between them the sentences in which the user sets a rule."""
        text, rules = self.text, []
        sentences = _SENTENCE_END.split(text[limit // 4 :]) if self.speaker == USER else []
        room = limit // 2
        for sentence in sentences[1:]:
            if len(sentence) <= min(room, _LONGEST_SENTENCE) and _CONSTRAINT.search(sentence):
                rules.append(sentence)
                room -= len(sentence)
        ends = limit // 2 + room
        head, tail = text[: ends * 2 // 3].rpartition(" ")[0], text[-ends // 3 :].partition(" ")[2]
        middle = (rule for rule in dict.fromkeys(rules) if rule not in head and rule not in tail)
        return f" {CUT} ".join((head or text[: ends * 2 // 3], *middle, tail))


def messages(chain: Sequence[Transcript]) -> list[Message]:
    """The user's words and each turn's answer, in order."""
    # A prompt that was interrupted is often sent again.
    distinct = (said for said, _ in groupby(_said(chain)))
    return [Message(place, *said) for place, said in enumerate(distinct)]


def quoted(text: str) -> str:
    return "".join(f"> {line}\n" if line.strip() else ">\n" for line in text.strip().splitlines())


def _said(chain: Sequence[Transcript]) -> Iterator[tuple[str, str, str]]:
    turns = [turn for transcript in chain for turn in transcript.said()]
    for turn in turns:
        yield from ((USER, words, "") for words in turn.words)
        yield from ((USER, reply, question) for question, reply in turn.replies)
        # What the agent said on its way to a tool matters only where the work stopped there.
        if turn.answer and (turn.is_finished or turn is turns[-1]):
            yield AGENT if turn.is_finished else f"{AGENT}, in mid-work", turn.answer, ""
