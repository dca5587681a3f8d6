"""Working out what it takes to put a work tree back across some snapshots. Nothing is changed here."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agentpack_git.git import snapshot
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import File, Snapshot, file_at, index_at, same
from agentpack_git.git.snapshot_tree import INTENT, covering


@dataclass(frozen=True, eq=False)
class Span:
    """The changes between two snapshots, which are to be taken back."""

    before: Snapshot
    after: Snapshot
    settled: Snapshot
    """A later state, which the files must still be in. Anything else is someone's later work."""
    moved: Mapping[str, str] = field(default_factory=dict)
    """As `moves.find` gives them."""
    spare: Collection[str] = ()
    only: Collection[str] | None = None
    ignored: Collection[str] = ()
    """The ignored files that were overwritten or deleted."""


@dataclass
class RestorePlan:
    now: Snapshot
    files: dict[str, File | None] = field(default_factory=dict)
    """What each path is to hold; None deletes it."""
    index: dict[str, tuple[str, ...]] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)
    """By its old place, the present one of what is ignored in both places."""
    make: set[str] = field(default_factory=set)
    drop: set[str] = field(default_factory=set)
    """Folders to have, and folders to remove if they are empty."""
    conflicts: set[str] = field(default_factory=set)
    """Paths that hold later work."""
    stranded: set[str] = field(default_factory=set)
    """Files that were moved in, and stay since there is no telling from where."""
    ignored: set[str] = field(default_factory=set)
    """Those of `files` that Git ignores."""
    spared: set[str] = field(default_factory=set)
    """Paths that are left alone, since someone else may have written them."""
    unsaved: set[str] = field(default_factory=set)
    """Ignored files that were too large to copy, and so cannot come back."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The name that a file or a folder is to have, on a disk that would take it in any case."""


def make(repo: Repo, spans: Sequence[Span], *, force: bool) -> RestorePlan:
    """Each path goes back to what it was before the first span that changed it."""
    written: dict[str, list[Span]] = {}
    staged: dict[str, list[Span]] = {}
    for span in spans:
        for found, changed in ((written, snapshot.changed_files), (staged, snapshot.changed_index)):
            for path in changed(repo, span.before, span.after):
                if path not in span.spare and (span.only is None or path in span.only):
                    found.setdefault(path, []).append(span)
    plan = RestorePlan(snapshot.take(repo, spans[-1].settled if spans else None, written))
    for path, own in written.items():
        _plan_file(repo, plan, path, own)
    for path in {*written, *staged}:
        own = [span for span in spans if span in written.get(path, ()) or span in staged.get(path, ())]
        _plan_index_entry(repo, plan, path, own)
    for path in {path for span in spans for path in span.ignored if path not in span.spare} - written.keys():
        _plan_ignored(
            repo, plan, path, [span for span in spans if path in span.ignored and path not in span.spare], force
        )
    for span in reversed(spans):
        plan.spared.update(span.spare)
        _plan_moves(repo, plan, span)
        _plan_spellings(plan, span)
        made = set(span.after.folders).difference(span.before.folders)
        plan.make = (plan.make - made) | set(span.before.folders).difference(span.after.folders)
        plan.drop |= made
    plan.drop -= plan.make | {folder for path, file in plan.files.items() if file for folder in _folders_of(path)}
    return plan


def _plan_file(repo: Repo, plan: RestorePlan, path: str, own: Sequence[Span]) -> None:
    target, current = file_at(repo, own[0].before, path), file_at(repo, plan.now, path)
    if not same(current, target):
        plan.files[path] = target
        found_next = [*(file_at(repo, span.before, path) for span in own[1:]), current]
        if not all(same(file_at(repo, span.settled, path), file) for span, file in zip(own, found_next, strict=True)):
            plan.conflicts.add(path)
    if not target:
        plan.drop.update(folder for folder in _folders_of(path) if folder not in own[0].before.folders)


def _plan_ignored(repo: Repo, plan: RestorePlan, path: str, own: Sequence[Span], force: bool) -> None:
    """One that has changed again is spared and is no conflict, since programs write ignored files all the time."""
    was, left, now = (side.ignored_files.get(path) for side in (own[0].before, own[-1].settled, plan.now))
    if was and now and was.content == now.content:
        return
    is_as_left = now.content == left.content if now and left else not left and not os.path.lexists(repo.root / path)
    if was and not was.copy:
        plan.unsaved.add(path)
    elif is_as_left or force:
        plan.files[path] = File(was.copy, was.permissions, "", False, "", was.stamp.modified) if was else None
        plan.ignored.add(path)
        if not was and not covering(own[0].before.stamps, path):
            plan.drop.update(_folders_of(path))
    else:
        plan.spared.add(path)


def _plan_spellings(plan: RestorePlan, span: Span) -> None:
    """Git does not see `mv Cart.py cart.py` on a Mac, and a renamed folder stays while it holds ignored files."""
    was, then = span.before.spellings, span.after.spellings
    folders = {folder for path, file in plan.files.items() if file for folder in _folders_of(path)}
    for path in {path for path, _ in was.items() ^ then.items()} | folders | (was.keys() & plan.files.keys()):
        plan.spellings[path] = was.get(path, path.rpartition("/")[2])


def _plan_index_entry(repo: Repo, plan: RestorePlan, path: str, own: Sequence[Span]) -> None:
    target, current = index_at(repo, own[0].before, path), index_at(repo, plan.now, path)
    if current == target:
        return
    plan.index[path] = target
    # An intent to add is put back in two steps, and a kill between them leaves no entry.
    halfway = target == INTENT and not current
    sides = (side for span in own for side in (span.after, span.settled))
    if not halfway and not any(_came_from(repo, side, path, current) for side in sides):
        plan.conflicts.add(path)


def _came_from(repo: Repo, side: Snapshot, path: str, stages: tuple[str, ...]) -> bool:
    """Whether an index entry holds nothing of the user's own: it is as it was left, or that very file."""
    if stages in (index_at(repo, side, path), INTENT):
        return True
    file = file_at(repo, side, path)
    return [stage.split()[1:] for stage in stages] == ([[file.blob, "0"]] if file else [])


def _plan_moves(repo: Repo, plan: RestorePlan, span: Span) -> None:
    """What was moved in goes back where it came from. If it cannot, it stays: it may be the only copy."""
    for path, origin in span.moved.items():
        if path in span.spare:
            continue
        file = file_at(repo, span.after, path)
        if not file:
            place = path.rstrip("/")
            plan.renames[origin.rstrip("/")] = plan.renames.pop(place, place)
        elif origin and not os.path.lexists(repo.root / origin):
            plan.files[origin] = file
        elif file_at(repo, plan.now, path):
            plan.files.pop(path, None)
            plan.conflicts.discard(path)
            plan.stranded.add(path)
        else:
            plan.files[path] = file


def _folders_of(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]
