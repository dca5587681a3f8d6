"""Chat messages in OpenAI's and Anthropic's shapes: reading them from a file, and seeing what they hold."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agentpack_git.errors import UsageError
from agentpack_git.redact.nested import masked
from agentpack_git.text import decode, one_line

Message = Mapping[str, Any]

MAX_BYTES = 32 << 20
MAX_DEPTH = 64
_HINT = 'give a JSON list, or one message a line, such as {"role": "user", "content": "…"}'
_ROLES = ("user", "assistant", "system", "developer", "tool", "function")
_OTHER_NAMES = {"human": "user", "ai": "assistant", "model": "assistant"}
_ITEMS = ("function_call", "function_call_output")
"""The items of OpenAI's Responses API that have no role."""
_OPAQUE = ("image", "image_url", "input_image", "input_audio", "redacted_thinking")
_HANDLES = ("role", "type", "id", "tool_call_id", "tool_use_id", "call_id", "signature")


@dataclass(frozen=True)
class MessagePart:
    kind: Literal["text", "call", "result"]
    text: str
    call: str = ""
    """The id that ties a result to its call."""
    tool: str = ""
    failed: bool = False


def parts_of(message: Message) -> list[MessagePart]:
    role, content = message.get("role"), message.get("content")
    if role in ("tool", "function") or message.get("type") == "function_call_output":
        call = message.get("tool_call_id") or message.get("call_id") or message.get("name")
        output = _flat(message.get("output", content))
        return [MessagePart("result", output, str(call), failed=message.get("is_error") is True)]
    found = [*_blocks(message.get("reasoning_content")), *_blocks(content), *_blocks(message.get("refusal"))]
    if message.get("type") == "function_call":
        found.append(_call(message.get("call_id"), message))
    if isinstance(legacy := message.get("function_call"), dict):
        found.append(_call(legacy.get("name"), legacy))
    if isinstance(calls := message.get("tool_calls"), list):
        for call in filter(lambda call: isinstance(call, dict), calls):
            found.append(_call(call.get("id"), call["function"] if isinstance(call.get("function"), dict) else call))
    return found


def _blocks(content: Any) -> Iterator[MessagePart]:
    for block in content if isinstance(content, list) else [content]:
        if not isinstance(block, dict):
            if block not in (None, ""):
                yield MessagePart("text", str(block))
        elif (kind := str(block.get("type"))).endswith("tool_use"):
            yield _call(block.get("id"), block)
        elif kind.endswith("tool_result"):
            output = _flat(block.get("content"))
            yield MessagePart("result", output, str(block.get("tool_use_id")), failed=block.get("is_error") is True)
        elif _is_opaque(block):
            yield MessagePart("text", f"[{kind}]")
        else:
            yield MessagePart("text", _as_text(block.get("text", block.get("thinking", block))))


def _is_opaque(block: Message) -> bool:
    source = block.get("source")
    return block.get("type") in _OPAQUE or (isinstance(source, dict) and source.get("type") == "base64")


def _call(id: object, call: Message) -> MessagePart:
    return MessagePart(
        "call", _as_text(call.get("arguments", call.get("input", ""))), str(id), str(call.get("name") or "")
    )


def _flat(content: Any) -> str:
    return "\n".join(piece.text for piece in _blocks(content))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def transcript(message: Message) -> str:
    """A message as text. Later lines are indented, so that nothing inside can pass for another speaker or a heading."""
    lines = []
    for piece in parts_of(message):
        speaker = {
            "text": str(message.get("role")),
            "call": f"assistant calls {piece.tool} [{piece.call}]",
            "result": f"{'error' if piece.failed else 'result'} [{piece.call}]",
        }[piece.kind]
        lines.append(f"{one_line(speaker)}: " + piece.text.replace("\n", "\n  "))
    return "\n".join(lines) or f"{one_line(str(message.get('role')))}:"


def without_secrets(value: Any, name: str = "") -> Any:
    """A message with its text masked, and its ids and images as they were."""
    if isinstance(value, list):
        return [without_secrets(item, name) for item in value]
    if isinstance(value, Mapping) and name != "input":
        if _is_opaque(value):
            return dict(value)
        return {key: item if key in _HANDLES else without_secrets(item, key) for key, item in value.items()}
    if name == "arguments" and isinstance(value, str):
        try:
            arguments = json.loads(value)
        except (ValueError, RecursionError):
            return masked(value)
        # They must stay valid JSON.
        return value if (safe := masked(arguments)) == arguments else json.dumps(safe, ensure_ascii=False)
    return masked(value)


def read(path: str | os.PathLike[str]) -> list[Message]:
    """The messages of a JSON or JSON Lines file."""
    name = one_line(os.fspath(path))
    try:
        with open(os.dup(0) if path == "/dev/stdin" else path, "rb") as file:  # Windows has no such file.
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the history {name}: {error.strerror}", "check `--history`") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name}: larger than the limit of {MAX_BYTES >> 20} MB", "drop its oldest messages")
    text, decoder, found = decode(data), json.JSONDecoder(strict=False), list[Message]()
    start, line, counted = re.compile(r"[^\s,\ufeff\x1a]"), 1, 0
    end = 0
    while match := start.search(text, end):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        try:
            value, end = decoder.raw_decode(text, match.start())
        except RecursionError as error:
            raise UsageError(f"{name}:{line}: nested deeper than the limit of {MAX_DEPTH}", _HINT) from error
        except ValueError as error:
            problem = getattr(error, "msg", "a number is too long")
            raise UsageError(f"{name}:{getattr(error, 'lineno', line)}: not valid JSON: {problem}", _HINT) from error
        found += checked(value, f"{name}:{line}")
    return found


def checked(value: Any, place: str = "the history") -> list[Message]:
    """The messages in a list, a request body, an agent's transcript line or a single message."""
    if isinstance(value, Mapping):
        if isinstance(value.get("messages"), list):
            value = value["messages"]
        elif "sessionId" in value or "leafUuid" in value or "messageId" in value:
            # Claude Code's transcripts hold bookkeeping between the messages.
            value = [value["message"]] if isinstance(value.get("message"), dict) else []
    found = []
    for number, item in enumerate(value if isinstance(value, list | tuple) else [value], 1):
        if isinstance(item, Mapping) and "role" not in item and isinstance(item.get("message"), dict):
            item = item["message"]
        if not isinstance(item, Mapping) or not (isinstance(item.get("role"), str) or item.get("type") in _ITEMS):
            raise UsageError(f"{place}: item {number} is not a message with a `role`", _HINT)
        if _too_deep(item):
            raise UsageError(f"{place}: item {number} is nested deeper than the limit of {MAX_DEPTH}", _HINT)
        if isinstance(role := item.get("role"), str) and role not in _ROLES:
            item = {**item, "role": _role(role, f"{place}: item {number}")}
        # A stored response has keys, such as `usage`, that no API takes back.
        found.append({key: item.get(key) for key in ("role", "content")} if item.get("type") == "message" else item)
    return found


def _role(given: str, place: str) -> str:
    role = given.strip().lower()
    if (role := _OTHER_NAMES.get(role, role)) not in _ROLES:
        raise UsageError(f"{place} has the unknown role '{one_line(given, 40)}'", f"use one of {', '.join(_ROLES)}")
    return role


def _too_deep(message: Message) -> bool:
    level: list[Any] = [message]
    for _ in range(MAX_DEPTH):
        children = (child for value in level for child in (value if isinstance(value, list) else value.values()))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return False
    return True
