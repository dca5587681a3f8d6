"""What a conversation established, found by its wording: the goal, decisions, open items and failures.

Sentences are quoted, never rewritten. The cues are English; in other languages the requests and flagged errors remain.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from agentpack_git.chat.messages import Message, MessagePart, parts_of
from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER
from agentpack_git.redact import redact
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
"""A huge history is not read whole: only this many messages at its start, and this many characters at its end."""
_LONGEST = 240
"""Characters quoted of one sentence."""
_REQUESTS_WAIT = 3
"""Later requests matter least, so each other topic gets this many lines before they get one."""
_MOST = {GOAL: 1, DECISIONS: 12, OPEN: 12, FAILURES: 12, REQUESTS: 3}


@dataclass(frozen=True)
class Remark:
    topic: str
    text: str
    position: int
    sure: bool = True


def observe(messages: Sequence[Message]) -> list[Remark]:
    """Every sentence worth keeping, in order. `position` is its message's index."""
    found: list[Remark] = []
    calls: dict[str, MessagePart] = {}
    held = [parts_of(message) for message in messages]
    sizes = (sum(min(len(part.text), 2 * _READ) for part in parts) for parts in reversed(held))
    latest = sum(size <= _READ_IN_ALL for size in accumulate(sizes))
    for position, message in enumerate(messages):
        for part in held[position] if position < _OPENING or position >= len(messages) - latest else ():
            text = part.text if len(part.text) <= 2 * _READ else f"{part.text[:_READ]}\n{part.text[-_READ:]}"
            if part.kind == "call":
                calls[part.call] = part
            elif part.kind == "result":
                found += _failure(text, part.failed, calls.get(part.call), position)
            elif TITLE in text[:60]:
                found += _earlier(text, position)
            else:
                if message.get("role") == "user" and text.strip():
                    found.append(Remark(REQUESTS, text, position))
                found += _statements(text, position)
    return found


def select(remarks: Sequence[Remark]) -> list[Remark]:
    """The remarks to show, masked, the most needed first: the topics take turns, so that a cut leaves some of each."""
    requests = [remark for remark in remarks if remark.topic in (GOAL, REQUESTS)]
    # A greeting is not the goal.
    first = next((remark for remark in requests[:3] if len(remark.text) > 15), requests[0] if requests else None)
    chosen = [Remark(GOAL, _quote(first.text, 2 * _LONGEST), first.position)] if first else []
    closers = [(remark.position, set(terms(remark.text))) for remark in remarks if remark.topic == "done"][-50:]
    said = {_quote(remark.text, _LONGEST) for remark in chosen if len(remark.text) <= _LONGEST}
    ranked = []
    for topic in TOPICS[1:]:
        kept = 0
        for remark in _best_first(
            [remark for remark in remarks if remark.topic == topic and remark is not first], topic
        ):
            text = _quote(remark.text, _LONGEST)
            if kept < _MOST[topic] and text not in said and not _closed(remark, closers):
                said.add(text)
                turn = kept + _REQUESTS_WAIT if topic == REQUESTS else kept
                ranked.append((turn, Remark(topic, text, remark.position)))
                kept += 1
    return chosen + [remark for _, remark in sorted(ranked, key=lambda pair: pair[0])]


def _best_first(remarks: Sequence[Remark], topic: str) -> list[Remark]:
    """Sure before doubtful, then the newest. Lines that differ only in their numbers are routine, and come last."""
    distinct = {remark.text: remark for remark in remarks}
    seen: Counter[str] = Counter()
    order: list[tuple[int, bool, int, Remark]] = []
    for remark in sorted(distinct.values(), key=lambda remark: -remark.position):
        shape = re.sub(r"\d+", "", remark.text[:_LONGEST])
        order.append((seen[shape], not remark.sure, len(order), remark))
        seen[shape] += 1
    return [remark for repeats, *_, remark in sorted(order)[: 4 * _MOST[topic]] if repeats < 3]


def render(remarks: Sequence[Remark]) -> str:
    lines = []
    for topic in TOPICS:
        texts = [remark.text for remark in sorted(remarks, key=lambda remark: remark.position) if remark.topic == topic]
        if texts:
            lines += [f"{topic}: {texts[0]}"] if topic == GOAL else [f"{topic}:", *(f"- {text}" for text in texts)]
    return "\n".join(lines)


def _quote(text: str, limit: int) -> str:
    # Masked before it is cut: half a secret is not recognised.
    return one_line(redact(well_formed(text[: limit + 4000])), limit)


def _closed(remark: Remark, closers: list[tuple[int, set[str]]]) -> bool:
    if remark.topic != OPEN:
        return False
    words = set(terms(_PATTERNS[OPEN][0].sub("", remark.text))) - FILLER
    return bool(words) and any(at > remark.position and len(words & done) >= 0.8 * len(words) for at, done in closers)


def _statements(text: str, position: int) -> Iterator[Remark]:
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
            announced = _topic(line.strip("*"))
            heading = announced[0] if announced else None
            continue
        heading = listed
        for sentence in _SENTENCE_END.split(line):
            topic = (listed, True) if listed else _topic(sentence)
            if _DONE.search(sentence) and not fenced:
                yield Remark("done", sentence, position)
                topic = None if topic and topic[0] == OPEN else topic
            if topic and (not fenced or topic == (FAILURES, True)):
                yield Remark(topic[0], sentence, position, topic[1])


def _topic(sentence: str) -> tuple[str, bool] | None:
    """The topic whose cue comes first, and whether that cue settles it."""
    for strength in (0, 1):
        hits = [(hit.start(), topic) for topic, cues in _PATTERNS.items() if (hit := cues[strength].search(sentence))]
        if hits:
            return min(hits)[1], not strength
    return None


def _failure(output: str, flagged: bool, call: MessagePart | None, position: int) -> list[Remark]:
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    telling = [line for line in lines if _PATTERNS[FAILURES][0].search(line[:1000])]
    if not telling and not flagged:
        return []
    source = f"{call.tool} {_quote(call.text, 60)}: " if call else ""
    # The first line names what failed, and the last is often the cause.
    shown = telling or lines or ["failed"]
    return [Remark(FAILURES, source + line, position) for line in dict.fromkeys((shown[0], shown[-1]))]


def _earlier(summary: str, position: int) -> Iterator[Remark]:
    """The remarks of one of our own summaries, so that condensing twice loses nothing more."""
    topic = DECISIONS
    for line in summary.split("\n")[1:]:
        name, _, rest = line.partition(":")
        if name in TOPICS:
            topic, line = name, rest
        if text := line.removeprefix("- ").strip():
            yield Remark(topic, text, position)
