"""The types of an outline. They are tuples because a large repository has a hundred thousand of them."""

from typing import NamedTuple

MAX_DOC = 120
MAX_NAME = 200
"""Characters of a doc line and of a name. A doc line fits one line of a pack, and a longer name is generated."""


class Definition(NamedTuple):
    """A named range of lines. Lines count from 1, and start <= line <= body <= end."""

    name: str
    """Qualified with dots, without packages or namespaces. Headings and tests go by their text; a window has none."""
    kind: str
    """class, interface, struct, enum, trait, impl, module, type, function, method, constant, variable, macro, test,
    table, block, heading or window."""
    start: int
    """The first line, with decorators, attributes and the comment above."""
    line: int
    """The first line of the signature."""
    body: int
    """The last line of the signature."""
    end: int
    """The last line, inclusive."""
    parent: int
    """The index of the enclosing definition, or -1."""
    doc: str
    """The first sentence of its documentation."""


class Outline(NamedTuple):
    language: str
    """It is also the tag for a Markdown fence, and is empty for unknown text."""
    definitions: tuple[Definition, ...]
    """In source order, parents first. Siblings share at most one line."""
    imports: tuple[str, ...]
    """Modules or paths as written, each once."""
    doc: str
    """The first sentence of the file's own documentation, never a licence."""
