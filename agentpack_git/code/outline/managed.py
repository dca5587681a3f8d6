"""The grammars of the languages of the JVM and of .NET, and that of PHP, which declares its types as they do."""

from tree_sitter import Node

from agentpack_git.code.outline.grammar import (
    CONDITIONAL,
    TOP,
    Found,
    Grammar,
    child_of,
    height,
    named,
    outside_functions,
    special,
    text_of,
    value,
)
from agentpack_git.code.outline.model import MAX_NAME


def _field(node: Node, scope: int) -> Found | None:
    """A Java or C# field, if it is a constant."""
    declarator = child_of(child_of(node, "variable_declaration") or node, "variable_declarator")
    if not declarator:
        return None
    words = (node.text or b"")[: declarator.start_byte - node.start_byte].split()
    constant = b"const" in words or (b"static" in words and (b"final" in words or b"readonly" in words))
    if constant or node.type == "constant_declaration":
        return value(declarator.child_by_field_name("name"), constant=True)
    return None


_TYPED_HEADER = (
    r"(?>(?:public|private|protected|internal|static|final|abstract|sealed|partial|readonly) )*+"
    r"(?P<word>class|interface|enum|record|struct) (?P<name>\w+)"
    r"|(?!new |return |throw |await |else )(?:[\w.<>\[\],?]++ ){1,8}(?P<other>\w++)(?:<[\w, ]+>)?"
    r"\((?:[^;]*|[^;]*(?:\{.*\}|=>.*))$"
)
_TYPES = {
    "class_declaration": named("class"),
    "record_declaration": named("class"),
    "interface_declaration": named("interface"),
    "enum_declaration": named("enum"),
    "method_declaration": named("method"),
}

JAVA = Grammar(
    {
        **_TYPES,
        "annotation_type_declaration": named("interface"),
        "annotation_type_element_declaration": named("method"),
        "constructor_declaration": named("method"),
        "compact_constructor_declaration": named("method"),
        "field_declaration": _field,
        "constant_declaration": _field,
        "enum_constant": named("constant"),
    },
    through="enum_body_declarations",
    # This finds the methods of anonymous classes.
    hint=rb"\n[ \t]++(?:public|protected|@Override|class)\b",
    header=_TYPED_HEADER,
    imports=rb"\nimport (?:static )?(\w++(?>\.\w++)*+)",
)


CSHARP = Grammar(
    {
        **_TYPES,
        "struct_declaration": named("struct"),
        "delegate_declaration": named("type"),
        "constructor_declaration": named("method"),
        "destructor_declaration": special("Finalize", "block"),
        "operator_declaration": special("operator", "block", "arrow_expression_clause"),
        "conversion_operator_declaration": special("operator", "block", "arrow_expression_clause"),
        "indexer_declaration": special("this", "accessor_list", "arrow_expression_clause"),
        "property_declaration": named("variable", "accessors"),
        "event_declaration": named("variable", "accessors"),
        "local_function_statement": named("function"),
        "field_declaration": _field,
    },
    through="namespace_declaration file_scoped_namespace_declaration declaration_list global_statement "
    "extension_declaration extension_body",
    hint=rb"\n[ \t]++(?>static |async )*+(?!return|new|await|throw|else)[\w<>\[\]?]++ \w++\(",
    header=_TYPED_HEADER,
    imports=rb"using (?:static |\w++ ?= ?)?([\w.]++);",
    # Some releases of the grammar skip all but the first branch of a conditional.
    misleading=CONDITIONAL,
)


def _kotlin_type(node: Node, scope: int) -> Found | None:
    name = child_of(node, "type_identifier")
    keyword = child_of(node, "interface", "enum", "typealias")
    kind = keyword.type.removesuffix("alias") if keyword else "class"
    return Found(text_of(name), kind, name, child_of(node, "class_body", "enum_class_body")) if name else None


def _kotlin_function(node: Node, scope: int) -> Found | None:
    name = child_of(node, "simple_identifier")
    return Found(text_of(name).strip("`"), "function", name, child_of(node, "function_body")) if name else None


def _kotlin_property(node: Node, scope: int) -> Found | None:
    declaration = child_of(node, "variable_declaration")
    found = value(declaration.named_child(0)) if declaration else None
    return found if found and (scope == TOP or found.kind == "constant" or height(node) > 1) else None


KOTLIN = Grammar(
    {
        "class_declaration": _kotlin_type,
        "object_declaration": _kotlin_type,
        "type_alias": _kotlin_type,
        "function_declaration": _kotlin_function,
        "secondary_constructor": special("constructor", "{"),
        "anonymous_initializer": special("init", "{"),
        "property_declaration": outside_functions(_kotlin_property),
    },
    through="companion_object class_body",
    hint=rb"fun [\w<`]",
    header=r"(?:@?[a-zA-Z]++ ){0,5}?(?P<word>fun(?! interface)|class|interface|object) "
    r"(?:<.*?> )?(?:[\w<>?]+\.)*(?P<name>\w+)",
    imports=rb"\nimport (\w++(?>\.\w++)*+)",
)


_SCALA_TESTS = frozenset(("test", "it", "describe", "property", "scenario", "feature", "suite"))
_SCALA_TEST_OPERATORS = frozenset(("in", "should", "must", "when", "can", "-", ">>"))


def _scala_value(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("pattern") or node.child_by_field_name("name")
    found = value(name) if name and name.type == "identifier" else None
    # Of a class's fields, only constants and tables are worth a name of their own.
    return found if found and (scope == TOP or found.name[0].isupper() or height(node) > 1) else None


def _scala_test_call(node: Node, scope: int) -> Found | None:
    """A test that is written as `test("title") { ... }`."""
    call, body = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    callee = call and call.type == "call_expression" and call.child_by_field_name("function")
    if not call or not callee or callee.type != "identifier" or text_of(callee) not in _SCALA_TESTS:
        return None
    return Found(text_of(call.child_by_field_name("arguments")).strip('()"'), "test", callee, body)


def _scala_test_phrase(node: Node, scope: int) -> Found | None:
    """A test that is written as `"A stack" should "pop" in { ... }`, or as `test("pop") - { ... }`."""
    title, body = node.child_by_field_name("left"), node.child_by_field_name("right")
    if not title or not body or text_of(node.child_by_field_name("operator")) not in _SCALA_TEST_OPERATORS:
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
        "val_definition": outside_functions(_scala_value),
        "var_definition": outside_functions(_scala_value),
        "call_expression": _scala_test_call,
        "infix_expression": _scala_test_phrase,
    },
    through="package_clause template_body extension_definition",
    hint=rb'\bdef \w|\n[ \t]*+(?:(?:%s)\(|"|it |class |object )' % "|".join(sorted(_SCALA_TESTS)).encode(),
    header=r"(?:[a-z]++(?:\[\w+\])? ){0,4}?(?P<word>def|class|trait|object|enum) (?P<name>\w+)",
    imports=rb"\n[ \t]*+import (\w++(?>\.(?!_\b)\w++)*+)",
)


def _php_constant(node: Node, scope: int) -> Found | None:
    element = child_of(node, "const_element")
    return value(element.named_child(0), constant=True) if element else None


PHP = Grammar(
    {
        **_TYPES,
        "trait_declaration": named("trait"),
        "function_definition": named("function"),
        "const_declaration": _php_constant,
    },
    through="namespace_definition compound_statement if_statement else_if_clause else_clause colon_block",
    hint=rb"function &?\w",
    header=r"(?:[a-z]++ ){0,4}?(?P<word>function|class|interface|trait|enum) &?(?P<name>\w+)(?!.*;$)",
    imports=rb"\nuse (?:function |const )?\\?(\w++(?>\\\w++)*+)"
    rb"""|(?:require|include)(?:_once)?[ (][\w (). ]{0,40}['"]([^'"\n]{1,300})['"]""",
)
