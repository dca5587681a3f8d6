"""Long answers in pages. An answer is made once and kept, so its later pages never come from another."""

import json
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agentpack_git import tokens
from agentpack_git.agents.table import TOOL_BYTES
from agentpack_git.compiler import Count
from agentpack_git.errors import UsageError
from agentpack_git.store.records.codec import short_id

PAGE_TOKENS = 9000
"""Claude Code warns at 10,000 tokens and refuses at 25,000, by its own count. A default pack fits on one page."""

_LABEL_BYTES = 200
"""The room that is left on each page for the line that numbers it."""
_KEPT_ANSWERS = 64
_KEPT_CHARACTERS = 1 << 25
"""The oldest answers are dropped beyond either limit, so that a server that runs for days stays small."""


@dataclass(frozen=True)
class _Answer:
    tool: str
    arguments: frozenset[str]
    pages: tuple[str, ...]


class Answers:
    """The latest answers of one server."""

    def __init__(self) -> None:
        self._kept: deque[_Answer] = deque(maxlen=_KEPT_ANSWERS)
        self._lock = threading.Lock()

    def first_page(self, tool: str, arguments: Mapping[str, object], text: str, most_bytes: int = TOOL_BYTES) -> str:
        # A token has at least one byte, so the tokens of a short text need not be counted.
        pages = (text,) if _size(text) <= PAGE_TOKENS else tuple(split(text, tokens.counter().count, most_bytes))
        answer = _Answer(tool, _marks(arguments), pages)
        with self._lock:
            self._kept.appendleft(answer)
            while len(self._kept) > 1 and sum(len(p) for kept in self._kept for p in kept.pages) > _KEPT_CHARACTERS:
                self._kept.pop()
        return _labelled(answer, 1)

    def later_page(self, tool: str, arguments: Mapping[str, object], number: int) -> str:
        """A page of the latest answer to these arguments; failing that, of the latest whose arguments include them."""
        marks = _marks(arguments)
        with self._lock:
            matching = [kept for kept in self._kept if kept.tool == tool and marks <= kept.arguments]
        if not matching:
            raise UsageError(f"no answer of {tool} to these arguments is kept", "call it without `page` first")
        answer = next((kept for kept in matching if marks and kept.arguments == marks), matching[0])
        if not 1 <= number <= len(answer.pages):
            raise UsageError(f"that answer has no page {number}", f"its last page is {len(answer.pages)}")
        return _labelled(answer, number)


def split(text: str, count: Count, most_bytes: int = TOOL_BYTES) -> Iterator[str]:
    """Pages that join to `text`. They end before a heading if one is near, else with a line, else anywhere."""
    start, size = 0, most_bytes
    while start < len(text):
        page = text[start : start + size]
        if start + len(page) < len(text):
            heading, line = page.rfind("\n## ", len(page) * 3 // 4) + 1, page.rfind("\n", len(page) // 4) + 1
            page = page[: heading or line or None]
        fullness = max(count(page) / PAGE_TOKENS, _size(page) / (most_bytes - _LABEL_BYTES))
        if fullness > 1:
            size = int(0.98 * len(page) / fullness)
        else:
            yield page
            start, size = start + len(page), most_bytes


def _size(text: str) -> int:
    """Codex measures a result once it is JSON, where a line end or a quote takes two bytes."""
    return len(json.dumps(text, ensure_ascii=False).encode())


def _marks(arguments: Mapping[str, object]) -> frozenset[str]:
    """A digest of each argument is kept in its place, since an argument may be a whole log."""
    return frozenset(short_id(name, value, length=20) for name, value in arguments.items() if value != "")


def _labelled(answer: _Answer, number: int) -> str:
    page, last = answer.pages[number - 1], len(answer.pages)
    if last == 1:
        return page
    again = 'content=""' if answer.tool == "compress_output" else "the same arguments"
    onward = f"For the next, call {answer.tool} with {again} and page={number + 1}." if number < last else "The end."
    return f"{page}\n[Page {number} of {last}. {onward}]"
