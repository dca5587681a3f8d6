"""A piece of work to learn from: one commit, or the changes that are not committed yet."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from agentpack_git.code.edits import ADDED, REMOVED, Edit
from agentpack_git.code.parsing import Definitions, Span, Version
from agentpack_git.git.changes import Change
from agentpack_git.git.commits import Commit
from agentpack_git.index import kinds
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import sketch
from agentpack_git.redact import redact
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import FACTS, MAX_TEXT, Citation, LessonLine
from agentpack_git.text import one_line

MOST_PATHS, MOST_CITATIONS = 8, 8
"""How many files and how many definitions one lesson may name, so that its note stays short."""

_SWEEP, _ANNOUNCED_SWEEP = 15, 5
"""A commit to this many files says nothing about any one of them. Fewer do if its subject says "reformat" or so."""
_SWEEPING_SUBJECT = re.compile(
    r"(?i)^style\b|\b(?:re-?format\w*|mass|gofu?mpt|gofmt|rustfmt|prettier|isort|codemod|pyupgrade|typos|copyright"
    r"|(?:run|apply) (?:black|ruff|the formatter|formatting)|format (?:all|everything|the code|code)|lint(?:ing)?)\b"
)
_ORDER = (kinds.SOURCE, kinds.DATA, kinds.SETTINGS, kinds.TEST, kinds.DOCS)

Cited = tuple[Change, str]
"""A changed file, and the name of a definition in it or ""."""


@dataclass(frozen=True)
class Changeset:
    corpus: Corpus
    """It decides what may be spoken of, and holds the files of uncommitted work."""
    commit: Commit
    """For uncommitted work, HEAD with no message."""
    edits: tuple[Change, ...]
    draft: bool = False
    """The work is not committed yet."""
    _read: dict[Change, Edit] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of_commit(cls, corpus: Corpus, commit: Commit, edits: Sequence[Change] | None = None) -> "Changeset":
        edits = commit.changes if edits is None else edits
        shown = set(corpus.visible({path for edit in edits for path in (edit.path, edit.old_path)}, *commit.parents))
        return cls(corpus, commit, tuple(edit for edit in edits if {edit.path, edit.old_path} <= shown))

    @classmethod
    def in_progress(cls, corpus: Corpus, head: str) -> "Changeset":
        edits = tuple(Change(path, path, corpus.changes[path].old, new) for path, new in corpus.dirty.items())
        return cls(corpus, Commit(head, (head,), int(time.time()), "", edits), edits, draft=True)

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.corpus)

    @property
    def is_sweeping(self) -> bool:
        limit = _ANNOUNCED_SWEEP if _SWEEPING_SUBJECT.search(self.commit.subject) else _SWEEP
        return sum(bool(edit.old and edit.new) for edit in self.edits) >= limit

    @property
    def name(self) -> str:
        return "uncommitted work" if self.draft else f"commit {quoted(self.commit.subject)}"

    def version(self, edit: Change, *, after: bool) -> Version:
        """The file before or after the work. It has to exist on that side."""
        if not after:
            return Version(edit.old_path, edit.old)
        return Version(edit.path, "" if self.draft else edit.new)

    def text(self, edit: Change, *, after: bool) -> str | None:
        """None for a file that is absent, empty, binary or too large."""
        exists = edit.new if after else edit.old
        lines = self.definitions.lines(self.version(edit, after=after)) if exists else []
        return "\n".join(lines) + "\n" if lines else None

    def _edit_of(self, change: Change) -> Edit:
        if change not in self._read:
            old, new = (self.text(change, after=side) or "" for side in (False, True))
            self._read[change] = Edit(change.path, old, new)
        return self._read[change]

    def is_substantial(self, edit: Change) -> bool:
        """Whether more changed than the file's name, its mode or its white space."""
        old, new = self.text(edit, after=False), self.text(edit, after=True)
        return edit.old != edit.new and (old is None or new is None or "".join(old.split()) != "".join(new.split()))

    def touched(self, edit: Change, *, after: bool) -> list[str]:
        """The names of the changed definitions that the file had before the work, or has after it."""
        changed = self._edit_of(edit).definitions if kinds.is_code(edit.path) else []
        return [definition.name for definition in changed if definition.how != (REMOVED if after else ADDED)]

    def top_level_lines(self, edit: Change) -> Span | None:
        return self._edit_of(edit).top_level_lines if edit.old and kinds.is_code(edit.path) else None

    def code(self, edit: Change, name: str) -> str:
        """A definition as the work left it. Without a name, the file's changed top-level lines, or else all of it."""
        version = self.version(edit, after=True)
        if not name and (span := self.top_level_lines(edit)):
            return "\n".join(self.definitions.lines(version)[span[0] - 1 : span[1]])
        return self.definitions.code(version, name)

    def changed_code(self, edits: Sequence[Change]) -> list[Cited]:
        """The definitions that these edits changed, or else their files. If any is source, only source counts."""
        kept = [edit for edit in edits if edit.new]
        chosen = [edit for edit in kept if kinds.by_path(edit.path) == kinds.SOURCE] or kept
        named = [(edit, name) for edit in chosen for name in self.touched(edit, after=True)]
        return named or [(edit, "") for edit in chosen]

    def line(
        self,
        kind: str,
        id: str,
        text: str,
        edits: Sequence[Change],
        cited: Sequence[Cited],
        *,
        evidence: str,
        key: str = "",
        words: str = "",
        signature: str = "",
    ) -> LessonLine:
        """The line that notes a lesson about `edits`, among which all of `cited` must be."""
        blobs = {edit.path: edit.new for edit in edits if edit.new}
        citations = tuple(self._citation(edit, name, kind in FACTS) for edit, name in cited[:MOST_CITATIONS])
        return LessonLine(
            id=id,
            kind=kind,
            text=one_line(redact(text), MAX_TEXT),
            paths=tuple(edit.path for edit in edits),
            symbols=tuple(dict.fromkeys(citation.name for citation in citations if citation.name)),
            evidence=(one_line(redact(evidence), MAX_TEXT),),
            blobs=blobs,
            words=words,
            signature=signature,
            subject=one_line(redact(self.commit.subject)),
            key=key or short_id(self.commit.subject, self.commit.time, *sorted(blobs.values())),
            time=self.commit.time,
            draft=self.draft,
            author=one_line(self.commit.author) if kind in FACTS else "",
            citations=citations,
        )

    def _citation(self, edit: Change, name: str, with_sketch: bool) -> Citation:
        if not with_sketch:
            return Citation(edit.path, name)
        span = None if name else self.top_level_lines(edit)
        start, end = span or (0, 0)
        return Citation(edit.path, name, start, end, sketch.of(self.code(edit, name), name))


def notable(edits: Iterable[Change]) -> list[Change]:
    """The edits that a lesson can be about, source first. A changelog or a lock file changes with everything."""
    ranked = ((_ORDER.index(kind), edit) for edit in edits if (kind := kinds.by_path(edit.path)) in _ORDER)
    return [edit for _, edit in sorted(ranked)]


def quoted(text: str, limit: int = 100) -> str:
    # Masked before it is cut, since half a secret is no longer recognised.
    return f'"{one_line(redact(text), limit)}"'
