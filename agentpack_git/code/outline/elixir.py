"""Elixir, where a definition is a call like any other. Each clause of a function is a definition of its own."""

from tree_sitter import Node

from agentpack_git.code.outline.comments import summary
from agentpack_git.code.outline.grammar import Found, Grammar, child_of, first_of, text_of

_MODULES = frozenset(("defmodule", "defprotocol", "defimpl"))
_FUNCTIONS = frozenset(("def", "defp", "defdelegate", "defguard", "defguardp", "defn", "defnp"))
_MACROS = frozenset(("defmacro", "defmacrop"))
_TESTS = frozenset(("describe", "test", "property"))
_TYPES = frozenset(("type", "typep", "opaque"))
_CALLBACKS = frozenset(("callback", "macrocallback"))
_ANNOTATIONS = frozenset(("doc", "typedoc", "spec", "impl", "deprecated", "tag", "dialyzer", "since"))
"""Attributes that describe the definition after them."""
_DIRECTIVES = frozenset(
    ("moduledoc", "moduletag", "describetag", "behaviour", "derive", "compile", "enforce_keys", "optional_callbacks")
)


def _word_and_subject(call: Node | None) -> tuple[str, Node | None]:
    """`def` and `f(a)` of `def f(a)`."""
    if not call or call.type != "call":
        return "", None
    arguments = child_of(call, "arguments")
    return text_of(call.child_by_field_name("target")), first_of(arguments)


def _attribute_of(node: Node) -> tuple[str, Node | None]:
    is_attribute = node.type == "unary_operator" and child_of(node, "@")
    return _word_and_subject(node.child_by_field_name("operand") if is_attribute else None)


def _name(head: Node) -> str:
    while head.type == "binary_operator":
        operator, left = text_of(head.child_by_field_name("operator")), head.child_by_field_name("left")
        if operator not in ("when", "::") or not left:
            return operator
        head = left
    return text_of(head.child_by_field_name("target") or head)


def _first_sentence(doc: Node | None) -> str:
    return summary(text_of(doc and child_of(doc, "quoted_content"))[:600].split("\n"))


def _annotated(node: Node, found: Found) -> Found:
    """`found`, starting at the attributes above it."""
    above = node.prev_named_sibling
    while above:
        word, subject = _attribute_of(above)
        if word in _ANNOTATIONS:
            doc = _first_sentence(subject) if word.endswith("doc") else ""
            found = found._replace(first=above, doc=doc or found.doc)
        elif above.type != "comment":
            break
        above = above.prev_named_sibling
    return found


def _module(word: str, subject: Node, body: Node | None) -> Found:
    name = text_of(subject)
    if word == "defimpl" and (options := subject.next_named_sibling):
        name += "." + text_of(options).partition("for:")[2].strip()
    attributes = map(_attribute_of, body.named_children[:5] if body else ())
    doc = next((_first_sentence(text) for attribute, text in attributes if attribute == "moduledoc"), "")
    return Found(name, "module", subject, body, doc=doc)


def _call(node: Node, scope: int) -> Found | None:
    word, subject = _word_and_subject(node)
    if not subject:
        return None
    body = child_of(node, "do_block")
    if word in _MODULES:
        return _module(word, subject, body)
    if word in _FUNCTIONS:
        return _annotated(node, Found(_name(subject), "method", subject, body))
    if word in _MACROS:
        return _annotated(node, Found(_name(subject), "macro", subject, body))
    if word in _TESTS and body:
        return _annotated(node, Found(text_of(subject).strip('"'), "test", subject, body, opaque=word != "describe"))
    return None


def _attribute(node: Node, scope: int) -> Found | None:
    word, subject = _attribute_of(node)
    if not subject or word in _ANNOTATIONS or word in _DIRECTIVES:
        return None
    if word in _TYPES:
        return _annotated(node, Found(_name(subject), "type", subject, opaque=True))
    if word in _CALLBACKS:
        return _annotated(node, Found(_name(subject), "method", subject, opaque=True))
    return Found(word, "constant", node, opaque=True)


ELIXIR = Grammar(
    {"call": _call, "unary_operator": _attribute},
    through="",
    hint=rb"\n[ \t]*+(?:def[a-z]*+|describe|test|property) ",
    header=r"(?:def(?P<word>module)|defp?|defmacrop?) (?P<name>[\w.]+[?!]?)",
    imports=rb"\n[ \t]*+(?:alias|import|require|use) ([A-Z]\w*+(?:\.[A-Z]\w*+)*+)",
    comment="#",
)
