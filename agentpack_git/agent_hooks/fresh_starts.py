"""Starting a large conversation afresh: advice to its user at a stop, or a compaction that waits for its moment.

Every step reads the whole conversation again, so its length is its bill. But a handoff is enough only between two
pieces of work, never in the middle of one.
"""

from __future__ import annotations

import os

from agentpack_git.agent_hooks.events import Answer, HookEvent, Workplace
from agentpack_git.agents.table import LOCAL_SETTINGS
from agentpack_git.store import places
from agentpack_git.transcripts.sources import END_BYTES, RECENT_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.transcripts.transcript import Transcript, Turn

LARGE_TOKENS = 80_000
"""From this size on, a fresh start saves more than the files that are read again cost."""
_GROWTH = 2
"""Advice is given again only when the conversation has grown by this factor."""
_LONGEST_ANSWER = 5000
"""Characters. A longer last answer might not fit into the handoff whole."""
_USUAL_LIMIT = 200_000
"""The tokens that a model is taken to read where its transcript does not say."""
_LAST_STEPS_BYTES = 32 << 10
"""The end of a transcript that mostly holds its last step. A silent hook reads no more than it has to."""
_NEAR_THE_LIMIT = 0.8
"""Above this share of the limit a compaction is never put off. One more step could pass it, which ends the run."""
_SUMMARY_ADVICE = (
    "The user's words, your last answer and the state of the repository will be restored verbatim after this summary. "
    "Keep it short, and keep what they do not show: findings, decisions with their reasons, and what failed."
)


def advice(event: HookEvent, here: Workplace) -> Answer:
    """One line for the person, if the turn that has just ended is a good moment for `/clear`."""
    if not event.agent.takes_advice or event.background_work() or _starts_afresh(here):
        return None
    advised, end = here.conversation.in_sight("advice"), _end_of(event)
    if (size := end.context) < (advised[0]["tokens"] * _GROWTH if advised else LARGE_TOKENS):
        return None
    # The end alone often shows that the moment is bad, and then no more is read.
    if not (_may_advise(event, end) and _may_advise(event, _with_last_turn(end, event))) or here.skips("handoff"):
        return None
    here.conversation.add("advice", tokens=size)
    return {
        "systemMessage": f"git agentpack: each further step now reads {round(size, -3):,} tokens again. "
        "This is a good moment for /clear, which will hand over what was said and done."
    }


def on_compacting(event: HookEvent, here: Workplace) -> Answer | str:
    """Claude Code asks before each step once a conversation has passed the window that `init --fresh-starts` set."""
    if event.given.get("trigger") != "auto" or event.subagent or not _starts_afresh(here):
        return None
    end = _end_of(event)
    # A conversation whose size cannot be read may be near the limit too.
    if not end.turns or not end.context or _is_near_the_limit(end, event):
        return None
    # It asks with a new prompt before the first step, and the prompt may or may not be in the transcript by then.
    if end.context >= LARGE_TOKENS and (end.turn.is_finished or not end.turn.steps):
        transcript = _with_last_turn(end, event)
        worked = [turn for turn in transcript.said() if turn.steps]
        if worked and _is_good_moment(event, transcript, worked[-1]):
            return _SUMMARY_ADVICE
    return event.refusing("git agentpack puts this off until the present piece of work is done.")


def _may_advise(event: HookEvent, transcript: Transcript) -> bool:
    # The last answer may not have reached the transcript yet.
    answer = str(event.given.get("last_assistant_message") or event.given.get("prompt_response") or "")
    if answer and not transcript.turn.is_interrupted:
        transcript.answered(answer)
    if "background_tasks" in event.given:
        transcript.background.clear()
    return _is_good_moment(event, transcript, transcript.turn)


def _is_near_the_limit(end: Transcript, event: HookEvent) -> bool:
    """A wider limit counts only where the transcript names it, which may be further back than the end that was read."""
    if end.context < _USUAL_LIMIT * _NEAR_THE_LIMIT:
        return False
    return end.context >= (end.limit or _with_last_turn(end, event).limit or _USUAL_LIMIT) * _NEAR_THE_LIMIT


def _is_good_moment(event: HookEvent, transcript: Transcript, turn: Turn) -> bool:
    is_planning = transcript.in_plan_mode or event.given.get("permission_mode") == "plan"
    is_at_work = is_planning or transcript.running_skill() or transcript.background
    return turn.is_finished and len(turn.answer) <= _LONGEST_ANSWER and not is_at_work


def _end_of(event: HookEvent) -> Transcript:
    for size in (_LAST_STEPS_BYTES, END_BYTES, RECENT_BYTES):
        end = _read(event, size)
        if end.is_whole or any(turn.steps for turn in end.turns):
            break
    return end


def _with_last_turn(end: Transcript, event: HookEvent) -> Transcript:
    """A skill is loaded at the start of a turn, which in a long one lies before the end that was read."""
    return end if end.is_whole else _read(event, RECENT_BYTES)


def _read(event: HookEvent, size: int) -> Transcript:
    """The last `size` bytes of the transcript, without their times."""
    reader = event.transcript().reader()
    reader.transcript.is_timed = False
    return reader.read(event.transcript_path, size)


def _starts_afresh(here: Workplace) -> bool:
    """Whether `init --fresh-starts` is in force. Where the settings are another work tree's, its journal tells."""
    settings = os.path.join(here.tree.root, LOCAL_SETTINGS)
    try:
        with open(
            settings if os.path.isfile(settings) else f"{here.tree.common_dir}/{places.INSTALL_JOURNAL}", "rb"
        ) as file:
            text = file.read()
    except OSError:
        return False
    return b"autoCompactWindow" in text and b"PreCompact" in text
