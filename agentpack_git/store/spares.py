"""Spare copies of the jobs of linked work trees, which may be removed, queue and all, right after a commit.

The shim makes a spare in the shared git directory: a folder named `<job>.<work tree>`, with a `.agentpack/` in it that
holds the job and the files that the worker reads. If the work tree goes, the spare stands in for it.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentpack_git.git.repo import Repo
from agentpack_git.store import places


class Spare(NamedTuple):
    common_dir: Path
    job_name: str
    work_tree_name: str

    @property
    def folder(self) -> Path:
        return self.common_dir / places.SPARES / f"{self.job_name}.{self.work_tree_name}"

    @property
    def git_dir(self) -> Path:
        """Of the work tree that the job came from."""
        return self.common_dir / "worktrees" / self.work_tree_name

    def job(self) -> Path | None:
        """None if its shim was killed before it had copied it."""
        return next((self.folder / places.STATE).glob(f"{self.job_name}.*"), None)

    def has_work_tree(self) -> bool:
        try:
            link = os.fsdecode((self.git_dir / "gitdir").read_bytes()).removesuffix("\n")
        except OSError:
            return False
        return (self.git_dir / link).exists()

    def stand_in(self) -> Repo:
        """The spare as a work tree with no files. Its HEAD and its index are the main work tree's, and mean nothing."""
        with suppress(OSError):  # The shim copies everything to one place, with one process.
            (self.folder / places.STATE / ".agentignore").rename(self.folder / ".agentignore")
        return Repo(self.folder, self.common_dir, self.common_dir, self.common_dir / "objects")

    def delete(self) -> None:
        import shutil  # Slow to import, and every pack imports this module.

        shutil.rmtree(self.folder, ignore_errors=True)


def every(common_dir: Path) -> list[Spare]:
    try:
        names = [name.partition(".") for name in os.listdir(common_dir / places.SPARES)]
    except OSError:
        return []
    return [Spare(common_dir, job, work_tree) for job, _, work_tree in names if job and work_tree]


def of_job(repo: Repo, job: Path) -> Spare | None:
    spare = Spare(repo.common_dir, job.stem, repo.git_dir.name)
    return spare if spare.folder.exists() else None
