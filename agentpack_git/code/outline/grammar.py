"""The vocabulary in which a language's grammar says which of its nodes define something."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tree_sitter import Node

TOP, MEMBER, LOCAL = range(3)
"""Where a node stands: in a file or a namespace, in a type, or in a function or an expression."""

CONDITIONAL = rb"\n[ \t]*+(#[ \t]*+(?:if|elif|elseif|else|endif)\b[^\n]*+)"
"""Matches a line of conditional compilation in C# or Swift."""


class Found(NamedTuple):
    """A definition, as a rule finds it in the tree."""

    name: str
    kind: str
    named: Node
    """A node on the signature, below any annotations."""
    body: Node | None = None
    """Where the signature ends, and where nested definitions are looked for. It may follow the node."""
    opaque: bool = False
    """Whether to look for no definitions inside it."""
    first: Node | None = None
    """An earlier sibling at which the definition starts."""
    doc: str = ""
    """The first sentence of its documentation, in a language where that is code rather than a comment."""


Rule = Callable[[Node, int], Found | None]
"""Tells what a node defines, given where it stands. If that is nothing, the walk goes on into the node."""


class Grammar(NamedTuple):
    """Lists of node types are strings with spaces. Patterns are text, so that only those in use are compiled."""

    rules: Mapping[str, Rule]
    through: str
    """Nodes that hold definitions without being one: bodies, conditionals, namespaces."""
    header: str
    """Matches an unindented line that opens a definition. Its groups are `name` or `other`, `word` and `owner`."""
    imports: bytes
    """Matches an import. The last group to match is what it names."""
    wrappers: str = ""
    """Nodes whose first lines belong to the definition inside: `export`, `template<>`, decorators."""
    prefixes: str = ""
    """Nodes that belong to their next sibling."""
    hint: bytes = b""
    """Matches into each definition worth finding in a function or an expression. Without a match, it is not walked."""
    comment: str = "//"
    quote: bytes = b'"'
    """The quote that the parser lets run past the end of a line."""
    misleading: bytes = b""
    """Matches text that the parser gets wrong. The last group to match is blanked before parsing."""
    unparsed: bytes = b""
    """Matches a macro such as `cfg_if! {`, whose definitions the parser skips. They are then found by `header`."""


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def child_of(node: Node, *types: str) -> Node | None:
    return next((child for child in node.children if child.type in types), None)


def first_of(node: Node | None) -> Node | None:
    return node.named_child(0) if node and node.named_child_count else None


def plain_name(name: str) -> str:
    """A name without its type arguments, and with dots: `a::B<T>` becomes `a.B`."""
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


def named(kind: str, body: str = "body", spelled: Callable[[str], str] = str) -> Rule:
    """The rule for a node with a `name` field. `spelled` makes the definition's name from the text of that field."""

    def rule(node: Node, scope: int) -> Found | None:
        name = node.child_by_field_name("name")
        return Found(spelled(text_of(name)), kind, name, node.child_by_field_name(body)) if name else None

    return rule


def special(name: str, *bodies: str) -> Rule:
    """The rule for a member that the language names: a constructor, an indexer."""

    def rule(node: Node, scope: int) -> Found:
        keyword = child_of(node, name, "~") or node
        spelling = name + text_of(node.child_by_field_name("operator") or node.child_by_field_name("type"))
        return Found(spelling if name == "operator" else name, "method", keyword, child_of(node, *bodies))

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
