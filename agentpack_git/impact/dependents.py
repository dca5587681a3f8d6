"""Which files load another: by an import, or for data by its name in quotes."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from agentpack_git.code.files import Files
from agentpack_git.code.outline import outline
from agentpack_git.code.uses.folders import Folders
from agentpack_git.code.uses.meanings import Module
from agentpack_git.code.uses.modules import Modules
from agentpack_git.impact.runners import language_of
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.shell.commands import joined

_MOST_STEPS = 3
"""Imports between a file and a test that depends on it. Beyond these, nearly every test depends on every file."""
_MOST_CHECKED = 40
"""Files whose imports are read in the search for one file's tests. Each has to be parsed."""


class Dependents:
    def __init__(self, files: Files) -> None:
        self._files, self._folders = files, Folders(files)
        self._modules = Modules(self._folders)
        self._imported: dict[str, set[str]] = {}

    def imports(self, importer: str, path: str) -> bool:
        """Whether an import in `importer` leads to that very file, and not just to one of its name."""
        if importer not in self._imported:
            self._imported[importer] = set(self._imported_by(importer))
        return path in self._imported[importer]

    def _imported_by(self, importer: str) -> Iterator[str]:
        for file in self._files.open([importer]):
            written = list(outline(importer, file.text).imports)
            if file.language == "python":  # `from shop import cart` may name a module.
                written += [f"{one.module.removesuffix('.')}.{one.part}" for _, one in file.bound() if one.module]
            for name in written:
                module, *others = self._modules.imported(file, name) or [None]
                if isinstance(module, Module) and not others:
                    yield from module.paths
                elif language_of(importer) not in ("py", "js", "go"):  # `Modules` knows only these.
                    yield from self._at_path(importer, name)

    def _at_path(self, user: str, written: str) -> list[str]:
        """The file that a path, or the dotted name of a class, stands for: from the user's folder, or the only one."""
        extension = kinds.extension(user)
        spellings = (written, f"{written}.{extension}", f"{written.replace('.', '/')}.{extension}")
        near = (joined(posixpath.dirname(user), spelling) for spelling in spellings)
        if found := [path for path in near if path in self._files.corpus.blobs]:
            return found[:1]
        tails = (re.sub(r"^[./]*/", "", spelling) for spelling in spellings)
        found = [root + tail for tail in set(tails) for root in self._folders.roots(tail, ("",))]
        return found if len(found) == 1 else []

    def _loads(self, user: str, path: str) -> bool:
        if kinds.is_program(path):
            return self.imports(user, path)
        quoted = rf"""["'`][^"'`\s]*?([\w./-]*{re.escape(posixpath.basename(path))})["'`]"""
        return any(path in self._at_path(user, name) for name in re.findall(quoted, self._files.text(user) or ""))

    def tests_of(self, path: str) -> Iterator[tuple[str, str, int]]:
        """The tests that load a file, the nearest first: each with the file that it loads itself, and its distance."""
        # Jest and Vitest put a file in `__mocks__` in the place of the module of its name.
        mocked = path.replace("__mocks__/", "")
        latest, seen, unchecked = list(dict.fromkeys((path, mocked))), {path, mocked}, _MOST_CHECKED
        for distance in range(1, _MOST_STEPS + 1):
            pairs = ((user, used) for used in latest for user in self._naming(used) if user not in seen)
            latest = []
            for user, used in islice(pairs, unchecked):
                unchecked -= 1
                if self._loads(user, used):
                    seen.add(user)
                    latest.append(user)
                    if kinds.role(user) == kinds.TEST:
                        yield user, used, distance

    def _naming(self, path: str) -> list[str]:
        """The programs that hold a file's name, tests first."""
        name = module_name(path) if kinds.is_program(path) else posixpath.basename(path)
        holders = filter(kinds.is_program, self._files.holding_word(name) if name else ())
        return sorted(holders, key=lambda holder: kinds.role(holder) != kinds.TEST)
