"""Replacing a file in one step, locking one across processes, and asking whether a place can be written."""

import fcntl
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, permissions: int | None = None) -> Iterator[IO[bytes]]:
    """A stream that takes the place of `path` once it is complete, and never writes through a link.

    No reader, crash or full disk ever finds half a file. Without `permissions`, the umask decides them.
    """
    aside = path.with_name(f".agentpack-{os.urandom(6).hex()}.tmp")
    descriptor = os.open(aside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if permissions is None else 0o600)
    try:
        with open(descriptor, "wb") as file:
            yield file
            if permissions is not None:
                file.flush()  # A later write would clear the set-user-id bit.
                with suppress(PermissionError):  # Some file systems have no permissions.
                    os.fchmod(descriptor, permissions)
        os.replace(aside, path)
    except BaseException:
        with suppress(OSError):
            aside.unlink()
        raise


def replace_file(path: Path, data: bytes, permissions: int | None = None) -> None:
    with replacing(path, permissions) as file:
        file.write(data)


@contextmanager
def locked(path: Path, patience: float = math.inf, *, create: bool = True) -> Iterator[bool]:
    """Lock a file or a folder across processes. The kernel frees it if we die.

    Yields whether we got it within `patience` seconds. For a folder, pass `create=False`.
    """
    flags = os.O_RDWR | os.O_CREAT if create else os.O_RDONLY
    descriptor = os.open(path, flags | os.O_NOFOLLOW, 0o666)
    try:
        yield _acquire(descriptor, patience)
    finally:
        os.close(descriptor)


def is_writable(*places: Path) -> bool:
    """Whether each can be written, or can be made where it does not exist yet."""
    return all(map(_is_writable, places))


def _is_writable(path: Path) -> bool:
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    return os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir())


def _acquire(descriptor: int, patience: float) -> bool:
    if patience == math.inf:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return True
    deadline = time.monotonic() + patience
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
