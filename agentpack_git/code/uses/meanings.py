"""What a name or an expression may stand for. None, wherever a meaning is expected, is "unknown"."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from agentpack_git.code.scopes.model import WITH_MEMBERS, Binding, Span
from agentpack_git.code.symbols import SymbolFile


class Declared(NamedTuple):
    """Something that the repository declares."""

    file: SymbolFile
    name: str
    binding: Binding

    @property
    def identity(self) -> tuple[str, int, str, str]:
        """The same for all overloads of a method, and for all assignments to a variable."""
        return self.file.path, self.binding.scope, self.owner_name, self.name

    @property
    def owner_name(self) -> str:
        """Of the type outside whose body it stands, without marks, modules or arguments."""
        bare = re.split(r"[<\[]", self.binding.owner)[0]
        return re.split(r"\W", bare)[-1]

    @property
    def is_member(self) -> bool:
        return bool(self.binding.owner) or self.file.scopes[self.binding.scope].kind in WITH_MEMBERS


class Type(NamedTuple):
    """One of the repository's types, or an instance of it."""

    file: SymbolFile
    name: str
    body: int
    """The scope of its members, or -1."""
    bases: tuple[Span, ...]
    """The types whose members it has too: those that it extends, embeds or is an alias of."""

    @classmethod
    def at(cls, file: SymbolFile, body: int) -> "Type":
        return cls(file, file.scopes[body].name, body, file.scopes[body].bases)


class Module(NamedTuple):
    """A module, a package or a folder of the repository."""

    paths: tuple[str, ...]
    """The files whose top-level names are its members."""
    folder: str | None = None
    """Where its submodules lie, in Python."""


class Foreign(NamedTuple):
    """Something from outside the repository: a library's module, type or instance."""

    name: str
    is_module: bool = False
    elements: "tuple[Value, ...]" = (None,)
    """What it holds, if it is a collection."""
    is_keyed: bool = False
    """A map, over which a loop gives keys or entries."""


@dataclass(frozen=True)
class Unbound:
    """A bare name that nothing in sight declares: a built-in, or a global of another script."""


Value = Type | Module | Foreign | None
Meaning = Declared | Module | Foreign | Unbound | None
