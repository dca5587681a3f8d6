"""What a bare name stands for, by scopes, imports and packages. This is the first of the resolver's three layers."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from agentpack_git.code import scopes
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.searched_files import SearchedFiles, word_pattern
from agentpack_git.code.uses import Declared, Foreign, Meaning, Module, Place, Type, Unbound
from agentpack_git.code.uses.dialects import dialect_of
from agentpack_git.code.uses.modules import Folders, Modules, above
from agentpack_git.index.terms import terms

T = TypeVar("T")

Roles = tuple[str, ...]
"""The roles of the bindings that a name can mean where it stands."""
TYPES: Roles = (scopes.TYPE, scopes.GENERIC, scopes.IMPORT)
UNCALLED: Roles = (*TYPES, scopes.VARIABLE)
CALLED: Roles = (scopes.CALLABLE, scopes.IMPORT)
ANY: Roles = (*UNCALLED, scopes.CALLABLE)

_MAX_DEPTH = 30
"""Questions that wait for one another. A deeper one is answered with "unknown", long before Python's stack is full."""
_MAX_BINDINGS = 40
"""Bindings of one name in one scope that are followed. Without a limit, each use would go through thousands."""
_DECLARING = re.compile(
    r"\b(?:as|class|const|enum|fn|fun|interface|object|record|static|struct|trait|type|typealias|using|va[lr]) "
    r"(?:<.*?> )?(?:[\w<>?]+\.)?\Z"
)


class Names(ABC):
    def __init__(self, files: SearchedFiles) -> None:
        self.files = files
        self.folders = Folders(files)
        self.modules = Modules(self.folders)
        self._known: dict[tuple[Any, ...], list[Any]] = {}
        self._declarations: dict[tuple[ParsedFile, str], dict[int | str, list[Declared]]] = {}
        self._required: dict[ParsedFile, dict[int, list[str]]] = {}
        self._depth = 0

    @abstractmethod
    def _followed(self, declared: Declared) -> list[Meaning]:
        """What an import leads to. Any other binding stands for itself."""

    @abstractmethod
    def _own_members(self, owner: Type, name: str, roles: Roles) -> list[Meaning]:
        """The nearest declarations up its inheritance. Empty if there is none, and nothing unknown on the way."""

    @abstractmethod
    def _inside(self, outer: Sequence[Meaning], name: str, roles: Roles) -> list[Meaning]:
        """What `outer.name` stands for."""

    def _once(self, key: tuple[Any, ...], work: Callable[[], list[T]], meanwhile: Sequence[T]) -> list[T]:
        """Work something out once. A question that depends on itself gets `meanwhile` for an answer."""
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return [None]  # type: ignore[list-item]
            self._known[key] = list(meanwhile)
            self._depth += 1
            try:
                self._known[key] = work()
            finally:
                self._depth -= 1
        return self._known[key]

    def declared_at(self, place: Place) -> Declared | None:
        """What the name at this place declares, if that is what it does there."""
        return next(iter(self._declared(place.file, place.name, f"@{place.start}", ANY)), None)

    def _declared(self, file: ParsedFile, name: str, home: int | str, roles: Roles) -> list[Declared]:
        """A name's bindings in a scope, for a type that they stand outside of (by its name), or at "@offset"."""
        if (file, name) not in self._declarations:
            homes = self._declarations[file, name] = {}
            for binding in file.bindings(name):
                declared = Declared(file, name, binding)
                homes.setdefault(declared.owner_name if binding.owner else binding.scope, []).append(declared)
                homes[f"@{binding.offset}"] = [declared]
        found = self._declarations[file, name].get(home, [])[: _MAX_BINDINGS + 1]
        return [declared for declared in found if declared.binding.role in roles]

    def _all_followed(self, found: Sequence[Declared]) -> list[Meaning]:
        left_out = [None] if len(found) > _MAX_BINDINGS else []
        return [meaning for declared in found for meaning in self._followed(declared)] + left_out

    def _lookup(self, file: ParsedFile, name: str, offset: int, roles: Roles) -> list[Meaning]:
        """Look for a name from the scope at `offset` outwards."""
        dialect = dialect_of(file.language)
        innermost = index = file.scope_at(offset)
        doubts: list[Meaning] = []  # It gains None for each `this` on the way whose members are not all known.
        while index > 0:
            scope = file.scopes[index]
            has_members = scope.kind in scopes.WITH_MEMBERS
            if has_members and dialect.implicit_self:
                found = self._own_members(Type.at(file, index), name, roles)
                if any(isinstance(meaning, Declared) for meaning in found):
                    return found + doubts
                if not name[0].isupper():
                    doubts += found
            # In Python a class's own statements see its members, though its methods do not.
            elif not has_members or (file.language == "python" and index == innermost):
                here = self._declared(file, name, index, roles)
                if seen := [one for one in here if _is_seen(one, offset, is_innermost=index == innermost)]:
                    return self._all_followed(here if len(here) > _MAX_BINDINGS else seen)
            if scope.kind == scopes.DETACHED and dialect.implicit_self and not name[0].isupper():
                doubts.append(None)
            index = scope.parent
        return self._once(("top", file, name, roles), lambda: self._top_level(file, name, roles), [None]) + doubts

    def _top_level(self, file: ParsedFile, name: str, roles: Roles) -> list[Meaning]:
        found = self._in_file(file, name, roles)
        if found and file.language != "python":
            return found
        if file.language == "go":
            beside = self.files.open(self.files.holding_word(name, self.folders.beside(file.path)))
            found = self._in_files((other for other in beside if other.package == file.package), name, roles)
        elif file.language == "java":
            found = self._in_package(file.package, name, file)
        elif dialect_of(file.language).open_types:
            found = self._anywhere(file, name, roles)
        return found or self._by_wildcard(file, name, roles) or [Unbound()]

    def _in_file(self, file: ParsedFile, name: str, roles: Roles) -> list[Meaning]:
        if file.language != "python":
            return self._all_followed(self._declared(file, name, 0, roles))
        # In Python the alias of a type is a variable, and `import *` replaces the names that were bound before it.
        own = self._declared(file, name, 0, UNCALLED if roles == TYPES else roles)
        is_replaced = own and file.wildcards and file.code.find("import *", own[-1].binding.offset) > 0
        return self._all_followed(own) + (self._by_wildcard(file, name, roles) if is_replaced else [])

    def _in_files(self, files: Iterable[ParsedFile], name: str, roles: Roles) -> list[Meaning]:
        """The declarations at the top level of these files. What they import is theirs alone."""
        shared = tuple(role for role in roles if role not in (scopes.IMPORT, scopes.GENERIC))
        return [declared for file in files for declared in self._declared(file, name, 0, shared)]

    def _anywhere(self, file: ParsedFile, name: str, roles: Roles, package: str | None = None) -> list[Meaning]:
        """Where imports name no files, this finds the one declaration in the file's language. Several are unknown."""

        def work() -> list[Meaning]:
            files = self.naming(name, _DECLARING, posixpath.splitext(file.path)[1])
            files = [other for other in files if package in (None, other.package)]
            found = [one for other in files for one in self._offered(other, name, roles)]
            return self._all_followed(found) if len({(one.file, one.binding.scope) for one in found}) < 2 else [None]

        return self._once(("anywhere", file.language, name, roles, package), work, [None])

    @staticmethod
    def _offered(file: ParsedFile, name: str, roles: Roles) -> Iterable[Declared]:
        """What other files can reach by a name. In Rust that takes in inline modules, and what `use` renames."""
        for binding in file.bindings(name):
            scope, is_rust = file.scopes[binding.scope], file.language == "rust"
            in_module = is_rust and Place(file, scope.start, scope.end).follows(r"\bmod \w+\s*")
            is_private = binding.role == scopes.IMPORT and not (is_rust and binding.part != name)
            is_top_level = (binding.scope == 0 or in_module) and binding.role != scopes.GENERIC and not binding.owner
            if binding.role in roles and is_top_level and not is_private:
                yield Declared(file, name, binding)

    def naming(self, word: str, before: re.Pattern[str], ending: str | tuple[str, ...]) -> list[ParsedFile]:
        """The files with this ending in which the word is renamed, or follows a match of `before` on its line."""

        def holds(path: str) -> bool:
            text = self.files.text(path) or ""
            starts = (found.start() for found in word_pattern(word).finditer(text))
            lines = (text[max(start - 300, 0) : start].rpartition("\n")[2] for start in starts)
            return f"{word} as " in text or any(map(before.search, lines))

        if (key := ("naming", word, before, ending)) not in self._known:
            paths = self.files.with_terms(terms(word) if word.isascii() else [])
            paths = self.files.holding_word(word, (path for path in paths if path.endswith(ending)))
            self._known[key] = self.files.open(filter(holds, paths))
        return self._known[key]

    def matching(self, paths: Iterable[str], pattern: re.Pattern[str]) -> list[ParsedFile]:
        """The files whose text matches. Looking at the text first spares the others a parse."""
        return self.files.open(path for path in paths if pattern.search(self.files.text(path) or ""))

    def _in_package(self, package: str, name: str, near: ParsedFile) -> list[Meaning]:
        """A Java type, which has a file of its name unless it is private to the package."""
        files = [file for file in self.files.open(self.folders.named(f"{name}.java")) if file.package == package]
        if not files and package == near.package and name[0].isupper():
            declares = re.compile(rf" {re.escape(name)}\b(?:(?<=class {re.escape(name)})|[^;(=]{{0,200}}\{{)")
            key = ("beside", posixpath.dirname(near.path), name)
            files = self._once(key, lambda: self.matching(self.folders.beside(near.path), declares), [])
        if not files and any(self.folders.named(f"{name}.{other}") for other in ("scala", "groovy")):
            return [None]
        if not files and self.folders.has_kotlin:  # Kotlin may declare a class in a file of any name.
            files = [file for file in self.naming(name, _DECLARING, ".kt") if file.package == package]
        return self._in_files(filter(None, files), name, TYPES)

    def _qualified(self, file: ParsedFile, parts: list[str]) -> list[Meaning]:
        """A Java name with its package."""
        first = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
        found = self._in_package(".".join(parts[:first]), parts[first], file)
        if not found:
            return [Foreign(parts[-1], is_module=not parts[-1][:1].isupper())]
        for part in parts[first + 1 :]:
            found = self._inside(found, part, ANY)
        return found

    def _by_wildcard(self, file: ParsedFile, name: str, roles: Roles) -> list[Meaning]:
        """What the modules that are imported whole have under a name, with None for each that was not found."""
        found: list[Meaning] = []
        for written in file.wildcards:
            if file.language == "java":
                found += [
                    one for one in self._qualified(file, [*written.split("."), name]) if isinstance(one, Declared)
                ]
                continue
            for module in self.modules.imported(file, written):
                if not isinstance(module, Foreign):
                    found += self._exported(module, name, roles) if isinstance(module, Module) else [None]
        return list(dict.fromkeys(found))

    def _exported(self, module: Module, name: str, roles: Roles) -> list[Meaning]:
        """What a module has under a name. Empty if it has no such name."""

        def work() -> list[Meaning]:
            if module.paths and module.paths[0].endswith(".go"):
                return self._in_files(self.files.open(self.files.holding_word(name, module.paths)), name, roles)
            for file in self.files.open(module.paths):
                if found := self._in_file(file, name, roles) or self._by_wildcard(file, name, roles):
                    return found
            return []

        found = self._once(("exported", module, name, roles), work, [])
        submodule = None if any(found) else self.modules.submodule(module, name)
        return [submodule] if submodule else found

    def _fixture(self, parameter: Declared) -> list[Meaning]:
        """pytest passes a test's parameter from the fixture of that name, in its file or in a `conftest.py` above."""
        if not takes_a_fixture(parameter):
            return []
        file, name, _ = parameter
        conftests = (posixpath.join(folder, "conftest.py") for folder in above(posixpath.dirname(file.path)))
        own = parameter.scope
        homes = [(file, own.parent), *((home, 0) for home in self.files.open((file.path, *conftests)))]
        for home, scope in homes:
            for other in self._declared(home, name, scope, (scopes.CALLABLE,)):
                if is_fixture(other) and not (home is file and own.start <= other.binding.offset < own.end):
                    return [other]
        return []


def is_fixture(function: Declared) -> bool:
    return function.file.language == "python" and bool(function.place.follows(r"fixture\b[^:]{0,200}\bdef "))


def takes_a_fixture(variable: Declared) -> bool:
    """Whether this is a parameter of a test or of a fixture."""
    is_plain = variable.file.language == "python" and not variable.binding.value
    return is_plain and bool(variable.place.follows(r"(?:\bdef test\w*|fixture\b[^:]*\bdef \w+)\([^)]*", 1000))


def _is_seen(declared: Declared, offset: int, *, is_innermost: bool) -> bool:
    """Whether a binding is in force at an offset in its scope."""
    binding = declared.binding
    if dialect_of(declared.file.language).static:
        return offset >= binding.since
    if declared.is_member:  # The body of a Python class runs from top to bottom.
        return offset >= max(binding.offset, binding.since)
    return not (is_innermost and binding.offset < offset < binding.since)
