"""Deleting old journals, and the snapshots that no remaining journal names."""

import time
from dataclasses import dataclass

from agentpack_git import system, tasks
from agentpack_git.git import checkout, submodules
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, object_store
from agentpack_git.git.snapshot.on_disk import copies_folder
from agentpack_git.loop import journals, run_records, runner_edits
from agentpack_git.loop.journals import Journal
from agentpack_git.store import loop_folder, places
from agentpack_git.store.state import State


@dataclass(frozen=True)
class Pruned:
    loops: int
    refs: int


def prune(repo: Repo, seconds: float, *, dry_run: bool) -> Pruned:
    """Forget the tasks that ended and were last worked on more than `seconds` ago. The caller holds the lock."""
    folder, state, known = loop_folder.own(repo), State(repo.root), journals.every(repo)
    old = [journal for journal in known if time.time() - journal.updated >= seconds and not _is_live(repo, journal)]
    wanted = {id for journal in known if journal not in old for id in _snapshots(journal)}
    parts = _parts_of(repo, wanted, len(known))
    trees = {tree for part in parts or () for tree in part.trees}
    refs = object_store.unused(repo, object_store.owner(repo), None if parts is None else trees)
    if dry_run:
        return Pruned(len(old), len(refs))

    for journal in old:
        folder.remove(journals.name(journal.task_id))
        for run in journal.runs:
            run_records.forget(state, run.id)
    if parts is not None:
        _remove_unused(repo, wanted, trees, parts)
    object_store.release(repo, refs)
    if old and not wanted:
        runner_edits.clear_patches(state)
    checkout.remove_abandoned(repo)
    for left in folder.root.glob(places.SCRATCH):  # By a command that was killed.
        system.remove_folder(left)
    return Pruned(len(old), len(refs))


def _parts_of(repo: Repo, ids: set[str], journals_read: int) -> list[Snapshot] | None:
    """The parts of these snapshots, or None if a later release stored something, whose needs we cannot know."""
    found = [journals.find_snapshot(repo, id) for id in ids]
    if not all(found) or journals_read != len(list(loop_folder.own(repo).path(places.JOURNALS).glob("*.json"))):
        return None
    return [part for snapshot in found if snapshot for part in snapshot.parts]


def _remove_unused(repo: Repo, wanted: set[str], trees: set[str], parts: list[Snapshot]) -> None:
    copies = {name for part in parts for name in part.raw.values()}
    copies |= {file.copy for part in parts for file in part.ignored_files.values()}
    unused = [file for file in loop_folder.own(repo).path(places.SNAPSHOTS).glob("*.json") if file.stem not in wanted]
    found = filter(None, (journals.find_snapshot(repo, file.stem) for file in unused))
    for folder in {part.folder for one in found for part in one.submodules}:
        if submodules.is_checked_out(repo, folder):
            inner = submodules.at(repo, folder)
            object_store.release(inner, object_store.unused(inner, object_store.SUPERPROJECT, trees))
    for file in (*unused, *(copy for copy in copies_folder(repo).glob("*") if copy.name not in copies)):
        file.unlink(missing_ok=True)


def _is_live(repo: Repo, journal: Journal) -> bool:
    task = tasks.of_branch(repo, journal.branch)
    return task is not None and task.id == journal.task_id


def _snapshots(journal: Journal) -> set[str]:
    ids = [id for step in journal.steps for id in (step.before, step.after, step.settled)]
    ids += [id for reversal in journal.reversals for id in (reversal.before, reversal.after)]
    return {*ids, *journal.overwritten} - {""}
