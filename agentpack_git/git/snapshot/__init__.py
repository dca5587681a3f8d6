"""Snapshots: all that it takes to put a work tree and its index back, made without touching either.

`tree_state` writes the files as a tree into the `object_store`, and `on_disk` adds what a tree cannot hold. Each
submodule that is checked out has a snapshot of its own inside this one. `restore` puts a snapshot back.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

from agentpack_git.git import submodules
from agentpack_git.git.repo import Repo, listing
from agentpack_git.git.snapshot import object_store, on_disk
from agentpack_git.git.snapshot import on_disk as snapshot_ignored
from agentpack_git.git.snapshot.on_disk import SMUDGED, USUAL_PERMISSIONS, FileStamp, IgnoredFile, stamp_of
from agentpack_git.git.snapshot.tree_state import INTENT, LITTER, TreeState, changed, read, scratch, submodule_folders
from agentpack_git.git.trees import EMPTY_TREE, SUBMODULE, differing, entries


@dataclass(frozen=True, kw_only=True)
class Snapshot(TreeState):
    raw: dict[str, str]
    permissions: dict[str, int]
    """With `raw`, what `on_disk.inspect` found."""
    folders: tuple[str, ...]
    """The folders that hold no file of the tree, such as empty ones."""
    staged_tree: str
    """A tree of the staged blobs, by which they are held, or "" if there are none."""
    submodules: tuple["Snapshot", ...] = ()
    stamps: dict[str, FileStamp] = field(default_factory=dict)
    """A stamp for each ignored file or folder. Like `folders`, this includes those in submodules."""
    taken: int = 0
    """When the snapshot was made, in nanoseconds by the file system's clock."""
    ignored_files: dict[str, IgnoredFile] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    """The name on disk of each file or folder that the tree spells in another case."""
    v: int = 1

    @property
    def trees(self) -> set[str]:
        return {self.tree, self.staged_tree} - {""}


class File(NamedTuple):
    content: str
    """The id of the bytes on disk: a blob's, or the name of a copy."""
    permissions: int | None
    """The permission bits, or None for a symbolic link."""
    blob: str
    smudged: bool
    submodule: str
    """The folder of the repository that stores it, or ""."""
    modified: int = 0
    """For an ignored file, the time to give it back, in nanoseconds. A build must not take old output for new."""


def take(repo: Repo, earlier: TreeState | None = None, also: Collection[str] = ()) -> Snapshot:
    """Make a snapshot. `tree_state.read` explains the arguments. Its objects last only once `hold` is called."""
    return of_state(repo, read(repo, earlier, also))


def of_state(repo: Repo, seen: TreeState) -> Snapshot:
    """Make a snapshot from `seen`, which must describe the work tree as it is now."""
    parts = [_inspect(submodules.at(repo, part.folder), part) for part in seen.parts]
    left_out = (part.folder + path for part in parts for path in part.ignored if not LITTER.search(path))
    with scratch(repo) as folder:
        now = folder.stat().st_mtime_ns
    return replace(
        parts[0],
        submodules=tuple(parts[1:]),
        folders=tuple(part.folder + folder for part in parts for folder in part.folders),
        stamps={path: stamp for path in left_out if (stamp := stamp_of(repo, path))},
        taken=now,
        ignored_files=snapshot_ignored.save_ignored(repo, seen),
        spellings={part.folder + path: name for part in parts for path, name in part.spellings.items()},
    )


def hold(repo: Repo, snapshot: Snapshot) -> None:
    """Make a snapshot's objects last."""
    for part in snapshot.parts:
        owner = object_store.SUPERPROJECT if part.folder else object_store.owner(repo)
        for tree in part.trees:
            object_store.hold(submodules.at(repo, part.folder), owner, tree, part.head)


def migrate(repo: Repo) -> None:
    """Move the snapshots of version 0.1 out of the refs, where `git push --mirror` would publish them."""
    folders = submodule_folders(repo) if (repo.root / ".gitmodules").exists() else ()
    for folder in ("", *folders):
        object_store.take_over_refs(submodules.at(repo, folder))


def file_at(repo: Repo, snapshot: Snapshot, path: str) -> File | None:
    part, path = snapshot.locate(path)
    entry = entries(submodules.at(repo, part.folder), part.tree).get(path)
    if entry is None or entry.mode == SUBMODULE:
        return None
    content = part.raw.get(path, entry.oid)
    permissions = part.permissions.get(path, USUAL_PERMISSIONS.get(entry.mode))
    return File(entry.oid if content == SMUDGED else content, permissions, entry.oid, content == SMUDGED, part.folder)


def same(one: File | None, other: File | None) -> bool:
    """Whether two files are alike on disk. Their blobs may still differ, as under a filter that adds salt."""
    if one is None or other is None:
        return one is other
    return one.content == other.content and one.permissions == other.permissions


def index_at(repo: Repo, snapshot: TreeState, path: str) -> tuple[str, ...]:
    """A path's entries in the index, in the form of `TreeState.staged`."""
    part, path = snapshot.locate(path)
    if path in part.staged:
        return part.staged[path]
    entry = entries(submodules.at(repo, part.folder), part.head).get(path) if part.head else None
    return (f"{entry} 0",) if entry else ()


def changed_files(repo: Repo, old: Snapshot, new: Snapshot) -> list[str]:
    paths = changed(repo, old, new)
    for was, now in _shared_parts(old, new):
        paths.update(was.folder + path for path, _ in was.raw.items() ^ now.raw.items())
        paths.update(was.folder + path for path, _ in was.permissions.items() ^ now.permissions.items())
    return sorted(path for path in paths if not same(file_at(repo, old, path), file_at(repo, new, path)))


def changed_ignored(repo: Repo, old: Snapshot, now: Snapshot) -> list[str]:
    """The ignored files that have been overwritten or deleted since `old`. `now` must be the work tree as it is."""
    touched = {path: was for path, was in old.ignored_files.items() if stamp_of(repo, path) != was.stamp}
    left = now.ignored_files
    return sorted(path for path, was in touched.items() if path not in left or left[path].content != was.content)


def changed_index(repo: Repo, old: Snapshot, new: Snapshot) -> list[str]:
    paths: set[str] = set()
    for was, now in _shared_parts(old, new):
        committed = differing(submodules.at(repo, was.folder), was.head or EMPTY_TREE, now.head or EMPTY_TREE)
        staged = {path for path, _ in was.staged.items() ^ now.staged.items()}
        paths.update(was.folder + path for path in committed | staged)
    return sorted(path for path in paths if index_at(repo, old, path) != index_at(repo, new, path))


def moved_heads(old: Snapshot, new: Snapshot) -> list[str]:
    """The folders of the repositories whose HEAD differs; "" is the outermost."""
    return [was.folder for was, now in _shared_parts(old, new) if was.head != now.head]


def _shared_parts(old: Snapshot, new: Snapshot) -> Iterator[tuple[Snapshot, Snapshot]]:
    return ((was, now) for was in old.parts if (now := new.part(was.folder)))


def _inspect(repo: Repo, seen: TreeState) -> Snapshot:
    held = entries(repo, seen.tree)
    raw, permissions = on_disk.inspect(repo, held)
    folders, spellings = on_disk.scan_folders(repo, held, set(seen.ignored))
    staged = _staged_tree(repo, seen.staged.values())
    known = {one.name: getattr(seen, one.name) for one in fields(TreeState)}
    return Snapshot(**known, raw=raw, permissions=permissions, folders=folders, staged_tree=staged, spellings=spellings)


def _staged_tree(repo: Repo, staged: Iterable[tuple[str, ...]]) -> str:
    listed = (stage.split() for stages in staged if stages != INTENT for stage in stages)
    blobs = {blob for mode, blob, _ in listed if mode != SUBMODULE}
    if not blobs:
        return ""
    listed_blobs = listing(f"100644 blob {blob}\t{blob}" for blob in blobs)
    return repo.run("mktree", "-z", "--missing", stdin=listed_blobs, env=object_store.writing(repo)).decode().strip()
