"""Bytes in, one summary out."""

from dataclasses import dataclass
from pathlib import Path

from agentpack_git.records.codec import short_id
from agentpack_git.redact import redact
from agentpack_git.text import decode, one_line
from agentpack_git.tokens import counter


@dataclass(frozen=True)
class Summary:
    text: str
    kind: str
    tokens: int
    raw_tokens: int
    headline: str = ""
    signature: str = ""
    failures: tuple[str, ...] = ()
    frames: tuple[tuple[str, int], ...] = ()
    notice: str = ""


class Summariser:
    def __init__(
        self, kind: str = "auto", max_tokens: int | None = None, root: Path | None = None, cwd: Path | None = None
    ) -> None:
        self._tail, self._size = b"", 0

    def feed(self, data: bytes) -> None:
        self._tail, self._size = (self._tail + data)[-3000:], self._size + len(data)

    def finish(self, log: str = "", status: int | None = None, ending: str = "") -> Summary:
        text = redact(decode(self._tail)) + ending
        last = one_line(text.strip().rpartition("\n")[2])
        return Summary(text, "log", counter().count(text), self._size // 3, last, short_id(last))
