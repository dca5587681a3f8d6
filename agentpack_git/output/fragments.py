"""A summary before it has met its budget: fragments of text, each ranked by how late it may be dropped."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Literal, Protocol

from agentpack_git.compiler import Fits, most_that_fit
from agentpack_git.git.repo import Repo
from agentpack_git.output.lines import LineBlock
from agentpack_git.redact import redact
from agentpack_git.text import counted

Verdict = Literal["failed", "passed", "incomplete", "unknown"]
PER_TURN = 10
"""This many causes share a turn, and so do this many error lines, so that neither kind crowds out the other."""


class Rank(IntEnum):
    """The order in which fragments get room."""

    HEADER = auto()
    """The verdict and the totals, which are never dropped."""
    ESSENTIAL = auto()
    """Each cause with one failure's name; the files of a diff or a search."""
    IMPORTANT = auto()
    """A few more names for each cause; each file's first match."""
    PLACE = auto()
    DETAIL = auto()
    """The start of a message's other lines; hunks; the lines around an error."""
    MORE = auto()
    """The other names, the rest of a message, and the rows of a result."""
    BACKGROUND = auto()
    """Warnings beside failures, and the edges of unknown output."""
    EXTRA = auto()
    """Shown only while the summary is short, whatever the budget."""
    OMITTED = auto()
    """Only counted."""


@dataclass(frozen=True)
class Fragment:
    text: str
    """It begins with what joins it to the fragment before: a line end, or a separator within a line."""
    rank: Rank
    unit: str = ""
    """What the last line counts it as, such as `failure`, if it is left out."""
    amount: int = 1
    turn: int = 0
    """Within a rank, lower turns get room first."""
    tied: bool = False
    """Whether it is shown only with the next fragment of its rank and turn, as a name is with its cause."""


@dataclass
class Draft:
    kind: str
    fragments: list[Fragment]
    allowance: int = 0
    """Fragments of the rank `EXTRA` are shown while the summary has at most this many characters."""
    missing: Counter[str] = field(default_factory=Counter)
    """What was counted but never became a fragment."""
    verdict: Verdict = "unknown"
    headline: str = ""
    evidence: list[str] = field(default_factory=list)
    """The lines from which the signature is made, which tells one failure from another."""
    failures: tuple[str, ...] = ()
    frames: tuple[tuple[str, int], ...] = ()
    replaces_input: bool = False
    """Whether the summary must be shown even if it saves little, because the input itself would mislead."""


@dataclass(frozen=True)
class SummaryRequest:
    max_tokens: int | None = None
    """As the caller gave it: None for the default, 0 for no cap."""
    status: int | None = None
    """The command's exit status, if we ran it."""
    ending: str = ""
    """How the command ended, if it timed out or was killed."""
    folder: str = ""
    """Where the reader stands; paths under it are shown without it."""
    repo: Repo | None = None
    """Where the versions that a diff names may be found."""


class Digest(Protocol):
    """Reads one kind of output in bounded memory."""

    def take(self, block: LineBlock) -> None: ...

    def draft(self, request: SummaryRequest) -> Draft: ...


def clip(line: str, limit: int = 300) -> str:
    """Both ends of a long line. It is masked first, since half a secret is no longer recognised."""
    if len(line) > limit and len(line := redact(line)) > limit + 20:
        return f"{line[: limit * 2 // 3]} […] {line[-limit // 3 :]}"
    return line


def titled(title: str, fragments: list[Fragment]) -> list[Fragment]:
    """The fragments under a line that is shown as soon as any of them is."""
    rank, turn = min((fragment.rank, fragment.turn) for fragment in fragments)
    return [Fragment(f"\n{title}", rank, turn=turn, tied=True), *fragments]


def render(draft: Draft, raw_lines: int, notes: list[str], fits: Fits) -> str:
    """The most that `fits`, masked, with a last line that says what is missing and adds `notes`. "" if nothing does."""
    fragments = draft.fragments
    order = sorted(range(len(fragments)), key=lambda index: (fragments[index].rank, fragments[index].turn))

    def text(kept: int) -> str:
        body = "".join(fragments[index].text for index in sorted(order[:kept])).lstrip("\n")
        missing = draft.missing.copy()
        for index in order[kept:]:
            missing[fragments[index].unit] += fragments[index].amount
        facts = [*_cuts(body, raw_lines, missing), *notes]
        return redact(f"{body}\n[{'; '.join(facts)}]\n".lstrip("\n"))

    choices = _stopping_points([fragments[index] for index in order], draft.allowance)
    fitting = most_that_fit(lambda nth: text(choices[nth - 1]), len(choices), fits)
    return text(choices[fitting - 1]) if fitting else ""


def _stopping_points(ordered: list[Fragment], allowance: int) -> list[int]:
    """How many of these fragments a summary may hold, from the fewest to the most."""
    points, size = [0], 0
    for taken, fragment in enumerate(ordered, 1):
        size += len(fragment.text)
        if fragment.rank == Rank.OMITTED or (fragment.rank == Rank.EXTRA and size > allowance):
            break
        if fragment.rank == Rank.HEADER:
            points = [taken]
        elif not fragment.tied:
            points.append(taken)
    return points


def _cuts(body: str, raw_lines: int, missing: Counter[str]) -> list[str]:
    shown = body.count("\n") + 1 if body else 0
    source = counted(raw_lines, "line")
    facts = [f"cut from {source}" if shown >= raw_lines else f"{raw_lines - shown:,} of {source} cut"]
    if left_out := [counted(amount, unit) for unit, amount in missing.items() if unit and amount]:
        facts.append(f"not shown: {', '.join(left_out)}")
    return facts
