"""Work in progress: its hunks, and what it says about the task."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from agentpack_git.code.edits import changed_span, read_edit
from agentpack_git.errors import UsageError
from agentpack_git.git import worktree
from agentpack_git.git.commits import TRUNKS
from agentpack_git.git.diff import Hunk
from agentpack_git.git.repo import Repo
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.index.corpus import Corpus
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.redact import redact

_SHARE_WITH_A_TASK, _SHARE_ALONE = 0.22, 0.8
"""How much of the ranking's whole chance goes to the changed files, beside a stated task and without one."""
_MOST_READ = 12
"""How many changed files are diffed for their places and their words. The others count as whole files."""
_SWEEP = 30
"""A change to more files than this says ever less about a stated task."""
_REASONS = {
    "staged": "has staged changes",
    "unstaged": "has unstaged changes",
    "untracked": "new, untracked file",
    "conflict": "has a merge conflict",
    "committed": "changed since the given commit",
}
_BASES = ("origin/HEAD", *TRUNKS, "origin/main", "origin/master")
_LASTING_BRANCHES = (*TRUNKS, "develop", "development", "dev", "default", "next", "release", "staging", "wip")


class WorkInProgress:
    """The changed files of a corpus, as a pack uses them."""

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
        """A file that is new or unchanged has none."""
        if path not in self._hunks:
            change = self._corpus.changes.get(path)
            is_comparable = change and change.old and self._filtered.get(path, {}).get("filter", "unset") == "unset"
            edit = read_edit(self._corpus, path) if is_comparable and path in self._corpus.blobs else None
            self._hunks[path] = edit.shown_hunks if edit else []
        return self._hunks[path]

    def hints(self, *, alone: bool) -> HintGroup:
        """The changed places as hints for the ranking. `alone` says that there is no task but this work."""
        hints = []
        for place, path in enumerate(self.paths):
            spans = tuple(map(changed_span, self.hunks(path))) if place < _MOST_READ else ()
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
    return "" if all(word.lower() in _LASTING_BRANCHES for word in words) else " ".join(words)


def usual_base(repo: Repo) -> str | None:
    """The trunk, which a branch is reviewed against when no base is given."""
    for name in _BASES:
        with suppress(UsageError):
            repo.resolve(name)
            return name
    return None
