"""Snapshots: all that it takes to put a work tree and its index back, made without touching either.

Left out are ignored files, nested repositories and the insides of submodules. A restore never touches those.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from agentpack_git.git import snapshot_bytes
from agentpack_git.git.repo import Repo, listing
from agentpack_git.git.snapshot_bytes import SMUDGED, USUAL_PERMISSIONS
from agentpack_git.git.snapshot_tree import INTENT, View, view
from agentpack_git.git.trees import SUBMODULE, differing, entries


@dataclass(frozen=True)
class Snapshot(View):
    raw: dict[str, str]
    permissions: dict[str, int]
    folders: tuple[str, ...]
    """Those that hold no file of the tree."""
    staged_tree: str
    """Keeps the staged blobs from `git gc`; "" if there are none."""
    v: int = 1


class File(NamedTuple):
    content: str
    """The id of the bytes on disk: a blob's, or the name of a copy."""
    permissions: int | None
    """None for a symbolic link."""
    blob: str
    smudged: bool


def take(repo: Repo, earlier: View | None = None, also: Collection[str] = ()) -> Snapshot:
    """See `view` for the arguments. The objects last only once `snapshot_refs` holds them."""
    seen = view(repo, earlier, also)
    held = entries(repo, seen.tree)
    raw, permissions = snapshot_bytes.inspect(repo, held)
    folders = snapshot_bytes.bare_folders(repo, held, set(seen.ignored))
    staged = _staged_tree(repo, seen.staged.values())
    return Snapshot(**vars(seen), raw=raw, permissions=permissions, folders=folders, staged_tree=staged)


def file_at(repo: Repo, snapshot: Snapshot, path: str) -> File | None:
    entry = entries(repo, snapshot.tree).get(path)
    if entry is None or entry.mode == SUBMODULE:
        return None
    mode, blob = entry
    raw, permissions = snapshot.raw.get(path, blob), snapshot.permissions.get(path, USUAL_PERMISSIONS.get(mode))
    return File(blob if raw == SMUDGED else raw, permissions, blob, raw == SMUDGED)


def same(one: File | None, other: File | None) -> bool:
    """Alike on disk. The blobs may still differ, under other attributes or a filter that adds salt."""
    return (one and one[:2]) == (other and other[:2])


def index_at(repo: Repo, snapshot: View, path: str) -> tuple[str, ...]:
    """A path's entries in the index, in the form of `View.staged`."""
    if path in snapshot.staged:
        return snapshot.staged[path]
    entry = entries(repo, snapshot.head).get(path) if snapshot.head else None
    return (f"{entry} 0",) if entry else ()


def changed_files(repo: Repo, old: Snapshot, new: Snapshot) -> list[str]:
    paths = differing(repo, old.tree, new.tree)
    paths.update(path for path, _ in old.raw.items() ^ new.raw.items())
    paths.update(path for path, _ in old.permissions.items() ^ new.permissions.items())
    return sorted(path for path in paths if not same(file_at(repo, old, path), file_at(repo, new, path)))


def changed_index(repo: Repo, old: View, new: View) -> list[str]:
    paths = {path for path, _ in old.staged.items() ^ new.staged.items()}
    if old.head != new.head:
        heads = [head for head in (old.head, new.head) if head]
        paths.update(differing(repo, *heads) if len(heads) == 2 else entries(repo, heads[0]))
    return sorted(path for path in paths if index_at(repo, old, path) != index_at(repo, new, path))


def _staged_tree(repo: Repo, staged: Iterable[tuple[str, ...]]) -> str:
    blobs = {entry[7:47] for stages in staged if stages != INTENT for entry in stages if entry[:6] != SUBMODULE}
    if not blobs:
        return ""
    return repo.run("mktree", "-z", "--missing", stdin=listing(f"100644 blob {b}\t{b}" for b in blobs)).decode().strip()
