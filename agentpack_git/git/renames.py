"""Following files through their renames."""

from collections.abc import Iterable, Sequence

from agentpack_git.git.changes import Change

Rename = tuple[str, str]
"""(old path, new path)."""


class Trail:
    """Where files went. It is told of renames as history is read: from the newest commit back."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}

    def step_back(self, renames: Sequence[Rename]) -> None:
        """Go past one commit, which made these renames."""
        # All at once, since two files may have swapped names.
        self._latest |= {old: self.latest(new) for old, new in renames}

    def latest(self, path: str) -> str:
        """The newest name of the file that was called `path` at the point that has been reached."""
        return self._latest.get(path, path)


def among(found: Iterable[Change]) -> list[Rename]:
    return [(change.old_path, change.path) for change in found if change.renamed]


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
