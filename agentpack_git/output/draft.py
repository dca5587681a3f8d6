"""A summary before it has met its budget: pieces of text, each ranked by how late it may be dropped."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from agentpack_git.output.reader import Block
from agentpack_git.redact import redact

Verdict = Literal["failed", "passed", "incomplete", "unknown"]

HEADER, NAME, CAUSE, PLACE, DETAIL, EXTRA = range(0, 60, 10)
"""Ranks. Those from EXTRA up are shown only while the summary is short, even when there is no budget."""
_MOST_CHARACTERS = 100_000
"""Past this only names are shown, whatever the budget."""


@dataclass(frozen=True)
class Piece:
    text: str
    """Begins with what joins it to the piece before: a line end, or a separator within a line."""
    rank: int
    unit: str = ""
    """What to count it as if it is left out."""
    amount: int = 1


@dataclass
class Draft:
    kind: str
    pieces: list[Piece]
    allowance: int = 0
    """Characters up to which extras are shown."""
    missing: Counter[str] = field(default_factory=Counter)
    """What was counted but never became a piece."""
    verdict: Verdict = "unknown"
    headline: str = ""
    evidence: list[str] = field(default_factory=list)
    """The lines that make this failure the one it is."""
    failures: tuple[str, ...] = ()
    frames: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Request:
    max_tokens: int | None = None
    status: int | None = None
    """The command's exit status, if we ran it."""
    ending: str = ""
    """How it ended, if not by its own choice."""
    folder: str = ""
    """Where the reader stands; paths under it are shown without it."""


class Digest(Protocol):
    """Reads one kind of output in bounded memory."""

    def take(self, block: Block) -> None: ...

    def draft(self, request: Request) -> Draft: ...


def clip(line: str, limit: int = 300) -> str:
    """Both ends of a long line. It is masked first, since half a secret is no longer recognised."""
    if len(line) > limit and len(line := redact(line)) > limit + 20:
        return f"{line[: limit * 2 // 3]} […] {line[-limit // 3 :]}"
    return line


def counted(amount: int, unit: str) -> str:
    return f"{amount} {unit}{'' if amount == 1 else 'es' if unit.endswith('ch') else 's'}"


def render(draft: Draft, raw_lines: int, log: str, fits: Callable[[str], bool]) -> str:
    """The most that `fits`, masked, with a last line that says what is missing and where it is. "" if nothing does."""
    order = sorted(range(len(draft.pieces)), key=lambda index: draft.pieces[index].rank)
    least = most = size = 0
    for piece in (draft.pieces[index] for index in order):
        size += len(piece.text)
        if size > (draft.allowance if piece.rank >= EXTRA else _MOST_CHARACTERS) and piece.rank >= CAUSE:
            break
        least, most = least + (piece.rank == HEADER), most + 1

    def text(kept: int) -> str:
        body = "".join(draft.pieces[index].text for index in sorted(order[:kept])).lstrip("\n")
        missing = draft.missing.copy()
        for piece in (draft.pieces[index] for index in order[kept:]):
            missing[piece.unit] += piece.amount
        left_out = ", ".join(counted(amount, unit) for unit, amount in missing.items() if unit and amount)
        shown = body.count("\n") + bool(body)
        source = counted(raw_lines, "line")
        facts = [f"cut from {source}" if shown >= raw_lines else f"{raw_lines - shown} of {source} cut"]
        facts += [f"not shown: {left_out}"] if left_out else []
        facts += [f"raw log: {log}"] if log else []
        return redact(f"{body}\n[{'; '.join(facts)}]\n".lstrip("\n"))

    if fits(whole := text(most)):
        return whole
    kept = least + bisect_left(range(least, most), True, key=lambda kept: not fits(text(kept))) - 1
    return text(kept) if kept >= least else ""
