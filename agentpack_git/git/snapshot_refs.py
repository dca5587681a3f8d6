"""The refs that keep snapshots from `git gc`: `refs/agentpack/<work tree>/<tree id>`.

They point at trees, so `git log --all` never shows them. They are not under `refs/worktree/`, which a `git gc` in
another work tree does not see.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress

from agentpack_git.git import locks
from agentpack_git.git.objects import blob_id
from agentpack_git.git.repo import Repo

_PREFIX = "refs/agentpack/"
_MAIN, _LINKED = "main", "linked-"


def name(repo: Repo, tree: str) -> str:
    return f"{_PREFIX}{_MAIN if repo.git_dir == repo.common_dir else _linked(repo.git_dir.name)}/{tree}"


def hold(repo: Repo, trees: Iterable[str]) -> None:
    _apply(repo, [f"update {name(repo, tree)} {tree}" for tree in trees])


def unused(repo: Repo, wanted: Collection[str] | None) -> list[str]:
    """The refs of work trees that were removed, and this one's to any tree but those wanted. None wants all."""
    alive = {_MAIN}
    with suppress(FileNotFoundError):
        alive.update(map(_linked, os.listdir(repo.common_dir / "worktrees")))
    found = []
    for line in os.fsdecode(repo.run("for-each-ref", "--format=%(objectname) %(refname)", _PREFIX)).splitlines():
        tree, ref = line.split(" ", 1)
        owner = ref.removeprefix(_PREFIX).partition("/")[0]
        spare = wanted is not None and ref == name(repo, tree) and tree not in wanted
        if spare or (owner.startswith(_LINKED) and owner not in alive):
            found.append(ref)
    return found


def release(repo: Repo, refs: Iterable[str]) -> None:
    _apply(repo, [f"delete {ref}" for ref in refs])


def _linked(folder: str) -> str:
    return _LINKED + blob_id(os.fsencode(folder))[:10]


def _apply(repo: Repo, commands: list[str]) -> None:
    if commands:
        locks.clear_abandoned(repo, name(repo, ""))
        repo.run("update-ref", "--stdin", stdin="".join(f"{command}\n" for command in commands).encode())
