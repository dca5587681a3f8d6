"""Which names a file binds, in which scope and with which type, and where its comments and strings lie.

Each language with rules has one tree-sitter query, in a `.scm` file here; `extraction` lists the captures. A language
without one has no bindings, so nothing in it is ruled out as a namesake. Importing this package loads no parser.

Offsets count characters, and a span is a start and an end.
"""

from typing import NamedTuple

VERSION = 7
"""Raise it whenever the same file would get other scopes: it keys the cache."""

Span = tuple[int, int]

BLOCK, FUNCTION, DETACHED = "block", "function", "detached"
"""These and the next are the kinds of scope. A detached function has a `this` of its own."""
CLASS, INTERFACE, OBJECT = "class", "interface", "object"
WITH_MEMBERS = (CLASS, INTERFACE, OBJECT)
EXTENSION = "extension"
"""A scope that adds members to the type that is its base, as Rust's `impl` does."""

VARIABLE, CALLABLE, TYPE, IMPORT = "variable", "callable", "typename", "import"
"""The roles of a binding."""
GENERIC = "generic"
"""The role of a type parameter."""

ELEMENT = "[]"
"""The `part` of a loop's variable, which takes one element of its value."""


class Scope(NamedTuple):
    start: int
    end: int
    parent: int
    """The index of the scope around it. The file is scope 0, and its parent is -1."""
    kind: str
    name: str
    """The name of the type whose body it is, if any."""
    bases: tuple[Span, ...]


class Binding(NamedTuple):
    """One place that gives a name a meaning."""

    offset: int
    scope: int
    role: str
    since: int
    """Up to here the name keeps its outer meaning, as on the right of `node := node.next`."""
    type: Span | None
    """The declared type. For a callable it is that of the result, and for an alias the type that it stands for."""
    value: Span | None
    """The expression that it is given. For a callable it is the expression that is returned, if there is just one."""
    part: str
    """What it takes from the value or the module: a member's name, `ELEMENT`, or nothing for the whole."""
    module: str
    """The module of an import, as it is written."""
    body: int
    """The scope that holds a type's members, or -1."""
    owner: str
    """The type that it is a member of, if it stands outside that type's body, as a method does in Go."""


class Scopes(NamedTuple):
    scopes: list[Scope]
    """They are ordered by their start, with parents first."""
    bindings: dict[str, list[Binding]]
    wildcards: list[str]
    """The modules whose every name is imported."""
    package: str
