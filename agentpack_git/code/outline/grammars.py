"""The table of languages: which nodes of each tree-sitter grammar define something."""

from tree_sitter import Node

from agentpack_git.code.outline.cfamily import C_FAMILY
from agentpack_git.code.outline.dart import DART
from agentpack_git.code.outline.ecmascript import ECMASCRIPT
from agentpack_git.code.outline.elixir import ELIXIR
from agentpack_git.code.outline.grammar import (
    LOCAL,
    TOP,
    Found,
    Grammar,
    Rule,
    child_of,
    height,
    named,
    outside_functions,
    plain_name,
    text_of,
    value,
)
from agentpack_git.code.outline.hcl import HCL
from agentpack_git.code.outline.lua import LUA
from agentpack_git.code.outline.scala import SCALA


def _python_assignment(node: Node, scope: int) -> Found | None:
    left = node.child_by_field_name("left")
    found = value(left) if scope != LOCAL and left and left.type == "identifier" else None
    # Of a class's attributes, only constants and tables are worth a name of their own.
    return found if found and (scope == TOP or found.kind == "constant" or height(node) > 2) else None


def _python_alias(node: Node, scope: int) -> Found | None:
    left = node.child_by_field_name("left")
    return Found(text_of(left).partition("[")[0], "type", left) if left else None


_PYTHON = Grammar(
    {
        "function_definition": named("function"),
        "class_definition": named("class"),
        "assignment": _python_assignment,
        "type_alias_statement": outside_functions(_python_alias),
    },
    through="block if_statement elif_clause else_clause try_statement except_clause finally_clause with_statement "
    "expression_statement",
    wrappers="decorated_definition",
    hint=rb"\n[ \t]++(?:def|class|async def) ",
    header=r"(?:async )?(?P<word>def|class) +(?P<name>\w+) *[(:\[]",
    imports=rb"\n[ \t]*+(?:from (\.++) import (\([^()]*+\)|[\w, ]++)|from ([\w.]++) import|import ([\w., ]++))",
    quote=b'"""',
    comment="#",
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


_GO = Grammar(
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


_RUST = Grammar(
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
    header=r"(?:(?:pub(?:\([\w :]+\))?|async|unsafe|const|extern(?: \"\w+\")?) )*+"
    r"(?P<word>fn|struct|enum|trait|impl|mod(?=.*\{))(?:<.*?>)? (?:[\w:<>'&, ]+ for &?)?(?P<name>\w+)",
    imports=rb"\n[ \t]*+(?:pub(?:\([\w :]+\))? )?(?:use (?:::)?(\w++(?:::\w++)*+)|mod (\w++);|extern crate (\w++))",
)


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
    r"(?:(?:public|private|protected|internal|static|final|abstract|sealed|partial|readonly) )*+"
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

_JAVA = Grammar(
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
    # The methods of anonymous classes.
    hint=rb"\n[ \t]++(?:public|protected|@Override|class)\b",
    header=_TYPED_HEADER,
    imports=rb"\nimport (?:static )?(\w++(?:\.\w++)*+)",
)


def _special(name: str, *bodies: str) -> Rule:
    """The rule for a member that the language names: a constructor, an indexer."""

    def rule(node: Node, scope: int) -> Found:
        keyword = child_of(node, name, "~") or node
        spelling = name + text_of(node.child_by_field_name("operator") or node.child_by_field_name("type"))
        return Found(spelling if name == "operator" else name, "method", keyword, child_of(node, *bodies))

    return rule


_CONDITIONAL = rb"\n[ \t]*+(#[ \t]*+(?:if|elif|elseif|else|endif)\b[^\n]*+)"

_CSHARP = Grammar(
    {
        **_TYPES,
        "struct_declaration": named("struct"),
        "delegate_declaration": named("type"),
        "constructor_declaration": named("method"),
        "destructor_declaration": _special("Finalize", "block"),
        "operator_declaration": _special("operator", "block", "arrow_expression_clause"),
        "conversion_operator_declaration": _special("operator", "block", "arrow_expression_clause"),
        "indexer_declaration": _special("this", "accessor_list", "arrow_expression_clause"),
        "property_declaration": named("variable", "accessors"),
        "event_declaration": named("variable", "accessors"),
        "local_function_statement": named("function"),
        "field_declaration": _field,
    },
    through="namespace_declaration file_scoped_namespace_declaration declaration_list global_statement "
    "extension_declaration extension_body",
    hint=rb"\n[ \t]++(?:static |async )*+(?!return|new|await|throw|else)[\w<>\[\]?]++ \w++\(",
    header=_TYPED_HEADER,
    imports=rb"using (?:static |\w++ ?= ?)?([\w.]++);",
    # Some releases of the grammar skip all but the first branch of a conditional.
    misleading=_CONDITIONAL,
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


_KOTLIN = Grammar(
    {
        "class_declaration": _kotlin_type,
        "object_declaration": _kotlin_type,
        "type_alias": _kotlin_type,
        "function_declaration": _kotlin_function,
        "secondary_constructor": _special("constructor", "{"),
        "anonymous_initializer": _special("init", "{"),
        "property_declaration": outside_functions(_kotlin_property),
    },
    through="companion_object class_body",
    hint=rb"fun [\w<`]",
    header=r"(?:@?[a-zA-Z]++ ){0,5}?(?P<word>fun(?! interface)|class|interface|object) "
    r"(?:<.*?> )?(?:[\w<>?]+\.)*(?P<name>\w+)",
    imports=rb"\nimport (\w++(?:\.\w++)*+)",
)


def _swift_type(node: Node, scope: int) -> Found | None:
    name, word = node.child_by_field_name("name"), text_of(node.child_by_field_name("declaration_kind"))
    kind = {"struct": "struct", "enum": "enum", "extension": "impl"}.get(word, "class")
    return Found(plain_name(text_of(name)), kind, name, node.child_by_field_name("body")) if name else None


def _swift_property(node: Node, scope: int) -> Found | None:
    name, computed = node.child_by_field_name("name"), node.child_by_field_name("computed_value")
    found = value(name) if text_of(name).isidentifier() else None
    return found if scope == TOP or computed or height(node) > 1 else None


_SWIFT = Grammar(
    {
        "class_declaration": _swift_type,
        "protocol_declaration": named("interface"),
        "typealias_declaration": named("type"),
        "function_declaration": named("function"),
        "protocol_function_declaration": named("method"),
        "init_declaration": _special("init", "function_body"),
        "deinit_declaration": _special("deinit", "function_body"),
        "subscript_declaration": _special("subscript", "computed_property"),
        "property_declaration": outside_functions(_swift_property),
    },
    through="",
    hint=rb"func \w",
    header=r"(?:@?[a-zA-Z]++ ){0,5}?(?P<word>func|class(?! func| var)|struct|enum|protocol|extension) (?P<name>[\w.]+)",
    imports=rb"\n[ \t]*+(?:@\w++ )?import (?:(?:class|struct|enum|protocol|func|typealias|var|let) )?([\w.]++)",
    # The grammar takes no conditional compilation among a type's members.
    misleading=_CONDITIONAL,
)

_SPEC_GROUPS = frozenset(("describe", "context", "feature", "shared_examples", "shared_examples_for", "shared_context"))
_SPEC_CASES = frozenset(("it", "specify", "scenario", "example", "test", "should"))
_ATTRIBUTE_MACROS = frozenset(
    ("attr", "attr_accessor", "attr_reader", "attr_writer", "cattr_accessor", "mattr_accessor", "class_attribute")
)


def _ruby_named(kind: str) -> Rule:
    def rule(node: Node, scope: int) -> Found | None:
        name = node.child_by_field_name("name")
        if not name:
            return None
        # The modules in `class A::B` are a namespace.
        return Found(text_of(name).rpartition("::")[2], kind, name, node.child_by_field_name("body"))

    return rule


def _ruby_spec(node: Node, scope: int) -> Found | None:
    block, method = node.child_by_field_name("block"), node.child_by_field_name("method")
    if not block or not method or text_of(node.child_by_field_name("receiver")) not in ("", "RSpec"):
        return None
    word = text_of(method).removeprefix("x")
    if word not in _SPEC_GROUPS and word not in _SPEC_CASES:
        return None
    arguments = node.child_by_field_name("arguments")
    titles = [text_of(a) for a in arguments.named_children if a.type != "pair"] if arguments else []
    name = " ".join(title[1:-1] if title.startswith(("'", '"')) else title for title in titles)
    return Found(name or word, "test", method, block, opaque=word in _SPEC_CASES)


def _ruby_attribute(node: Node, scope: int) -> Found | None:
    """Each symbol after `attr_accessor` and the like defines methods of its name."""
    call = node.parent and node.parent.parent
    is_attribute = call and text_of(call.child_by_field_name("method")) in _ATTRIBUTE_MACROS
    return Found(text_of(node).removeprefix(":"), "variable", node) if is_attribute else None


def _ruby_constant(node: Node, scope: int) -> Found | None:
    left = node.child_by_field_name("left")
    return value(left, constant=True) if left and left.type == "constant" else None


_RUBY = Grammar(
    {
        "class": _ruby_named("class"),
        "module": _ruby_named("module"),
        "method": _ruby_named("method"),
        "singleton_method": _ruby_named("method"),
        "call": _ruby_spec,
        "simple_symbol": _ruby_attribute,
        "assignment": outside_functions(_ruby_constant),
    },
    through="body_statement singleton_class if unless case when then else elsif begin rescue call argument_list",
    hint=rb"\n[ \t]*+(?:\w++ (?=def ))?(?:def|class|module|x?(?:%s))\b"
    % "|".join(sorted(_SPEC_GROUPS | _SPEC_CASES)).encode(),
    header=r"(?P<word>def|class|module) (?:self\.|\w+::)*(?P<name>\w+[?!=]?)",
    imports=rb"""require(?:_relative)?[ (]['"]([^'"\n]{1,300})['"]""",
    comment="#",
)


def _php_constant(node: Node, scope: int) -> Found | None:
    element = child_of(node, "const_element")
    return value(element.named_child(0), constant=True) if element else None


_PHP = Grammar(
    {
        **_TYPES,
        "trait_declaration": named("trait"),
        "function_definition": named("function"),
        "const_declaration": _php_constant,
    },
    through="namespace_definition compound_statement if_statement else_if_clause else_clause colon_block",
    hint=rb"function &?\w",
    header=r"(?:[a-z]++ ){0,4}?(?P<word>function|class|interface|trait|enum) &?(?P<name>\w+)(?!.*;$)",
    imports=rb"\nuse (?:function |const )?\\?(\w++(?:\\\w++)*+)"
    rb"""|(?:require|include)(?:_once)?[ (][\w (). ]{0,40}['"]([^'"\n]{1,300})['"]""",
)


def _shell_variable(node: Node, scope: int) -> Found | None:
    found = value(node.child_by_field_name("name")) if scope == TOP else None
    return found if found and found.kind == "constant" else None


_SHELL = Grammar(
    {"function_definition": named("function"), "variable_assignment": _shell_variable},
    through="declaration_command",
    hint=rb"\n[ \t]*+(?:function \w|[\w:.-]++ ?\(\))",
    header=r"(?:function (?=[\w:.-]+)|(?=[\w:.-]+ ?\(\)))(?P<name>[\w:.-]+)",
    imports=rb"""\n[ \t]*+(?:source|\.) ++(?:"([^\n]{1,300})"|'?([^\s;']++))""",
    comment="#",
)

GRAMMARS = {
    "python": _PYTHON,
    "javascript": ECMASCRIPT,
    "typescript": ECMASCRIPT,
    "tsx": ECMASCRIPT,
    "go": _GO,
    "rust": _RUST,
    "java": _JAVA,
    "kotlin": _KOTLIN,
    "c": C_FAMILY,
    "cpp": C_FAMILY,
    "csharp": _CSHARP,
    "ruby": _RUBY,
    "php": _PHP,
    "swift": _SWIFT,
    "bash": _SHELL,
    "dart": DART,
    "elixir": ELIXIR,
    "scala": SCALA,
    "lua": LUA,
    "hcl": HCL,
}
