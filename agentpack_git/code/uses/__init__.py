"""What a name refers to, and which lines use a definition, with no compiler.

To ask what the name at a place refers to, call `resolver.Resolver(files).meanings(Place(file, start, end))`. The answer
lists all that is possible, in the types of this module, and None in it stands for "unknown". The resolver has three
layers: `names` for scopes and imports, `types` for members and inheritance, and `resolver` for expressions.

To ask for the uses of a definition, call `usage.usage`. `tracing` and `aliases` visit each place that may be one, and
`verdicts` compares what the resolver says there with the definition.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.scopes import CALLABLE, WITH_MEMBERS, Binding, Scope, Span
from agentpack_git.code.searched_files import word_pattern
from agentpack_git.code.uses import expressions
from agentpack_git.code.uses.dialects import Dialect, dialect_of

_REACH = 300
"""Characters before a name that a pattern looks at. That holds a signature, and keeps the search short."""


class Place(NamedTuple):
    """Where a name stands, as offsets into `file.code`."""

    file: ParsedFile
    start: int
    end: int

    @property
    def name(self) -> str:
        return self.file.code[self.start : self.end]

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.file.language)

    @property
    def line_before(self) -> str:
        return self.file.code[max(self.start - _REACH, 0) : self.start].rpartition("\n")[2]

    @property
    def receiver_end(self) -> int | None:
        """Where the `a` of `a.name` ends, or None for a bare name."""
        return expressions.receiver_end(self.file.code, self.start, self.dialect.accessors)

    @property
    def is_called(self) -> bool:
        """A tag and a decorator are calls too."""
        return bool(self.precedes(r"(?:\?\.|<[^()\n]*>)?\(")) or self.file.code[self.start - 1] in "<@"

    def follows(self, pattern: str, reach: int = _REACH) -> re.Match[str] | None:
        """Match the code that ends where this place starts."""
        return re.compile(rf"(?:{pattern})\Z").search(self.file.code, max(self.start - reach, 0), self.start)

    def precedes(self, pattern: str) -> re.Match[str] | None:
        """Match the code that starts where this place ends."""
        return re.compile(pattern).match(self.file.code, self.end)


def places_of(file: ParsedFile, word: str, start: int = 0, end: int | None = None) -> Iterator[Place]:
    """The places in a file's code where a word stands."""
    matches = word_pattern(word).finditer(file.code, start, end or len(file.code))
    return (Place(file, *match.span()) for match in matches)


class Declared(NamedTuple):
    """Something that the repository declares."""

    file: ParsedFile
    name: str
    binding: Binding

    @property
    def place(self) -> Place:
        return Place(self.file, self.binding.offset, self.binding.offset + len(self.name))

    @property
    def scope(self) -> Scope:
        return self.file.scopes[self.binding.scope]

    @property
    def identity(self) -> tuple[str, int, str, str, bool]:
        """A key that all overloads of a method share, and so do all assignments to a variable."""
        is_apart = self.binding.role == CALLABLE and dialect_of(self.file.language).calls_apart
        return self.file.path, self.binding.scope, self.owner_name, self.name, is_apart

    @property
    def owner_name(self) -> str:
        """For a member that is declared outside its type's body, as in Go, the plain name of that type."""
        bare = re.split(r"[<\[]", self.binding.owner)[0]
        return re.split(r"\W", bare)[-1]

    @property
    def is_member(self) -> bool:
        return bool(self.binding.owner) or self.scope.kind in WITH_MEMBERS


class Type(NamedTuple):
    """One of the repository's types, or an instance of it."""

    file: ParsedFile
    name: str
    body: int
    """The index of the scope that holds its members, or -1 if it has no body."""
    bases: tuple[Span, ...]
    """The types whose members it has too: those that it extends, embeds or is an alias of."""

    @classmethod
    def at(cls, file: ParsedFile, body: int) -> "Type":
        return cls(file, file.scopes[body].name, body, file.scopes[body].bases)


class Lookalike(NamedTuple):
    """Any object that has the members of a declared type, which is all that TypeScript and Go's interfaces ask."""

    of: Type | None
    """None stands for a library's type, whose members are unknown."""


class Module(NamedTuple):
    """A module, a package or a folder of the repository."""

    paths: tuple[str, ...]
    """The files whose top-level names are its members."""
    folder: str | None = None
    """The folder of its submodules, in Python."""


class Foreign(NamedTuple):
    """Something from outside the repository: a library's module, type or instance."""

    name: str
    is_module: bool = False
    elements: "tuple[Value, ...]" = (None,)
    """What it holds, if it is a collection."""
    is_keyed: bool = False
    """Whether it is a map, over which a loop gives keys or entries rather than the elements."""


@dataclass(frozen=True)
class Unbound:
    """A bare name that nothing in sight declares: a built-in, or a global of another script."""


Imported = Module | Foreign | None
Value = Type | Lookalike | Module | Foreign | None
Meaning = Declared | Lookalike | Module | Foreign | Unbound | None
