"""Lessons. The notes hold sightings and verdicts, which are only ever added; a `Lesson` is what they come to."""

from dataclasses import dataclass, field
from typing import Literal

MISS, COUPLING, FIX, REVERT, STATED = "miss", "coupling", "fix", "revert", "stated"
ACTIVE, STALE, RETIRED = "active", "stale", "retired"
HELPFUL, NOT_HELPFUL, FORGET = "helpful", "not-helpful", "forget"
MAX_TEXT = 400


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """One piece of evidence for a lesson. It names no commit, so the same line can follow its commit's rewrites."""

    v: int = 1
    id: str
    """The lesson's. Repeats share it."""
    type: Literal["lesson"] = "lesson"
    kind: str
    text: str
    paths: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    blobs: dict[str, str] = field(default_factory=dict)
    """Those of `paths` that existed, as the work left them."""
    words: str = ""
    """The telling words of the task, by which a similar one finds the lesson."""
    signature: str = ""
    """Of the failure that was fixed."""
    subject: str = ""
    """The commit's, which a cherry-pick keeps and a squash merge quotes."""
    key: str = ""
    """What was seen. A lesson counts each key once."""
    time: float = 0.0
    draft: bool = False
    """Seen in uncommitted work, and noted on the commit that the work began from."""
    withdrawn: str = ""
    """Names the rollback that took a draft's work back. Of the drafts with one key, the latest line counts."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Someone's word on a lesson, or the wish to forget a lesson or a task."""

    v: int = 1
    id: str
    type: Literal["feedback"] = "feedback"
    target: str
    verdict: str
    note: str = ""
    time: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A lesson as it stands in today's code."""

    id: str
    kind: str
    text: str
    paths: tuple[str, ...]
    symbols: tuple[str, ...]
    commit: str
    evidence: tuple[str, ...]
    status: str
    """active, stale (its code is gone) or retired (marked not helpful)."""
    seen: int
    time: float
    feedback: tuple[Verdict, ...]
