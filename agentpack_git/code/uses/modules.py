"""From an import, as it is written, to the files that it may name.

No build tool is asked. Of the settings, `tsconfig.json`, `jsconfig.json`, `package.json` and `go.mod` are read. Where a
file can only be guessed, the answer also holds None, so that the guess rules nothing out.
"""

import json
import posixpath
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from agentpack_git.agents.inserts import UneditableError, jsonc
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.searched_files import SearchedFiles
from agentpack_git.code.uses import Foreign, Imported, Module
from agentpack_git.code.uses.dialects import ECMASCRIPT

_PYTHON_ENDINGS = (".py", ".pyi", "/__init__.py", "/__init__.pyi")
_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".vue", ".d.ts")
_ENDINGS = ("", *_EXTENSIONS, *(f"/index{extension}" for extension in _EXTENSIONS))
_NODE_MODULES = re.compile(
    "node:.*|assert|buffer|child_process|crypto|dns|events|fs|http2?|https|module|net|os|path|process|querystring"
    "|readline|stream|timers|tls|tty|url|util|vm|worker_threads|zlib"
)
_CONFIG = re.compile(r"[jt]sconfig[\w.-]*\.json$")
_BUILD_FOLDER = re.compile(r"^(?:\./)?(?:(?:dist|lib|build|out|esm?|cjs|types|src)/)*")
_Table = dict[str, Any]


class Folders:
    """The repository's paths, by folder and by file name."""

    def __init__(self, files: SearchedFiles) -> None:
        self.files = files
        self._roots: dict[tuple[str, tuple[str, ...]], set[str]] = {}

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        return self._grouped(0)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return self._grouped(2)

    def _grouped(self, part: int) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for path in self.files.corpus.blobs:
            groups.setdefault(path.rpartition("/")[part], []).append(path)
        return groups

    @cached_property
    def has_kotlin(self) -> bool:
        return any(name.endswith(".kt") for name in self._by_name)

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
        if (tail, endings) not in self._roots:
            ends = [tail + ending for ending in endings]
            paths = ((path, end) for end in ends for path in self.named(posixpath.basename(end)) if path.endswith(end))
            roots = (path.removesuffix(end) for path, end in paths)
            self._roots[tail, endings] = {root for root in roots if not root or root.endswith("/")}
        return self._roots[tail, endings]


def above(folder: str) -> list[str]:
    """The folder itself and each one around it, the nearest first. The top is ""."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def _nearest(folder: str, roots: Collection[str]) -> str | None:
    """The root that shares most of its path with `folder`; None if there is none, or if two tie."""

    def closeness(root: str) -> tuple[int, bool]:
        return len(posixpath.commonpath([folder, root])), f"{folder}/".startswith(root)

    ranked = sorted(roots, key=closeness, reverse=True)
    return None if not ranked or (len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1])) else ranked[0]


class EcmascriptModules:
    """The imports of JavaScript and TypeScript. A bundler's settings are code, and are not read."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._options: dict[str, _Table] = {}

    def imported(self, folder: str, written: str) -> list[Imported]:
        """What a file in `folder` may get by importing `written`."""
        if written.startswith("."):
            stem = _joined(folder, written)
            is_package = posixpath.join(stem, "package.json") in self._folders
            return (self._in_package(stem, ".") if is_package else self._at(stem)) or [None]
        if found := self._by_config(folder, written):
            return found
        if written.startswith("#") and (home := next(filter(self._manifests.get, above(folder)), None)) is not None:
            found = self._built(home, _mapped(self._manifests[home].get("imports"), written))
        package = "/".join(written.split("/")[: 2 if written.startswith("@") else 1])
        for home in self._homes.get(package, ()):
            found += self._in_package(home, "." + written.removeprefix(package)) or [None]
        if found:
            return list(dict.fromkeys(found))
        if _NODE_MODULES.fullmatch(package) or package in self._homes:
            return [Foreign(written, is_module=True)]
        # An alias such as `@/` or `$lib/` stands for some folder.
        tail = re.sub(r"^(?:[@~#]|\$(?=\w))/?", "", written)
        root = _nearest(folder, self._folders.roots(tail, _ENDINGS)) if "/" in written else None
        return [None] if root is None else [*self._at(root + tail), None]

    def words_for(self, path: str) -> set[str]:
        """The words of which an import of this file holds at least one, unless it is just `.` or `..`."""
        folder, _, name = path.rpartition("/")
        stem = re.sub(r"(?:\.d)?\.\w+$", "", name)
        named = [(home, key) for home, found in self._manifests.items() for key in _table(found.get("imports"))]
        for package, homes in self._homes.items():
            named += [(home, package + key[1:]) for home in homes for key in self._exports(home)]
        for home, configs in self._configs.items():
            named += [(home, key) for config in configs for key in _table(self._options_of(config).get("paths"))]
        leading_here = [key for home, key in named if Module((path,)) in self.imported(home, key)]
        is_entry = stem == "index" or folder in self._manifests
        return {stem, *map(posixpath.basename, [*leading_here, folder if is_entry else ""])} - {""}

    def _at(self, stem: str) -> list[Imported]:
        # TypeScript imports `a.ts` as `a.js`.
        bases = (stem, re.sub(r"(?:\.d)?\.[mc]?[jt]sx?$", "", stem))
        paths = ((base + ending).lstrip("/") for base in bases for ending in _ENDINGS)
        return next(([Module((path,))] for path in paths if path in self._folders), [])

    def _by_config(self, folder: str, written: str) -> list[Imported]:
        """By `paths` and `baseUrl`. A folder's configs all count, since they may divide its files between them."""
        found: list[Imported] = []
        for home in above(folder):
            for options in map(self._options_of, self._configs.get(home, ())):
                base = str(options.get("baseUrl", options.get("pathsFolder", "")))
                tails = _mapped(options.get("paths"), written) + ([written] if "baseUrl" in options else [])
                stems = (_joined(base, tail.replace("${configDir}", f"/{home}")) for tail in tails)
                found += next(filter(None, map(self._at, stems)), [])
            if found:
                break
        return list(dict.fromkeys(found))

    def _options_of(self, path: str) -> _Table:
        """A config's `compilerOptions`, with those that it extends. Their folders are given from the top."""
        if path not in self._options:
            options = self._options.setdefault(path, {})  # A config that extends itself then finds nothing more.
            folder, config = posixpath.dirname(path), {}
            with suppress(UneditableError):
                config = _table(jsonc.get(self._folders.files.text(path) or ""))
            for parent in _strings(config.get("extends")):
                options |= next((self._options_of(found) for found in self._extended(folder, parent)), {})
            own = _table(config.get("compilerOptions"))
            if "paths" in own:
                options |= {"paths": own["paths"], "pathsFolder": folder}
            if isinstance(own.get("baseUrl"), str):
                options["baseUrl"] = _joined(folder, own["baseUrl"])
        return self._options[path]

    def _extended(self, folder: str, written: str) -> Iterator[str]:
        stems = [_joined(folder, written)]
        for package, homes in self._homes.items():
            if f"{written}/".startswith(f"{package}/"):
                inner = "." + written.removeprefix(package)
                stems += [
                    _joined(home, tail) for home in homes for tail in (*_mapped(self._exports(home), inner), inner)
                ]
        paths = (stem + ending for stem in stems for ending in ("", ".json", "/tsconfig.json"))
        return (path for path in paths if path in self._folders)

    def _in_package(self, home: str, inner: str) -> list[Imported]:
        return self._built(home, _mapped(self._exports(home), inner))

    def _exports(self, home: str) -> _Table:
        """A package's `exports` as a table by subpath, or what older packages say in its place."""
        manifest = self._manifests.get(home, {})
        if exports := manifest.get("exports"):
            return exports if any(key.startswith(".") for key in _table(exports)) else {".": exports}
        entries = [manifest.get(key) for key in ("source", "module", "main", "browser", "types")]
        return {".": entries if any(entries) else "./index", "./*": "./*"}

    def _built(self, home: str, targets: list[str]) -> list[Imported]:
        """The files that a package points at. For build output, the file of the same name in `src/` is a guess."""
        found = [module for target in targets for module in self._at(_joined(home, target))]
        for target in targets:
            source = self._at(_joined(home, _BUILD_FOLDER.sub("src/", target)))
            if not (source or self._at(_joined(home, target))) or (source and source[0] not in found):
                found += [*source, None]
        return list(dict.fromkeys(found))

    @cached_property
    def _manifests(self) -> dict[str, _Table]:
        """Each `package.json`, by its folder."""
        found = {}
        for path in self._folders.named("package.json"):
            with suppress(ValueError, RecursionError):
                found[posixpath.dirname(path)] = _table(json.loads(self._folders.files.text(path) or ""))
        return found

    @cached_property
    def _homes(self) -> dict[str, set[str]]:
        """For each package that is named anywhere, its folders in the repository. A library has none."""
        homes: dict[str, set[str]] = {}
        for folder, manifest in self._manifests.items():
            homes.setdefault(str(manifest.get("name")), set()).add(folder)
        for folder, manifest in self._manifests.items():
            for group in ("dependencies", "devDependencies", "peerDependencies"):
                for name, version in _table(manifest.get(group)).items():
                    found = homes.setdefault(name, set())
                    if link := re.match(r"(?:file:|link:|portal:|workspace:(?=\.))(.+)", str(version)):
                        found.add(_joined(folder, link[1]))
                    elif renamed := re.match(r"(?:npm|workspace):(.[^@]*)", str(version)):
                        found |= homes.get(renamed[1], set())
        return homes

    @cached_property
    def _configs(self) -> dict[str, list[str]]:
        """The paths of the configs in each folder."""
        found: dict[str, list[str]] = {}
        for path in self._folders.matching(_CONFIG):
            found.setdefault(posixpath.dirname(path), []).append(path)
        return found


def _mapped(table: Any, written: str) -> list[str]:
    """The targets under the key that is `written`, or else under the longest pattern with a `*` that matches it."""
    for key in sorted(_table(table), key=lambda key: (key != written, -key.find("*"), -len(key))):
        if match := re.fullmatch(re.escape(key).replace(r"\*", "(.*)", 1), written):
            return [target.replace("*", "".join(match.groups())) for target in _strings(table[key])]
    return []


def _strings(value: Any) -> list[str]:
    """All strings in a value. Which condition of an export applies depends on who runs the code, so all count."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for one in inner for text in _strings(one)]


def _table(value: Any) -> _Table:
    return value if isinstance(value, dict) else {}


def _joined(folder: str, tail: str) -> str:
    return posixpath.normpath(posixpath.join(folder, tail)).lstrip("/").removesuffix(".")


class Modules:
    """The imports of all languages in which they name files."""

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
            root = _nearest(folder, outside)
            module = None if root is None else self._python_at(root + tail)
            return [module] if len(roots) == 1 else [module, None]
        top = tail.partition("/")[0]
        is_a_folder = (f"/{top}/" in f"/{other}/" for other in self._folders.by_folder)
        if top not in sys.stdlib_module_names and (roots or any(is_a_folder)):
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
