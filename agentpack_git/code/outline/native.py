"""The grammars of C, C++, Go, Rust, Swift and Dart."""

import re

from tree_sitter import Node

from agentpack_git.code.outline.grammar import (
    CONDITIONAL,
    LOCAL,
    MEMBER,
    TOP,
    Found,
    Grammar,
    Rule,
    child_of,
    first_of,
    height,
    named,
    outside_functions,
    plain_name,
    special,
    text_of,
    value,
)

# C and C++, where a name sits at the bottom of a declarator and macros hide the syntax.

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


def _c_function(node: Node, scope: int) -> Found | None:
    name, parameters = _declared(node)
    if not name or (spelling := _spelling(name)) in _CONTROL or not (parameters or "operator" in spelling):
        return None
    body = node.child_by_field_name("body")
    if parameters and body and _TEST_MACRO.fullmatch(spelling):
        return Found(".".join(map(text_of, parameters.named_children)) or spelling, "test", name, body)
    return Found(spelling, "method" if "." in spelling else "function", name, body)


def _c_record(node: Node, scope: int) -> Found | None:
    name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
    return Found(plain_name(text_of(name)), _RECORDS[node.type], name, body) if name and body else None


def _c_declaration(node: Node, scope: int) -> Found | None:
    name, parameters = _declared(node)
    if parameters:
        # A macro called as a statement looks like a prototype.
        return None if text_of(name).isupper() and scope != MEMBER else _c_function(node, scope)
    declared_type = node.child_by_field_name("type")
    if declared_type and declared_type.type in _RECORDS and (found := _c_record(declared_type, scope)):
        return found
    constant = any(child.type == "type_qualifier" and text_of(child).startswith("const") for child in node.children)
    if not name or (scope == MEMBER and not (constant and node.child_by_field_name("default_value"))):
        return None
    found = value(name, constant)
    return found and found._replace(name=_spelling(name))


def _c_typedef(node: Node, scope: int) -> Found | None:
    name, aliased = _declared(node)[0], node.child_by_field_name("type")
    if not name:
        return None
    if aliased and aliased.type in _RECORDS and (body := aliased.child_by_field_name("body")):
        return Found(text_of(name), _RECORDS[aliased.type], aliased, body)
    return Found(text_of(name), "type", name)


def _c_define(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("name")
    # Without a value it is an include guard or a switch.
    if not name or not (node.child_by_field_name("value") or height(node) > 2):
        return None
    return Found(text_of(name), "macro", name)


_C_RULES: dict[str, Rule] = {
    **dict.fromkeys(_RECORDS, _c_record),
    "function_definition": _c_function,
    "declaration": _c_declaration,
    "field_declaration": _c_declaration,
    "type_definition": _c_typedef,
    "alias_declaration": named("type"),
    "concept_definition": named("type"),
    "preproc_def": _c_define,
    "preproc_function_def": _c_define,
}

C_FAMILY = Grammar(
    _C_RULES,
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


def _go_method(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("name")
    receiver = text_of(node.child_by_field_name("receiver")).partition("[")[0].strip("(), \t\n").replace("*", " ")
    owner = "".join(receiver.split()[-1:])
    return Found(f"{owner}.{text_of(name)}", "method", name, node.child_by_field_name("body")) if name else None


def _go_type(node: Node, scope: int) -> Found | None:
    name, shape = node.child_by_field_name("name"), node.child_by_field_name("type")
    if not name or not shape:
        return None
    kind = {"struct_type": "struct", "interface_type": "interface"}.get(shape.type, "type")
    return Found(text_of(name), kind, name, shape if kind == "interface" else None)


GO = Grammar(
    {
        "function_declaration": named("function"),
        "method_declaration": _go_method,
        "method_elem": named("method"),
        "type_spec": _go_type,
        "type_alias": named("type"),
        "const_spec": lambda node, scope: value(node.child_by_field_name("name"), constant=True),
        "var_spec": lambda node, scope: value(node.child_by_field_name("name")),
    },
    through="type_declaration const_declaration var_declaration var_spec_list",
    header=r"(?P<word>func|type) (?:\((?:\w+ )?\*?(?P<owner>\w+)[^()]*\) )?(?P<name>\w+)(?=[(\[]| \w)",
    imports=rb'\nimport ?(\([^()]*+\)|[\w. ]*+"[^"\n]++")',
)


def _rust_impl(node: Node, scope: int) -> Found | None:
    target = node.child_by_field_name("type")
    while target and (inner := target.child_by_field_name("type") or target.child_by_field_name("trait")):
        target = inner
    name = plain_name(text_of(target)).rpartition(".")[2]
    return Found(name, "impl", target, node.child_by_field_name("body")) if target else None


RUST = Grammar(
    {
        "function_item": named("function"),
        "function_signature_item": named("function"),
        "struct_item": named("struct"),
        "union_item": named("struct"),
        "enum_item": named("enum"),
        "trait_item": named("trait"),
        "impl_item": _rust_impl,
        "mod_item": lambda node, scope: named("module")(node, scope) if node.child_by_field_name("body") else None,
        "type_item": outside_functions(named("type")),
        "const_item": outside_functions(named("constant")),
        "static_item": outside_functions(named("constant")),
        "macro_definition": named("macro"),
    },
    through="foreign_mod_item declaration_list",
    prefixes="attribute_item",
    hint=rb"fn \w",
    unparsed=rb"\n(?:\w++::)?\w++! ?\{\n",
    header=r"(?>(?:pub(?:\([\w :]+\))?|async|unsafe|const|extern(?: \"\w+\")?) )*+"
    r"(?P<word>fn|struct|enum|trait|impl|mod(?=.*\{))(?:<.*?>)? (?:[\w:<>'&, ]+ for &?)?(?P<name>\w+)",
    imports=rb"\n[ \t]*+(?:pub(?:\([\w :]+\))? )?(?:use (?:::)?(\w++(?>::\w++)*+)|mod (\w++);|extern crate (\w++))",
)


def _swift_type(node: Node, scope: int) -> Found | None:
    name, word = node.child_by_field_name("name"), text_of(node.child_by_field_name("declaration_kind"))
    kind = {"struct": "struct", "enum": "enum", "extension": "impl"}.get(word, "class")
    return Found(plain_name(text_of(name)), kind, name, node.child_by_field_name("body")) if name else None


def _swift_property(node: Node, scope: int) -> Found | None:
    name, computed = node.child_by_field_name("name"), node.child_by_field_name("computed_value")
    found = value(name) if text_of(name).isidentifier() else None
    return found if scope == TOP or computed or height(node) > 1 else None


SWIFT = Grammar(
    {
        "class_declaration": _swift_type,
        "protocol_declaration": named("interface"),
        "typealias_declaration": named("type"),
        "function_declaration": named("function"),
        "protocol_function_declaration": named("method"),
        "init_declaration": special("init", "function_body"),
        "deinit_declaration": special("deinit", "function_body"),
        "subscript_declaration": special("subscript", "computed_property"),
        "property_declaration": outside_functions(_swift_property),
    },
    through="",
    hint=rb"func \w",
    header=r"(?:@?[a-zA-Z]++ ){0,5}?(?P<word>func|class(?! func| var)|struct|enum|protocol|extension) (?P<name>[\w.]+)",
    imports=rb"\n[ \t]*+(?:@\w++ )?import (?:(?:class|struct|enum|protocol|func|typealias|var|let) )?([\w.]++)",
    # The grammar takes no conditional compilation among a type's members.
    misleading=CONDITIONAL,
)


# Dart's grammar puts a function's body beside its signature rather than inside it.

_DART_TESTS = frozenset(("group", "test", "testWidgets", "blocTest"))
_DART_CONSTRUCTORS = (
    "constructor_signature",
    "constant_constructor_signature",
    "factory_constructor_signature",
    "redirecting_factory_constructor_signature",
)
_DART_FUNCTIONS = ("function_signature", "getter_signature", "setter_signature")
_DART_VALUES = ("static_final_declaration_list", "initialized_identifier_list")


def _dart_type(kind: str) -> Rule:
    def rule(node: Node, scope: int) -> Found | None:
        # An extension without a name goes by the type that it extends.
        name = child_of(node, "identifier") or child_of(node, "type_identifier")
        body = child_of(node, "class_body", "extension_body", "enum_body")
        return Found(text_of(name), kind, name, body) if name else None

    return rule


def _dart_alias(node: Node, scope: int) -> Found | None:
    before = child_of(node, "=", "formal_parameter_list")
    names = [n for n in node.children if n.type == "type_identifier" and before and n.end_byte <= before.start_byte]
    return Found(text_of(names[-1]), "type", names[-1]) if names else None


def _dart_function(node: Node, scope: int) -> Found | None:
    signature = (
        node
        if node.type in _DART_FUNCTIONS
        else child_of(node, *_DART_FUNCTIONS, *_DART_CONSTRUCTORS, "operator_signature")
    )
    if not signature:
        return _dart_variable(values, scope) if (values := child_of(node, *_DART_VALUES)) else None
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


def _dart_variable(node: Node, scope: int) -> Found | None:
    first = first_of(node)
    if scope == LOCAL or not first:
        return None
    constant = node.type == "static_final_declaration_list"
    return value(first_of(first), constant) if scope == TOP or constant or height(node) > 2 else None


def _dart_test(node: Node, scope: int) -> Found | None:
    callee = first_of(node)
    if not callee or callee.type != "identifier" or text_of(callee) not in _DART_TESTS:
        return None
    title = node.named_children[-1]
    while title.type != "argument" and (inner := child_of(title, "argument_part", "arguments", "argument")):
        title = inner
    return Found(text_of(title).strip("'\""), "test", callee, node.named_children[-1], text_of(callee) != "group")


DART = Grammar(
    {
        "class_definition": _dart_type("class"),
        "mixin_declaration": _dart_type("trait"),
        "extension_declaration": _dart_type("impl"),
        "extension_type_declaration": _dart_type("class"),
        "enum_declaration": _dart_type("enum"),
        "type_alias": _dart_alias,
        **dict.fromkeys(_DART_FUNCTIONS, lambda node, scope: None if scope == LOCAL else _dart_function(node, scope)),
        **dict.fromkeys(("method_signature", "declaration", "lambda_expression"), _dart_function),
        **dict.fromkeys(_DART_VALUES, _dart_variable),
        "expression_statement": _dart_test,
    },
    through="",
    prefixes="annotation",
    hint=rb"\n[ \t]++(?:(?:group|test|testWidgets|blocTest)[(<]|(?!return|await|else)[\w<>?]++ \w++\()",
    header=r"(?>(?:abstract|base|final|sealed|interface) )*+(?P<word>class|mixin|enum|extension) (?P<name>\w+)"
    r"|(?!return |throw |await |else |const |new )(?:[\w.<>,?]++ ){1,4}(?P<other>\w++)(?:<[\w, ]+>)?\([^;]*[{(,]$",
    imports=rb"""\n(?:import|export|part) ['"]([^'"\n]{1,300})['"]""",
    quote=b"'''",
)
