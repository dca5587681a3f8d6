"""What the work tree and the index hold. No object is written, and nothing is staged."""

import os
import re
import stat
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agentpack_git import system
from agentpack_git.errors import RepositoryError
from agentpack_git.git.changes import Change
from agentpack_git.git.objects import blob_id, streamed_blob_id
from agentpack_git.git.repo import Repo, discover, fields, listing
from agentpack_git.git.trees import REGULAR, SUBMODULE

_NO_BLOB = "0" * 40
_WATCHED = ("H 100", "M 100")
"""How `ls-files` begins a regular file that has no flag."""
_CHECKSUM_BYTES = 20
_CHUNK = 1 << 20


class Status(NamedTuple):
    head: str | None
    branch: str | None
    changes: tuple[Change, ...]
    """The changes against HEAD. Submodules and nested repositories are left out."""
    nested: tuple[str, ...] = ()
    """The folders of untracked repositories inside this one, each with a slash at its end."""


class Index(NamedTuple):
    blobs: dict[str, str]
    """Path to blob id, for the regular files that are checked out."""
    unwatched: frozenset[str]
    """The files that are marked assume-unchanged or skip-worktree, so that `git status` misses their edits."""
    submodules: frozenset[str]


def porcelain(repo: Repo, *flags: str) -> tuple[str | None, str | None, list[str]]:
    """HEAD, the branch, and the entries of `git status --porcelain=v2`."""
    output = repo.run("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", *flags)
    head = branch = None
    listed = []
    for entry in fields(output):
        if entry[0] != "#":
            listed.append(entry)
        elif entry.startswith("# branch.oid "):
            head = None if entry.endswith("(initial)") else entry.split(" ", 2)[2]
        elif entry.startswith("# branch.head "):
            branch = repo.rebased_branch() if entry.endswith(" (detached)") else entry.split(" ", 2)[2]
    return head, branch, listed


def status(repo: Repo) -> Status:
    head, branch, listed = porcelain(repo, "-uall", "--ignore-submodules=all")
    changes: dict[str, Change] = {}
    for entry in listed:
        if entry.startswith("1 "):
            _, sides, submodule, _, _, _, old, _, path = entry.split(" ", 8)
            state = "deleted" if "D" in sides else "staged" if sides[1] == "." else "unstaged"
            if submodule[0] == "N":
                changes[path] = Change(path, path, "" if old == _NO_BLOB else old, "", state)
        elif entry.startswith("u "):
            *_, ours, _, path = entry.split(" ", 10)
            changes[path] = Change(path, path, "" if ours == _NO_BLOB else ours, "", "conflict")
        elif entry.startswith("? ") and not entry.endswith("/") and not system.is_finder_file(entry[2:]):
            path = entry[2:]
            # After `git rm --cached` a path is listed twice: deleted, and untracked.
            changes[path] = Change(path, path, changes[path].old if path in changes else "", "", "untracked")
    nested = tuple(entry[2:] for entry in listed if entry.startswith("? ") and entry.endswith("/"))
    return Status(head, branch, tuple(changes.values()), nested)


def work_trees(repo: Repo) -> list[Repo]:
    """This work tree, and the others of its repository that are still where Git last saw them."""
    trees = {repo.root: repo}
    for root in re.findall(r"(?m)^worktree (.*)", system.fsdecode(repo.run("worktree", "list", "--porcelain"))):
        with suppress(RepositoryError):
            tree = discover(root)
            # Another repository may have taken the place of one that was deleted.
            if tree.common_dir == repo.common_dir:
                trees.setdefault(tree.root, tree)
    return list(trees.values())


class Entries(NamedTuple):
    """What the index file alone says."""

    blobs: dict[str, str]
    flagged: dict[str, str]
    submodules: frozenset[str]


class Stamp(NamedTuple):
    """A value that changes whenever the index does, since Git writes a new file that ends in its checksum."""

    checksum: bytes
    inode: int
    written: int
    size: int


def read_index(repo: Repo) -> Index:
    return checked_out(repo, index_entries(repo))


def checked_out(repo: Repo, entries: Entries) -> Index:
    # Of the flagged files, those outside a sparse checkout are absent.
    present = {path: blob for path, blob in entries.flagged.items() if os.path.lexists(f"{repo.root}/{path}")}
    return Index(entries.blobs | present, frozenset(present), entries.submodules)


def index_entries(repo: Repo) -> Entries:
    return _index_entries(repo, index_stamp(repo) or object())


@lru_cache(maxsize=4)  # The MCP server and the loop ask again and again while the index stays as it is.
def _index_entries(repo: Repo, stamp: object) -> Entries:
    # Fixed columns: "H 100644 <40 hex digits> 0\tpath".
    entries = fields(repo.run("ls-files", "--stage", "-v", "-z"))
    blobs = {entry[52:]: entry[9:49] for entry in entries if entry.startswith(_WATCHED)}
    others = [entry for entry in entries if not entry.startswith(_WATCHED)] if len(blobs) < len(entries) else []
    flagged = {entry[52:]: entry[9:49] for entry in others if entry[2:8] in REGULAR}
    return Entries(blobs, flagged, frozenset(entry[52:] for entry in others if entry[2:8] == SUBMODULE))


def index_stamp(repo: Repo) -> Stamp | None:
    """The index's stamp, or None if there is no index or its checksum is turned off."""
    try:
        with (repo.git_dir / "index").open("rb") as file:
            file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
            checksum, found = file.read(), os.fstat(file.fileno())
    except OSError:
        return None
    return Stamp(checksum, found.st_ino, system.changed_at(found), found.st_size) if any(checksum) else None


class PendingStatus:
    """A `git status` that runs beside other work, since it takes long in a large work tree."""

    def __init__(self, repo: Repo) -> None:
        self.began = time.time()
        self._outcome: Status | BaseException
        self._thread = threading.Thread(target=self._look, args=(repo,), daemon=True)
        self._thread.start()

    def _look(self, repo: Repo) -> None:
        try:
            self._outcome = status(repo)
        except BaseException as error:
            self._outcome = error

    def wait(self) -> Status:
        self._thread.join()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome


def refresh_index(repo: Repo) -> None:
    """Record the files' times, as a user's `git status` does. Until then, each look at a new clone reads them again."""
    repo.attempt("update-index", "-q", "--refresh")


def staged_since(repo: Repo, earlier: Path) -> set[str] | None:
    """The paths whose entries differ from those of an `earlier` index file. None if either cannot be read."""
    listings = [repo.attempt("ls-files", "--stage", "-z", env=env) for env in ({"GIT_INDEX_FILE": str(earlier)}, {})]
    if not earlier.exists() or any(done.returncode for done in listings):
        return None
    then, now = (set(fields(done.stdout)) for done in listings)
    return {entry.partition("\t")[2] for entry in then ^ now}


def content_id(repo: Repo, path: str, limit: int | None = None) -> str | None:
    """The blob id of a file's bytes as they are on disk, or of a link's target; "" if there is nothing at `path`.

    None for what has no id: a folder or a device, or a file that is unreadable or larger than `limit` bytes.
    """
    place = f"{repo.root}/{path}"
    try:
        if stat.S_ISLNK(os.lstat(place).st_mode):
            return blob_id(system.fsencode(os.readlink(place)))
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        return None
    if (file := open_file(repo, path)) is None:
        return None
    with file:
        size = os.fstat(file.fileno()).st_size
        if limit is not None and size > limit:
            return None
        return streamed_blob_id(size, iter(partial(file.read, min(size + 1, _CHUNK)), b""))


def is_untouched_since(repo: Repo, path: str, moment: float) -> bool:
    """Whether the file is there, and nothing has written or moved it from that time on."""
    try:
        return system.changed_at(os.lstat(f"{repo.root}/{path}")) / 1e9 < moment
    except OSError:
        return False


def staged_id(repo: Repo, path: str, data: bytes) -> str:
    """The blob id that `git add` would give `data` at `path`, after its filters; "" if one of them fails."""
    return repo.attempt("hash-object", "--stdin", f"--path={path}", stdin=data).stdout.decode().strip()


def open_file(repo: Repo, path: str) -> BinaryIO | None:
    """Open a regular file. None for a link, which may lead out of the work tree, or a pipe, which would block."""
    try:
        descriptor = system.open_descriptor(f"{repo.root}/{path}", os.O_RDONLY)
    except OSError:
        return None
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return open(descriptor, "rb")
    os.close(descriptor)
    return None


def attributes(repo: Repo, paths: Iterable[str], *names: str) -> dict[str, dict[str, str]]:
    """For each path, those of the named Git attributes that are specified: "set", "unset" or a value."""
    listed = listing(paths)
    if not listed:
        return {}
    said = fields(repo.attempt("check-attr", "-z", "--stdin", *names, stdin=listed).stdout)
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(said[::3], said[1::3], said[2::3], strict=False):
        if value != "unspecified":
            found.setdefault(path, {})[name] = value
    return found


def filtered(repo: Repo) -> list[str]:
    """The tracked files that have a `filter` attribute."""
    return fields(repo.attempt("ls-files", "-z", "--", ":(exclude,attr:!filter)").stdout)


def is_ignored(repo: Repo, path: str) -> bool:
    return repo.attempt("check-ignore", "-z", "--stdin", stdin=listing([f"./{path}"])).returncode == 0


def matching(repo: Repo, folder: str, pathspecs: Iterable[str]) -> list[str]:
    """The tracked and untracked files that a user's pathspecs name, as seen from `folder`. Empty if Git refuses one."""
    flags = ("-z", "--full-name", "--cached", "--others", "--exclude-standard")
    return fields(repo.attempt("-C", folder, "ls-files", *flags, "--", *pathspecs).stdout)


def matching_among(repo: Repo, folder: str, pathspecs: Iterable[str], paths: Iterable[str]) -> list[str]:
    """As `matching`, among paths that Git does not list here, such as a submodule's. They go into a scratch index."""
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        entries = listing(f"{REGULAR[0]} {blob_id(b'')}\t{path}" for path in paths)
        repo.attempt("update-index", "--no-split-index", "-z", "--index-info", stdin=entries, env=env)
        return fields(repo.attempt("-C", folder, "ls-files", "-z", "--full-name", "--", *pathspecs, env=env).stdout)
