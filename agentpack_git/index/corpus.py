"""The files that an answer may draw on: the work tree as it now stands, or one commit's tree."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

from agentpack_git import config, system
from agentpack_git.git import history, objects, submodules, trees, worktree
from agentpack_git.git.changes import Change, between
from agentpack_git.git.repo import Repo
from agentpack_git.index import content, kinds
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.content import LFS_POINTER, size_limit, text_of
from agentpack_git.index.ignore import Hidden, folders_of, is_ignore_file, matcher
from agentpack_git.store.state import FOLDER
from agentpack_git.text import is_binary, is_utf8

MOST_BEYOND = 20_000
"""How many files `Corpus.widened` may add. No index covers them, and reading so many takes a second or two."""
_OWN = f"{FOLDER}/"
"""Our own folder, which is never part of a corpus, even if someone commits it."""
_UNREAD = "stat-"
"""This begins the content id of a file that is known by its size and time alone."""
_CLOCK_TICK = 2.0
"""Seconds by which a file's time may lag the clock, on the coarsest file systems."""
_LARGE_INDEX = 1 << 16
"""Bytes of Git's index, or about 700 files. From this size on, our cache lists the files sooner than Git does."""


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    repo: Repo
    head: str | None
    branch: str | None
    past: bool
    """Whether the files are read from the objects of `head`, and not from the work tree."""
    blobs: dict[str, str]
    """The content id of every file that may be shown, by path."""
    hidden: Hidden
    changes: dict[str, Change] = field(default_factory=dict)
    """The work in progress, against HEAD or `--since`."""
    dirty: dict[str, str] = field(default_factory=dict)
    """The content id of each file that differs from HEAD, or "" for a deleted one."""
    listed: float = 0.0
    """The time just before the work tree was looked at."""
    base: str | None = None
    """With `--since`, the commit that `changes` are against."""
    absent: dict[str, str] = field(default_factory=dict)
    """The blob of each tracked file that a sparse checkout leaves out. Hidden files may be among them."""
    repositories: tuple[str, ...] = ()
    """The folders of submodules and nested repositories, each with a slash at its end."""
    inner: "dict[str, Corpus]" = field(default_factory=dict)
    """The repositories whose files `widened` has added to `blobs`, by folder."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The folders that `widened` could not add, each with the reason."""
    exempt: tuple[str, ...] | None = None
    """The setting `unmasked`, where it has been read already."""
    is_confined: bool = False
    """Some untracked files were left out of `blobs` on purpose, so nothing may be read that is not listed there."""

    @cached_property
    def widened(self) -> "Corpus":
        """The corpus with the files outside a sparse checkout, and with those of the repositories inside it."""
        if self.inner or self.skipped or not (self.absent or self.repositories):
            return self
        added, inner, skipped = {}, {}, {}
        if len(outside := self.visible(self.absent)) <= MOST_BEYOND:
            added = {path: self.absent[path] for path in outside}
        else:
            tops = ("".join(path.partition("/")[:2]) for path in outside)
            skipped = dict.fromkeys(tops, "too many files outside the sparse checkout")
        for folder in self.visible(self.repositories):
            if not submodules.is_checked_out(self.repo, folder):
                skipped[folder] = "not checked out"
            elif (repo := submodules.at(self.repo, folder)).common_dir == self.repo.common_dir:
                continue  # Another work tree of this repository holds only other versions of the same files.
            elif len(added) + len(worktree.index_entries(repo).blobs) > MOST_BEYOND:
                skipped[folder] = "too many files, so search from inside it"
            else:
                inner[folder] = corpus = of_work_tree(repo).widened
                own = {folder + path: blob for path, blob in corpus.blobs.items()}
                added |= {path: own[path] for path in sorted(own.keys() - self.hidden.among_existing(own))}
                skipped |= {folder + path: reason for path, reason in corpus.skipped.items()}
        return replace(self, blobs=self.blobs | added, repositories=(), inner=inner, skipped=skipped)

    @cached_property
    def keys(self) -> dict[str, str]:
        """What the cache files each path's text under, in the order of `blobs`.

        That is its content id, unless a filter stands between the blob and the file. A filter can start to give
        other text for the same blob, as on `git-crypt unlock`, so such a file goes by its size and time as well.
        """
        own = {path: self.blobs[path] + _stamp(self.repo, path) for path in self._filtered if path in self.blobs}
        for folder, corpus in self.inner.items():
            own |= {folder + path: key for path, key in corpus.keys.items() if folder + path in self.blobs}
        return self.blobs | own if own else self.blobs

    def __getstate__(self) -> dict[str, object]:
        """What a worker process gets: the fields, and which files have filters. It works the rest out anew."""
        return {name: getattr(self, name) for name in (*self.__dataclass_fields__, "_filtered")}

    def spelled(self, path: str) -> str:
        """Git's name for the file or folder at `path`.

        On a Mac that may differ from the disk's: Git composes accents, and overlooks a change of case.
        """
        place = f"{self.repo.root}/{path}"
        if path in self.blobs or not os.path.exists(place) or any(one.startswith(f"{path}/") for one in self.blobs):
            return path
        wanted, depth = f"{system.folded(path)}/", path.count("/") + 1
        within = (known for known in self.blobs if f"{system.folded(known)}/".startswith(wanted))
        for name in sorted({"/".join(known.split("/")[:depth]) for known in within}):
            with suppress(OSError):
                if os.path.samefile(place, f"{self.repo.root}/{name}"):
                    return name
        return path

    def visible(self, paths: Iterable[str], *commits: str) -> list[str]:
        """Those of `paths` that are not hidden. One that is gone is also judged by the rules in `commits`."""
        return _visible(self.hidden, paths, *commits, in_commit=self.head if self.past else None)

    def is_masked(self, path: str) -> bool:
        """Whether secrets are masked in this file: always, unless the user's own git setting exempts it."""
        return not self._is_exempt(path)

    def text(self, path: str) -> str | None:
        return text_of(path, self.read(path))

    def old_text(self, path: str) -> str | None:
        """A changed file as it was in the base commit."""
        old = self.changes[path].old
        return text_of(path, objects.read_blob(self.repo, old, size_limit(path))) if old else None

    def encoding_note(self, path: str) -> str:
        return content.encoding_note(self.read(path) or b"") if path in self.blobs else ""

    def read(self, path: str) -> bytes | None:
        """The content that `blobs[path]` names, even if the file has changed since the corpus was listed.

        Whatever is filed in the cache must be read through this. None if the file is too large, unreadable or gone,
        or if it has changed and Git never stored what it held.
        """
        return self.confirmed(path, self.unconfirmed(path))

    def unconfirmed(self, path: str) -> bytes | None:
        """A file's bytes as they are now. A search looks at these first, since it keeps few of the files."""
        if folder := submodules.holding(self.inner, path):
            return self.inner[folder].unconfirmed(path.removeprefix(folder))
        if path in self.absent and path in self._filtered:
            return None  # Its blob is not its text.
        if self.past or path in self.absent:
            return objects.read_blob(self.repo, self.blobs[path], size_limit(path))
        if (file := worktree.open_file(self.repo, path)) is None:
            return None
        with file:
            return file.read() if os.fstat(file.fileno()).st_size <= size_limit(path) else None

    def confirmed(self, path: str, data: bytes | None) -> bytes | None:
        """What `read` gives, for a caller that has the unconfirmed bytes already."""
        if folder := submodules.holding(self.inner, path):
            return self.inner[folder].confirmed(path.removeprefix(folder), data)
        if self.past or data is None or (data := self._as_listed(path, data)) is None or is_utf8(data):
            return data
        # Git stores a file with this attribute as UTF-8, so it is read here as it would be from its blob.
        declared = self._converted.get(path, {}).get("working-tree-encoding", "")
        try:
            return data.decode(declared.upper().removesuffix("-BOM")).encode()
        except (LookupError, UnicodeError):
            return data

    def _as_listed(self, path: str, data: bytes) -> bytes | None:
        if (wanted := self.blobs.get(path)) is None:
            return data
        if wanted.startswith(_UNREAD):
            return data if content_id(self.repo, path) == wanted else None
        if objects.blob_id(data) == wanted:
            # Ciphertext or a pointer whose filter has not run, as in a locked git-crypt clone, is not the file's text.
            is_opaque = data.startswith(LFS_POINTER) or is_binary(data)
            return None if is_opaque and path in self._filtered and path not in self.dirty else data
        # Git may have converted the line ends as it checked the file out.
        if objects.blob_id(data.replace(b"\r\n", b"\n")) == wanted:
            return data
        if path in self._converted and path not in self.dirty:
            return data if self._is_checkout_of(wanted, path, data) else None
        return objects.read_blob(self.repo, wanted, size_limit(path))

    def _is_checkout_of(self, blob: str, path: str, data: bytes) -> bool:
        # `git status` has vouched for a file that nothing has written since. Running its filter is much slower.
        if worktree.is_untouched_since(self.repo, path, self.listed - _CLOCK_TICK):
            return True
        return worktree.staged_id(self.repo, path, data) == blob

    @cached_property
    def _filtered(self) -> set[str]:
        return set() if self.past else _filtered(self.repo, worktree.index_stamp(self.repo) or object())

    @cached_property
    def _converted(self) -> dict[str, dict[str, str]]:
        """The files that are meant to differ from their blobs, with the attributes that make them so."""
        return worktree.attributes(self.repo, self.blobs, "filter", "ident", "working-tree-encoding")

    @cached_property
    def _is_exempt(self) -> Callable[[str], bool]:
        return matcher(config.unmasked(self.repo) if self.exempt is None else self.exempt)


def of_work_tree(repo: Repo, since: str | None = None, pending: worktree.PendingStatus | None = None) -> Corpus:
    """`pending` is for a caller that could start `git status` earlier."""
    pending, hidden = pending or worktree.PendingStatus(repo), Hidden(repo)
    try:  # All that needs only the index is done while `git status` runs.
        entries, folders = _tracked(repo, worktree.index_stamp(repo) or object())
        index = worktree.checked_out(repo, entries)
        left_out = hidden.among_existing(index.blobs, folders) | {p for p in index.blobs if p.startswith(_OWN)}
    finally:
        status = pending.wait()
    uncommitted = {change.path: change for change in status.changes}
    base = _parting(repo, since, status.head) if since and status.head else None
    changes = dict(uncommitted)
    for earlier in between(repo, base, status.head) if base and status.head and base != status.head else ():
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
    absent = {path: blob for path, blob in entries.flagged.items() if path not in index.unwatched}
    repositories = (*(f"{path}/" for path in sorted(index.submodules)), *status.nested)
    return Corpus(
        repo, status.head, status.branch, False, blobs, hidden, shown, dirty, pending.began, base, absent, repositories
    )


def of_commit(repo: Repo, commit: str, since: str | None = None) -> Corpus:
    blobs, hidden = trees.files(repo, commit), Hidden(repo)
    base = _parting(repo, since, commit) if since else None
    changes = {change.path: change for change in between(repo, base, commit)} if base else {}
    # What is hidden today was no less private before the rule was written, so the work tree's rules count too.
    hidden.among_existing(worktree.read_index(repo).blobs)
    hidden.follow(changes.values(), commit, *filter(None, [base]))
    shown = {path: blobs[path] for path in _visible(hidden, blobs, in_commit=commit)}
    changes = {path: changes[path] for path in _visible(hidden, changes, in_commit=commit)}
    return Corpus(repo, commit, None, True, shown, hidden, changes, base=base)


def content_id(repo: Repo, path: str) -> str:
    """The blob id of a file's bytes, a stand-in where they are not worth reading, or "" if it is no regular file."""
    if not os.path.isfile(place := f"{repo.root}/{path}") or os.path.islink(place):
        return ""
    is_worth_reading = kinds.role(path) not in (kinds.BINARY, kinds.VENDORED)
    blob = worktree.content_id(repo, path, size_limit(path)) if is_worth_reading else None
    return _stamp(repo, path) if blob is None else blob


def _stamp(repo: Repo, path: str) -> str:
    """Changes whenever the file is written. It has the inode, since an archive has many files of one size and time."""
    try:
        found = os.lstat(f"{repo.root}/{path}")
    except OSError:
        return ""
    return f"{_UNREAD}{found.st_size}-{found.st_mtime_ns}-{found.st_ino}"


@lru_cache(maxsize=1)  # A server is asked again and again while the index stays as it is.
def _tracked(repo: Repo, stamp: object) -> tuple[worktree.Entries, Collection[str]]:
    """The entries of Git's index, and their folders. `stamp` differs whenever the index does."""

    def list_them() -> tuple[worktree.Entries, Collection[str]]:
        entries = worktree.index_entries(repo)
        return entries, folders_of((*entries.blobs, *entries.flagged))

    def pack() -> tuple[object, ...]:
        entries, folders = list_them()
        # Joined text loads many times quicker than a dict.
        return "\0".join(entries.blobs), " ".join(entries.blobs.values()), *entries[1:], "\0".join(folders)

    def recall(cache: Cache) -> tuple[worktree.Entries, Collection[str]]:
        paths, blobs, flagged, gitlinks, folders = cache.memo("tracked", repr(stamp), pack)
        watched = dict(zip(paths.split("\0"), blobs.split(), strict=False))
        return worktree.Entries(watched, flagged, gitlinks), folders.split("\0")

    return with_cache(repo, recall) if _is_large(stamp) else list_them()


@lru_cache(maxsize=1)  # A filter changes a file only as Git checks it out, and that changes the index too.
def _filtered(repo: Repo, stamp: object) -> set[str]:
    ask = partial(worktree.filtered, repo)
    return set(with_cache(repo, lambda cache: cache.memo("filtered", repr(stamp), ask)) if _is_large(stamp) else ask())


def _is_large(stamp: object) -> bool:
    return isinstance(stamp, worktree.Stamp) and stamp.size >= _LARGE_INDEX


def _parting(repo: Repo, since: str, head: str) -> str:
    """Where the two parted, so that `--since main` does not count what happened on main meanwhile."""
    return since if since == head else history.merge_base(repo, since, head) or since


def _visible(hidden: Hidden, paths: Iterable[str], *commits: str, in_commit: str | None = None) -> list[str]:
    """`in_commit` is the commit that the files are read from, whose rules hold for all of them."""
    paths = list(paths)
    left_out = hidden.among(paths, *commits)
    if in_commit and (rules := hidden.rules_in(in_commit)):
        left_out.update(filter(rules.hides, paths))
    return [path for path in paths if path not in left_out and not path.startswith(_OWN)]
