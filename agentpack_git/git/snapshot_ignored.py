"""The ignored files, which no tree holds, though a check may depend on them and a runner may overwrite them."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.git import worktree
from agentpack_git.git.objects import blob_id
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_bytes import keep_copy
from agentpack_git.git.snapshot_tree import LITTER, View, files_in

_MOST_COPIES = 500
_MOST_COPIED_BYTES = 1 << 20
"""Of one file. These limits take in settings and keys, and keep a snapshot quick."""
# Tools write these on every run, and no check reads them as its input.
_TRACES = re.compile(r"(?:^|/)(?:\.[\w-]*cache/|\.(?:idea|hypothesis)/|logs?/|\.coverage[^/]*$)|\.(?:log|pyc|swp)$")
# A build makes these again, so no one misses them.
_BUILT = re.compile(
    r"(?:^|/)(?:[._]?build|cmake-build-[^/]*|target|out|obj|dist|\.next|coverage|node_modules|[^/]*\.egg-info)/"
    r"|\.(?:o|class|tsbuildinfo)$"
)


@dataclass(frozen=True)
class Stamp:
    """What a file or a folder keeps when it is moved."""

    inode: int
    size: int
    modified: int
    """In nanoseconds."""


@dataclass(frozen=True)
class IgnoredFile:
    stamp: Stamp
    permissions: int
    copy: str
    """The name of our private copy, or "" if it was not copied."""

    @property
    def content(self) -> object:
        """Equal for as long as the file holds the same bytes."""
        return self.copy or self.stamp


def stamp_of(repo: Repo, path: str) -> Stamp | None:
    try:
        facts = os.lstat(repo.root / path)
    except OSError:
        return None
    return Stamp(facts.st_ino, facts.st_size, facts.st_mtime_ns)


def listed(seen: View) -> list[str]:
    """The ignored files and folders that a check might need, also those in submodules."""
    paths = (part.folder + path for part in seen.parts for path in part.ignored if not LITTER.search(path))
    return [path for path in paths if not _TRACES.search(path)]


def digest(repo: Repo, seen: View) -> str:
    """Changes when an ignored file does. Of a large folder, such as `node_modules`, only its own time counts."""
    paths = sorted({*listed(seen), *_files(repo, listed(seen))})
    return blob_id(repr([(path, stamp_of(repo, path)) for path in paths]).encode()) if paths else ""


def save(repo: Repo, seen: View) -> dict[str, IgnoredFile]:
    """The ignored files that no build would make again. The small ones are copied, those nearest the root first."""
    unbuilt = [path for path in listed(seen) if not _BUILT.search(path)]
    found: dict[str, IgnoredFile] = {}
    for path in sorted(_files(repo, unbuilt), key=lambda path: (path.count("/"), path)):
        with suppress(FileNotFoundError, PermissionError):
            facts = os.lstat(repo.root / path)
            if stat.S_ISREG(facts.st_mode) and not _BUILT.search(path):
                copy = worktree.content_id(repo, path, _MOST_COPIED_BYTES) if len(found) < _MOST_COPIES else None
                if copy:
                    keep_copy(repo, path, copy)
                stamp = Stamp(facts.st_ino, facts.st_size, facts.st_mtime_ns)
                found[path] = IgnoredFile(stamp, stat.S_IMODE(facts.st_mode), copy or "")
    return found


def _files(repo: Repo, ignored: list[str]) -> Iterator[str]:
    return (path for path in files_in(repo, ignored) if not _TRACES.search(path))
