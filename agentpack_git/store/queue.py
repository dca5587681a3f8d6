"""The hooks' queue: the jobs that shims leave in a work tree's git directory, taking them, and waiting for them.

A job is a file whose ending says how far it has come. Only the holder of the queue's lock, the worker, takes jobs.
"""

import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from agentpack_git import files, system
from agentpack_git.git.repo import Repo
from agentpack_git.store import places

WRITING = ".part"
READY = ".job"
HELD = ".held"
"""An amend during a rebase. It waits for the job that ends the rebase, or for the rebase to be given up."""
REBASED = ".rebased"
TAKEN = ".taken"
RETAKEN = ".retaken"
"""A job whose first worker died. If the second dies too, the job is given up."""

_ENDINGS = (WRITING, READY, HELD, REBASED, TAKEN, RETAKEN)
"""They are in the order of a job's life, so that a search cannot miss a job that is being renamed."""
_WORKER = "worker"
"""While this file names a live process, the shims start no other."""
_PATIENCE = 60
"""Seconds that a reader waits before it goes on with what is noted so far."""
_working = ContextVar("working", default=False)


class Spare(NamedTuple):
    """A copy of the job of a linked work tree, which may be removed with its queue right after a commit.

    The shim makes it in the shared git directory. It is a folder named `<job>.<work tree>`, whose `.agentpack/` holds
    the job and the files that the worker reads. If the work tree goes, the spare stands in for it.
    """

    common_dir: Path
    job_name: str
    work_tree_name: str

    @property
    def folder(self) -> Path:
        return self.common_dir / places.SPARES / f"{self.job_name}.{self.work_tree_name}"

    @property
    def git_dir(self) -> Path:
        """The git directory of the work tree that the job came from."""
        return self.common_dir / "worktrees" / self.work_tree_name

    def job(self) -> Path | None:
        """The copy of the job. None if the shim was killed before it had made one."""
        return next((self.folder / places.STATE).glob(f"{self.job_name}.*"), None)

    def has_work_tree(self) -> bool:
        try:
            link = system.fsdecode((self.git_dir / "gitdir").read_bytes()).removesuffix("\n")
        except OSError:
            return False
        return (self.git_dir / link).exists()

    def stand_in(self) -> Repo:
        """The spare as a work tree with no files. Its HEAD and its index are the main work tree's, and mean nothing."""
        with suppress(OSError):  # To save a process, the shim copies this file to the same place as the rest.
            (self.folder / places.STATE / ".agentignore").rename(self.folder / ".agentignore")
        return Repo(self.folder, self.common_dir, self.common_dir, self.common_dir / "objects")

    def delete(self) -> None:
        system.remove_folder(self.folder)


def _spares(common_dir: Path) -> list[Spare]:
    try:
        names = [name.partition(".") for name in os.listdir(common_dir / places.SPARES)]
    except OSError:
        return []
    return [Spare(common_dir, job, work_tree) for job, _, work_tree in names if job and work_tree]


def spare_of(repo: Repo, job: Path) -> Spare | None:
    spare = Spare(repo.common_dir, job.stem, repo.git_dir.name)
    return spare if spare.folder.exists() else None


def folder(repo: Repo) -> Path:
    return repo.git_dir / places.QUEUE


def jobs(repo: Repo) -> list[Path]:
    """The jobs that can be done now, oldest first."""
    try:
        paths = list(folder(repo).iterdir())
    except OSError:
        return []
    endings = [READY, REBASED, TAKEN, RETAKEN]
    if repo.operation() != "rebase" or any(path.suffix == REBASED for path in paths):
        endings.append(HELD)
    return sorted((path for path in paths if path.suffix in endings), key=_queued_at)


def orphans(common_dir: Path) -> list[Spare]:
    """The spares whose jobs will not be done in their own work trees, oldest first."""
    found = [spare for spare in _spares(common_dir) if not (spare.has_work_tree() and _is_queued(spare))]
    return sorted(found, key=lambda spare: _queued_at(spare.job() or spare.folder))


def take(job: Path) -> Path | None:
    """Rename a job to count a try at it. Returns its new path, or None if it has had its two tries."""
    if job.suffix == RETAKEN:
        return None
    return job.rename(job.with_suffix(RETAKEN if job.suffix == TAKEN else TAKEN))


def put_back(job: Path) -> None:
    """The try failed through no fault of the job, so it does not count."""
    job.rename(job.with_suffix(READY))


@contextmanager
def turn(queue: Path, patience: float = math.inf) -> Iterator[bool]:
    """Be the one worker of a folder of jobs or spares. Yields whether that worked within `patience` seconds."""
    with system.locked(queue, patience, create=False) as held:
        token = _working.set(held)
        try:
            yield held
        finally:
            _working.reset(token)


@contextmanager
def announced(repo: Repo) -> Iterator[None]:
    """Tell the shims that a worker is running."""
    path = folder(repo) / _WORKER
    try:
        # Git's shell on Windows numbers processes in its own way. There, each shim starts a worker.
        if not system.IS_WINDOWS:
            path.write_bytes(b"%d\n" % os.getpid())
        yield
    finally:
        path.unlink(missing_ok=True)


def wait(repo: Repo) -> None:
    """Return once the hooks' work is done. Where its worker has died, or has yet to start, run one."""
    if _working.get():
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        if jobs(repo):
            with turn(folder(repo), _PATIENCE) as free:
                if not free:
                    return
        own = jobs(repo) and files.is_writable(folder(repo))
        if own or (orphans(repo.common_dir) and files.is_writable(repo.common_dir / places.SPARES)):
            # The worker imports the modules that call this, so it runs in a process of its own, as it does from a shim.
            subprocess.run(
                [sys.executable, "-P", "-m", "agentpack_git.hook_entry", "drain"],
                cwd=repo.root,
                env=os.environ | {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(repo.root)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE,
            )


def _is_queued(spare: Spare) -> bool:
    return any((spare.git_dir / places.QUEUE / f"{spare.job_name}{ending}").exists() for ending in _ENDINGS)


def _queued_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # The worker has just taken it.
        return 0
