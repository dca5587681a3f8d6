"""Planning and doing a restore of files and index entries. Nothing else is touched, and no link is written through."""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from agentpack_git import system
from agentpack_git.errors import GitError
from agentpack_git.files import replacing
from agentpack_git.git import snapshot, submodules
from agentpack_git.git.objects import read_blob, with_snapshots
from agentpack_git.git.repo import Repo, listing
from agentpack_git.git.snapshot import File, Snapshot, file_at, index_at, object_store, same
from agentpack_git.git.snapshot.on_disk import copies_folder
from agentpack_git.git.snapshot.tree_state import INTENT, behind_link, covering, ignores_case, is_file, scratch
from agentpack_git.system import folded
from agentpack_git.text import quote_path


@dataclass(frozen=True, eq=False)
class Span:
    """The changes between two snapshots, which are to be taken back."""

    before: Snapshot
    after: Snapshot
    settled: Snapshot
    """A later state, which the files must still be in. Anything else is someone's later work."""
    moved: Mapping[str, str] = field(default_factory=dict)
    """The old path of each file that was moved in, as `moves.find` gives it."""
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
    """The ignored files and folders to move back: the present path of each, by its old one."""
    make: set[str] = field(default_factory=set)
    drop: set[str] = field(default_factory=set)
    """Folders to have, and folders to remove if they are empty."""
    conflicts: set[str] = field(default_factory=set)
    """Paths that hold later work."""
    stranded: set[str] = field(default_factory=set)
    """Files that were moved in from an unknown place, and therefore stay."""
    ignored: set[str] = field(default_factory=set)
    """Those of `files` that Git ignores."""
    spared: set[str] = field(default_factory=set)
    """Paths that are left alone, since someone else may have written them."""
    unsaved: set[str] = field(default_factory=set)
    """Ignored files that were too large to copy, and so cannot come back."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The name that a file or a folder is to have, on a disk that would take it in any case."""


def plan_for(repo: Repo, spans: Sequence[Span], *, force: bool) -> RestorePlan:
    """Plan to put each path back as it was before the first span that changed it. Nothing is changed yet."""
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
    """An ignored file that has changed again is spared rather than a conflict, as programs write them all the time."""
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


def obstacles(repo: Repo, files: Mapping[str, File | None]) -> list[str]:
    """Other files that stand where one of these, or its folder, has to go."""
    found = set()
    for path in (path for path, file in files.items() if file):
        for parent in Path(path).parents[:-1]:
            if os.path.lexists(repo.root / parent) and not _is_folder(repo.root / parent):
                found.add(str(parent))
        if _is_folder(repo.root / path) and not behind_link(repo, path):
            for folder, folders, names in os.walk(repo.root / path):
                inside = (Path(folder, name) for name in (*folders, *names))
                found.update(str(child.relative_to(repo.root)) for child in inside if not _is_folder(child))
    return sorted(path for path in found if path not in files or files[path])


def lost(repo: Repo, files: Mapping[str, File | None]) -> list[str]:
    """The paths whose content is no longer stored."""
    return [path for path, file in files.items() if file and not _is_stored(submodules.at(repo, file.submodule), file)]


def restore(repo: Repo, plan: RestorePlan) -> None:
    """Carry out a plan. Each file is replaced whole or not at all."""
    staged = submodules.split([part.folder for part in plan.now.submodules], plan.index)
    # First, because a locked index is the likeliest failure, and then nothing has changed yet.
    for folder, paths in staged.items():
        _stage(submodules.at(repo, folder), {path: plan.index[folder + path] for path in paths})
    for path in (path for path, file in plan.files.items() if not file):
        if not behind_link(repo, path) and not _is_folder(repo.root / path):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(repo.root / path)
    _remove_empty(repo, plan.drop)
    # Attributes first: they say which filter gives a file back.
    for path in sorted(plan.files, key=lambda path: not path.endswith(".gitattributes")):
        if file := plan.files[path]:
            _write(repo, path, file)
    for target, source in plan.renames.items():
        _rename(repo, source, target)
    _remove_empty(repo, plan.drop if plan.renames else ())
    for folder in plan.make:
        if not behind_link(repo, folder):
            with suppress(FileExistsError, NotADirectoryError):
                (repo.root / folder).mkdir(parents=True)
    for path, name in plan.spellings.items() if ignores_case(repo) else ():
        _respell(repo, path, name)
    for folder, paths in staged.items():
        _intend(submodules.at(repo, folder), {path for path in paths if plan.index[folder + path] == INTENT})


def _stage(repo: Repo, index: Mapping[str, tuple[str, ...]]) -> None:
    lines = [f"0 {'0' * 40}\t{path}" for path in index]
    added = [(entry, path) for path, stages in index.items() if stages != INTENT for entry in stages]
    object_store.give_back(repo, {entry.split()[1] for entry, _ in added})
    lines += [f"{entry}\t{path}" for entry, path in added]
    repo.run("update-index", "-z", "--index-info", stdin=listing(lines))


def _rename(repo: Repo, source: str, target: str) -> None:
    """Move a file or a folder, unless something is at the target already."""
    free = not os.path.lexists(repo.root / target) and not behind_link(repo, target)
    if free and os.path.lexists(repo.root / source) and not behind_link(repo, source):
        (repo.root / target).parent.mkdir(parents=True, exist_ok=True)
        os.rename(repo.root / source, repo.root / target)


def _respell(repo: Repo, path: str, name: str) -> None:
    folder = (repo.root / path).parent
    if os.path.lexists(folder / name) and not behind_link(repo, path):
        for present in os.listdir(folder):
            if present != name and folded(present) == folded(name):
                os.rename(folder / present, folder / name)


def _intend(repo: Repo, paths: set[str]) -> None:
    """Mark paths as intended to add. Only `git add` can, and it needs a file, so an absent one gets a stand-in."""

    def add(root: Path, names: set[str]) -> None:
        flags = ("--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        env = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(root)}
        repo.run("-c", "core.fsmonitor=false", "--literal-pathspecs", "add", *flags, stdin=listing(names), env=env)

    if present := {path for path in paths if is_file(repo, path)}:
        add(repo.root, present)
    if absent := paths - present:
        with scratch(repo) as stand_ins:
            for path in absent:
                (stand_ins / path).parent.mkdir(parents=True, exist_ok=True)
                (stand_ins / path).touch()
            add(stand_ins, absent)


def _write(repo: Repo, path: str, file: File) -> None:
    place = repo.root / path
    if behind_link(repo, path):
        raise GitError(f"{quote_path(path)} is now behind a symbolic link", "remove the link and run it again")
    if _is_folder(place):
        for folder, _, _ in os.walk(place, topdown=False):
            os.rmdir(folder)
    place.parent.mkdir(parents=True, exist_ok=True)
    # Made in the git directory, so that a kill leaves no stray file for the next commit to take.
    with scratch(repo) as aside:
        _make(repo, path, file, aside / "file")
        try:
            os.replace(aside / "file", place)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    _make(repo, path, file, place)


def _make(repo: Repo, path: str, file: File, place: Path) -> None:
    repo, path = submodules.at(repo, file.submodule), path.removeprefix(file.submodule)
    if file.permissions is None:
        target = _blob(repo, path, file)
        place.unlink(missing_ok=True)
        os.symlink(target, place)
        return
    with replacing(place, file.permissions) as stream:
        if file.content == file.blob:
            stream.write(_blob(repo, path, file))
        else:
            with open(copies_folder(repo) / file.content, "rb") as copy:
                shutil.copyfileobj(copy, stream)
    if file.modified:
        os.utime(place, ns=(file.modified, file.modified))


def _blob(repo: Repo, path: str, file: File) -> bytes:
    if file.smudged:
        return repo.run("cat-file", "--filters", f"--path={path}", file.blob, env={"GIT_LFS_SKIP_SMUDGE": "0"})
    if (data := read_blob(repo, file.blob)) is None:
        raise GitError(
            f"the saved content of {quote_path(path)} cannot be read", "check the repository with `git fsck`"
        )
    return data


def _is_stored(repo: Repo, file: File) -> bool:
    return (
        file.blob in with_snapshots(repo)
        if file.content == file.blob
        else (copies_folder(repo) / file.content).is_file()
    )


def _remove_empty(repo: Repo, folders: Iterable[str]) -> None:
    here = system.real_path(".") if os.path.exists(".") else ""
    for folder in sorted(folders, reverse=True):
        # As Git does, spare the folder that the user's shell is in.
        if not behind_link(repo, folder) and str(repo.root / folder) != here:
            with suppress(OSError):
                os.rmdir(repo.root / folder)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
