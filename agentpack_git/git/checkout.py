"""A temporary checkout of a tree, for running commands on it while the work tree holds something else.

It is like a fresh clone. It has none of the work tree's ignored files, so no build of other code can help a command,
and no link leads from it to the user's files. It has a git directory of its own, which reads the user's objects and
settings, so a command that commits, tags or installs hooks there changes nothing of theirs.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agentpack_git import system
from agentpack_git.git import submodules
from agentpack_git.git.objects import blob_id
from agentpack_git.git.repo import Repo, fields, quoted
from agentpack_git.git.snapshot.tree_state import QUIETLY
from agentpack_git.git.trees import SUBMODULE, entries

_SYSTEM_TEMP = Path(system.TEMP)
"""Is used if `TMPDIR` lies in a work tree. Node and other tools would look upwards from there, and find its files."""
_OWN_SETTINGS = """\
[core]
    bare = false
    fsmonitor = false
    hooksPath = .git/hooks
[gc]
    auto = 0
[maintenance]
    auto = false
"""


def new_folder(repo: Repo, work_trees: Sequence[Path]) -> Path:
    """A name for `temporary`. The folder is not made yet, so that the caller can first arrange for its removal."""
    usual = Path(tempfile.gettempdir()).resolve()
    is_inside = any(folder.samefile(root) for folder in (usual, *usual.parents) for root in work_trees)
    return (_SYSTEM_TEMP.resolve() if is_inside else usual) / f"{_prefix(repo)}{os.urandom(6).hex()}"


@contextmanager
def temporary(repo: Repo, tree: str, head: str | None, folder: Path) -> Iterator[Path]:
    """The root of a checkout of `tree` inside `folder`, with the submodules that the work tree has checked out."""
    remove_abandoned(repo)
    folder.mkdir(mode=0o700)
    with system.locked(folder, create=False):
        try:
            # The root is written into shell lines, so its name must need no quotes.
            root = folder / "tree" / re.sub(r"[^\w.-]", "-", repo.root.name or "root")
            _check_out(repo, tree, head, root)
            yield root
        finally:
            system.remove_folder(folder)


def edited(repo: Repo, tree: str, root: Path) -> tuple[str, ...]:
    """The files and submodules of a checkout that are no longer as `tree` has them."""
    flags = ("--name-only", "-z", "--no-renames", "--ignore-submodules=untracked")
    return tuple(
        fields(_with_users_filters(repo, root, "-c", "diff.autoRefreshIndex=true", "diff", *flags, tree, "--"))
    )


def remove_abandoned(repo: Repo) -> None:
    """Remove the checkouts that no process has locked any more, as after a power cut."""
    places = {Path(tempfile.gettempdir()), _SYSTEM_TEMP}
    for folder in (folder for place in places for folder in place.glob(f"{_prefix(repo)}*/tree")):
        with suppress(OSError), system.locked(folder.parent, 0, create=False) as is_abandoned:
            if is_abandoned:
                system.remove_folder(folder.parent)


def _prefix(repo: Repo) -> str:
    return f"agentpack-{blob_id(system.fsencode(repo.common_dir))[:8]}-"


def _check_out(repo: Repo, tree: str, head: str | None, root: Path) -> None:
    _make_git_dir(repo, head, root / ".git")
    _with_users_filters(repo, root, "read-tree", "--reset", "-u", tree)
    for path, entry in entries(repo, tree).items():
        if entry.mode == SUBMODULE and submodules.is_checked_out(repo, f"{path}/"):
            _check_out(submodules.at(repo, f"{path}/"), entry.oid, entry.oid, root / path)


def _with_users_filters(repo: Repo, root: Path, *arguments: str) -> bytes:
    """Run git on a checkout's files and index, but from the user's git directory, where filters keep their keys."""
    env = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(root), "GIT_INDEX_FILE": f"{root}/.git/index"}
    return repo.run("-C", str(root), *QUIETLY, *arguments, env=env | repo.with_snapshots())


def _make_git_dir(repo: Repo, head: str | None, git_dir: Path) -> None:
    objects = (folder for folder in (repo.objects_dir, repo.snapshot_objects) if folder.is_dir())
    includes = "".join(f"    path = {quoted(file)}\n" for file in _config_files(repo))
    texts = {
        "HEAD": f"{head or 'ref: refs/heads/unborn'}\n",
        "config": f"[include]\n{includes}{_OWN_SETTINGS}",
        "packed-refs": system.fsdecode(repo.run("for-each-ref", "--format=%(objectname) %(refname)")),
        "objects/info/alternates": "".join(f"{quoted(folder)}\n" for folder in objects),
    }
    for folder in ("refs", "info", "objects/info"):
        (git_dir / folder).mkdir(parents=True)
    for name, text in texts.items():
        (git_dir / name).write_bytes(system.fsencode(text))
    copied = dict.fromkeys(("shallow", "info/exclude", "info/attributes"), repo.common_dir)
    for name, source in (copied | {"info/sparse-checkout": repo.git_dir}).items():
        with suppress(FileNotFoundError):
            shutil.copyfile(source / name, git_dir / name)


def _config_files(repo: Repo) -> list[Path]:
    """The config files in force in the work tree. An `includeIf "gitdir:…"` would not match in the checkout."""
    origins = fields(repo.run("config", "--list", "--show-origin", "--name-only", "-z"))[::2]
    return [repo.root / origin.removeprefix("file:") for origin in dict.fromkeys(origins) if origin.startswith("file:")]
