"""Bytes in, one summary out."""

from dataclasses import dataclass
from pathlib import Path

from agentpack_git.errors import BudgetTooSmallError
from agentpack_git.output import kinds
from agentpack_git.output.draft import Digest, Draft, Request, Verdict, counted, render
from agentpack_git.output.reader import Block, Reader, plain_lines, screen_lines
from agentpack_git.output.signature import signature
from agentpack_git.redact import MASK, redact
from agentpack_git.text import one_line
from agentpack_git.tokens import counter

LEAST_TOKENS = 20
"""Enough to give the verdict and count what is left out."""
_SMALL_BYTES = 400
"""Output this short is passed on as it is."""
_SAMPLE_BYTES = 16_000


@dataclass(frozen=True)
class Summary:
    text: str
    kind: str
    """What it was read as: diff, search, listing, diagnostics, log, or the test runners' names joined by `+`."""
    verdict: Verdict
    """`passed` needs a runner's totals or exit status 0. `incomplete`: it crashed, timed out or was cut off."""
    tokens: int
    raw_tokens: int
    """Estimated from a sample if the input is long."""
    raw_lines: int
    raw_bytes: int
    headline: str
    """The first failure's name and message."""
    signature: str
    """The same for the same failures; "" if there are none."""
    failures: tuple[str, ...]
    frames: tuple[tuple[str, int], ...]
    """The project's files and lines as the log names them, the most telling first."""
    notice: str
    """Says so if the kind that was asked for did not fit."""


class Summariser:
    """Takes a stream in pieces of any size, in bounded memory. `cwd` is where the summary's reader stands."""

    def __init__(self, kind: str = "auto", max_tokens: int | None = None, cwd: Path | None = None) -> None:
        kinds.check(kind)
        if max_tokens is not None and max_tokens < LEAST_TOKENS:
            raise BudgetTooSmallError(max_tokens, LEAST_TOKENS, "--max-tokens")
        self._kind, self._max_tokens, self._cwd = kind, max_tokens, cwd
        self._reader = Reader(self._take)
        self._digest: Digest | None = None
        self._module = "log"
        self._first = b""
        self._samples: list[bytes] = []
        self._raw_bytes = self._text_bytes = self._blocks = 0

    def feed(self, data: bytes) -> None:
        self._raw_bytes += len(data)
        self._reader.feed(data)

    def finish(self, log: str = "", status: int | None = None, ending: str = "") -> Summary:
        """`log` is where the raw output can be read. `ending` says how the command ended, if not by its own choice."""
        self._reader.close()
        digest = self._digest or kinds.digest("log")
        draft = digest.draft(Request(self._max_tokens, status, ending, str(self._cwd or "")))
        raw_tokens = self._raw_tokens()
        text = self._text(draft, log, raw_tokens, f"[{ending}]\n" if ending else f"[exit {status}]\n" if status else "")
        wrong = bool(status) or draft.verdict in ("failed", "incomplete")
        return Summary(
            text=text,
            kind=draft.kind,
            verdict=draft.verdict,
            tokens=counter().count(text),
            raw_tokens=raw_tokens,
            raw_lines=self._reader.lines,
            raw_bytes=self._raw_bytes,
            headline=one_line(redact(draft.headline) or f"exit {status}" * bool(status)) if wrong else "",
            signature=signature(draft.evidence, status) if wrong else "",
            failures=tuple(redact("\n".join(draft.failures)).split("\n")) if draft.failures else (),
            frames=draft.frames,
            notice=self._notice(draft.kind),
        )

    def _take(self, block: Block) -> None:
        if self._digest is None:
            self._first = block.data
            self._module = kinds.choose(self._kind, plain_lines(block.data))
            self._digest = kinds.digest(self._module)
        self._blocks += 1
        self._text_bytes += len(block.data) + 1
        if self._blocks.bit_count() == 1:
            step = max(len(block.data) // 8, _SAMPLE_BYTES // 8)
            self._samples += (block.data[at : at + _SAMPLE_BYTES // 8] for at in range(0, len(block.data), step))
        self._digest.take(block)

    def _raw_tokens(self) -> int:
        sample = b"".join(self._samples[:: len(self._samples) // 16 + 1])
        if not sample:
            return 0
        if self._raw_bytes <= _SAMPLE_BYTES:
            return counter().count(
                (self._first + b"\n" * (self._raw_bytes > len(self._first))).decode(errors="replace")
            )
        # Overlong lines were squeezed before they got here, and UTF-16 has halved.
        size = self._text_bytes if self._raw_bytes <= 2.1 * self._text_bytes else self._raw_bytes
        return round(counter().count(sample.decode(errors="replace")) * size / len(sample))

    def _text(self, draft: Draft, log: str, raw_tokens: int, status_line: str) -> str:
        budget, count = self._max_tokens, counter().count

        def fits(text: str) -> bool:
            return not budget or (len(text) <= budget * 40 and count(text) <= budget)

        text = render(draft, self._reader.lines, log, fits) or self._least(draft, log)
        size = len(text.encode())
        # A small saving is not worth a cut, unless the summary says what the log does not: that it stops short.
        worthwhile = draft.verdict == "incomplete" or (self._raw_bytes > _SMALL_BYTES and size < self._raw_bytes * 0.9)
        if worthwhile and size <= self._raw_bytes and count(text) <= raw_tokens:
            return text
        if self._blocks <= 1 and fits(whole := self._whole() + status_line):
            return whole
        return (
            render(draft, self._reader.lines, log, lambda text: fits(text) and len(text.encode()) <= self._raw_bytes)
            or text
        )

    def _whole(self) -> str:
        lines = screen_lines(self._first) if self._module == "log" else plain_lines(self._first)
        text = redact("\n".join(lines).strip("\n"))
        if len(text.encode()) > self._raw_bytes:  # The mask is longer than a short secret.
            text = text.replace(MASK, "***")
        return text + "\n" * (bool(text) and len(text.encode()) < self._raw_bytes)

    def _least(self, draft: Draft, log: str) -> str:
        """For a budget that even the first line is over."""
        word = {"failed": "FAILED", "incomplete": "INCOMPLETE", "passed": "passed"}.get(draft.verdict, "")
        failures = sum(piece.amount for piece in draft.pieces if piece.unit == "failure") + draft.missing["failure"]
        left_out = f"{counted(failures, 'failure')} not shown" if failures else f"{self._reader.lines} lines cut"
        forms = [f"{word} [{left_out}{where}]\n".lstrip() for where in (f"; {log}" * bool(log), "")]
        return forms[counter().count(forms[0]) > (self._max_tokens or 0)]

    def _notice(self, found: str) -> str:
        asked, runners = self._kind, found.split("+")
        wrong = kinds.KINDS[asked] not in ("", self._module)
        if asked in ("pytest", "jest", "vitest"):
            wrong = asked not in runners
        return f"note: this is not {asked} output, so --kind auto was used ({found})" if wrong and self._blocks else ""
