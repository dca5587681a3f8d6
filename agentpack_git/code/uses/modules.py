"""From an import, as it is written, to the files that it may name. No build tool is asked."""

import posixpath
import re
import sys
from functools import cached_property

from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.uses.dialects import ECMASCRIPT
from agentpack_git.code.uses.ecmascript_modules import EcmascriptModules
from agentpack_git.code.uses.folders import Folders, nearest
from agentpack_git.code.uses.meanings import Foreign, Imported, Module

_PYTHON_ENDINGS = (".py", ".pyi", "/__init__.py", "/__init__.pyi")


class Modules:
    def __init__(self, folders: Folders) -> None:
        self.ecmascript = EcmascriptModules(folders)
        self._folders = folders
        self._found: dict[tuple[str, str, str], list[Imported]] = {}

    def imported(self, importer: ParsedFile, written: str) -> list[Imported]:
        folder = posixpath.dirname(importer.path)
        key = (folder, importer.language, written)
        if key not in self._found:
            if importer.language in ECMASCRIPT:
                self._found[key] = self.ecmascript.imported(folder, written)
            elif importer.language == "python":
                self._found[key] = self._python(folder, written)
            else:
                self._found[key] = [self._go(written) if importer.language == "go" else None]
        return self._found[key]

    def submodule(self, parent: Module, name: str) -> Module | None:
        return None if parent.folder is None else self._python_at(posixpath.join(parent.folder, name))

    @cached_property
    def crates(self) -> set[str]:
        """The words with which a Rust path to another crate or module stays in the repository."""
        folders = (posixpath.dirname(path) for path in self._folders.named("Cargo.toml"))
        return {"crate", "self", "super", *(posixpath.basename(folder).replace("-", "_") for folder in folders)}

    def _python(self, folder: str, written: str) -> list[Imported]:
        tail = written.lstrip(".").replace(".", "/")
        if dots := len(written) - len(written.lstrip(".")):
            return [self._python_at(posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1), tail)))]
        roots = self._folders.roots(tail, _PYTHON_ENDINGS)
        # An absolute import seldom begins inside a package. Among several roots, only `sys.path` decides for certain.
        if outside := [root for root in roots if f"{root}__init__.py" not in self._folders]:
            root = nearest(folder, outside)
            module = None if root is None else self._python_at(root + tail)
            return [module] if len(roots) == 1 else [module, None]
        top = tail.partition("/")[0]
        is_ours = roots or any(f"/{top}/" in f"/{other}/" for other in self._folders.by_folder)
        if is_ours and top not in sys.stdlib_module_names:
            return [self._python_at(tail)]
        return [Foreign(written, is_module=True)]

    def _python_at(self, stem: str) -> Module | None:
        stem = "" if stem == "." else stem
        paths = tuple(path for ending in _PYTHON_ENDINGS if (path := (stem + ending).lstrip("/")) in self._folders)
        return Module(paths, stem) if paths or stem in self._folders.by_folder else None

    def _go(self, written: str) -> Imported:
        by_folder = self._folders.by_folder
        for name, root in self._go_modules:
            if f"{written}/".startswith(f"{name}/"):
                folder = f"{root}{written.removeprefix(name)}".strip("/")
                return Module(tuple(path for path in by_folder.get(folder, ()) if path.endswith(".go")))
        is_standard = "." not in written.partition("/")[0] and written not in by_folder
        is_library = self._go_modules and f"vendor/{written}" not in by_folder
        return Foreign(written, is_module=True) if is_standard or is_library else None

    @cached_property
    def _go_modules(self) -> list[tuple[str, str]]:
        """The name and the folder of each Go module, the longest name first."""
        found = [
            (declared[1], posixpath.dirname(path))
            for path in self._folders.named("go.mod")
            if (declared := re.search(r'(?m)^module\s+"?([^\s"]+)', self._folders.files.text(path) or ""))
        ]
        return sorted(found, key=lambda module: -len(module[0]))
