"""The loop's private files. They are in the git directory, out of reach of a commit and of `git clean`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.errors import AgentpackError, StateError
from agentpack_git.files import is_writable
from agentpack_git.git import snapshot_refs, snapshot_tree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot
from agentpack_git.git.snapshot_tree import own_folder
from agentpack_git.store.places import can_write_git
from agentpack_git.store.records.codec import load, short_id
from agentpack_git.store.state import State

SNAPSHOTS = "snapshots"


class LoopRunningError(AgentpackError):
    def __init__(self) -> None:
        super().__init__(
            "a loop is already running in this work tree",
            "wait for it (see .agentpack/progress.md), stop it with Ctrl-C, or use `git worktree add`",
        )


@dataclass(frozen=True)
class _Folder(State):
    def path(self, name: str) -> Path:
        return self.root / name


def folder(repo: Repo) -> State:
    return _Folder(own_folder(repo))


def other_folders(repo: Repo) -> list[State]:
    """Those of the other work trees, to read."""
    return list(map(_Folder, snapshot_tree.other_folders(repo)))


def writable(repo: Repo) -> bool:
    return can_write_git(repo) and is_writable(own_folder(repo))


@contextmanager
def exclusive(repo: Repo) -> Iterator[None]:
    """Be the only one to run, verify or roll back in this work tree."""
    if not writable(repo):
        raise StateError(
            "the git directory is read-only, so no snapshot can be made",
            "run this outside the agent's sandbox, or as the repository's owner",
        )
    with folder(repo).lock("loop", wait=False) as held:
        if not held:
            raise LoopRunningError
        yield


def keep(repo: Repo, snapshot: Snapshot) -> str:
    """Make a snapshot last, and return its id."""
    text = json.dumps(vars(snapshot), sort_keys=True)
    id = short_id(text, length=16)
    if not folder(repo).path(f"{SNAPSHOTS}/{id}.json").exists():
        snapshot_refs.hold(repo, {snapshot.tree, snapshot.staged_tree} - {""})
        folder(repo).write(f"{SNAPSHOTS}/{id}.json", text)
    return id


def find(repo: Repo, id: str) -> Snapshot | None:
    return load(Snapshot, folder(repo).read_json(f"{SNAPSHOTS}/{id}.json"))


def fetch(repo: Repo, id: str) -> Snapshot:
    if snapshot := find(repo, id):
        return snapshot
    raise StateError(f"snapshot {id} is gone or damaged", "list the trees with `git for-each-ref refs/agentpack`")
