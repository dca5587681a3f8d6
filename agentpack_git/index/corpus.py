"""The files that a pack may draw on: the work tree as it now stands, or one commit's tree."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO

from agentpack_git.git import history, objects, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git.worktree import Change
from agentpack_git.index import kinds
from agentpack_git.index.content import text_of
from agentpack_git.index.ignore import NAME, Ignore, is_ignore_file
from agentpack_git.redact import is_credential_file
from agentpack_git.store.state import FOLDER
from agentpack_git.text import decode

MAX_FILE_BYTES = 4 << 20
"""A larger file is known by its path alone; `retrieve` still serves its lines by range."""
_AS_STORED = "-stored"
"""Ends the content id of what a filter stored, such as ciphertext. In the work tree its id names the real text."""


@dataclass(frozen=True)
class Corpus:
    repo: Repo
    head: str | None
    branch: str | None
    past: bool
    """Read from the objects of `head`, and not from the work tree."""
    blobs: dict[str, str]
    """Path to content id, for every file that may be shown."""
    changes: dict[str, Change] = field(default_factory=dict)
    """Work in progress, against HEAD or `--since`."""
    dirty: dict[str, str] = field(default_factory=dict)
    """The content id of each file that differs from HEAD; "" for a deleted one."""
    rules: tuple[Ignore, ...] = ()

    def visible(self, paths: Iterable[str]) -> list[str]:
        """Those of `paths`, present or not, that are neither credentials nor hidden by `.agentignore`."""
        return _visible(paths, *self.rules)

    def read(self, path: str) -> bytes | None:
        """None if the file is too large, unreadable or gone."""
        if self.past:
            return objects.read_blob(self.repo, self.blobs[path].removesuffix(_AS_STORED), MAX_FILE_BYTES)
        return read_file(self.repo, path)

    def text(self, path: str) -> str | None:
        return text_of(path, self.read(path))

    def old_text(self, path: str) -> str | None:
        """A changed file as it was in the base commit."""
        old = self.changes[path].old
        return text_of(path, objects.read_blob(self.repo, old, MAX_FILE_BYTES)) if old else None


def open_file(repo: Repo, path: str) -> BinaryIO | None:
    """A regular file of the work tree. A link may lead outside it, and a pipe would block."""
    try:
        descriptor = os.open(f"{repo.root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return open(descriptor, "rb")
    os.close(descriptor)
    return None


def read_file(repo: Repo, path: str) -> bytes | None:
    if (file := open_file(repo, path)) is None:
        return None
    with file:
        return file.read() if os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES else None


def content_id(repo: Repo, path: str) -> str:
    """The blob id of a file's bytes, a stand-in where they are not worth reading, or "" if it is no regular file."""
    try:
        found = os.lstat(f"{repo.root}/{path}")
    except OSError:
        return ""
    if not stat.S_ISREG(found.st_mode):
        return ""
    data = None if kinds.role(path) in (kinds.BINARY, kinds.VENDORED) else read_file(repo, path)
    return f"stat-{found.st_size}-{found.st_mtime_ns}" if data is None else objects.blob_id(data)


def ignore_rules(repo: Repo, paths: Iterable[str]) -> Ignore:
    """The work tree's rules, from the ignore files among `paths`. The top one counts even if Git ignores it."""
    texts = {}
    for path in {NAME, *filter(is_ignore_file, paths), *filter(is_ignore_file, os.listdir(repo.root))}:
        real = (repo.root / path).resolve()
        if real.is_relative_to(repo.root) and (data := read_file(repo, str(real.relative_to(repo.root)))):
            texts[path] = decode(data)
    return Ignore(texts)


def of_work_tree(repo: Repo, since: str | None = None) -> Corpus:
    status, index = worktree.status(repo), worktree.read_index(repo)
    blobs, changes = index.blobs, {change.path: change for change in status.changes}
    rules = ignore_rules(repo, (*blobs, *changes))
    changes = {path: changes[path] for path in _visible(changes, rules)}
    dirty = {path: content_id(repo, path) for path in changes}
    blobs |= dirty | {path: content_id(repo, path) for path in index.unwatched}
    if since and status.head:
        earlier = {change.path: change for change in _committed(repo, since, status.head)}
        for path in _visible(earlier, rules):
            changes[path] = Change(path, changes.get(path, earlier[path]).state, earlier[path].old)
    shown = {path: blobs[path] for path in _visible(blobs, rules) if blobs[path]}
    return Corpus(repo, status.head, status.branch, False, shown, changes, dirty, (rules,))


def of_commit(repo: Repo, commit: str, since: str | None = None) -> Corpus:
    blobs = worktree.read_tree(repo, commit)
    then = {path: decode(objects.read_blob(repo, blobs[path]) or b"") for path in blobs if is_ignore_file(path)}
    # What is hidden today was no less private before the rule was written.
    rules = Ignore(then), ignore_rules(repo, worktree.read_index(repo).blobs)
    changes = {change.path: change for change in _committed(repo, since, commit)} if since else {}
    shown = {path: blobs[path] for path in _visible(blobs, *rules)}
    if repo.config(r"^filter\."):
        shown |= {path: shown[path] + _AS_STORED for path in worktree.attributes(repo, shown, "filter")}
    changes = {path: changes[path] for path in _visible(changes, *rules)}
    return Corpus(repo, commit, None, True, shown, changes, {}, rules)


def _committed(repo: Repo, since: str, head: str) -> list[Change]:
    # From where the two parted, so that `--since main` does not count what happened on main meanwhile.
    return worktree.changes_between(repo, history.merge_base(repo, since, head) or since, head)


def _visible(paths: Iterable[str], *rules: Ignore) -> list[str]:
    shown = [path for path in paths if not is_credential_file(path) and not path.startswith(f"{FOLDER}/")]
    for ignore in filter(None, rules):
        shown = [path for path in shown if not ignore.hides(path)]
    return shown
