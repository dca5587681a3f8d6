"""The refs that keep snapshots from `git gc`: `refs/agentpack/<work tree>/<tree id>`.

They point at trees, so `git log --all` never shows them. They are not under `refs/worktree/`, which a `git gc` in
another work tree does not see. A submodule's share of a snapshot is held in that submodule, under a name that a
cleanup there leaves alone.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress

from agentpack_git.git import locks, packfiles, submodules
from agentpack_git.git.objects import blob_id
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot
from agentpack_git.store import places

_MAIN, _LINKED, _OUTER = "main", "linked-", "superproject"


def name(repo: Repo, tree: str) -> str:
    return f"{places.SNAPSHOT_REFS}{_MAIN if repo.git_dir == repo.common_dir else _linked(repo.git_dir.name)}/{tree}"


def hold(repo: Repo, snapshot: Snapshot) -> None:
    for part in snapshot.parts:
        refs = {_outer(tree) if part.folder else name(repo, tree): tree for tree in trees_of(part)}
        owner = submodules.at(repo, part.folder)
        held = owner.run("for-each-ref", "--format=%(objectname)", places.SNAPSHOT_REFS).decode().split()
        with packfiles.kept(owner, refs.values(), [*held, f"{part.head}^{{tree}}"] if part.head else held):
            _apply(owner, [f"update {ref} {tree}" for ref, tree in refs.items()])


def trees_of(part: Snapshot) -> set[str]:
    return {part.tree, part.staged_tree} - {""}


def release_in_submodules(repo: Repo, folders: Iterable[str], wanted: Collection[str]) -> None:
    for folder in folders:
        if submodules.is_checked_out(repo, folder):
            inner = submodules.at(repo, folder)
            held = inner.run("for-each-ref", "--format=%(objectname)", _outer("")).decode().split()
            release(inner, [_outer(tree) for tree in held if tree not in wanted])


def unused(repo: Repo, wanted: Collection[str] | None) -> list[str]:
    """The refs of work trees that were removed, and this one's to any tree but those wanted. None wants all."""
    alive = {_MAIN}
    with suppress(FileNotFoundError):
        alive.update(map(_linked, os.listdir(repo.common_dir / "worktrees")))
    found = []
    for line in os.fsdecode(
        repo.run("for-each-ref", "--format=%(objectname) %(refname)", places.SNAPSHOT_REFS)
    ).splitlines():
        tree, ref = line.split(" ", 1)
        owner = ref.removeprefix(places.SNAPSHOT_REFS).partition("/")[0]
        spare = wanted is not None and ref == name(repo, tree) and tree not in wanted
        if spare or (owner.startswith(_LINKED) and owner not in alive):
            found.append(ref)
    return found


def release(repo: Repo, refs: Iterable[str]) -> None:
    _apply(repo, [f"delete {ref}" for ref in refs])


def _outer(tree: str) -> str:
    return f"{places.SNAPSHOT_REFS}{_OUTER}/{tree}"


def _linked(folder: str) -> str:
    return _LINKED + blob_id(os.fsencode(folder))[:10]


def _apply(repo: Repo, commands: list[str]) -> None:
    if commands:
        locks.clear_abandoned(repo, name(repo, ""))
        locks.clear_abandoned(repo, _outer(""))
        repo.run("update-ref", "--stdin", stdin="".join(f"{command}\n" for command in commands).encode())
