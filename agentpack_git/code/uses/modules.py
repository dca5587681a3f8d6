"""From an import, as written, to the files that it names. No build tool is asked, and no setting of one is read."""

import json
import posixpath
import re
import sys
from functools import cached_property

from agentpack_git.code.files import Files
from agentpack_git.code.symbols import SymbolFile
from agentpack_git.code.uses.dialects import ECMASCRIPT
from agentpack_git.code.uses.meanings import Foreign, Module

_PYTHON_ENDINGS = (".py", ".pyi", "/__init__.py", "/__init__.pyi")
_SCRIPT_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".vue", ".d.ts")
_SCRIPT_ENDINGS = ("", *_SCRIPT_EXTENSIONS, *(f"/index{extension}" for extension in _SCRIPT_EXTENSIONS))
_NODE_MODULES = frozenset(
    """assert buffer child_process crypto dns events fs http http2 https module net os path process querystring
    readline stream timers tls tty url util vm worker_threads zlib""".split()  # noqa: SIM905
)


class Modules:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._paths = files.corpus.blobs
        self._found: dict[tuple[str, str, str], Module | Foreign | None] = {}

    def imported(self, importer: SymbolFile, written: str) -> Module | Foreign | None:
        folder = posixpath.dirname(importer.path)
        key = (folder, importer.language, written)
        if key not in self._found:
            if importer.language in ECMASCRIPT:
                self._found[key] = self._script(folder, written)
            elif importer.language == "python":
                self._found[key] = self._python(folder, written)
            else:
                self._found[key] = self._go(written) if importer.language == "go" else None
        return self._found[key]

    def submodule(self, parent: Module, name: str) -> Module | None:
        return None if parent.folder is None else self._python_at(posixpath.join(parent.folder, name))

    def is_own_crate(self, root: str) -> bool:
        """Whether a Rust path that begins with this stays in the repository."""
        crates = (posixpath.basename(posixpath.dirname(path)).replace("-", "_") for path in self.named("Cargo.toml"))
        return root in ("crate", "self", "super", *crates)

    def beside(self, path: str) -> list[str]:
        """The files of the same folder and extension."""
        extension = posixpath.splitext(path)[1]
        return [other for other in self._by_folder[posixpath.dirname(path)] if other.endswith(extension)]

    def named(self, name: str) -> list[str]:
        """The files of this name, in any folder."""
        return self._by_name.get(name, [])

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._paths:
            found.setdefault(path.rpartition("/")[0], []).append(path)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._paths:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def _roots(self, tail: str, endings: tuple[str, ...]) -> set[str]:
        """The folders, each with its final slash, under which `tail` and one of the endings is a file."""
        tails = [tail + ending for ending in endings]
        return {
            path.removesuffix(whole)
            for whole in tails
            for path in self.named(posixpath.basename(whole))
            if f"/{path}".endswith(f"/{whole}")
        }

    def _python(self, folder: str, written: str) -> Module | Foreign | None:
        tail = written.lstrip(".").replace(".", "/")
        if dots := len(written) - len(written.lstrip(".")):
            return self._python_at(posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1), tail)))
        roots = self._roots(tail, _PYTHON_ENDINGS)
        # An absolute import does not begin inside a package.
        if outside := [root for root in roots if f"{root}__init__.py" not in self._paths]:
            nearest = _nearest(folder, outside)
            return None if nearest is None else self._python_at(nearest + tail)
        top = tail.partition("/")[0]
        if top not in sys.stdlib_module_names and (roots or any(f"/{top}/" in f"/{f}/" for f in self._by_folder)):
            return self._python_at(tail)
        return Foreign(written, is_module=True)

    def _python_at(self, stem: str) -> Module | None:
        stem = "" if stem == "." else stem
        paths = tuple(path for ending in _PYTHON_ENDINGS if (path := (stem + ending).lstrip("/")) in self._paths)
        return Module(paths, stem) if paths or stem in self._by_folder else None

    def _script(self, folder: str, written: str) -> Module | Foreign | None:
        if written.startswith("."):
            return self._script_at(posixpath.normpath(posixpath.join(folder, written)))
        package = "/".join(written.split("/")[: 2 if written.startswith("@") else 1])
        own, dependencies = self._packages
        if package in own:
            inner = written.removeprefix(package)
            places = (posixpath.join(own[package], base) + inner for base in ("src", "lib", "."))
            return next(filter(None, (self._script_at(posixpath.normpath(place)) for place in places)), None)
        if written.startswith("node:") or package in _NODE_MODULES or package in dependencies:
            return Foreign(written, is_module=True)
        # An alias such as `@/` or `~/` stands for some folder.
        tail = re.sub(r"^(?:[@~#]|\$(?=\w))/?", "", written)
        nearest = _nearest(folder, list(self._roots(tail, _SCRIPT_ENDINGS))) if "/" in written else None
        return None if nearest is None else self._script_at(nearest + tail)

    def _script_at(self, stem: str) -> Module | None:
        # TypeScript imports `a.ts` as `a.js`.
        for base in dict.fromkeys((stem, re.sub(r"\.[mc]?jsx?$", "", stem))):
            for ending in _SCRIPT_ENDINGS:
                if (path := (base + ending).removeprefix("./")) in self._paths:
                    return Module((path,))
        return None

    @cached_property
    def _packages(self) -> tuple[dict[str, str], set[str]]:
        """The folder of each package that the repository holds, and the names of those that they depend on."""
        own, dependencies = {}, set()
        for path in self.named("package.json"):
            try:
                manifest = json.loads(self._files.text(path) or "")
                for group in ("dependencies", "devDependencies", "peerDependencies"):
                    dependencies.update(manifest.get(group, ()))
                own[manifest.get("name", "")] = posixpath.dirname(path)
            except (ValueError, AttributeError, TypeError, RecursionError):
                continue
        return own, dependencies

    def _go(self, written: str) -> Module | Foreign | None:
        for name, root in self._go_modules:
            if f"{written}/".startswith(f"{name}/"):
                folder = f"{root}{written.removeprefix(name)}".strip("/")
                return Module(tuple(path for path in self._by_folder.get(folder, ()) if path.endswith(".go")))
        is_standard = "." not in written.partition("/")[0]
        is_vendored = f"vendor/{written}" in self._by_folder
        return Foreign(written, is_module=True) if is_standard or (self._go_modules and not is_vendored) else None

    @cached_property
    def _go_modules(self) -> list[tuple[str, str]]:
        """The name and the folder of each, the longest name first."""
        found = [
            (declared[1], posixpath.dirname(path))
            for path in self.named("go.mod")
            if (declared := re.search(r'(?m)^module\s+"?([^\s"]+)', self._files.text(path) or ""))
        ]
        return sorted(found, key=lambda module: -len(module[0]))


def _nearest(folder: str, roots: list[str]) -> str | None:
    """The root that shares most of its path with `folder`; None if there is none, or if two tie."""

    def closeness(root: str) -> tuple[int, bool]:
        return len(posixpath.commonpath([folder, root])), f"{folder}/".startswith(root)

    ranked = sorted(roots, key=closeness, reverse=True)
    return None if not ranked or (len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1])) else ranked[0]
