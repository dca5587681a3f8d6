"""Putting named files and index entries back. Nothing else is touched, and no link is ever written through."""

import errno
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from agentpack_git.errors import GitError
from agentpack_git.files import replacing
from agentpack_git.git import snapshot_store, submodules
from agentpack_git.git.objects import read_blob, with_snapshots
from agentpack_git.git.repo import Repo, listing
from agentpack_git.git.restore_plan import RestorePlan
from agentpack_git.git.snapshot import File
from agentpack_git.git.snapshot_bytes import copies_folder
from agentpack_git.git.snapshot_tree import INTENT, behind_link, folded, ignores_case, is_file, scratch
from agentpack_git.text import quote_path

Files = Mapping[str, File | None]
"""What each path is to hold; None deletes it."""


def obstacles(repo: Repo, files: Files) -> list[str]:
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


def lost(repo: Repo, files: Files) -> list[str]:
    """The paths whose content is no longer stored."""
    return [path for path, file in files.items() if file and not _is_stored(submodules.at(repo, file.submodule), file)]


def restore(repo: Repo, plan: RestorePlan) -> None:
    """Each file is replaced whole or not at all."""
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
    snapshot_store.give_back(repo, {entry.split()[1] for entry, _ in added})
    lines += [f"{entry}\t{path}" for entry, path in added]
    repo.run("update-index", "-z", "--index-info", stdin=listing(lines))


def _rename(repo: Repo, source: str, target: str) -> None:
    """Never over anything."""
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
    """Only `git add` records an intent. It needs a file there, and would take all that a folder holds."""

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
    here = os.path.realpath(".") if os.path.exists(".") else ""
    for folder in sorted(folders, reverse=True):
        # As Git does, spare the folder that the user's shell is in.
        if not behind_link(repo, folder) and str(repo.root / folder) != here:
            with suppress(OSError):
                os.rmdir(repo.root / folder)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
