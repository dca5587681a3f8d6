"""The other work trees and local branches that have changed the same definitions, as agents working in parallel do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache as memoize

from agentpack_git.code.edits import Edit
from agentpack_git.code.outline import outline
from agentpack_git.git import branches, history, objects, trees, worktree
from agentpack_git.git.commits import TRUNKS
from agentpack_git.git.repo import Repo
from agentpack_git.index.content import size_limit, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.redact import redact
from agentpack_git.text import split_lines

_RECENT_SECONDS = 30 * 24 * 3600
"""A branch whose work on these files is this much older than our latest commit has been given up."""
_MOST_BRANCHES = 10
"""Each takes a few git commands and some parsing."""


@dataclass(frozen=True)
class Overlap:
    branch: str | None
    work_tree: str | None
    """The folder in which it is checked out, if any."""
    targets: tuple[str, ...]
    """The definitions that both sides have changed, each in its own way."""


def overlaps(corpus: Corpus, edits: Sequence[Edit]) -> Iterator[Overlap]:
    repo, head, ours = corpus.repo, corpus.head, {edit.path: edit for edit in edits if edit.definitions}
    # During a merge or a rebase, the work in progress is another branch's own change.
    if not ours or not head or corpus.past or repo.operation():
        return
    others = {tree: tree.branch() for tree in worktree.work_trees(repo)[1:]}
    recent = branches.changing(repo, head, list(ours), _RECENT_SECONDS)[:_MOST_BRANCHES]
    sides: list[tuple[str | None, Repo | None]] = [(branch, tree) for tree, branch in others.items()]
    named = dict.fromkeys((*TRUNKS, *recent) if recent else ())
    sides += [(branch, None) for branch in named if branch != corpus.branch and branch not in others.values()]
    comparison = _Comparison(corpus, head, ours)
    # The trunk comes first, so that its changes are not put down to a branch that only contains them.
    for branch, tree in sorted(sides, key=lambda side: side[0] not in TRUNKS):
        tip = tree.head() if tree else repo.object_id(f"refs/heads/{branch}")
        if tip and (targets := tuple(comparison.changed_by(tip, tree))):
            yield Overlap(branch, tree.root.as_posix() if tree else None, targets)


class _Comparison:
    def __init__(self, corpus: Corpus, head: str, ours: Mapping[str, Edit]) -> None:
        self._corpus, self._repo, self._head, self._ours = corpus, corpus.repo, head, ours
        self._said: set[tuple[str, str]] = set()
        self._outline = memoize(outline)

    def changed_by(self, tip: str, tree: Repo | None) -> Iterator[str]:
        """Those of our definitions of which a commit, or the work tree on it, has a version that is news to us."""
        if not (base := history.merge_base(self._repo, self._head, tip)):
            return
        blobs = trees.blobs_at(self._repo, base, self._ours)
        their_blobs = blobs if base == tip else trees.blobs_at(self._repo, tip, self._ours)
        for path, edit in self._ours.items():
            old = self._stored(path, blobs.get(path))
            theirs = (self._on_disk(path, tree) if tree else None) or self._stored(path, their_blobs.get(path))
            if old is None or theirs is None or theirs in (old, edit.old, edit.new):
                continue
            # A branch that is stacked on ours has changed what we committed, but not beside us.
            both = (edit, Edit(path, old, theirs), Edit(path, old, edit.new))
            names = set.intersection(*({changed.name for changed in one.definitions} for one in both))
            # A branch that was squashed or rebased into our history still looks unmerged, but we have had its code.
            had = branches.versions(self._repo, base, self._head, path) if names else []
            known = [edit.new, old, *filter(None, (self._stored(path, blob) for blob in had))]
            for name in sorted(names):
                code, target = self._code(path, theirs, name), f"{path}::{name}"
                is_known = any(code in text and self._code(path, text, name) == code for text in known)
                if not is_known and (target, code) not in self._said:
                    self._said.add((target, code))
                    yield target

    def _code(self, path: str, text: str, name: str) -> str:
        """The first definition of this name, with any overloads."""
        found = [one for one in self._outline(path, text).definitions if one.name == name]
        return "\n".join(split_lines(text)[found[0].start - 1 : found[-1].end]) if found else ""

    def _stored(self, path: str, blob: str | None) -> str | None:
        return self._text(path, objects.read_blob(self._repo, blob, size_limit(path))) if blob else ""

    def _on_disk(self, path: str, tree: Repo) -> str | None:
        if (file := worktree.open_file(tree, path)) is None:
            return None
        with file:
            return self._text(path, file.read(size_limit(path)))

    def _text(self, path: str, data: bytes | None) -> str | None:
        """It is masked as our edits are, or else a secret would look like a change."""
        text = text_of(path, data)
        return redact(text) if text and self._corpus.is_masked(path) else text
