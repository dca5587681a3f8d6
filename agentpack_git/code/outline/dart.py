"""Dart, whose grammar puts a function's body beside its signature rather than inside it."""

from tree_sitter import Node

from agentpack_git.code.outline.grammar import (
    LOCAL,
    TOP,
    Found,
    Grammar,
    Rule,
    child_of,
    first_of,
    height,
    text_of,
    value,
)

_TESTS = frozenset(("group", "test", "testWidgets", "blocTest"))
_CONSTRUCTORS = (
    "constructor_signature",
    "constant_constructor_signature",
    "factory_constructor_signature",
    "redirecting_factory_constructor_signature",
)
_FUNCTIONS = ("function_signature", "getter_signature", "setter_signature")
_VALUE_LISTS = ("static_final_declaration_list", "initialized_identifier_list")


def _type(kind: str) -> Rule:
    def rule(node: Node, scope: int) -> Found | None:
        # An extension without a name goes by the type that it extends.
        name = child_of(node, "identifier") or child_of(node, "type_identifier")
        body = child_of(node, "class_body", "extension_body", "enum_body")
        return Found(text_of(name), kind, name, body) if name else None

    return rule


def _alias(node: Node, scope: int) -> Found | None:
    before = child_of(node, "=", "formal_parameter_list")
    names = [n for n in node.children if n.type == "type_identifier" and before and n.end_byte <= before.start_byte]
    return Found(text_of(names[-1]), "type", names[-1]) if names else None


def _function(node: Node, scope: int) -> Found | None:
    signature = node if node.type in _FUNCTIONS else child_of(node, *_FUNCTIONS, *_CONSTRUCTORS, "operator_signature")
    if not signature:
        return _variable(values, scope) if (values := child_of(node, *_VALUE_LISTS)) else None
    following = node.next_named_sibling
    body = child_of(node, "function_body") or (following if following and following.type == "function_body" else None)
    if signature.type == "operator_signature":
        name = text_of(signature).partition("(")[0].rpartition("operator")[2].strip()
        return Found(f"operator{name}", "method", signature, body, opaque=True)
    names = [child for child in signature.children if child.type == "identifier"]
    if not names:
        return None
    # The walk comes to a body that lies beside the signature by itself.
    named = names[:2][-1]
    return Found(text_of(named), "function", named, body, opaque=node.type != "lambda_expression")


def _variable(node: Node, scope: int) -> Found | None:
    first = first_of(node)
    if scope == LOCAL or not first:
        return None
    constant = node.type == "static_final_declaration_list"
    return value(first_of(first), constant) if scope == TOP or constant or height(node) > 2 else None


def _test(node: Node, scope: int) -> Found | None:
    callee = first_of(node)
    if not callee or callee.type != "identifier" or text_of(callee) not in _TESTS:
        return None
    title = node.named_children[-1]
    while title.type != "argument" and (inner := child_of(title, "argument_part", "arguments", "argument")):
        title = inner
    return Found(text_of(title).strip("'\""), "test", callee, node.named_children[-1], text_of(callee) != "group")


DART = Grammar(
    {
        "class_definition": _type("class"),
        "mixin_declaration": _type("trait"),
        "extension_declaration": _type("impl"),
        "extension_type_declaration": _type("class"),
        "enum_declaration": _type("enum"),
        "type_alias": _alias,
        **dict.fromkeys(_FUNCTIONS, lambda node, scope: None if scope == LOCAL else _function(node, scope)),
        **dict.fromkeys(("method_signature", "declaration", "lambda_expression"), _function),
        **dict.fromkeys(_VALUE_LISTS, _variable),
        "expression_statement": _test,
    },
    through="",
    prefixes="annotation",
    hint=rb"\n[ \t]++(?:(?:group|test|testWidgets|blocTest)[(<]|(?!return|await|else)[\w<>?]++ \w++\()",
    header=r"(?:(?:abstract|base|final|sealed|interface) )*+(?P<word>class|mixin|enum|extension) (?P<name>\w+)"
    r"|(?!return |throw |await |else |const |new )(?:[\w.<>,?]++ ){1,4}(?P<other>\w++)(?:<[\w, ]+>)?\([^;]*[{(,]$",
    imports=rb"""\n(?:import|export|part) ['"]([^'"\n]{1,300})['"]""",
    quote=b"'''",
)
