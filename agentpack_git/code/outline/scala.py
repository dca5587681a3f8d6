"""Scala 2 and 3."""

from tree_sitter import Node

from agentpack_git.code.outline.grammar import (
    TOP,
    Found,
    Grammar,
    child_of,
    height,
    named,
    outside_functions,
    text_of,
    value,
)
from agentpack_git.code.outline.model import MAX_NAME

_TEST_CALLS = frozenset(("test", "it", "describe", "property", "scenario", "feature", "suite"))
_TEST_OPERATORS = frozenset(("in", "should", "must", "when", "can", "-", ">>"))


def _value(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("pattern") or node.child_by_field_name("name")
    found = value(name) if name and name.type == "identifier" else None
    # Of a class's fields, only constants and tables are worth a name of their own.
    return found if found and (scope == TOP or found.name[0].isupper() or height(node) > 1) else None


def _test_call(node: Node, scope: int) -> Found | None:
    """`test("title") { ... }`."""
    call, body = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    callee = call and call.type == "call_expression" and call.child_by_field_name("function")
    if not call or not callee or callee.type != "identifier" or text_of(callee) not in _TEST_CALLS:
        return None
    return Found(text_of(call.child_by_field_name("arguments")).strip('()"'), "test", callee, body)


def _test_phrase(node: Node, scope: int) -> Found | None:
    """`"A stack" should "pop" in { ... }`, or `test("pop") - { ... }`."""
    title, body = node.child_by_field_name("left"), node.child_by_field_name("right")
    if not title or not body or text_of(node.child_by_field_name("operator")) not in _TEST_OPERATORS:
        return None
    if title.end_byte - title.start_byte > MAX_NAME or not text_of(title).endswith(('"', '")')):
        return None
    if body.type != "block" and not child_of(body, "block"):
        return None
    return Found(text_of(title).removeprefix("test(").removesuffix(")").replace('"', ""), "test", title, body)


SCALA = Grammar(
    {
        "class_definition": named("class"),
        "object_definition": named("class"),
        "trait_definition": named("trait"),
        "enum_definition": named("enum"),
        "package_object": named("module"),
        "given_definition": named("impl"),
        "type_definition": outside_functions(named("type")),
        "function_definition": named("function"),
        "function_declaration": named("function"),
        "val_definition": outside_functions(_value),
        "var_definition": outside_functions(_value),
        "call_expression": _test_call,
        "infix_expression": _test_phrase,
    },
    through="package_clause template_body extension_definition",
    hint=rb'\bdef \w|\n[ \t]*+(?:(?:%s)\(|"|it |class |object )' % "|".join(sorted(_TEST_CALLS)).encode(),
    header=r"(?:[a-z]++(?:\[\w+\])? ){0,4}?(?P<word>def|class|trait|object|enum) (?P<name>\w+)",
    imports=rb"\n[ \t]*+import (\w++(?:\.(?!_\b)\w++)*+)",
)
