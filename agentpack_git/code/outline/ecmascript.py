"""JavaScript and TypeScript, where most functions take their name from what they are assigned to."""

import re

from tree_sitter import Node

from agentpack_git.code.outline.grammar import LOCAL, TOP, Found, Grammar, Rule, height, named, text_of
from agentpack_git.code.outline.model import MAX_NAME

_FUNCTIONS = frozenset(("arrow_function", "function_expression", "generator_function"))
_CASTS = frozenset(("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"))
_TEST = re.compile(rb"(?:[fx]?(describe|context|suite)|[fx]?(?:it|test|specify|bench))\b(?!\.(?:extend|step|use)\b)")
_WRAPPER = re.compile(
    rb"(?:\w+\.)?(?:use\w*(?:Callback|Fn|Event|Handler)|memo|forwardRef|observer|debounce|throttle|memoize|once|action"
    rb"|with[A-Z]\w*|\w*[aA]sync(?:Handler|Wrapper)|catchAsync|defineEventHandler)"
)
"""Calls that return a function in place of the one that they are given."""
_COMPUTED = re.compile(rb"(?:\w+\.)?(?:useMemo|createMemo|computed)|\$derived\.by")
_MAX_CALLEE = 20_000
"""Bytes. It leaves room for the table in `it.each([...])`, but keeps a long chain from being copied at each link."""
_NOT_A_NAME = re.compile(r"^(?:module\.exports|exports|this|window|globalThis)\b\.?|\.prototype\b")


def _unwrap(node: Node | None) -> Node | None:
    while node:
        if node.type in _CASTS and node.named_child_count:
            node = node.named_child(0)
        elif node.type == "assignment_expression":
            node = node.child_by_field_name("right")
        elif wrapped := _handed_to(node, _WRAPPER):
            return wrapped
        else:
            break
    return node


def _handed_to(node: Node | None, callees: re.Pattern[bytes]) -> Node | None:
    """The function in `useCallback(() => {}, [])` or `memo(forwardRef(() => {}))`, if only `callees` wrap it."""
    while node and node.type == "call_expression":
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if not callee or not arguments or callee.end_byte - callee.start_byte > MAX_NAME:
            return None
        if not callees.fullmatch(callee.text or b""):
            return None
        node = next((argument for argument in arguments.named_children if argument.type != "comment"), None)
    return node if node and node.type in _FUNCTIONS else None


def _callable(name: str, at: Node, assigned: Node | None, kind: str) -> Found | None:
    if assigned and (assigned.type in _FUNCTIONS or assigned.type == "class"):
        name = name or text_of(assigned.child_by_field_name("name")) or "default"
        return Found(name, "class" if assigned.type == "class" else kind, at, assigned.child_by_field_name("body"))
    return None


def _declarator(node: Node, scope: int) -> Found | None:
    name, assigned = node.child_by_field_name("name"), _unwrap(node.child_by_field_name("value"))
    if not name or name.type != "identifier":
        return None
    if found := _callable(text_of(name), name, assigned, "function"):
        return found
    if scope == LOCAL and (computing := _handed_to(assigned, _COMPUTED)):
        return Found(text_of(name), "constant", name, computing.child_by_field_name("body"))
    if scope == LOCAL or (assigned and height(assigned) == 1 and text_of(assigned).startswith("require(")):
        return None
    keyword = node.parent and node.parent.child(0)
    return Found(text_of(name), "constant" if keyword and keyword.type == "const" else "variable", name)


def _assignment(node: Node, scope: int) -> Found | None:
    left, assigned = node.child_by_field_name("left"), _unwrap(node.child_by_field_name("right"))
    if not left or not assigned or left.type not in ("member_expression", "identifier"):
        return None
    target = text_of(left)
    name = _NOT_A_NAME.sub("", target)
    if found := _callable(name, left, assigned, "method" if "." in name else "function"):
        return found
    if target.endswith(".prototype") and assigned.type == "object":
        return Found(name, "class", left, assigned)
    if scope == TOP and name and target.startswith(("exports.", "module.exports.")):
        return Found(name, "constant", left)
    return None


def _property(node: Node, scope: int) -> Found | None:
    """A field of a class or an entry of an object, if it holds a function."""
    field = node.child_by_field_name
    key = field("key") or field("name") or field("property")
    if not key or (scope == LOCAL and height(node) == 1):
        return None
    name, assigned = text_of(key).strip("'\""), _unwrap(field("value"))
    if not assigned or assigned.type != "object":
        return _callable(name, key, assigned, "method")
    # In `load: {filter, handler() {}}` or `methods: {...}` the key is what tells one group from the next.
    methods = [child for child in assigned.named_children if child.type == "method_definition"]
    if len(methods) == 1 and text_of(methods[0].child_by_field_name("name")) == "handler":
        return Found(name, "method", key, methods[0].child_by_field_name("body"))
    return Found(name, "variable", key, assigned) if methods else None


def _export(node: Node, scope: int) -> Found | None:
    exported = _unwrap(node.child_by_field_name("value"))
    if not exported or exported.type == "identifier":
        return None
    return _callable("", exported, exported, "function") or Found("default", "constant", exported)


def _test(node: Node, scope: int) -> Found | None:
    callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if not callee or not arguments or callee.end_byte - callee.start_byte > _MAX_CALLEE:
        return None
    if not (match := _TEST.match(called := callee.text or b"")):
        return None
    title, *rest = arguments.named_children or [arguments]
    callback = next((argument for argument in rest if argument.type in _FUNCTIONS), None)
    if not callback:
        return None
    name = text_of(title)[1:-1] if title.type in ("string", "template_string") else text_of(title)
    is_group = match[1] or b".describe" in called
    return Found(name, "test", callee, callback.child_by_field_name("body"), opaque=not is_group)


_RULES: dict[str, Rule] = {
    "function_declaration": named("function"),
    "generator_function_declaration": named("function"),
    "function_expression": named("function"),
    "function_signature": named("function"),
    "class_declaration": named("class"),
    "abstract_class_declaration": named("class"),
    "interface_declaration": named("interface"),
    "enum_declaration": named("enum"),
    "type_alias_declaration": named("type"),
    "method_definition": named("method"),
    "method_signature": named("method"),
    "abstract_method_signature": named("method"),
    "variable_declarator": _declarator,
    "assignment_expression": _assignment,
    "pair": _property,
    "field_definition": _property,
    "public_field_definition": _property,
    "export_statement": _export,
    "call_expression": _test,
}

ECMASCRIPT = Grammar(
    _RULES,
    through="statement_block if_statement else_clause try_statement catch_clause internal_module module",
    wrappers="export_statement lexical_declaration variable_declaration ambient_declaration expression_statement",
    prefixes="decorator",
    quote=b"`",
    # The hint is a line that names a function, or that ends by opening something other than control flow.
    hint=rb"\n[ \t]*+(?:(?!(?:if|for|while|switch|try|else|do)\b|\} (?:else|catch|finally))[^\n]*+(?<=[{(>])"
    rb"|(?:async )?function\b|(?:it|test)[(.]"
    rb"|(?:const|let|var) [\w$]++ = (?:[\w.]++\()?(?:async )?(?:function|\([^\n()]*+\) =>))",
    header=r"(?>(?:export|default|declare|abstract|async|static|public|private|protected|get|set) )*+"
    r"(?:(?P<word>function|class|interface|enum)[ *]++"
    r"|(?:const|let|var) (?=[\w$]+ = (?:async )?(?:function\b|(?:\(.*\).*|\w+ )=>))"
    r"|(?=[\w$]+\([^'\"`()]*\)(?::[^=]+)? \{$))(?P<name>[\w$]+)",
    imports=rb"""(?:from|import|require)(?: ?\(| )['"]([^'"\n]{1,300})['"]""",
)
