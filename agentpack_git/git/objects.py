"""Reading objects through libgit2."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha1
from pathlib import Path
from typing import TYPE_CHECKING

from agentpack_git import system
from agentpack_git.git.repo import Repo

if TYPE_CHECKING:
    import pygit2


def blob_id(data: bytes) -> str:
    """The id that Git gives these bytes. Nothing is written."""
    return streamed_blob_id(len(data), [data])


def streamed_blob_id(size: int, chunks: Iterable[bytes]) -> str:
    digest = sha1(b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def database(repo: Repo) -> "pygit2.Repository":
    """libgit2 on the objects alone, with no refs, index or config. For use inside this package."""
    return _open(repo.objects_dir, None)


def with_snapshots(repo: Repo) -> "pygit2.Repository":
    """Like `database`, but for reading only: it also finds the objects of snapshots."""
    return _open(repo.objects_dir, repo.snapshot_objects if repo.snapshot_objects.is_dir() else None)


@cache
def _open(objects_dir: Path, alternate: Path | None) -> "pygit2.Repository":
    import pygit2  # Slower to import than a whole warm pack, which does not need it.

    # libgit2 keeps each packfile open once it has read from it. Under its limit it closes only those that are mapped.
    pygit2.settings.mwindow_file_limit = 64
    system.allow_more_open_files()
    # libgit2 maps packs a gigabyte at a time by default, and what it touches counts as our memory.
    pygit2.settings.mwindow_size = 8 << 20
    pygit2.settings.mwindow_mapped_limit = 48 << 20
    repository = pygit2.Repository()
    repository.set_odb(pygit2.Odb(str(objects_dir)))
    if alternate:
        repository.odb.add_disk_alternate(str(alternate))
    return repository


def read_blob(repo: Repo, oid: str, limit: int | None = None) -> bytes | None:
    """A blob's bytes. None if it is over `limit` bytes, or absent as in a partial clone; nothing is fetched."""
    import pygit2

    odb = with_snapshots(repo).odb
    try:
        if limit is not None and odb.read_header(oid)[1] > limit:
            return None
        return odb.read(oid)[1]
    except (KeyError, OSError, pygit2.GitError):
        return None
