"""Lessons. The notes hold lines, which are only ever added; a `Lesson` is what all the lines of one id come to."""

from dataclasses import dataclass, field
from typing import Literal

STATED, REVERT, FIX = "stated", "revert", "fix"
MISS, COUPLING = "miss", "coupling"
"""Earlier releases noted these. They are still listed."""
FACTS = (STATED, REVERT)
"""The kinds that hold a person's or an agent's own words."""
ACTIVE, STALE, RETIRED = "active", "stale", "retired"
HELPFUL, NOT_HELPFUL, FORGET = "helpful", "not-helpful", "forget"
MAX_TEXT = 400
"""The most characters of a lesson, which every pack that quotes it has to pay for."""


@dataclass(frozen=True)
class Citation:
    """The code that a lesson is about: a definition, some lines outside any definition, or else a whole file."""

    path: str
    name: str = ""
    """The definition's qualified name."""
    start: int = 0
    end: int = 0
    """`start` and `end` are 0 unless lines are cited."""
    sketch: tuple[int, ...] = ()
    """Hashes that tell how much the code has changed since, and recognise it elsewhere."""

    @property
    def is_of_lines(self) -> bool:
        return not self.name and 0 < self.start <= self.end


@dataclass(frozen=True, kw_only=True)
class LessonLine:
    """One time that a lesson was seen or stated. It names no commit, so it can follow its commit's rewrites."""

    v: int = 1
    id: str
    """The lesson's id, which all its lines share."""
    type: Literal["lesson"] = "lesson"
    kind: str
    text: str
    paths: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    blobs: dict[str, str] = field(default_factory=dict)
    """The blob id of each of `paths` that existed, as the work left it."""
    words: str = ""
    """The key words of what a revert took back, by which a task finds the lesson."""
    signature: str = ""
    """The signature of the failure that was fixed."""
    subject: str = ""
    """The commit's subject, which a cherry-pick keeps and a squash merge quotes."""
    key: str = ""
    """Names the occasion on which the lesson was seen, so that copies of the line count as one."""
    time: float = 0.0
    draft: bool = False
    """Whether it was seen in uncommitted work. It is then noted on the commit that the work began from."""
    withdrawn: str = ""
    """Names the rollback that took a draft's work back. Of the drafts with one key, the latest line counts."""
    author: str = ""
    citations: tuple[Citation, ...] = ()

    @property
    def cited(self) -> list[Citation]:
        """The citations. A line of the first release has none, so each of its symbols is cited in each of its files."""
        if self.citations:
            return [citation for citation in self.citations if citation.path in self.paths]
        return [Citation(path, name) for path in self.paths if path in self.blobs for name in self.symbols or ("",)]


@dataclass(frozen=True, kw_only=True)
class Feedback:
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
    """active, stale (its code is gone) or retired (marked not helpful, or replaced)."""
    seen: int
    time: float
    feedback: tuple[Feedback, ...]
    author: str = ""
    about: tuple[str, ...] = ()
    """The targets that name its code today."""
    changed: bool = False
    """Whether it needs a second look, because its code was different when it was last stated."""
