"""What a tree does not say about the files on disk: their exact bytes, permissions and names, and what is ignored.

Line-end conversion and clean filters can lose information, so a file that differs from its blob gets a private copy. So
does a small ignored file, such as `.env`, which a runner may overwrite.
"""

import marshal
import os
import re
import shutil
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.files import replacing
from agentpack_git.git import worktree
from agentpack_git.git.objects import blob_id
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot.tree_state import LITTER, TreeState, files_in, ignores_case
from agentpack_git.git.trees import LINK, SUBMODULE, Entry
from agentpack_git.store import places
from agentpack_git.system import folded

SMUDGED = "smudged"
"""Stands in place of a copy for a large git-lfs file. That filter loses nothing, and keeps the content itself."""
USUAL_PERMISSIONS = {"100644": 0o644, "100755": 0o755}

_LARGE_LFS_BYTES = 1 << 20
"""Above this size it is worth asking Git whether a file is in git-lfs, to spare its copy."""
_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000
"""The step of file times, on most disks and on those that store whole seconds."""


def copies_folder(repo: Repo) -> Path:
    return repo.loop_folder / places.COPIES


def inspect(repo: Repo, entries: Mapping[str, Entry]) -> tuple[dict[str, str], dict[str, int]]:
    """The name of a copy for each file that differs from its blob, and the permissions that are not the usual ones.

    A file is read again only once its size or its times have changed.
    """
    cache = repo.loop_folder / places.HASHES
    known, seen = _read_hashes(cache), {}
    copies, permissions, root, now = {}, {}, f"{repo.root}/", time.time_ns()
    for path, entry in entries.items():
        try:
            facts = os.lstat(root + path)
            if not stat.S_ISREG(facts.st_mode) or entry.mode == SUBMODULE:
                continue
            stamp = (facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
            memo = known.get(path)
            content = memo[1] if memo and memo[0] == stamp else _content_id(repo, path, facts.st_size)
        except (FileNotFoundError, NotADirectoryError, PermissionError):  # Outside a sparse checkout, or unreadable.
            continue
        if not content:
            continue
        # A second write within the clock's tick would leave the same stamp.
        if now - stamp[3] > (_TICK_NS if stamp[3] % 10**9 else _COARSE_TICK_NS):
            seen[path] = stamp, content
        if content != entry.oid:
            copies[path] = content
            _keep_copy(repo, path, content)
        # A link is a plain file where `core.symlinks` is off.
        if facts.st_mode & 0o7777 != USUAL_PERMISSIONS.get(entry.mode) or entry.mode == LINK:
            permissions[path] = facts.st_mode & 0o7777
    if seen != known:
        with replacing(cache, 0o600) as file:
            marshal.dump(seen, file)
    return copies, permissions


def scan_folders(
    repo: Repo, entries: Mapping[str, Entry], ignored: Collection[str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The folders that hold no file of the tree and are not ignored, and the names that the disk spells otherwise."""
    filled = {""}
    for folder in {path.rpartition("/")[0] for path in entries}:
        while folder not in filled:
            filled.add(folder)
            folder = folder.rpartition("/")[0]
    in_tree = {folded(path): path for path in (*entries, *filled)} if ignores_case(repo) else {}
    bare, spellings, waiting = [], {}, list(filled)
    while waiting:
        folder = waiting.pop()
        with suppress(OSError), os.scandir(f"{repo.root}/{folder}") as children:
            for child in children:
                path = f"{folder}/{child.name}" if folder else child.name
                if path in entries or path in filled or child.name == ".git":
                    continue
                if folded(path) in in_tree:
                    spellings[in_tree[folded(path)]] = child.name
                elif child.is_dir(follow_symlinks=False) and f"{path}/" not in ignored:
                    bare.append(path)
                    waiting.append(path)
    return tuple(sorted(bare)), spellings


def _content_id(repo: Repo, path: str, size: int) -> str | None:
    if size > _LARGE_LFS_BYTES and worktree.attributes(repo, [path], "filter").get(path) == {"filter": "lfs"}:
        return SMUDGED
    return worktree.content_id(repo, path)


def _keep_copy(repo: Repo, path: str, name: str) -> None:
    copy = copies_folder(repo) / name
    if name != SMUDGED and not copy.exists():
        copy.parent.mkdir(mode=0o700, exist_ok=True)
        with open(repo.root / path, "rb") as source, replacing(copy, 0o600) as target:
            shutil.copyfileobj(source, target)


def _read_hashes(path: Path) -> dict[str, tuple[tuple[int, ...], str]]:
    try:
        known = marshal.loads(path.read_bytes())
    except (OSError, EOFError, ValueError, TypeError):
        return {}
    return known if isinstance(known, dict) else {}


_MOST_COPIES = 500
_MOST_COPIED_BYTES = 1 << 20
"""The limits on copies of ignored files. They take in settings and keys, and keep a snapshot quick."""
# Tools write these on every run, and no check reads them as its input.
_TRACES = re.compile(r"(?:^|/)(?:\.[\w-]*cache/|\.(?:idea|hypothesis)/|logs?/|\.coverage[^/]*$)|\.(?:log|pyc|swp)$")
# A build makes these again, so no one misses them.
_BUILT = re.compile(
    r"(?:^|/)(?:[._]?build|cmake-build-[^/]*|target|out|obj|dist|\.next|coverage|node_modules|[^/]*\.egg-info)/"
    r"|\.(?:o|class|tsbuildinfo)$"
)


@dataclass(frozen=True)
class FileStamp:
    """What a file or a folder keeps when it is moved."""

    inode: int
    size: int
    modified: int
    """In nanoseconds."""


@dataclass(frozen=True)
class IgnoredFile:
    stamp: FileStamp
    permissions: int
    copy: str
    """The name of our private copy, or "" if it was not copied."""

    @property
    def content(self) -> object:
        """A value that stays equal for as long as the file holds the same bytes."""
        return self.copy or self.stamp


def stamp_of(repo: Repo, path: str) -> FileStamp | None:
    try:
        facts = os.lstat(repo.root / path)
    except OSError:
        return None
    return FileStamp(facts.st_ino, facts.st_size, facts.st_mtime_ns)


def ignored_paths(seen: TreeState) -> list[str]:
    """The ignored files and folders that a check might need, also those in submodules."""
    paths = (part.folder + path for part in seen.parts for path in part.ignored if not LITTER.search(path))
    return [path for path in paths if not _TRACES.search(path)]


def ignored_digest(repo: Repo, seen: TreeState) -> str:
    """A hash that changes when an ignored file does. Of a folder like `node_modules`, only its own time counts."""
    paths = sorted({*ignored_paths(seen), *_ignored_files(repo, ignored_paths(seen))})
    return blob_id(repr([(path, stamp_of(repo, path)) for path in paths]).encode()) if paths else ""


def save_ignored(repo: Repo, seen: TreeState) -> dict[str, IgnoredFile]:
    """The ignored files that no build would make again. The small ones are copied, those nearest the root first."""
    unbuilt = [path for path in ignored_paths(seen) if not _BUILT.search(path)]
    found: dict[str, IgnoredFile] = {}
    for path in sorted(_ignored_files(repo, unbuilt), key=lambda path: (path.count("/"), path)):
        with suppress(FileNotFoundError, PermissionError):
            facts = os.lstat(repo.root / path)
            if stat.S_ISREG(facts.st_mode) and not _BUILT.search(path):
                copy = worktree.content_id(repo, path, _MOST_COPIED_BYTES) if len(found) < _MOST_COPIES else None
                if copy:
                    _keep_copy(repo, path, copy)
                stamp = FileStamp(facts.st_ino, facts.st_size, facts.st_mtime_ns)
                found[path] = IgnoredFile(stamp, stat.S_IMODE(facts.st_mode), copy or "")
    return found


def _ignored_files(repo: Repo, ignored: list[str]) -> Iterator[str]:
    return (path for path in files_in(repo, ignored) if not _TRACES.search(path))
