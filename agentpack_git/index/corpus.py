"""The files that a pack may draw on: the work tree as it now stands, or one commit's tree."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from agentpack_git import config
from agentpack_git.git import history, objects, trees, worktree
from agentpack_git.git.changes import Change, between
from agentpack_git.git.repo import Repo
from agentpack_git.index import content, kinds, tracked
from agentpack_git.index.content import size_limit, text_of
from agentpack_git.index.ignore import Hidden, is_ignore_file, matcher
from agentpack_git.store.state import FOLDER
from agentpack_git.text import is_binary, is_utf8

_AS_STORED = "-stored"
"""Ends the content id of what a filter stored, such as ciphertext. In the work tree its id names the real text."""
_UNREAD = "stat-"
"""Begins the content id of a file that is known by its size and time alone."""
_LFS_POINTER = b"version https://git-lfs"
_CLOCK_TICK = 2.0
"""Seconds by which a file's time may lag the clock, on the coarsest file systems."""


@dataclass(frozen=True)
class Corpus:
    repo: Repo
    head: str | None
    branch: str | None
    past: bool
    """Read from the objects of `head`, and not from the work tree."""
    blobs: dict[str, str]
    """Path to content id, for every file that may be shown."""
    hidden: Hidden
    changes: dict[str, Change] = field(default_factory=dict)
    """Work in progress, against HEAD or `--since`."""
    dirty: dict[str, str] = field(default_factory=dict)
    """The content id of each file that differs from HEAD; "" for a deleted one."""
    listed: float = 0.0
    """The time just before the work tree was looked at."""
    base: str | None = None
    """With `--since`, the commit that `changes` are against."""
    exempt: tuple[str, ...] | None = None
    """The setting `unmasked`, where it has been read already."""
    is_confined: bool = False
    """Some untracked files were left out of `blobs` on purpose, so nothing may be read that is not listed there."""

    def visible(self, paths: Iterable[str], *commits: str) -> list[str]:
        """Those of `paths` that are not hidden. One that is gone is also judged by the rules in `commits`."""
        return _visible(self.hidden, paths, *commits, in_commit=self.head if self.past else None)

    def is_masked(self, path: str) -> bool:
        """Whether secrets are masked in this file: always, unless the user's own git setting exempts it."""
        return not self._is_exempt(path)

    @cached_property
    def _is_exempt(self) -> Callable[[str], bool]:
        return matcher(config.unmasked(self.repo) if self.exempt is None else self.exempt)

    def read(self, path: str) -> bytes | None:
        """The content that `blobs[path]` names, even if the file has changed since the corpus was listed.

        Whatever is filed under a content id must be read through this. None if the file is too large, unreadable or
        gone, or if it has changed and Git never stored what it held.
        """
        if self.past:
            return objects.read_blob(self.repo, self.blobs[path].removesuffix(_AS_STORED), size_limit(path))
        return self.confirmed(path, read_file(self.repo, path))

    def confirmed(self, path: str, data: bytes | None) -> bytes | None:
        """What `read` gives, for a caller that has read the work tree's file already."""
        data = self._as_listed(path, data)
        if data is None or is_utf8(data):
            return data
        # Git stores a file with this attribute as UTF-8, so it is read here as it would be from its blob.
        declared = self._converted.get(path, {}).get("working-tree-encoding", "")
        try:
            return data.decode(declared.upper().removesuffix("-BOM")).encode()
        except (LookupError, UnicodeError):
            return data

    def _as_listed(self, path: str, data: bytes | None) -> bytes | None:
        wanted = self.blobs.get(path)
        if data is None or wanted is None:
            return data
        if wanted.startswith(_UNREAD):
            return data if content_id(self.repo, path) == wanted else None
        if objects.blob_id(data) == wanted:
            # Its filter has not run, as in a locked git-crypt clone. Once it has, the same id names the real text.
            is_opaque = is_binary(data) or data.startswith(_LFS_POINTER)
            return None if is_opaque and path in self._converted and path not in self.dirty else data
        # Git may have converted the line ends as it checked the file out.
        if objects.blob_id(data.replace(b"\r\n", b"\n")) == wanted:
            return data
        if path in self._converted and path not in self.dirty:
            return data if self._is_checkout_of(wanted, path, data) else None
        return objects.read_blob(self.repo, wanted, size_limit(path))

    @cached_property
    def _converted(self) -> dict[str, dict[str, str]]:
        """The files that are meant to differ from their blobs, with the attributes that make them so."""
        return worktree.attributes(self.repo, self.blobs, "filter", "ident", "working-tree-encoding")

    def _is_checkout_of(self, blob: str, path: str, data: bytes) -> bool:
        # `git status` has vouched for a file that nothing has written since. Running its filter is much slower.
        with suppress(OSError):
            if os.lstat(f"{self.repo.root}/{path}").st_ctime < self.listed - _CLOCK_TICK:
                return True
        return worktree.staged_id(self.repo, path, data) == blob

    def text(self, path: str) -> str | None:
        return text_of(path, self.read(path))

    def encoding_note(self, path: str) -> str:
        return content.encoding_note(self.read(path) or b"") if path in self.blobs else ""

    def old_text(self, path: str) -> str | None:
        """A changed file as it was in the base commit."""
        old = self.changes[path].old
        return text_of(path, objects.read_blob(self.repo, old, size_limit(path))) if old else None


def read_file(repo: Repo, path: str) -> bytes | None:
    if (file := worktree.open_file(repo, path)) is None:
        return None
    with file:
        return file.read() if os.fstat(file.fileno()).st_size <= size_limit(path) else None


def content_id(repo: Repo, path: str) -> str:
    """The blob id of a file's bytes, a stand-in where they are not worth reading, or "" if it is no regular file."""
    try:
        found = os.lstat(f"{repo.root}/{path}")
    except OSError:
        return ""
    if not stat.S_ISREG(found.st_mode):
        return ""
    worth_reading = kinds.role(path) not in (kinds.BINARY, kinds.VENDORED)
    blob = worktree.content_id(repo, path, size_limit(path)) if worth_reading else None
    # With the inode, since an unpacked archive has many files of one size and time.
    return f"{_UNREAD}{found.st_size}-{found.st_mtime_ns}-{found.st_ino}" if blob is None else blob


def of_work_tree(repo: Repo, since: str | None = None, pending: worktree.PendingStatus | None = None) -> Corpus:
    """`pending` is for a caller that could start it earlier."""
    pending, hidden = pending or worktree.PendingStatus(repo), Hidden(repo)
    try:  # All that needs only the index is done meanwhile.
        entries, folders = tracked.read(repo)
        index = worktree.checked_out(repo, entries)
        left_out = hidden.among_existing(index.blobs, folders).union(filter(_is_own, index.blobs))
    finally:
        status = pending.wait()
    uncommitted = {change.path: change for change in status.changes}
    base = _parting(repo, since, status.head) if since and status.head else None
    changes = dict(uncommitted)
    for earlier in between(repo, base, status.head) if base and status.head else ():
        changes[earlier.path] = changes.get(earlier.path, earlier)._replace(old=earlier.old)
    hidden.follow([*uncommitted.values(), *changes.values()], *filter(None, [base]))
    shown = {path: changes[path] for path in _visible(hidden, changes)}
    if any(map(is_ignore_file, changes)):  # A new one may be spelled in a way that was not looked for.
        left_out |= hidden.among_existing(index.blobs, folders)
    dirty = {path: content_id(repo, path) for path in uncommitted if path in shown}
    blobs = index.blobs
    blobs |= dirty | {path: content_id(repo, path) for path in index.unwatched}
    gone = [path for path in (*dirty, *index.unwatched) if not blobs[path]]
    for path in left_out.union(gone, changes.keys() - shown):
        blobs.pop(path, None)
    return Corpus(repo, status.head, status.branch, False, blobs, hidden, shown, dirty, pending.began, base)


def of_commit(repo: Repo, commit: str, since: str | None = None) -> Corpus:
    blobs, hidden = trees.files(repo, commit), Hidden(repo)
    base = _parting(repo, since, commit) if since else None
    changes = {change.path: change for change in between(repo, base, commit)} if base else {}
    # What is hidden today was no less private before the rule was written, so the work tree's rules count too.
    hidden.among_existing(worktree.read_index(repo).blobs)
    hidden.follow(changes.values(), commit, *filter(None, [base]))
    shown = {path: blobs[path] for path in _visible(hidden, blobs, in_commit=commit)}
    if repo.config(r"^filter\."):
        shown |= {path: shown[path] + _AS_STORED for path in worktree.attributes(repo, shown, "filter")}
    changes = {path: changes[path] for path in _visible(hidden, changes, in_commit=commit)}
    return Corpus(repo, commit, None, True, shown, hidden, changes, base=base)


def _parting(repo: Repo, since: str, head: str) -> str:
    # From where the two parted, so that `--since main` does not count what happened on main meanwhile.
    return history.merge_base(repo, since, head) or since


def _visible(hidden: Hidden, paths: Iterable[str], *commits: str, in_commit: str | None = None) -> list[str]:
    """`in_commit` is the commit that the files are read from, whose rules hold for all of them."""
    paths = list(paths)
    left_out = hidden.among(paths, *commits)
    if in_commit and (rules := hidden.rules_in(in_commit)):
        left_out.update(filter(rules.hides, paths))
    return [path for path in paths if path not in left_out and not _is_own(path)]


def _is_own(path: str) -> bool:
    return path.startswith(f"{FOLDER}/")
