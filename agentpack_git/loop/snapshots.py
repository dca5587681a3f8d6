"""The snapshots that journals name by id."""

import json

from agentpack_git.errors import StateError
from agentpack_git.git import snapshot_store, snapshot_tree, submodules
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, hold
from agentpack_git.store import loop_folder, places
from agentpack_git.store.records.codec import dump, load, short_id


def keep(repo: Repo, snapshot: Snapshot) -> str:
    """Make a snapshot last, and return its id."""
    text = json.dumps(dump(snapshot), sort_keys=True)
    id = short_id(text, length=16)
    if not loop_folder.own(repo).path(f"{places.SNAPSHOTS}{id}.json").exists():
        hold(repo, snapshot)
        loop_folder.own(repo).write(f"{places.SNAPSHOTS}{id}.json", text)
    return id


def find(repo: Repo, id: str) -> Snapshot | None:
    return load(Snapshot, loop_folder.own(repo).read_json(f"{places.SNAPSHOTS}{id}.json"))


def fetch(repo: Repo, id: str) -> Snapshot:
    if snapshot := find(repo, id):
        return snapshot
    raise StateError(f"snapshot {id} is gone or damaged", "apply a patch from .agentpack/loop_rollback/ instead")


def migrate(repo: Repo) -> None:
    """Move the snapshots of version 0.1 out of the refs, where `git push --mirror` would publish them."""
    folders = snapshot_tree.submodule_folders(repo) if (repo.root / ".gitmodules").exists() else ()
    for folder in ("", *folders):
        snapshot_store.take_over_refs(submodules.at(repo, folder))
