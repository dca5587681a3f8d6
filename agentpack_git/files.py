"""Replacing a file in one step, and asking whether a place can be written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from agentpack_git import system


@contextmanager
def replacing(path: Path, permissions: int | None = None) -> Iterator[IO[bytes]]:
    """A stream that takes the place of `path` once it is complete, and never writes through a link.

    No reader, crash or full disk ever finds half a file. Without `permissions`, the umask decides them.
    """
    aside = path.with_name(f".agentpack-{os.urandom(6).hex()}.tmp")
    descriptor = system.open_descriptor(
        aside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if permissions is None else 0o600
    )
    try:
        with open(descriptor, "wb") as file:
            yield file
            if permissions is not None:
                file.flush()  # A later write would clear the set-user-id bit.
                system.set_permissions(descriptor, permissions)
        system.move_over(aside, path)
    except BaseException:
        with suppress(OSError):
            aside.unlink()
        raise


def replace_file(path: Path, data: bytes, permissions: int | None = None) -> None:
    with replacing(path, permissions) as file:
        file.write(data)


def is_writable(*places: Path) -> bool:
    """Whether each can be written, or can be made where it does not exist yet."""
    return all(map(_is_writable, places))


def _is_writable(path: Path) -> bool:
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    return os.access(nearest, os.W_OK) and (nearest == path or nearest.is_dir())
