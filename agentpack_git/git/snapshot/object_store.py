"""The object directory of the snapshots, which is kept apart from the repository's own.

Snapshots hold untracked files, such as an `.env` that no one has ignored yet. A ref would go out with
`git push --mirror`, and even an unreferenced object goes out with a local `git clone`. Here no git command finds them
unless we name the directory, so none can publish or prune them.

In place of a ref, a tree is *held* by a file that lists its objects. Nothing is left to the repository, since Git
prunes a commit that has been rewritten. One commit's files are copied once into a packfile, the *base*, which stays
while any tree is held. Only what differs from the base is listed, and stored as loose objects.
"""

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from agentpack_git import system
from agentpack_git.files import replace_file
from agentpack_git.git import notes
from agentpack_git.git.objects import blob_id, with_snapshots
from agentpack_git.git.repo import Repo, alternate, id_lines
from agentpack_git.store import places

SUPERPROJECT = "superproject"
"""The owner of a submodule's share of a snapshot, which a cleanup inside that submodule leaves alone."""

_MAIN, _LINKED = "main", "linked-"
_DAY = 24 * 3600
"""Seconds for which an object stays though nothing holds it. A check that is still running may need its tree."""


def writing(repo: Repo) -> dict[str, str]:
    """The variables with which a git command writes its objects here, and still reads the repository's."""
    (repo.snapshot_objects / "pack").mkdir(parents=True, exist_ok=True)
    return {"GIT_OBJECT_DIRECTORY": str(repo.snapshot_objects), **alternate(repo.objects_dir)}


def owner(repo: Repo) -> str:
    """The name under which this work tree holds its trees."""
    return _MAIN if repo.git_dir == repo.common_dir else _linked(repo.git_dir.name)


def hold(repo: Repo, owner: str, tree: str, head: str | None) -> None:
    """Make a tree last until it is released, and with it the commit `head`, without its history."""
    held = repo.common_dir / places.HELD_TREES / owner / tree
    # The same tree may be held already: with this commit, or beside another that had other objects.
    earlier = held.read_bytes() if held.exists() else b""
    if head and head.encode() in earlier:
        return
    committed = (f"{head}^{{tree}}", "--not", _base(repo, head)) if head else ()
    flags = ("--objects", "--no-object-names", "--missing=allow-any")
    listed = repo.run("rev-list", *flags, tree, *committed, env=writing(repo)) + id_lines([head] if head else [])
    # Git wrote nothing here that the repository had already, such as a staged file. `git gc` may prune that later.
    lacking = [oid for oid in listed.decode().split() if not _file(repo, oid).exists()]
    _copy(repo, lacking, writing(repo) | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ""})
    held.parent.mkdir(parents=True, exist_ok=True)
    replace_file(held, id_lines(sorted(set((earlier + listed).decode().split()))))


def give_back(repo: Repo, blobs: Iterable[str]) -> None:
    """Copy blobs into the repository's own objects, before its index names them again."""
    _copy(repo, [blob for blob in blobs if blob in with_snapshots(repo)], {})


def unused(repo: Repo, owner: str, wanted: Collection[str] | None) -> list[Path]:
    """The holds of removed work trees, and those of `owner` on trees that are not `wanted`, unless that is None."""
    alive = {_linked(git_dir.name) for git_dir in repo.common_dir.glob("worktrees/*")}
    found = []
    for held in _holds(repo):
        is_orphan = held.parent.name.startswith(_LINKED) and held.parent.name not in alive
        if is_orphan or (held.parent.name == owner and wanted is not None and held.name not in wanted):
            found.append(held)
    return found


def release(repo: Repo, holds: Iterable[Path]) -> None:
    """Let go of some trees, and delete the objects that only they held."""
    released = set()
    for held in holds:
        released.update(held.read_text("ascii").split())
        held.unlink()
    for oid in released - _held_objects(repo):
        system.remove_file(_file(repo, oid))
    if not _holds(repo):
        # The index sorts first, and Git finds a packfile by its index.
        for file in sorted(repo.snapshot_objects.glob("pack/*")):
            system.remove_file(file)


def sweep(repo: Repo) -> None:
    """Once a day, delete the objects that were only written to look at the work tree."""
    marker, yesterday = repo.snapshot_objects / "swept", time.time() - _DAY
    # Another process may be sweeping too.
    with suppress(FileNotFoundError):
        if not marker.exists() or marker.stat().st_mtime < yesterday:
            marker.touch()
            held = _held_objects(repo)
            for file in repo.snapshot_objects.glob("??/*"):
                if file.parent.name + file.name not in held and file.stat().st_mtime < yesterday:
                    system.remove_file(file)


def take_over_refs(repo: Repo) -> None:
    """Move in the snapshots that version 0.1 held by the refs `refs/agentpack/<owner>/<tree>`, and delete those."""
    refs = {name: tree for name, tree in notes.tips(repo, places.SNAPSHOT_REFS).items() if name.endswith(f"/{tree}")}
    if refs:
        head = repo.head()
        for name, tree in refs.items():
            hold(repo, name.partition("/")[0], tree, head)
        notes.delete_refs(repo, (places.SNAPSHOT_REFS + name for name in refs))


def _base(repo: Repo, head: str) -> str:
    """The tree that our packfile holds and is named after. If there is none yet, the tree of `head` is packed."""
    folder = repo.snapshot_objects / "pack"
    if index := next(folder.glob("*.idx"), None):
        return index.name.partition("-")[0]
    tree = repo.run("rev-parse", f"{head}^{{tree}}").decode().strip()
    flags = ("--quiet", "--revs", "--window=0", "--compression=1", "--missing=allow-any")
    repo.run(
        "-c",
        "pack.packSizeLimit=0",
        "pack-objects",
        *flags,
        f"{folder}/{tree}",
        stdin=id_lines([tree]),
        env=writing(repo),
    )
    return tree


def _copy(repo: Repo, oids: Collection[str], target: Mapping[str, str]) -> None:
    if oids:
        packed = repo.run("pack-objects", "--quiet", "--stdout", "--window=0", stdin=id_lines(oids), env=writing(repo))
        repo.run("unpack-objects", "-q", stdin=packed, env=target)


def _holds(repo: Repo) -> list[Path]:
    return list((repo.common_dir / places.HELD_TREES).glob("*/[!.]*"))


def _held_objects(repo: Repo) -> set[str]:
    return {oid for held in _holds(repo) for oid in held.read_text("ascii").split()}


def _file(repo: Repo, oid: str) -> Path:
    return repo.snapshot_objects / oid[:2] / oid[2:]


def _linked(folder: str) -> str:
    return _LINKED + blob_id(system.fsencode(folder))[:10]
