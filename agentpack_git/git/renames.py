"""Following files through their renames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from agentpack_git.git import changes
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import Repo

Rename = tuple[str, str]
"""(old path, new path)."""


class Trail:
    """Where files went. It is told of renames as history is read: from the newest commit back."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self._later: dict[str, list[str]] = {}
        self._earlier: dict[str, list[str]] = {}

    def step_back(self, renames: Sequence[Rename]) -> None:
        """Go past one commit, which made these renames."""
        # All at once, since two files may have swapped names.
        self._latest |= {old: self.latest(new) for old, new in renames}
        for old, new in renames:
            self._later.setdefault(old, []).append(new)
            self._earlier.setdefault(new, []).append(old)

    def latest(self, path: str) -> str:
        """The newest name of the file that was called `path` at the point that has been reached."""
        return self._latest.get(path, path)

    def later_names(self, path: str) -> Iterator[str]:
        """`path`, and then every name that a file of that name went on to have."""
        return _walk(self._later, path)

    def earlier_names(self, path: str) -> Iterator[str]:
        """`path`, and then every name that a file of that name had before."""
        return _walk(self._earlier, path)


def among(found: Iterable[Change]) -> list[Rename]:
    return [(change.old_path, change.path) for change in found if change.renamed]


def in_commits(repo: Repo, oids: Sequence[str]) -> list[list[Rename]]:
    """The renames of each of these commits that has any, by similar content."""
    groups = changes.finding_renames(repo, ("--stdin", "--diff-filter=R", "--format=%H"), oids) if oids else []
    return [among(found) for _, found in groups if found]


def guess(found: list[Change]) -> list[Change]:
    """Join a new file to a deleted one with the same content or file name. Unlike Git's detection, it reads no blob."""
    deleted = {key: change for change in found if not change.new for key in (change.old, _name(change.path))}
    if not deleted:
        return found
    joined = []
    for change in found:
        source = None if change.old else deleted.get(change.new) or deleted.get(_name(change.path))
        joined.append(Change(change.path, source.path, source.old, change.new) if source else change)
    moved = {change.old_path for change in joined if change.renamed}
    return [change for change in joined if change.path not in moved]


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _walk(steps: Mapping[str, Sequence[str]], start: str) -> Iterator[str]:
    found = [start]
    for name in found:
        yield name
        found += [step for step in dict.fromkeys(steps.get(name, ())) if step not in found]
