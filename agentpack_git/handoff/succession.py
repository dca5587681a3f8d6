"""Which conversation is the latest on this branch, and which earlier ones it went on from."""

from __future__ import annotations

import os
import re
import time

from agentpack_git.git import glance
from agentpack_git.store.conversations import Conversation
from agentpack_git.transcripts import sources
from agentpack_git.transcripts.sources import END_BYTES, RECENT_BYTES, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from agentpack_git.transcripts.transcript import Transcript

KEPT_SECONDS = 30 * 24 * 3600
"""Work that has rested for longer is not handed over. Claude Code deletes its transcripts at this age too."""
_LONGEST_CHAIN = 30
_OPENING_CHARACTERS = 300
"""A prompt that refers back says so at its start. Further on, such words are mostly in pasted text."""
_REFERS_BACK = r"""(?ix)
    ^\W* (?: (?:ok(?:ay)?|hi|so|now|please|let'?s|can\ (?:you|we)) \W+ )*
      (?: (?:continue|resume|proceed|go\ on|go\ ahead|carry\ on|keep\ going|pick\ (?:it\ )?up|finish(?:\ up)?
            |take\ over|keep\ working|do\ the\ rest)
          (?: \s* (?:$|[.,!?:\n])
            | \ (?:please|where|from|with|on|it|this|that|our|what|work(?:ing)?|the\ (?:work|rest|task|plan))\b )
        | what(?:'?s|\ is)\ (?:left|next) \W*$ )
    | \b(?: (?:where|wherever)\ \w+\ (?:had\ )?(?:left\ off|stopped) | where\ (?:were\ we|did\ we|was\ i)
        | (?:claude(?:\ code)?|codex|gemini|copilot|opencode|(?:other|last|previous)\ agent)
          \ (?:hit\ (?:its|the|a)\ (?:\w+\ )?limit|ran\ out|was\ (?:working|doing))
        | as\ (?:we\ )?(?:discussed|agreed) | yesterday'?s\ work | (?:read|see|from|get|use)\ the\ hand-?off
        | (?:our|the|that|my)\ (?:last|previous|earlier|other)\ (?:conversation|chat)
        | (?:from|in)\ (?:our|the)\ (?:last|previous)\ session
        | (?:we|you)\ (?:were\ (?:just\ )?(?:working|doing) | (?:\w+\ ){1,4}(?:yesterday|earlier|last\ time))
        | what\ (?:was\ i|were\ (?:we|you))\ (?:working|doing) )\b
"""


def refers_back(prompt: str) -> bool:
    """Whether a first prompt can only be understood from an earlier conversation. The wordings are English."""
    return bool(re.search(_REFERS_BACK, prompt.strip()[:_OPENING_CHARACTERS].replace("’", "'")))


def hand_to(conversation: Conversation, source: Source | None) -> None:
    """Record that `conversation` goes on from another, so that its own handoff carries that one's words too."""
    conversation.add("handoff", source=source.stored() if source else None)


def _ended(conversation: tuple[Source, Transcript]) -> float:
    source, end = conversation
    return min(end.time or source.changed, source.changed)


class Succession:
    """The conversations of one work tree."""

    def __init__(self, root: str, common_dir: str) -> None:
        self._root, self._common_dir = root, common_dir
        self._switches: list[tuple[float, str]] | None = None

    def on_this_branch(self, but: Source | None = None) -> Iterator[tuple[Source, Transcript]]:
        """Each conversation that ended here, on the branch that is checked out, with its end. The newest is first."""
        # A file is also written when its conversation is only opened or renamed. So its time may be later than that of
        # the last thing said, and a conversation is held back until no file is left that could be newer.
        waiting: list[tuple[Source, Transcript]] = []
        roots = {self._root, os.path.dirname(self._common_dir)}  # An agent can move on into a linked work tree.
        names: list[str] = []
        for source in sources.near(roots, self._common_dir):
            while waiting and _ended(waiting[-1]) >= source.changed:
                yield waiting.pop()
            if source.changed < time.time() - KEPT_SECONDS:
                break
            if (but and source.key == but.key) or not source.may_be_about(roots):
                continue
            end = source.read(END_BYTES)
            end = end if end.said() else source.read(RECENT_BYTES)
            if end.said() and source.is_a_persons(end) and sources.root_of(end, roots) == self._root:
                names = names or glance.names(self._root)
                if self._branch_of(end, source.changed, names[0]) in names:
                    waiting = sorted([(source, end), *waiting], key=_ended)
        yield from reversed(waiting)

    def latest(self, but: Source | None = None) -> Source | None:
        return next((source for source, _ in self.on_this_branch(but)), None)

    def chain(self, source: Source | None) -> list[Transcript]:
        """That conversation and those that it went on from, the oldest first."""
        found: dict[tuple[str, str], Transcript] = {}
        while source and source.key not in found and len(found) < _LONGEST_CHAIN:
            is_far_back = len(found) > 1
            found[source.key] = transcript = source.read(END_BYTES if is_far_back else RECENT_BYTES, older=True)
            source = self._before(source, transcript)
        return list(reversed(found.values()))

    def _before(self, source: Source, transcript: Transcript) -> Source | None:
        log = Conversation(self._common_dir, transcript.id)
        if entry := log.latest("handoff"):
            return Source(**entry["source"]) if entry["source"] else None
        # The agent or its user has asked for the handoff: at the start, or whenever our offer was taken up.
        opening, offer = transcript.said()[:2], log.latest("offer")
        commands = (call.command for turn in (transcript.turns if offer else opening) for call in turn.calls)
        has_asked = any(re.search(r"agentpack handoff(?!.*--note)", command) for command in commands)
        if not has_asked and not (opening and refers_back("".join(opening[0].words[:1]))):
            return None
        if offer.get("source"):
            return Source(**offer["source"])
        earlier = (other for other, end in self.on_this_branch(but=source) if end.time <= transcript.began)
        return next(earlier, None)

    def _branch_of(self, transcript: Transcript, changed: float, current: str) -> str:
        """The branch on which a conversation ended, or "". Where its transcript does not say, the reflog does."""
        if self._switches is None:
            self._switches = glance.switches(self._root)
        ended = transcript.time or changed
        later = [left for when, left in self._switches if when >= int(ended)]
        is_named_last = not any(transcript.branch_time < when < int(ended) for when, _ in self._switches)
        branch = transcript.branch if transcript.branch and is_named_last else later[0] if later else current
        return "" if re.fullmatch("HEAD|[0-9a-f]{7,}", branch) and branch != current else branch
