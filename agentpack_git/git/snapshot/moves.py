"""Files that only seem new in a snapshot: they were moved there from a place that no snapshot holds.

After `mv app core`, an ignored `app/local.db` is an untracked `core/local.db`. Deleting it would lose the only copy.
"""

import os
import posixpath
from collections.abc import Collection, Mapping

from agentpack_git.git import submodules
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, file_at, on_disk
from agentpack_git.git.snapshot.on_disk import FileStamp, stamp_of
from agentpack_git.git.trees import entries


def vanished(repo: Repo, before: Snapshot) -> dict[str, FileStamp]:
    """What `before` left out, and is no longer where it was."""
    return {path: stamp for path, stamp in before.stamps.items() if not os.path.lexists(repo.root / path)}


def find(repo: Repo, before: Snapshot, after: Snapshot, changed: Collection[str]) -> dict[str, str]:
    """Each path that was moved in, with the path that it came from, or "" where that is not certain.

    Those that are ignored in their new place too are among them. `after` must be the work tree as it is now.
    """
    gone = vanished(repo, before)
    origins = {stamp: path for path, stamp in gone.items()}
    files = {path: file for path in changed if (file := file_at(repo, after, path))}
    stamps = {path: stamp for path in files if (stamp := stamp_of(repo, path))}
    # A move keeps a file's time. One that is older than the snapshot, and not in it, came from somewhere else.
    older = {path for path, stamp in stamps.items() if stamp.modified < before.taken}
    known = _blobs(repo, before) if older else set()
    older = {path for path in older if files[path].blob not in known}

    moved = {path: origins[stamp] for path, stamp in after.stamps.items() if stamp in origins}
    folders = _moved_folders(repo, gone, stamps, older)
    # A file of which we have a copy comes back whatever became of it, so nothing has to stay in its stead.
    saved = {path for path, file in before.ignored_files.items() if file.copy}
    lookalikes = _Lookalikes({path: gone[path] for path in (gone.keys() - saved) & set(on_disk.ignored_paths(before))})
    for path, stamp in stamps.items():
        if folder := submodules.holding(folders, path):
            moved[path] = folders[folder] + path.removeprefix(folder)
        elif stamp in origins:
            moved[path] = origins[stamp]
        elif path in older or (not file_at(repo, before, path) and lookalikes.include(path, stamp)):
            moved[path] = ""
    return moved


def _blobs(repo: Repo, snapshot: Snapshot) -> set[str]:
    held = (entries(submodules.at(repo, part.folder), part.tree) for part in snapshot.parts)
    return {entry.oid for listed in held for entry in listed.values()}


def _moved_folders(
    repo: Repo, gone: Mapping[str, FileStamp], paths: Collection[str], older: Collection[str]
) -> dict[str, str]:
    """The folders of `paths` that are a vanished folder under a new name, each with its old one."""
    by_inode = {stamp.inode: path for path, stamp in gone.items() if path.endswith("/")}
    moved = {}
    for path in paths if by_inode else ():
        folder = path
        while folder := posixpath.dirname(folder):
            stamp = stamp_of(repo, folder)
            # The inode alone is not enough: that of a deleted folder is soon used again.
            if stamp and (origin := by_inode.get(stamp.inode)) and (path in older or stamp == gone[origin]):
                moved[f"{folder}/"] = origin
    return moved


class _Lookalikes:
    """Recognises what was copied and then deleted, or moved and then edited."""

    def __init__(self, gone: Mapping[str, FileStamp]) -> None:
        self._names = {posixpath.basename(path.rstrip("/")) for path in gone}
        files = [stamp for path, stamp in gone.items() if not path.endswith("/")]
        self._size_by_inode = {stamp.inode: stamp.size for stamp in files}
        self._sizes = {stamp.size for stamp in files} - {0}

    def include(self, path: str, stamp: FileStamp) -> bool:
        # A new file often gets the inode of a deleted one, so it must also be large enough to hold most of the old.
        is_edited = stamp.inode in self._size_by_inode and 2 * stamp.size >= self._size_by_inode[stamp.inode]
        return is_edited or stamp.size in self._sizes or not self._names.isdisjoint(path.split("/"))
