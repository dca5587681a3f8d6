"""Lua, where a function goes by the table field or variable that holds it."""

from tree_sitter import Node

from agentpack_git.code.outline.grammar import LOCAL, Found, Grammar, child_of, first_of, height, text_of, value

_TEST_GROUPS = frozenset(("describe", "context"))
_TEST_CASES = frozenset(("it", "test"))


def _function(name: Node, function: Node) -> Found:
    spelling = text_of(name).replace(":", ".").strip("'\"")
    return Found(spelling, "method" if ":" in text_of(name) else "function", name, function.child_by_field_name("body"))


def _declaration(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("name")
    return _function(name, node) if name else None


def _assignment(node: Node, scope: int) -> Found | None:
    names, values = child_of(node, "variable_list"), child_of(node, "expression_list")
    name, assigned = first_of(names), first_of(values)
    if not name or not assigned:
        return None
    if assigned.type == "function_definition":
        return _function(name, assigned)
    is_import = text_of(assigned).startswith("require")
    return None if scope == LOCAL or is_import or name.type == "bracket_index_expression" else value(name)


def _field(node: Node, scope: int) -> Found | None:
    name, assigned = node.child_by_field_name("name"), node.child_by_field_name("value")
    if not name or not assigned or assigned.type != "function_definition" or height(node) == 1:
        return None
    return _function(name, assigned)


def _test(node: Node, scope: int) -> Found | None:
    callee, arguments = node.child_by_field_name("name"), node.child_by_field_name("arguments")
    if not callee or not arguments or callee.type != "identifier":
        return None
    word, callback = text_of(callee), child_of(arguments, "function_definition")
    if not callback or word not in _TEST_GROUPS | _TEST_CASES:
        return None
    title = text_of(first_of(arguments)).strip("'\"")
    return Found(title, "test", callee, callback.child_by_field_name("body"), opaque=word in _TEST_CASES)


LUA = Grammar(
    {
        "function_declaration": _declaration,
        "assignment_statement": _assignment,
        "field": _field,
        "function_call": _test,
    },
    through="block if_statement elseif_statement else_statement do_statement",
    wrappers="variable_declaration",
    hint=rb"\bfunction\b",
    header=r"(?:local )?function (?:(?P<owner>[\w.]+)[.:])?(?P<name>\w+) ?\(",
    imports=rb"""require ?\(?['"]([^'"\n]{1,300})['"]""",
    comment="--",
)
