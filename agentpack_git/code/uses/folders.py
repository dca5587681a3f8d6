"""The repository's paths, looked up by folder and by file name, as the resolution of imports needs them."""

import posixpath
import re
from collections.abc import Collection

from agentpack_git.code.searched_files import SearchedFiles


class Folders:
    def __init__(self, files: SearchedFiles) -> None:
        self.files = files
        self.by_folder: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in files.corpus.blobs:
            folder, _, name = path.rpartition("/")
            self.by_folder.setdefault(folder, []).append(path)
            self._by_name.setdefault(name, []).append(path)
        self.has_kotlin = any(name.endswith(".kt") for name in self._by_name)

    def __contains__(self, path: str) -> bool:
        return path in self.files.corpus.blobs

    def beside(self, path: str) -> list[str]:
        """The files of the same folder and extension."""
        extension = posixpath.splitext(path)[1]
        return [other for other in self.by_folder[posixpath.dirname(path)] if other.endswith(extension)]

    def named(self, name: str) -> list[str]:
        """The files of this name, in any folder."""
        return self._by_name.get(name, [])

    def matching(self, name: re.Pattern[str]) -> list[str]:
        return [path for found in filter(name.match, self._by_name) for path in self._by_name[found]]

    def roots(self, tail: str, endings: tuple[str, ...]) -> set[str]:
        """The folders, each with its final slash, under which `tail` with one of the endings is a file."""
        return {
            path.removesuffix(tail + ending)
            for ending in endings
            for path in self.named(posixpath.basename(tail + ending))
            if f"/{path}".endswith(f"/{tail}{ending}")
        }


def above(folder: str) -> list[str]:
    """The folder itself and each one around it, the nearest first. The top is ""."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def nearest(folder: str, roots: Collection[str]) -> str | None:
    """The root that shares most of its path with `folder`; None if there is none, or if two tie."""

    def closeness(root: str) -> tuple[int, bool]:
        return len(posixpath.commonpath([folder, root])), f"{folder}/".startswith(root)

    ranked = sorted(roots, key=closeness, reverse=True)
    return None if not ranked or (len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1])) else ranked[0]
