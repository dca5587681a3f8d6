"""Work in progress: its hunks, and what it says about the task."""

import re
from collections import Counter
from collections.abc import Iterable

from agentpack_git.git import worktree
from agentpack_git.git.diff import Hunk
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.index.content import hunks_between
from agentpack_git.index.corpus import Corpus
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.redact import redact

_SHARE_WITH_A_TASK, _SHARE_ALONE = 0.22, 0.8
_MOST_READ = 12
_SWEEP = 30
_REASONS = {
    "staged": "has staged changes",
    "unstaged": "has unstaged changes",
    "untracked": "new, untracked file",
    "conflict": "has a merge conflict",
    "committed": "changed since the given commit",
}
_TRUNKS = ("main", "master", "trunk", "develop", "development", "dev", "default", "next", "release", "staging", "wip")


class Changes:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._hunks: dict[str, list[Hunk]] = {}
        self.paths = sorted(
            (path for path in corpus.changes if path in corpus.blobs and kinds.by_path(path) not in kinds.LAST),
            key=lambda path: (-self._weight(path), not kinds.is_code(path), path),
        )
        """The changed files that can be shown, the most telling first."""
        # What Git stores for a filtered file, such as a pointer or ciphertext, is no older version of its text.
        tracked = (path for path in self.paths if corpus.changes[path].old and not corpus.past)
        self._filtered = worktree.attributes(corpus.repo, tracked, "filter")

    def hunks(self, path: str) -> list[Hunk]:
        """Empty for a file that is new or unchanged."""
        if path not in self._hunks:
            corpus = self._corpus
            comparable = path in corpus.changes and self._filtered.get(path, {}).get("filter", "unset") == "unset"
            old = corpus.old_text(path) if comparable else None
            new = None if old is None else corpus.text(path)
            mask = corpus.is_masked(path)
            self._hunks[path] = [] if old is None or new is None else hunks_between(path, old, new, mask=mask)
        return self._hunks[path]

    def hints(self, *, alone: bool) -> HintGroup:
        """`alone`: there is no task but this work."""
        hints = []
        for place, path in enumerate(self.paths):
            spans = tuple(_changed_span(hunk) for hunk in self.hunks(path)) if place < _MOST_READ else ()
            hints.append(
                Hint(path, _REASONS.get(self._corpus.changes[path].state, "changed"), self._weight(path), spans)
            )
        # Stray untracked files and sweeping changes say little about a stated task.
        total = sum(hint.weight for hint in hints)
        belief = min(total, 1.0) * min(_SWEEP / max(len(hints), 1), 1.0)
        return HintGroup(_SHARE_ALONE if alone else _SHARE_WITH_A_TASK * belief, hints)

    def words(self) -> str:
        """Text to search with where no task was given: the changed files' names and the names in their edits."""
        names: Counter[str] = Counter()
        for path in self.paths[:_MOST_READ]:
            hunks = self.hunks(path)
            edited: Iterable[str] = (line for hunk in hunks for line in (hunk.heading, *hunk.lines) if line[:1] != " ")
            text = "\n".join(edited) if hunks else redact((self._corpus.text(path) or "")[:4000])
            names.update(re.findall(r"[A-Za-z_]\w{3,40}", text[:20_000]))
        files = dict.fromkeys(module_name(path) for path in self.paths[:_MOST_READ])
        return " ".join((*files, *(name for name, _ in names.most_common(30))))

    def _weight(self, path: str) -> float:
        state = self._corpus.changes[path].state
        if state == "untracked":
            return 0.4 if kinds.is_code(path) else 0.05
        return 3.0 if state == "conflict" else 1.0


def branch_words(branch: str | None) -> str:
    """`fix/ABC-12-login-timeout` says "fix ABC login timeout"; `main` and `release/1.2` say nothing."""
    words = re.findall(r"[^\W\d_]{2,}", branch or "")
    return "" if all(word.lower() in _TRUNKS for word in words) else " ".join(words)


def _changed_span(hunk: Hunk) -> tuple[int, int]:
    changed = [index for index, line in enumerate(hunk.lines) if line[0] != " "] or [0]
    start = hunk.new_start + changed[0]
    return start, max(start, hunk.new_start + hunk.new_count - (len(hunk.lines) - changed[-1]))
