"""What an agent says at the end of an unattended run: its last message, and the claim with which that may end.

Most agents print JSON with their tools' output in it too, and that output never counts as their word.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentpack_git.redact import redact
from agentpack_git.text import one_line

Event = dict[str, Any]

_OPENING = re.compile(r"^[\[{]", re.MULTILINE)
_MOST_ATTEMPTS = 1000
"""After so many lines that only look like JSON the search ends, since each costs as much as the text before it."""
_MOST_TOKENS = 10**12
"""A larger count of tokens is taken for damage."""
_COUNT = r"([0-9]{1,9}(?:\.[0-9]{1,3})?k?)"
_AIDER_USAGE = re.compile(
    rf"^Tokens: {_COUNT} sent,(?: \S+ cache write,)?(?: {_COUNT} cache hit,)? {_COUNT} received", re.MULTILINE
)
STATUSES = ("changed", "blocked", "no_change")
_NEAR_THE_END = 20_000
"""A claim counts only within so many characters of the end: a sign-off may follow it, but a whole log may not."""
_CLAIM_OPENING = re.compile(r"^[ \t>`*]*(?=\{)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Claim:
    """The optional JSON line with which a runner ends. It is only the runner's word, and the diff decides."""

    status: str
    summary: str = ""
    files: tuple[str, ...] | None = None
    """None if it named none, which is not the same as saying that there are none."""
    blocker: str = ""


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int | None = None
    """The tokens of output, and of input that the model's cache lacked; None if the agent did not say."""
    error: str = ""
    """The agent says that it failed, whatever its exit status."""


def read(agent: str, output: str) -> Reply:
    """The reply in the `output` of an agent of the table. Any other command's reply is all that it printed."""
    readers = {"aider": aider, "claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode}
    return readers[agent](output) if agent in readers else Reply(output)


def aider(output: str) -> Reply:
    """aider prints no JSON, but follows each answer with a line of rounded counts."""
    lines = [[_rounded(count) for count in line] for line in _AIDER_USAGE.findall(output)]
    total = sum(max(sent - cached, 0) + received for sent, cached, received in lines)
    return Reply(output, total if lines else None)


def _rounded(count: str) -> int:
    return round(float(count[:-1]) * 1000 if count.endswith("k") else float(count or 0))


def claude(output: str) -> Reply:
    events = list(_events(output))
    result = next((event for event in reversed(events) if event.get("type") == "result"), None)
    if result is None:
        return _bare(output, events)
    text = _text(result, "result")
    if isinstance(result.get("structured_output"), dict):
        text += "\n" + json.dumps(result["structured_output"])
    error = ""
    if result.get("is_error") or _text(result, "subtype").startswith("error"):
        listed = result.get("errors")
        error = "; ".join(map(str, listed)) if isinstance(listed, list) else ""
        error = error or text or _text(result, "subtype") or "it reported an error"
    return Reply(
        text, _sum([result.get("usage")], "input_tokens", "cache_creation_input_tokens", "output_tokens"), error
    )


def codex(output: str) -> Reply:
    events = list(_events(output))
    text, error, usages = "", "", []
    for event in events:
        kind = event.get("type")
        if kind == "item.completed" and _text(event, "item", "type") == "agent_message":
            text = _text(event, "item", "text")
        elif kind == "turn.completed":  # An earlier `error` was a retry that worked.
            error = ""
            usages.append(event.get("usage"))
        elif kind in ("turn.failed", "error"):
            error = _text(event, "error", "message") or _text(event, "message") or "its turn failed"
    tokens = _less(_sum(usages, "input_tokens", "output_tokens"), _sum(usages, "cached_input_tokens"))
    return Reply(text or _bare(output, events).text, tokens, error)


def gemini(output: str) -> Reply:
    events = list(_events(output))
    final = next((event for event in reversed(events) if event.keys() & {"response", "stats", "error"}), {})
    said = (event for event in events if event.get("type") == "message" and event.get("role") == "assistant")
    text = _text(final, "response") or "".join(_text(event, "content") for event in said)
    error = ""
    if final.get("error") or final.get("status") == "error":
        error = _text(final, "error", "message") or _text(final, "error") or "it reported an error"
    if not final and not text:
        text = _bare(output, events).text
    return Reply(text, _gemini_tokens(final.get("stats")), error)


def _gemini_tokens(stats: object) -> int | None:
    """Its format `json` has counts for each model, and `stream-json` has their sums."""
    models = _at(stats, "models")
    by_model = [_at(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    usages = [usage for usage in by_model if usage] or [stats]
    total = _sum(usages, "total", "total_tokens")
    return _less(total or _sum(usages, "prompt", "candidates", "input_tokens", "output_tokens"), _sum(usages, "cached"))


def opencode(output: str) -> Reply:
    events = list(_events(output))
    text, error, usages = "", "", []
    for event in events:
        if event.get("type") == "text":
            text = _text(event, "part", "text")
        elif event.get("type") == "step_finish":
            usages += [_at(event, "part", "tokens"), _at(event, "part", "tokens", "cache")]
        elif event.get("type") == "error":
            error = _text(event, "error", "data", "message") or _text(event, "error", "name") or "it reported an error"
    return Reply(text or _bare(output, events).text, _sum(usages, "input", "output", "reasoning", "write"), error)


def _bare(output: str, events: list[Event]) -> Reply:
    """The user's own flags may have turned the envelope off. A stream with no last message says nothing."""
    return Reply("" if any("type" in event for event in events) else output)


def _events(output: str) -> Iterator[Event]:
    """Each JSON object that begins a line, be it one line long or many, alone or in a list."""
    decoder, position, failures = json.JSONDecoder(), 0, 0
    while failures < _MOST_ATTEMPTS and (opening := _OPENING.search(output, position)):
        try:
            value, position = decoder.raw_decode(output, opening.start())
        except (ValueError, RecursionError):
            position, failures = opening.end(), failures + 1
        else:
            yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any, *keys: str) -> str:
    found = _at(value, *keys)
    return found if isinstance(found, str) else ""


def _sum(usages: list[Any], *keys: str) -> int | None:
    values = (_at(usage, key) for usage in usages for key in keys)
    counts = [value for value in values if type(value) is int and 0 <= value < _MOST_TOKENS]
    return sum(counts) if counts else None


def _less(total: int | None, cached: int | None) -> int | None:
    return None if total is None else max(total - (cached or 0), 0)


def claim_in(text: str) -> Claim | None:
    """The last claim in an agent's final message: bare, in a code fence, or spread over several lines."""
    text = _COLOUR.sub("", text[-_NEAR_THE_END:])
    for opening in reversed(list(_CLAIM_OPENING.finditer(text))):
        try:
            value = json.JSONDecoder().raw_decode(text, opening.end())[0]
        except (ValueError, RecursionError):
            continue
        if (status := str(value.get("status")).strip().lower()) in STATUSES:
            files = value.get("files_changed")
            listed = tuple(file for file in files if isinstance(file, str)) if isinstance(files, list) else None
            return Claim(status, _words(value.get("summary")), listed, _words(value.get("blocker")))
    return None


def _words(value: object) -> str:
    return one_line(redact(str(value)), 500) if value else ""
