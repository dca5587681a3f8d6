"""Reads a stream with the digest for its kind, and writes the summary within the budget."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.compiler import within
from agentpack_git.errors import BudgetTooSmallError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.lazy_regex import lazy
from agentpack_git.output import detection
from agentpack_git.output.fragments import Digest, Draft, SummaryRequest, Verdict, render
from agentpack_git.output.lines import BlockReader, LineBlock, plain_lines, screen_lines
from agentpack_git.redact import MASK, redact
from agentpack_git.store.records.codec import short_id
from agentpack_git.text import counted, one_line
from agentpack_git.tokens import counter

DEFAULT_TOKENS = 3000
LEAST_TOKENS = 20
"""The smallest budget, which is enough to give the verdict and count what is left out."""
_SMALL_BYTES = 400
"""Output of at most this many bytes is passed on as it is, since a summary could save next to nothing."""
_SAMPLE_BYTES, _SAMPLES = 16_000, 8
"""Counting all the tokens of a longer input would be slow, so they are estimated from samples of its first block."""


@dataclass(frozen=True)
class Summary:
    text: str
    kind: str
    """What it was read as: diff, search, listing, diagnostics, log, or the test runners' names joined by `+`."""
    verdict: Verdict
    """`passed` needs a runner's totals or exit status 0. `incomplete`: it crashed, timed out or was cut off."""
    tokens: int
    raw_tokens: int
    """The tokens of the input, estimated from a sample if it is long."""
    raw_lines: int
    raw_bytes: int
    headline: str
    """The first failure's name and message."""
    signature: str
    """An id that is the same whenever the failures are the same, or "" if there are none."""
    failures: tuple[str, ...]
    frames: tuple[tuple[str, int], ...]
    """The project's files and lines as the log names them, the most telling first."""
    notice: str
    """A remark for the user if the kind that was asked for did not fit, or ""."""


class Summariser:
    """Takes a stream in pieces of any size, in bounded memory. `cwd` is where the summary's reader stands.

    `max_tokens` is `DEFAULT_TOKENS` if None, and 0 means no cap.
    """

    def __init__(
        self, kind: str = "auto", max_tokens: int | None = None, cwd: Path | None = None, repo: Repo | None = None
    ) -> None:
        if kind not in detection.KINDS:
            raise UsageError(f"unknown kind '{one_line(kind, 40)}'", f"use one of {', '.join(detection.KINDS)}")
        if max_tokens and max_tokens < LEAST_TOKENS:
            raise BudgetTooSmallError(max_tokens, LEAST_TOKENS, "--max-tokens")
        self._kind, self._max_tokens, self._cwd, self._repo = kind, max_tokens, cwd, repo
        self._cap = DEFAULT_TOKENS if max_tokens is None else max_tokens
        self._max_bytes: int | None = None
        self._reader = BlockReader(self._take)
        self._digest: Digest | None = None
        self._read_as = "log"
        self._first = b""
        self._raw_bytes = self._text_bytes = self._blocks = 0

    def feed(self, data: bytes) -> None:
        self._raw_bytes += len(data)
        self._reader.feed(data)

    def finish(
        self, log: str = "", status: int | None = None, ending: str = "", note: str = "", max_bytes: int | None = None
    ) -> Summary:
        """`log` is where the raw output can be read, and `ending` how the command ended, if not by its own choice.

        `note` is added to the last line. `max_bytes` is a second cap, for a reader that would cut a longer summary.
        """
        self._max_bytes = max_bytes
        self._reader.close()
        request = SummaryRequest(self._max_tokens, status, ending, str(self._cwd or ""), self._repo)
        draft = (self._digest or self._start(failed=bool(status))).draft(request)
        raw_tokens = self._raw_tokens()
        text = self._text(draft, request, log, note, raw_tokens)
        wrong = bool(status) or draft.verdict in ("failed", "incomplete")
        return Summary(
            text=text,
            kind=draft.kind,
            verdict=draft.verdict,
            tokens=counter().count(text),
            raw_tokens=raw_tokens,
            raw_lines=self._reader.lines,
            raw_bytes=self._raw_bytes,
            headline=one_line(redact(draft.headline) or _how_it_ended(request)) if wrong else "",
            signature=signature(draft.evidence, status) if wrong else "",
            failures=tuple(redact("\n".join(draft.failures)).split("\n")) if draft.failures else (),
            frames=draft.frames,
            notice=self._notice(draft.kind),
        )

    def _take(self, block: LineBlock) -> None:
        self._blocks += 1
        self._text_bytes += len(block.data) + 1
        if self._blocks == 1:
            self._first = block.data  # If no other block follows, the exit status can help to tell the kind.
        else:
            (self._digest or self._start(failed=False)).take(block)

    def _start(self, *, failed: bool) -> Digest:
        self._read_as = detection.choose(self._kind, plain_lines(self._first), failed=failed)
        self._digest = detection.digest(self._read_as)
        if self._blocks:
            self._digest.take(LineBlock(1, self._first))
        return self._digest

    def _raw_tokens(self) -> int:
        if not self._first:
            return 0
        if self._raw_bytes <= _SAMPLE_BYTES:
            line_end = "\n" if self._raw_bytes > len(self._first) else ""
            return counter().count(self._first.decode(errors="replace") + line_end)
        step = max(len(self._first), _SAMPLE_BYTES) // _SAMPLES
        sample = b"".join(self._first[at : at + _SAMPLE_BYTES // _SAMPLES] for at in range(0, len(self._first), step))
        # Overlong lines were squeezed before they got here, and UTF-16 has halved.
        size = self._text_bytes if self._raw_bytes <= 2.1 * self._text_bytes else self._raw_bytes
        return round(counter().count(sample.decode(errors="replace")) * size / len(sample))

    def _fits(self, text: str) -> bool:
        if self._max_bytes and len(text.encode()) > self._max_bytes:
            return False
        return not self._cap or within(self._cap, counter().count)(text)

    def _text(self, draft: Draft, request: SummaryRequest, log: str, note: str, raw_tokens: int) -> str:
        lines = self._reader.lines
        notes = list(filter(None, (note, f"raw log: {log}" if log else "")))
        text = render(draft, lines, notes, self._fits) or self._least(draft, request, log)
        size = len(text.encode())
        # A saving of less than a tenth is not worth a cut.
        worthwhile = draft.replaces_input or (self._raw_bytes > _SMALL_BYTES and size < self._raw_bytes * 0.9)
        if worthwhile and size <= self._raw_bytes and counter().count(text) <= raw_tokens:
            return text
        shorter = render(draft, lines, notes, lambda less: len(less.encode()) <= self._raw_bytes and self._fits(less))
        if self._blocks <= 1 and not (draft.replaces_input and shorter):
            whole = self._whole(list(filter(None, (_how_it_ended(request), note))))
            if self._fits(whole):
                return whole
        return shorter or text

    def _whole(self, notes: list[str]) -> str:
        lines = screen_lines(self._first) if self._read_as == "log" else plain_lines(self._first)
        text = redact("\n".join(lines).strip("\n"))
        if len(text.encode()) > self._raw_bytes:  # The mask is longer than a short secret.
            text = text.replace(MASK, "***")
        if text and (notes or len(text.encode()) < self._raw_bytes):
            text += "\n"
        return f"{text}[{'; '.join(notes)}]\n" if notes else text

    def _least(self, draft: Draft, request: SummaryRequest, log: str) -> str:
        """The verdict and one count, for a budget that is too small even for the first line."""
        word = {"failed": "FAILED", "incomplete": "INCOMPLETE", "passed": "passed"}.get(draft.verdict, "")
        if request.status:
            word += f" (exit {request.status})"
        failures = draft.missing["failure"] + sum(each.amount for each in draft.fragments if each.unit == "failure")
        left_out = f"{counted(failures, 'failure')} not shown" if failures else f"{self._reader.lines} lines cut"
        with_log = f"{word} [{left_out}; {log}]\n".lstrip()
        return with_log if log and self._fits(with_log) else f"{word} [{left_out}]\n".lstrip()

    def _notice(self, found: str) -> str:
        asked = self._kind
        wrong = detection.KINDS[asked] not in ("", self._read_as)
        if asked in ("pytest", "jest", "vitest"):
            wrong = asked not in found.split("+")
        return f"note: this is not {asked} output, so --kind auto was used ({found})" if wrong and self._blocks else ""


def _how_it_ended(request: SummaryRequest) -> str:
    return request.ending or (f"exit {request.status}" if request.status else "")


# What changes from run to run, or when lines are added above the fault. Other numbers stay: a new value is progress.
_VOLATILE = lazy(
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|[A-Za-z]:\\\S*\\Temp)[/\\][^\s'\":,)]*|\bpytest-\d+|\btmp[\w-]{6,}"
    r"|\d{4}[-/]\d\d[-/]\d\d[T _][\d:.,_]+(?:Z|[+-]\d\d:?\d\d)?|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|\b1\d{9}(?:\d{3})?(?:\.\d+)?\b"
    r"|\b0x[0-9a-fA-F]{4,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\d*[a-f])[0-9a-f]{12,}\b"
    r"|@[0-9a-f]{6,8}\b"
    r"|\b\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|minutes?)\b|\bid='?\d{6,}|\bgw\d+|==\d+==|\bL\d+\]"
    r"|(?i:\b(?:port|pid|process|thread|goroutine|seed|line)[ =:#-]*\d+)|(?<=[\d']', )\d{4,5}(?=\))"
    r"|(?<=[\w\]]):\d+(?::\d+)?|(?<=\w)\(\d+,\d+\)|:\[\d+,\d+\]"
)


def signature(evidence: Iterable[str], status: int | None) -> str:
    """An id that tells whether a command has failed in the same way again."""
    lines = sorted({" ".join(_VOLATILE.sub("", line).split()) for line in evidence})
    return short_id(*(lines or [str(status)]), length=12)
