"""Taking an agent's last message out of the JSON that it prints. Tool output in there never counts as its word."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]

_OPENING = re.compile(r"^[\[{]", re.MULTILINE)
_MOST_ATTEMPTS = 1000
_COUNT = r"([0-9]{1,9}(?:\.[0-9]{1,3})?k?)"
_AIDER_USAGE = re.compile(rf"^Tokens: {_COUNT} sent,.{{0,80}}? {_COUNT} received", re.MULTILINE)


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int | None = None
    """Input and output as the agent counts them; None if it did not say."""
    error: str = ""
    """The agent says that it failed, whatever its exit status."""


def plain(output: str) -> Reply:
    return Reply(output)


def aider(output: str) -> Reply:
    """It has no envelope, but follows each answer with a line of rounded counts."""
    counts = [count for line in _AIDER_USAGE.findall(output) for count in line]
    total = sum(round(float(count.removesuffix("k")) * (1000 if count[-1] == "k" else 1)) for count in counts)
    return Reply(output, total if counts else None)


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
    tokens = _sum(usages, "input_tokens", "output_tokens")
    return Reply(text or _bare(output, events).text, tokens, error)


def gemini(output: str) -> Reply:
    events = list(_events(output))
    final = next((event for event in reversed(events) if event.keys() & {"response", "stats", "error"}), {})
    said = (event for event in events if event.get("type") == "message" and event.get("role") == "assistant")
    text = _text(final, "response") or "".join(_text(event, "content") for event in said)
    error = ""
    if final.get("error") or final.get("status") == "error":
        error = _text(final, "error", "message") or _text(final, "error") or "it reported an error"
    models = _at(final, "stats", "models")
    usages = [_at(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    usages = [usage for usage in usages if usage] or [final.get("stats")]
    tokens = _sum(usages, "total", "total_tokens") or _sum(
        usages, "prompt", "candidates", "input_tokens", "output_tokens"
    )
    return Reply(text if final else text or _bare(output, events).text, tokens, error)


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
    # A failure costs as much as the text before it, since the error counts its lines.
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
    counts = [
        count for usage in usages for key in keys if type(count := _at(usage, key)) is int and 0 <= count < 10**12
    ]
    return sum(counts) if counts else None
