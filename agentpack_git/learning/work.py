"""A piece of work to learn from: one commit, or the changes that are not committed yet."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agentpack_git.git import diff, objects
from agentpack_git.git.changes import Change
from agentpack_git.git.commits import Commit
from agentpack_git.index import kinds
from agentpack_git.index.content import size_limit, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.outline import Definition, outline
from agentpack_git.pack.blocks import shown_name
from agentpack_git.redact import redact
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import MAX_TEXT, Sighting
from agentpack_git.text import one_line, quote_path

MOST_PATHS, MOST_SYMBOLS = 8, 6

_SWEEP, _ANNOUNCED_SWEEP = 15, 5
"""Files from which a commit says nothing about any one of them; fewer where its subject owns up to it."""
_SWEEPING_SUBJECT = re.compile(
    r"(?i)^style\b|\b(?:re-?format\w*|mass|gofu?mpt|gofmt|rustfmt|prettier|isort|codemod|pyupgrade|typos|copyright"
    r"|(?:run|apply) (?:black|ruff|the formatter|formatting)|format (?:all|everything|the code|code)|lint(?:ing)?)\b"
)
_ORDER = (kinds.SOURCE, kinds.DATA, kinds.SETTINGS, kinds.TEST, kinds.DOCS)


@dataclass(frozen=True)
class Work:
    corpus: Corpus
    """It decides what may be spoken of, and holds the files of uncommitted work."""
    commit: Commit
    """For uncommitted work, HEAD with no message."""
    edits: tuple[Change, ...]
    draft: bool = False
    _touched: dict[tuple[Change, bool], list[Definition]] = field(default_factory=dict, compare=False)

    @classmethod
    def of_commit(cls, corpus: Corpus, commit: Commit, edits: Sequence[Change] | None = None) -> "Work":
        edits = commit.changes if edits is None else edits
        shown = set(corpus.visible(path for edit in edits for path in (edit.path, edit.old_path)))
        return cls(corpus, commit, tuple(edit for edit in edits if {edit.path, edit.old_path} <= shown))

    @classmethod
    def in_progress(cls, corpus: Corpus, head: str) -> "Work":
        edits = tuple(Change(path, path, corpus.changes[path].old, new) for path, new in corpus.dirty.items())
        return cls(corpus, Commit(head, (head,), int(time.time()), "", edits), edits, draft=True)

    @property
    def is_sweeping(self) -> bool:
        limit = _ANNOUNCED_SWEEP if _SWEEPING_SUBJECT.search(self.commit.subject) else _SWEEP
        return sum(bool(edit.old and edit.new) for edit in self.edits) >= limit

    @property
    def name(self) -> str:
        return "uncommitted work" if self.draft else f"commit {quoted(self.commit.subject)}"

    def is_substantial(self, edit: Change) -> bool:
        """More than a move, a mode or white space."""
        old, new = self.text(edit, after=False), self.text(edit, after=True)
        return edit.old != edit.new and (old is None or new is None or "".join(old.split()) != "".join(new.split()))

    def text(self, edit: Change, *, after: bool) -> str | None:
        if after and self.draft:
            return self.corpus.text(edit.path)
        blob = edit.new if after else edit.old
        data = objects.read_blob(self.corpus.repo, blob, size_limit(edit.path)) if blob else None
        return text_of(edit.path, data)

    def touched(self, edit: Change, *, after: bool) -> list[Definition]:
        """The innermost definitions that hold the changed lines, in the file as it was or as it became."""
        if (edit, after) not in self._touched:
            self._touched[edit, after] = self._find_touched(edit, after) if kinds.is_code(edit.path) else []
        return self._touched[edit, after]

    def symbols(self, edits: Sequence[Change]) -> list[str]:
        """What these edits changed: in the source, if any of them is to source."""
        chosen = [edit for edit in edits if kinds.by_path(edit.path) == kinds.SOURCE] or edits
        return list(dict.fromkeys(shown_name(one.name) for edit in chosen for one in self.touched(edit, after=True)))

    def sighting(
        self,
        kind: str,
        identity: Iterable[object],
        text: str,
        edits: Sequence[Change],
        *,
        evidence: Sequence[str],
        symbols: Sequence[str] = (),
        key: str = "",
        words: str = "",
        signature: str = "",
    ) -> Sighting:
        blobs = {edit.path: edit.new for edit in edits if edit.new}
        return Sighting(
            id=short_id(kind, *identity),
            kind=kind,
            text=one_line(redact(text), MAX_TEXT),
            paths=tuple(edit.path for edit in edits),
            symbols=tuple(symbols[:MOST_SYMBOLS]),
            evidence=tuple(one_line(redact(line), MAX_TEXT) for line in evidence),
            blobs=blobs,
            words=words,
            signature=signature,
            subject=one_line(redact(self.commit.subject)),
            key=key or short_id(self.commit.subject, self.commit.time, *sorted(blobs.values())),
            time=self.commit.time,
            draft=self.draft,
        )

    def _find_touched(self, edit: Change, after: bool) -> list[Definition]:
        old, new = self.text(edit, after=False) or "", self.text(edit, after=True) or ""
        definitions = [one for one in outline(edit.path, new if after else old).definitions if one.kind != "window"]
        found: dict[Definition, None] = {}
        for hunk in diff.hunks(old, new, context=0):
            start, count = (hunk.new_start, hunk.new_count) if after else (hunk.old_start, hunk.old_count)
            # With no lines on this side, the change lies between two, and a definition must hold both.
            first, last = (start, start + count - 1) if count else (start + 1, start)
            hit = [one for one in definitions if one.start <= last and first <= one.end]
            outer = {one.name.rpartition(".")[0] for one in hit}
            found |= dict.fromkeys(one for one in hit if one.name not in outer)
        return list(found)


def telling(edits: Iterable[Change]) -> list[Change]:
    """The edits that a lesson can be about, source first. A changelog or a lock file changes with everything."""
    ranked = ((_ORDER.index(kind), edit) for edit in edits if (kind := kinds.by_path(edit.path)) in _ORDER)
    return [edit for _, edit in sorted(ranked)]


def quoted(text: str, limit: int = 100) -> str:
    # Masked before it is cut, since half a secret is no longer recognised.
    return f'"{one_line(redact(text), limit)}"'


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [*map(quote_path, names[:most]), *([f"{len(names) - most} more"] if len(names) > most else [])]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
