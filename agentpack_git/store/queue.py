"""The jobs that hook shims leave in a work tree's git directory, and waiting until they are done."""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from agentpack_git.git.repo import Repo

FOLDER = "agentpack-queue"
READY, HELD, REBASED, TAKEN, RETAKEN = ".job", ".held", ".rebased", ".taken", ".retaken"
"""Endings of job files. A held one waits for the job that ends its rebase, or for the rebase to be given up."""

_PATIENCE = 60
"""Seconds that a reader waits before it goes on with what is noted so far."""
_working = ContextVar("working", default=False)


def jobs(repo: Repo) -> list[Path]:
    """The jobs that can be done now, oldest first."""
    try:
        paths = list((repo.git_dir / FOLDER).iterdir())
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
    deadline = time.monotonic() + patience
    descriptor = os.open(repo.git_dir / FOLDER, os.O_RDONLY)
    try:
        while not (held := _lock(descriptor)) and time.monotonic() < deadline:
            time.sleep(0.01)
        token = _working.set(held)
        try:
            yield held
        finally:
            _working.reset(token)
    finally:
        os.close(descriptor)


def wait(repo: Repo) -> None:
    """Return once the hooks' work is done. Where its worker has died, or has yet to start, run one."""
    if _working.get() or not jobs(repo):
        return
    with suppress(OSError, subprocess.TimeoutExpired):
        with turn(repo, _PATIENCE) as free:
            if not free or not jobs(repo) or not os.access(repo.git_dir / FOLDER, os.W_OK):
                return
        subprocess.run(
            [sys.executable, "-P", "-m", "agentpack_git.hook_entry", "drain"],
            cwd=repo.root,
            env=os.environ | {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(repo.root)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
