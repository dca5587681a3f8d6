"""The vocabulary in which `grammars` describes a language."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tree_sitter import Node

TOP, MEMBER, LOCAL = range(3)
"""Scopes: in a file or namespace, in a type, in a function or expression."""


class Found(NamedTuple):
    name: str
    kind: str
    named: Node
    """A node on the signature, below any annotations."""
    body: Node | None = None
    """Where the signature ends, and where nested definitions are looked for. It may follow the node."""
    opaque: bool = False
    """Look for nothing inside."""
    first: Node | None = None
    """An earlier sibling at which the definition starts."""
    doc: str = ""
    """Its first sentence, where documentation is code rather than a comment."""


Rule = Callable[[Node, int], Found | None]
"""What a node defines in a scope. After None, the walk goes on into the node."""


class Grammar(NamedTuple):
    """Node types are given in strings, apart by spaces. Patterns are compiled only for the languages in use."""

    rules: Mapping[str, Rule]
    through: str
    """Nodes that hold definitions without being one: bodies, conditionals, namespaces."""
    header: str
    """Matches a line that opens a definition, less its indentation: `name`, and perhaps `word` and `owner`."""
    imports: bytes
    """Matches an import. The last group to match is what it names."""
    wrappers: str = ""
    """Nodes whose first lines belong to the definition inside: `export`, `template<>`, decorators."""
    prefixes: str = ""
    """Nodes that belong to their next sibling."""
    hint: bytes = b""
    """Ends inside whatever is worth finding in a function or expression. Those without a match are not walked."""
    comment: str = "//"
    quote: bytes = b'"'
    """The quote that the parser lets run past the end of a line."""
    misleading: bytes = b""
    """Its groups are blanked before parsing."""
    unparsed: bytes = b""
    """Opens definitions that the parser takes for mere tokens, like Rust's `cfg_if! {`. They are found by `header`."""


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def child_of(node: Node, *types: str) -> Node | None:
    return next((child for child in node.children if child.type in types), None)


def first_of(node: Node | None) -> Node | None:
    return node.named_child(0) if node and node.named_child_count else None


def plain_name(name: str) -> str:
    """`a::B<T>` as `a.B`."""
    if "<" in name:
        depth = 0
        kept = []
        for char in name.replace("->", ""):
            depth += char == "<"
            if not depth:
                kept.append(char)
            depth -= char == ">" and depth > 0
        name = "".join(kept)
    return "".join(name.split()).replace("::", ".").strip(".")


def named(kind: str, body: str = "body") -> Rule:
    """The rule for a node with a `name` field."""

    def rule(node: Node, scope: int) -> Found | None:
        name = node.child_by_field_name("name")
        return Found(text_of(name), kind, name, node.child_by_field_name(body)) if name else None

    return rule


def outside_functions(rule: Rule) -> Rule:
    return lambda node, scope: None if scope == LOCAL else rule(node, scope)


def value(name: Node | None, constant: bool = False) -> Found | None:
    """A constant or variable. Capitals make a constant in any language."""
    text = text_of(name)
    if name is None or text in ("", "_"):
        return None
    return Found(text, "constant" if constant or text.isupper() else "variable", name)


def height(node: Node) -> int:
    return node.end_point[0] - node.start_point[0] + 1
