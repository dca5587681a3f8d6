"""The files that skills are made of, in the work tree or in a past commit.

The work tree is read directly, since `.claude/` is often ignored by Git. Links are followed while they stay inside the
repository. Credential files and what `.agentignore` hides do not exist here.
"""

import io
import os
import posixpath
import stat
from collections.abc import Iterator
from typing import BinaryIO

from agentpack_git import system
from agentpack_git.errors import TargetError
from agentpack_git.git.repo import Repo
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.ignore import Hidden
from agentpack_git.text import decode, is_binary, quote_path, with_line_feeds

MAX_BYTES = 1 << 20


class SkillFiles:
    """The work tree. Paths are relative to its root; a real one has no link in it."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._root = system.real_path(repo.root)
        self._hidden_files = Hidden(repo)

    def real(self, path: str, inside: str = "") -> str | None:
        """Where `path` leads, if that exists, may be shown, and lies in the real folder `inside`."""
        try:
            target = system.real_path(os.path.join(self._root, path))
            os.stat(target)
        except (OSError, ValueError):
            return None
        if not f"{target}/".startswith(system.joined(self._root, inside, "")):
            return None
        real = target[len(self._root) + 1 :]
        end = "/" if os.path.isdir(target) else ""
        if (
            ".git" in real.lower().split("/")
            or self._hidden(real + end)
            or self._hidden(posixpath.normpath(path) + end)
        ):
            return None
        return real

    def listing(self, folder: str) -> list[tuple[str, str, bool]]:
        """(name, real path, whether it is a folder) for what a real folder holds, by name."""
        try:
            entries = sorted(os.scandir(f"{self._root}/{folder}"), key=lambda entry: entry.name)
        except OSError:
            return []
        found = []
        for entry in entries:
            path = f"{folder}/{entry.name}"
            if entry.is_symlink():
                if real := self.real(path):
                    found.append((entry.name, real, entry.is_dir()))
            elif entry.name != ".git" and not self._hidden(f"{path}/" if entry.is_dir() else path):
                found.append((entry.name, path, entry.is_dir()))
        return found

    def stamped(self, path: str) -> tuple[str, str] | None:
        """The real path of a regular file in a real folder, and a stamp that changes whenever the file does."""
        try:
            found = os.lstat(f"{self._root}/{path}")
        except (OSError, ValueError):
            return None
        if stat.S_ISLNK(found.st_mode):
            return self.stamped(real) if (real := self.real(path)) else None
        if not stat.S_ISREG(found.st_mode) or self._hidden(path):
            return None
        return path, f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"

    def escapes(self, path: str) -> bool:
        """Whether `path` is a link that leads nowhere, or out of the repository."""
        full = f"{self._root}/{path}"
        return os.path.islink(full) and not (
            os.path.exists(full) and system.real_path(full).startswith(f"{self._root}/")
        )

    def open(self, path: str) -> BinaryIO:
        """A real file, unbuffered: no byte is read that was not asked for."""
        if not self.stamped(path):
            raise _unreadable(path, "not a regular file")
        try:
            return open(f"{self._root}/{path}", "rb", buffering=0)
        except OSError as error:
            raise _unreadable(path, str(error.strerror)) from error

    def text(self, path: str) -> str:
        """A real file's text, not yet masked."""
        with self.open(path) as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise _unreadable(path, f"larger than the limit of {MAX_BYTES >> 20} MB")
        if is_binary(data):
            raise _unreadable(path, "a binary file")
        return with_line_feeds(decode(data))

    def below(self, folder: str, depth: int = 6) -> Iterator[str]:
        """The files in a real folder and below it that do not lead out of it, relative to it."""
        for name, real, is_folder in self.listing(folder):
            if real.startswith(f"{folder}/") and not name.startswith(".") and name != "__pycache__":
                if not is_folder:
                    yield name
                elif depth:
                    yield from (f"{name}/{inner}" for inner in self.below(real, depth - 1))

    def _hidden(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        return bool(self._hidden_files.among_existing([path]))


class PastSkillFiles(SkillFiles):
    """A commit's tree. Nothing is taken from the work tree."""

    def __init__(self, corpus: Corpus, *tops: str) -> None:
        """Only the folders `tops` can be listed."""
        self.repo = corpus.repo
        self._corpus = corpus
        self._folders: dict[str, dict[str, bool]] = {}
        for path in corpus.blobs:
            is_folder = False
            while path.startswith(tops):
                path, _, name = path.rpartition("/")
                self._folders.setdefault(path, {})[name] = is_folder
                is_folder = True

    def real(self, path: str, inside: str = "") -> str | None:
        path = posixpath.normpath(path)
        exists = path in self._folders or path in self._corpus.blobs
        return path if exists and f"{path}/".startswith(posixpath.join(inside, "")) else None

    def listing(self, folder: str) -> list[tuple[str, str, bool]]:
        return [(name, f"{folder}/{name}", kind) for name, kind in sorted(self._folders.get(folder, {}).items())]

    def stamped(self, path: str) -> tuple[str, str] | None:
        return (path, self._corpus.blobs[path]) if path in self._corpus.blobs else None

    def escapes(self, path: str) -> bool:
        return False

    def open(self, path: str) -> BinaryIO:
        if not self.stamped(path) or (data := self._corpus.read(path)) is None:
            raise _unreadable(path, "absent, or too large")
        return io.BytesIO(data)


def _unreadable(path: str, why: str) -> TargetError:
    return TargetError(f"{quote_path(path)}: cannot be shown: {why}", "use the file itself, or correct it")
