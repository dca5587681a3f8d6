"""The jobs that hook shims leave in a work tree's git directory, and waiting until they are done."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from agentpack_git import files
from agentpack_git.git.repo import Repo
from agentpack_git.store import places

READY, HELD, REBASED, TAKEN, RETAKEN = ".job", ".held", ".rebased", ".taken", ".retaken"
"""Endings of job files. A held one waits for the job that ends its rebase, or for the rebase to be given up."""

_PATIENCE = 60
"""Seconds that a reader waits before it goes on with what is noted so far."""
_working = ContextVar("working", default=False)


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


def _queued_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # The worker has just taken it.
        return 0


@contextmanager
def turn(repo: Repo, patience: float) -> Iterator[bool]:
    """Be the one worker. Yields whether that worked within `patience` seconds."""
    with files.locked(folder(repo), patience) as held:
        token = _working.set(held)
        try:
            yield held
        finally:
            _working.reset(token)


def wait(repo: Repo) -> None:
    """Return once the hooks' work is done. Where its worker has died, or has yet to start, run one."""
    if _working.get() or not jobs(repo):
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        with turn(repo, _PATIENCE) as free:
            if not free or not jobs(repo) or not files.is_writable(folder(repo)):
                return
        subprocess.run(
            [sys.executable, "-P", "-m", "agentpack_git.hook_entry", "drain"],
            cwd=repo.root,
            env=os.environ | {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(repo.root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
