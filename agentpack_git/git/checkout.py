"""A temporary checkout of a commit, for running commands on it while the work tree holds something else.

It is a linked work tree that the repository is never told of. It shares the objects, refs and settings, so git works
in it, and however we end there is nothing in the repository to clean up.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp

from agentpack_git.git import submodules, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import LITTER, QUIETLY, View, behind_link
from agentpack_git.git.trees import SUBMODULE, entries

_MOST_COPIED_BYTES = 16 << 20
_BUILDS = re.compile(r"[._]?build(?:dir)?|cmake-build-.*|target|out|obj|dist|\.next")
"""Never linked: a build of other files in there would look up to date to your next `make` or `cargo test`."""


@contextmanager
def temporary(repo: Repo, tree: str, head: str | None, lender: View) -> Iterator[Repo]:
    """`tree` on disk, with `head` as its HEAD, and with the submodules that are checked out in the work tree.

    It borrows the files that `lender` found ignored, since commands need `node_modules`, `.venv` and `.env`.
    """
    with TemporaryDirectory(prefix="agentpack-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        copy = _check_out(repo, tree, head, scratch / repo.root.name, scratch)
        for part in lender.parts:
            held = entries(submodules.at(repo, part.folder), part.tree)
            loan = _Loan(repo, copy, {part.folder + path for path in held})
            for path in part.ignored:
                loan.lend(part.folder + path.rstrip("/"), whole=False)
        yield copy


def edited(copy: Repo) -> tuple[str, ...]:
    """The files and submodules of a commit's checkout that are no longer as they were committed."""
    tracked = [change.path for change in worktree.status(copy).changes if change.state != "untracked"]
    return (*tracked, *worktree.dirty_submodules(copy))


def _check_out(repo: Repo, tree: str, head: str | None, root: Path, scratch: Path) -> Repo:
    git_dir = Path(mkdtemp(prefix="git-", dir=scratch))
    (git_dir / "commondir").write_bytes(os.fsencode(repo.common_dir) + b"\n")
    (git_dir / "HEAD").write_text(f"{head or 'ref: refs/heads/unborn'}\n")
    root.mkdir(parents=True, exist_ok=True)
    (root / ".git").write_bytes(b"gitdir: " + os.fsencode(git_dir) + b"\n")
    copy = replace(repo, root=root, git_dir=git_dir)
    if head and (repo.common_dir / "reftable").is_dir():  # There the file HEAD is only a marker.
        (git_dir / "reftable").mkdir()
        copy.run(*QUIETLY, "update-ref", "--no-deref", "HEAD", head)
    # A partial clone has no blobs outside its sparse cone.
    sparse = repo.ask("config", "--type=bool", "core.sparseCheckout") == "true"
    if sparse and (patterns := repo.git_dir / "info/sparse-checkout").exists():
        (git_dir / "info").mkdir()
        shutil.copyfile(patterns, git_dir / "info/sparse-checkout")
    copy.run(*QUIETLY, "-c", f"core.sparseCheckout={sparse}", "read-tree", "--reset", "-u", tree)
    for path, entry in entries(repo, tree).items():
        if entry.mode == SUBMODULE and submodules.is_checked_out(repo, f"{path}/"):
            _check_out(submodules.at(repo, f"{path}/"), entry.oid, entry.oid, root / path, scratch)
    return copy


class _Loan:
    """Puts what is ignored into a checkout: folders as links, and files as copies, which a build may overwrite."""

    def __init__(self, repo: Repo, copy: Repo, withheld: set[str]) -> None:
        self._repo, self._copy = repo, copy
        self._withheld = withheld
        """Someone's work, even where it lies in an ignored folder."""
        self._mixed = {str(folder) for path in withheld for folder in PurePosixPath(path).parents}

    def lend(self, path: str, *, whole: bool) -> None:
        """A folder that is not lent `whole` is lent child by child, so that the links in it lead into the checkout."""
        source, target = self._repo.root / path, self._copy.root / path
        if path in self._withheld or LITTER.search(f"{path}/") or behind_link(self._copy, path):
            return
        # What cannot be read is missing, and a command that needs it says so.
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            is_folder = source.is_dir() and not source.is_symlink()
            mixed = path in self._mixed or target.is_dir()
            if is_folder and not whole and not mixed and _BUILDS.fullmatch(source.name):
                # CMake's build folder names the work tree, and would build that.
                if _is_small(source) and not (source / "CMakeCache.txt").exists():
                    shutil.copytree(source, target, symlinks=True)
            elif is_folder and (mixed or not whole):
                target.mkdir(exist_ok=True)
                for name in os.listdir(source):
                    # The packages of a workspace are links in `node_modules` and in `node_modules/@scope`.
                    self.lend(f"{path}/{name}", whole=not name.startswith("@"))
            elif not os.path.lexists(target):
                self._put(source, target)

    def _put(self, source: Path, target: Path) -> None:
        if source.is_symlink():
            place = Path(os.path.normpath(source.parent / os.readlink(source)))
            inside = place.is_relative_to(self._repo.root)
            target.symlink_to(self._copy.root / place.relative_to(self._repo.root) if inside else place)
        elif source.is_file() and source.stat().st_size <= _MOST_COPIED_BYTES:
            shutil.copy2(source, target)
        else:
            target.symlink_to(source)


def _is_small(folder: Path) -> bool:
    sizes = (os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)
    return all(total <= _MOST_COPIED_BYTES for total in accumulate(sizes))
