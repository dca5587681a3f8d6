"""What a conversation established, found by its wording: the goal, decisions, open items and failures.

Sentences are quoted, never rewritten. The cues are English; in other languages the requests and flagged errors remain.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER
from agentpack_git.redact import redact
from agentpack_git.skills.messages import Message, Piece, pieces
from agentpack_git.text import one_line, well_formed

TITLE = "Earlier in this conversation"
GOAL, DECISIONS, OPEN, FAILURES, REQUESTS = TOPICS = ("Goal", "Decisions", "Open items", "Failures", "Later requests")

# For each topic, the wording that settles it and the wording that only suggests it.
_CUES = {
    DECISIONS: (
        r"\b(?:decid(?:e|ed|ing)|decisions?|agreed?|chose|chosen|settled on|opted|go(?:ing)? with|went with)\b",
        r"\b(?:(?:we|i)(?:['’]ll| will| should) (?:use|keep|store|switch|stick)|let['’]?s|instead|rather than|must"
        r"|never|always|do not|don['’]t|prefer|switch(?:ed|ing)? to|remember)\b|^(?:use|keep|only)\b",
    ),
    OPEN: (
        r"\b(?:todo|to-do|to do:|open (?:item|question|issue)s?|still (?:need|open|ha[sv]e? to|to|missing)\w*"
        r"|unresolved|outstanding|follow[- ]up|next steps?|remains? to|left to do)|^\[ \]|^(?:open|next|pending):",
        r"\b(?:remaining|remains|pending|not yet|haven['’]t|later|needs? to|blocked|waiting (?:for|on)|next)\b",
    ),
    FAILURES: (
        r"(?<!\b0 )(?<!\bno )\b(?:fail(?:ed|s|ures?|ing)?|crash(?:ed|es)|panic(?:ked)?|timed out|permission denied"
        r"|did(?: not|n['’]t) work|no such file|command not found"
        r"|exit(?:ed with)? (?:code|status):? [1-9])\b(?!\W{1,3}0\b)"
        r"|(?-i:[a-z](?:Error|Exception)\b)|\b(?:error|fatal)(?:\[\w+\])?[:!]|\"error\": ?[\"{]",
        r"(?<!\b0 )(?<!\bno )\b(?:errors?|exception|broken?|could(?: not|n['’]t)|unable to|refused|rejected)\b",
    ),
}
_PATTERNS = {topic: [re.compile(cue, re.IGNORECASE) for cue in cues] for topic, cues in _CUES.items()}
_DONE = re.compile(r"(?i)^\[x\]|^(?:done|finished|completed|fixed|resolved)\b|\b(?:is|are) (?:now )?(?:done|fixed)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_READ = 20_000
"""Characters read at each end of one text."""
_OPENING, _READ_IN_ALL = 20, 4_000_000
"""Of a longer history, the first messages and the last characters that are read."""
_LONGEST = 240
_MOST = {GOAL: 1, DECISIONS: 12, OPEN: 12, FAILURES: 12, REQUESTS: 3}


@dataclass(frozen=True)
class Note:
    topic: str
    text: str
    position: int
    sure: bool = True


def observe(messages: Sequence[Message]) -> list[Note]:
    """Every sentence worth keeping, in order. `position` is its message's index."""
    found: list[Note] = []
    calls: dict[str, Piece] = {}
    held = [pieces(message) for message in messages]
    sizes = (sum(min(len(piece.text), 2 * _READ) for piece in parts) for parts in reversed(held))
    latest = sum(size <= _READ_IN_ALL for size in accumulate(sizes))
    for position, message in enumerate(messages):
        for piece in held[position] if position < _OPENING or position >= len(messages) - latest else ():
            text = piece.text if len(piece.text) <= 2 * _READ else f"{piece.text[:_READ]}\n{piece.text[-_READ:]}"
            if piece.kind == "call":
                calls[piece.call] = piece
            elif piece.kind == "result":
                found += _failure(text, piece.failed, calls.get(piece.call), position)
            elif TITLE in text[:60]:
                found += _earlier(text, position)
            else:
                if message.get("role") == "user" and text.strip():
                    found.append(Note(REQUESTS, text, position))
                found += _statements(text, position)
    return found


def select(notes: Sequence[Note]) -> list[Note]:
    """The notes to show, masked, the most needed first: the topics take turns, so that a cut leaves some of each."""
    requests = [note for note in notes if note.topic in (GOAL, REQUESTS)]
    # A greeting is not the goal.
    first = next((note for note in requests[:3] if len(note.text) > 15), requests[0] if requests else None)
    chosen = [Note(GOAL, _quote(first.text, 2 * _LONGEST), first.position)] if first else []
    closers = [(note.position, set(terms(note.text))) for note in notes if note.topic == "done"][-50:]
    said = {_quote(note.text, _LONGEST) for note in chosen if len(note.text) <= _LONGEST}
    ranked = []
    for topic in TOPICS[1:]:
        distinct = {note.text: note for note in notes if note.topic == topic and note is not first}
        # Lines that differ only in their numbers are routine, and must not crowd out the one that differs.
        shapes: Counter[str] = Counter()
        order: list[tuple[int, bool, int, Note]] = []
        for note in sorted(distinct.values(), key=lambda note: -note.position):
            shape = re.sub(r"\d+", "", note.text[:_LONGEST])
            order.append((shapes[shape], not note.sure, len(order), note))
            shapes[shape] += 1
        kept = 0
        for repeat, *_, note in sorted(order)[: 4 * _MOST[topic]]:
            text = _quote(note.text, _LONGEST)
            if kept < _MOST[topic] and repeat < 3 and text not in said and not _closed(note, closers):
                said.add(text)
                ranked.append((kept + 3 * (topic == REQUESTS), Note(topic, text, note.position)))
                kept += 1
    return chosen + [note for _, note in sorted(ranked, key=lambda pair: pair[0])]


def render(notes: Sequence[Note]) -> str:
    lines = []
    for topic in TOPICS:
        texts = [note.text for note in sorted(notes, key=lambda note: note.position) if note.topic == topic]
        if texts:
            lines += [f"{topic}: {texts[0]}"] if topic == GOAL else [f"{topic}:", *(f"- {text}" for text in texts)]
    return "\n".join(lines)


def _quote(text: str, limit: int) -> str:
    # Masked before it is cut: half a secret is not recognised.
    return one_line(redact(well_formed(text[: limit + 4000])), limit)


def _closed(note: Note, closers: list[tuple[int, set[str]]]) -> bool:
    if note.topic != OPEN:
        return False
    words = set(terms(_PATTERNS[OPEN][0].sub("", note.text))) - FILLER
    return bool(words) and any(at > note.position and len(words & done) >= 0.8 * len(words) for at, done in closers)


def _statements(text: str, position: int) -> Iterator[Note]:
    heading, fenced = None, False
    for raw in text.split("\n"):
        if raw.lstrip().startswith("```"):
            fenced = not fenced
            continue
        line = re.sub(r"^\s*(?:[-*+•#]+|\d+[.)])\s+", "", raw).strip()
        if not line:
            continue
        listed = heading if line != raw.strip() and raw.lstrip()[0] != "#" else None
        if not listed and len(line) < 40 and (line.rstrip("*").endswith(":") or raw.startswith("#")):
            heading = (_topic(line.strip("*")) or (None,))[0]
            continue
        heading = listed
        for sentence in _SENTENCE_END.split(line):
            topic = (listed, True) if listed else _topic(sentence)
            if _DONE.search(sentence) and not fenced:
                yield Note("done", sentence, position)
                topic = None if topic and topic[0] == OPEN else topic
            if topic and (not fenced or topic == (FAILURES, True)):
                yield Note(topic[0], sentence, position, topic[1])


def _topic(sentence: str) -> tuple[str, bool] | None:
    """The topic whose cue comes first, and whether that cue settles it."""
    for strength in (0, 1):
        hits = [(hit.start(), topic) for topic, cues in _PATTERNS.items() if (hit := cues[strength].search(sentence))]
        if hits:
            return min(hits)[1], not strength
    return None


def _failure(output: str, flagged: bool, call: Piece | None, position: int) -> list[Note]:
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    telling = [line for line in lines if _PATTERNS[FAILURES][0].search(line[:1000])]
    if not telling and not flagged:
        return []
    source = f"{call.tool} {_quote(call.text, 60)}: " if call else ""
    # The first line names what failed, and the last is often the cause.
    shown = telling or lines or ["failed"]
    return [Note(FAILURES, source + line, position) for line in dict.fromkeys((shown[0], shown[-1]))]


def _earlier(summary: str, position: int) -> Iterator[Note]:
    """The notes of one of our own summaries, so that condensing twice loses nothing more."""
    topic = DECISIONS
    for line in summary.split("\n")[1:]:
        name, _, rest = line.partition(":")
        if name in TOPICS:
            topic, line = name, rest
        if text := line.removeprefix("- ").strip():
            yield Note(topic, text, position)
