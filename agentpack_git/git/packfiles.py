"""Keeping new objects from a `git gc --prune=now` that runs beside us, until a ref holds them.

Git decides what is reachable first and deletes later, so a loose object can vanish even after its ref is written. That
ref then makes `git gc` and `git fetch` die. No prune touches a packfile, and no repack one with a `.keep` file beside
it, so we do as `git fetch` does: put the objects into a kept packfile, write the ref, and remove the `.keep`.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentpack_git import files, system
from agentpack_git.errors import GitError
from agentpack_git.git.repo import Repo, id_lines
from agentpack_git.store import places

_OURS = "git agentpack"
"""What our `.keep` files say."""
_ABANDONED = 3600
"""Seconds after which a `.keep` file of ours must have been left by a kill."""
_MOST_PACKFILES = 8
"""Above this many, our packfiles are joined into one, since fifty make Git repack the whole repository."""
_MOST_JOINED_BYTES = 4 << 20
"""A larger packfile is not joined, as copying it each time would be slow."""


@contextmanager
def kept(repo: Repo, new: Iterable[str], held: Iterable[str]) -> Iterator[None]:
    """Protect the objects that `new` leads to and `held` does not. Write the ref inside the block.

    Raises `GitError` if some of them have been pruned already.
    """
    name = _place_kept(repo, id_lines((*new, *(f"^{oid}" for oid in held))))
    if name is None:
        yield
        return
    try:
        yield
    finally:
        system.remove_file(_path(repo, name, "keep"))
    with suppress(OSError, GitError):
        _note_and_join(repo, name)
        _release_abandoned(repo)


def _place_kept(repo: Repo, revisions: bytes) -> str | None:
    """The id of a new packfile, which had its `.keep` before Git could see it. None if no object is new."""
    flags = ("--quiet", "--stdout", "--revs", "--non-empty", "--window=0", "--missing=allow-promisor")
    if not (packfile := repo.run("pack-objects", *flags, stdin=revisions)):
        return None
    return repo.run("index-pack", "--stdin", f"--keep={_OURS}", stdin=packfile).split()[-1].decode()


def _release_abandoned(repo: Repo) -> None:
    """Delete the `.keep` files that a kill left behind, or Git would never drop those objects."""
    for keep in (repo.objects_dir / "pack").glob("*.keep"):
        if time.time() - keep.stat().st_mtime > _ABANDONED and keep.read_bytes().strip() == _OURS.encode():
            system.remove_file(keep)


def _note_and_join(repo: Repo, name: str) -> None:
    ledger = repo.common_dir / places.PACKFILES
    ledger.parent.mkdir(exist_ok=True)
    with system.locked(ledger.parent, create=False):
        noted = re.findall("[0-9a-f]{40}", ledger.read_text("ascii", errors="replace")) if ledger.exists() else []
        names = [one for one in dict.fromkeys((*noted, name)) if _may_join(repo, one)]
        # A multi-pack index must find its packfiles, and whatever wrote it joins them in time.
        busy = (repo.common_dir / "gc.pid").exists() or any((repo.objects_dir / "pack").glob("multi-pack-index*"))
        if len(names) > _MOST_PACKFILES and not busy and not _are_precious(repo):
            with suppress(OSError, GitError):  # A `git gc` has taken some of them meanwhile.
                names = [_join(repo, names)]
        files.replace_file(ledger, id_lines(names))


def _are_precious(repo: Repo) -> bool:
    """Whether the repository forbids deleting any packfile, as one does that others borrow objects from."""
    return repo.ask("config", "--type=bool", "extensions.preciousObjects") == "true"


def _join(repo: Repo, names: list[str]) -> str:
    listed = b"".join(repo.run("show-index", stdin=_path(repo, name, "idx").read_bytes()) for name in names)
    # Each line is "<offset> <id> (<checksum>)".
    oids = id_lines(line.split()[1] for line in listed.decode().splitlines())
    command = ("-c", "pack.packSizeLimit=0", "pack-objects", "--quiet", f"{repo.objects_dir}/pack/pack")
    joined = repo.run(*command, stdin=oids).decode().strip()
    for name in names:
        if name != joined:
            _delete(repo, name)
    return joined


def _may_join(repo: Repo, name: str) -> bool:
    try:
        small = _path(repo, name, "pack").stat().st_size <= _MOST_JOINED_BYTES
    except FileNotFoundError:
        return False
    return small and not _path(repo, name, "keep").exists()


def _delete(repo: Repo, name: str) -> None:
    for ending in ("idx", "pack", "rev"):
        system.remove_file(_path(repo, name, ending))


def _path(repo: Repo, name: str, ending: str) -> Path:
    return repo.objects_dir / "pack" / f"pack-{name}.{ending}"
