"""C and C++, where a name sits at the bottom of a declarator and macros hide the syntax."""

import re

from tree_sitter import Node

from agentpack_git.code.outline.grammar import MEMBER, Found, Grammar, Rule, height, named, plain_name, text_of, value

_RECORDS = {
    "class_specifier": "class",
    "struct_specifier": "struct",
    "union_specifier": "struct",
    "enum_specifier": "enum",
}
_TEST_MACRO = re.compile(r"(?:[A-Z]+_)*TEST(?:_[A-Z]+)*")
_CONTROL = frozenset(("if", "for", "while", "switch", "else", "catch", "return"))


def _declared(node: Node) -> tuple[Node | None, Node | None]:
    """The name that `node` declares, and its parameters if it is a function rather than a pointer to one."""
    parameters = None
    inner = node.child_by_field_name("declarator")
    while inner and inner.type.endswith("declarator"):
        if inner.type == "function_declarator":
            parameters = inner.child_by_field_name("parameters")
        elif inner.type == "pointer_declarator":
            parameters = None
        inner = inner.child_by_field_name("declarator") or next(iter(inner.named_children), None)
    return inner, parameters


def _spelling(name: Node) -> str:
    if (text := text_of(name)).isidentifier():
        return text
    owner, *operator = re.split(r"\b(?=operator\b)", text, maxsplit=1)
    if not operator:
        return plain_name(owner)
    # A conversion's node takes in its parameters.
    symbol = "operator()" if operator[0].endswith("()") and operator[0][8:].strip() == "()" else ""
    return f"{plain_name(owner)}.{symbol or operator[0].partition('(')[0].strip()}".lstrip(".")


def _function(node: Node, scope: int) -> Found | None:
    name, parameters = _declared(node)
    if not name or (spelling := _spelling(name)) in _CONTROL or not (parameters or "operator" in spelling):
        return None
    body = node.child_by_field_name("body")
    if parameters and body and _TEST_MACRO.fullmatch(spelling):
        return Found(".".join(map(text_of, parameters.named_children)) or spelling, "test", name, body)
    return Found(spelling, "method" if "." in spelling else "function", name, body)


def _record(node: Node, scope: int) -> Found | None:
    name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
    return Found(plain_name(text_of(name)), _RECORDS[node.type], name, body) if name and body else None


def _declaration(node: Node, scope: int) -> Found | None:
    name, parameters = _declared(node)
    if parameters:
        # A macro called as a statement looks like a prototype.
        return None if text_of(name).isupper() and scope != MEMBER else _function(node, scope)
    declared_type = node.child_by_field_name("type")
    if declared_type and declared_type.type in _RECORDS and (found := _record(declared_type, scope)):
        return found
    constant = any(child.type == "type_qualifier" and text_of(child).startswith("const") for child in node.children)
    if not name or (scope == MEMBER and not (constant and node.child_by_field_name("default_value"))):
        return None
    found = value(name, constant)
    return found and found._replace(name=_spelling(name))


def _typedef(node: Node, scope: int) -> Found | None:
    name, aliased = _declared(node)[0], node.child_by_field_name("type")
    if not name:
        return None
    if aliased and aliased.type in _RECORDS and (body := aliased.child_by_field_name("body")):
        return Found(text_of(name), _RECORDS[aliased.type], aliased, body)
    return Found(text_of(name), "type", name)


def _define(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("name")
    # Without a value it is an include guard or a switch.
    if not name or not (node.child_by_field_name("value") or height(node) > 2):
        return None
    return Found(text_of(name), "macro", name)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(_RECORDS, _record),
    "function_definition": _function,
    "declaration": _declaration,
    "field_declaration": _declaration,
    "type_definition": _typedef,
    "alias_declaration": named("type"),
    "concept_definition": named("type"),
    "preproc_def": _define,
    "preproc_function_def": _define,
}

C_FAMILY = Grammar(
    _RULES,
    through="preproc_if preproc_ifdef preproc_else preproc_elif preproc_elifdef namespace_definition "
    "linkage_specification declaration_list",
    wrappers="template_declaration friend_declaration",
    header=r"(?:typedef )?(?P<word>class|struct|enum) (?:class |[A-Z_]+ (?=\w))?"
    r"(?=\w+(?: final)? ?(?:\{|:[^:]|$))(?P<name>\w+)"
    r"|(?=\w)(?:[\w:<>,]++[ *&]++){1,8}(?P<other>[\w:~]++)\((?:[^;]*[{),]|[^;]*\{.*\})$",
    imports=rb'#[ \t]*(?:include|import)[ \t]*[<"]([^>"\n]{1,300})',
    # Macros where the grammar allows none: `class API Name`, `f() LOCKED(m)`, and `BEGIN_NAMESPACE` on its own line.
    misleading=rb"class ([A-Z][A-Z0-9_]{2,60}) (?!final)\w|struct ([A-Z]+_[A-Z0-9_]+) \w+ ?[:{]"
    rb"|\)(?: const)?\s{1,40}([A-Z]+_[A-Z_]+\([^()\n]{0,80}\))(?= ?[;{])|\n([A-Z]*_[A-Z0-9_]+)(?=\n)",
)
