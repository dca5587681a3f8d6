"""What a bare name stands for, by scopes, imports and packages."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from agentpack_git.code.files import Files
from agentpack_git.code.scopes import model
from agentpack_git.code.scopes.model import Binding
from agentpack_git.code.symbols import SymbolFile
from agentpack_git.code.uses.dialects import dialect_of
from agentpack_git.code.uses.meanings import Declared, Foreign, Meaning, Module, Type, Unbound
from agentpack_git.code.uses.modules import Modules

T = TypeVar("T")

Roles = tuple[str, ...]
"""Those of the bindings that a name can mean where it stands."""
TYPES: Roles = (model.TYPE, model.GENERIC, model.IMPORT)
UNCALLED: Roles = (*TYPES, model.VARIABLE)
CALLED: Roles = (model.CALLABLE, model.IMPORT)
ANY: Roles = (*UNCALLED, model.CALLABLE)

_DEEPEST = 30
_FIXTURE = re.compile(r"fixture\b[^:]{0,200}\bdef $")


class Names(ABC):
    def __init__(self, files: Files) -> None:
        self._files = files
        self._modules = Modules(files)
        self._known: dict[tuple[Any, ...], list[Any]] = {}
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
            if self._depth > _DEEPEST:
                return [None]  # type: ignore[list-item]
            self._known[key] = list(meanwhile)
            self._depth += 1
            try:
                self._known[key] = work()
            finally:
                self._depth -= 1
        return self._known[key]

    def _lookup(self, file: SymbolFile, name: str, offset: int, roles: Roles) -> list[Meaning]:
        """From the scope at `offset` outwards."""
        dialect, bindings = dialect_of(file.language), file.bindings(name)
        innermost = index = file.scope_at(offset)
        doubts: list[Meaning] = []  # Gains None for each receiver on the way whose members are not all known.
        while index > 0:
            scope = file.scopes[index]
            has_members = scope.kind in model.WITH_MEMBERS
            if has_members and dialect.implicit_self:
                found = self._own_members(Type.at(file, index), name, roles)
                if any(isinstance(meaning, Declared) for meaning in found):
                    return found + doubts
                if not name[0].isupper():
                    doubts += found
            # In Python a class's own statements see its members, though its methods do not.
            elif not has_members or (file.language == "python" and index == innermost):
                here = [binding for binding in bindings if binding.scope == index]
                seen = [b for b in here if b.role in roles and _is_seen(b, offset, dialect.static, index == innermost)]
                if seen and not any(binding.role == model.OUTER for binding in here):
                    return self._all_followed(file, name, seen)
            if scope.kind == model.DETACHED and dialect.implicit_self and not name[0].isupper():
                doubts.append(None)
            index = scope.parent
        return self._once(("top", file, name, roles), lambda: self._top_level(file, name, roles), [None]) + doubts

    def _all_followed(self, file: SymbolFile, name: str, bindings: Sequence[Binding]) -> list[Meaning]:
        return [meaning for binding in bindings for meaning in self._followed(Declared(file, name, binding))]

    def _top_level(self, file: SymbolFile, name: str, roles: Roles) -> list[Meaning]:
        if found := self._in_file(file, name, roles):
            return found
        if file.language == "go":
            beside = self._files.open(self._files.holding_word(name, self._modules.beside(file.path)))
            found = _declared_in([other for other in beside if other.package == file.package], name, roles)
        elif file.language == "java":
            found = self._in_package(file.package, name, file)
        elif dialect_of(file.language).open_types:
            found = self._anywhere(file, name, roles)
        return found or self._by_wildcard(file, name, roles) or [Unbound()]

    def _in_file(self, file: SymbolFile, name: str, roles: Roles) -> list[Meaning]:
        if roles == TYPES and file.language == "python":  # An alias of a type is a variable.
            roles = UNCALLED
        bindings = [b for b in file.bindings(name) if b.scope == 0 and b.role in roles and not b.owner]
        return self._all_followed(file, name, bindings)

    def _anywhere(self, file: SymbolFile, name: str, roles: Roles, package: str | None = None) -> list[Meaning]:
        """Where imports name no files: the one top-level declaration in the file's language. Several are unknown."""

        def work() -> list[Meaning]:
            files = self._files.declaring(name, file.path.rpartition(".")[2])
            found = _declared_in([other for other in files if package in (None, other.package)], name, roles)
            return found if len({meaning.file for meaning in found if isinstance(meaning, Declared)}) < 2 else [None]

        return self._once(("anywhere", file.language, name, roles, package), work, [None])

    def _in_package(self, package: str, name: str, near: SymbolFile) -> list[Meaning]:
        """A Java type, which has a file of its name unless it is private to the package."""
        files = [file for file in self._files.open(self._modules.named(f"{name}.java")) if file.package == package]
        if not files and package == near.package and name[0].isupper():
            declares = re.compile(rf" {re.escape(name)}\b(?:(?<=class {re.escape(name)})|[^;(=]{{0,200}}\{{)")
            files = self._once(("beside", near.path.rpartition("/")[0], name), lambda: self._beside(near, declares), [])
        if not files and any(self._modules.named(f"{name}.{other}") for other in ("kt", "scala", "groovy")):
            return [None]
        return _declared_in(list(filter(None, files)), name, TYPES)

    def _beside(self, file: SymbolFile, holding: re.Pattern[str]) -> list[SymbolFile]:
        paths = self._modules.beside(file.path)
        return self._files.open(path for path in paths if holding.search(self._files.text(path) or ""))

    def _qualified(self, file: SymbolFile, parts: list[str]) -> list[Meaning]:
        """A Java name with its package."""
        first = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
        found = self._in_package(".".join(parts[:first]), parts[first], file)
        if not found:
            return [Foreign(parts[-1], is_module=not parts[-1][:1].isupper())]
        for part in parts[first + 1 :]:
            found = self._inside(found, part, ANY)
        return found

    def _by_wildcard(self, file: SymbolFile, name: str, roles: Roles) -> list[Meaning]:
        is_open = False
        for written in file.wildcards:
            if file.language == "java":
                found = self._qualified(file, [*written.split("."), name])
            elif isinstance(module := self._modules.imported(file, written), Module):
                found = self._exported(module, name, roles)
            else:
                found = [None] if module is None else []
            if any(isinstance(meaning, Declared | Module) for meaning in found):
                return found
            is_open |= None in found and file.language != "java"
        return [None] if is_open else []

    def _exported(self, module: Module, name: str, roles: Roles) -> list[Meaning]:
        """Empty if the module has no such name."""

        def work() -> list[Meaning]:
            if module.paths and module.paths[0].endswith(".go"):
                return _declared_in(self._files.open(self._files.holding_word(name, module.paths)), name, roles)
            for file in self._files.open(module.paths):
                if found := self._in_file(file, name, roles) or self._by_wildcard(file, name, roles):
                    return found
            return []

        found = self._once(("exported", module, name, roles), work, [])
        submodule = None if any(found) else self._modules.submodule(module, name)
        return [submodule] if submodule else found

    def _fixture(self, parameter: Declared) -> list[Meaning]:
        """pytest passes a test's parameter from the fixture of that name, in its file or in a `conftest.py` above."""
        file, name, binding = parameter
        scope = file.scopes[binding.scope]
        if file.language != "python" or scope.kind != model.FUNCTION or binding.value:
            return []
        header = file.code[max(scope.start - 200, 0) : binding.offset]
        if not re.search(r"(?:\bdef test\w*|fixture\b[^:]*\bdef \w+)\([^)]*$", header):
            return []
        folders = file.path.split("/")[:-1]
        above = ("/".join((*folders[:depth], "conftest.py")) for depth in range(len(folders), -1, -1))
        for home in self._files.open((file.path, *above)):
            for other in home.bindings(name):
                is_own = home is file and scope.start <= other.offset < scope.end
                if not is_own and _FIXTURE.search(home.code, max(other.offset - 300, 0), other.offset):
                    return [Declared(home, name, other)]
        return []


def _declared_in(files: Sequence[SymbolFile], name: str, roles: Roles) -> list[Meaning]:
    """At the top level of these files, whose imports are their own."""
    return [
        Declared(file, name, binding)
        for file in files
        for binding in file.bindings(name)
        if binding.scope == 0 and binding.role in roles and not binding.owner
        if binding.role not in (model.IMPORT, model.GENERIC)
    ]


def _is_seen(binding: Binding, offset: int, is_static: bool, is_innermost: bool) -> bool:
    if is_static:
        return offset >= binding.since
    return not (is_innermost and binding.offset < offset < binding.since)
