"""A scripted model on loopback. It speaks enough of four protocols for the real agents, and keeps what they send."""

import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agentpack_git.mcp_server.tools import INSTRUCTIONS

FRESH, CACHED, WRITTEN = 1000, 9000, 50
"""The tokens that each reply reports."""

# Agents also ask a model for titles, for a choice of model and for who speaks next. This satisfies them all.
_ASIDE = json.dumps(
    {"title": "t", "reasoning": "r", "complexity_reasoning": "r", "complexity_score": 1, "next_speaker": "user"}
)


@dataclass
class Say:
    text: str
    without_tools: bool = False
    """Also answers a request that offers no tools."""


@dataclass
class Call:
    tool: str
    """A pattern for the name of one of the tools on offer."""
    arguments: dict | str
    """A string for a tool that takes free text."""
    meanwhile: "Call | None" = None
    """Played, and not kept, until the agent has connected to our MCP server."""


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.cached = CACHED
        """What Claude Code is told was cached. It takes that for the size of its conversation."""
        self.play()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, *steps):
        self.steps, self.requests, self.fetched = list(steps), [], []
        self.replies = 0

    def step_for(self, request):
        if not tools_of(request) and not (self.steps and getattr(self.steps[0], "without_tools", False)):
            return Say(_ASIDE)
        self.replies += 1
        waiting = getattr(self.steps[0], "meanwhile", None) if self.steps else None
        if waiting and self.replies < 30 and INSTRUCTIONS[:60] not in json.dumps(request):
            return waiting
        self.requests.append(request)
        return self.steps.pop(0) if self.steps else Say("The script is over.")

    def sent(self, number=-1):
        """All the text of one request, but for the descriptions of the tools."""
        return "\n".join(_strings({**self.requests[number], "tools": None}))

    def news(self, number):
        """The text that a request has and the one before it had not."""
        known = set(_strings(self.requests[number - 1]))
        return "\n".join(text for text in _strings(self.requests[number]) if text not in known)


def tools_of(request):
    """The namespace, or None, of each tool on offer."""
    listed = list(request.get("tools") or [])
    if isinstance(request.get("input"), list):
        listed += [tool for item in request["input"] for tool in item.get("tools") or []]
    found = {}
    for entry in listed:
        namespace = entry["name"] if entry.get("type") == "namespace" else None
        for tool in entry.get("functionDeclarations") or entry.get("tools") or [entry.get("function", entry)]:
            found[tool.get("name", "")] = namespace
    return found


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _anthropic(step, name, namespace, key):
    if name:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    usage = {"input_tokens": FRESH, "cache_read_input_tokens": CACHED, "output_tokens": WRITTEN}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if name else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai_responses(step, name, namespace, key):
    if not name:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "call_id": key, "name": name, "input": step.arguments}
    else:
        item = {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(step.arguments)}
    if namespace:
        item["namespace"] = namespace
    usage = {
        "input_tokens": FRESH + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": WRITTEN,
        "total_tokens": FRESH + CACHED + WRITTEN,
    }
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]


def _openai_chat(step, name, namespace, key):
    if name:
        function = {"name": name, "arguments": json.dumps(step.arguments)}
        said = {"role": "assistant", "tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]}
    else:
        said = {"role": "assistant", "content": step.text}
    usage = {
        "prompt_tokens": FRESH + CACHED,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": WRITTEN,
        "total_tokens": FRESH + CACHED + WRITTEN,
    }
    choice = {"index": 0, "delta": said, "finish_reason": "tool_calls" if name else "stop"}
    return [{"id": key, "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}]


def _gemini(step, name, namespace, key):
    part = {"functionCall": {"name": name, "args": step.arguments}} if name else {"text": step.text}
    usage = {
        "promptTokenCount": FRESH + CACHED,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": WRITTEN,
        "totalTokenCount": FRESH + CACHED + WRITTEN,
    }
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


_PROTOCOLS = {"/messages": _anthropic, "/responses": _openai_responses, "/chat/": _openai_chat, "/models/": _gemini}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetched.append(self.path)
        self.send_error(404)

    do_HEAD = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if re.search("count_?tokens", self.path, re.IGNORECASE):
            count = len(json.dumps(request)) // 4
            return self._reply("application/json", json.dumps({"input_tokens": count, "totalTokens": count}))
        step, tools, name = self.server.step_for(request), tools_of(request), None
        if isinstance(step, Call):
            name = next((name for name in tools if re.fullmatch(step.tool, name)), step.tool)
        speak = next(speak for mark, speak in _PROTOCOLS.items() if mark in self.path)
        events = speak(step, name, tools.get(name), f"r{time.time_ns()}")
        if speak is _anthropic:
            events[0]["message"]["usage"]["cache_read_input_tokens"] = self.server.cached
        if not (request.get("stream") or "stream" in self.path):
            for choice in events[0].get("choices", ()):
                choice["message"] = choice.pop("delta")
            return self._reply("application/json", json.dumps(events[0]))
        lines = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}" for event in events
        ]
        if speak is _openai_chat:
            lines.append("data: [DONE]")
        return self._reply("text/event-stream", "\n\n".join(lines) + "\n\n")

    def _reply(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
