"""The grammars of Python, Ruby, the shell, Lua, Elixir and HCL."""

from tree_sitter import Node

from agentpack_git.code.outline.comments import summary
from agentpack_git.code.outline.grammar import (
    LOCAL,
    TOP,
    Found,
    Grammar,
    Rule,
    child_of,
    first_of,
    height,
    named,
    outside_functions,
    text_of,
    value,
)


def _python_assignment(node: Node, scope: int) -> Found | None:
    left = node.child_by_field_name("left")
    found = value(left) if scope != LOCAL and left and left.type == "identifier" else None
    # Of a class's attributes, only constants and tables are worth a name of their own.
    return found if found and (scope == TOP or found.kind == "constant" or height(node) > 2) else None


def _python_alias(node: Node, scope: int) -> Found | None:
    left = node.child_by_field_name("left")
    return Found(text_of(left).partition("[")[0], "type", left) if left else None


PYTHON = Grammar(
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


_SPEC_GROUPS = frozenset(("describe", "context", "feature", "shared_examples", "shared_examples_for", "shared_context"))
_SPEC_CASES = frozenset(("it", "specify", "scenario", "example", "test", "should"))
_ATTRIBUTE_MACROS = frozenset(
    ("attr", "attr_accessor", "attr_reader", "attr_writer", "cattr_accessor", "mattr_accessor", "class_attribute")
)


def _ruby_named(kind: str) -> Rule:
    """The modules in `class A::B` are a namespace, and so no part of the name."""
    return named(kind, spelled=lambda name: name.rpartition("::")[2])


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


RUBY = Grammar(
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


def _shell_variable(node: Node, scope: int) -> Found | None:
    found = value(node.child_by_field_name("name")) if scope == TOP else None
    return found if found and found.kind == "constant" else None


SHELL = Grammar(
    {"function_definition": named("function"), "variable_assignment": _shell_variable},
    through="declaration_command",
    hint=rb"\n[ \t]*+(?:function \w|[\w:.-]++ ?\(\))",
    header=r"(?:function (?=[\w:.-]+)|(?=[\w:.-]+ ?\(\)))(?P<name>[\w:.-]+)",
    imports=rb"""\n[ \t]*+(?:source|\.) ++(?:"([^\n]{1,300})"|'?([^\s;']++))""",
    comment="#",
)


# In Lua, a function goes by the table field or the variable that holds it.

_LUA_TEST_GROUPS = frozenset(("describe", "context"))
_LUA_TEST_CASES = frozenset(("it", "test"))


def _lua_function(name: Node, function: Node) -> Found:
    spelling = text_of(name).replace(":", ".").strip("'\"")
    return Found(spelling, "method" if ":" in text_of(name) else "function", name, function.child_by_field_name("body"))


def _lua_declaration(node: Node, scope: int) -> Found | None:
    name = node.child_by_field_name("name")
    return _lua_function(name, node) if name else None


def _lua_assignment(node: Node, scope: int) -> Found | None:
    names, values = child_of(node, "variable_list"), child_of(node, "expression_list")
    name, assigned = first_of(names), first_of(values)
    if not name or not assigned:
        return None
    if assigned.type == "function_definition":
        return _lua_function(name, assigned)
    is_import = text_of(assigned).startswith("require")
    return None if scope == LOCAL or is_import or name.type == "bracket_index_expression" else value(name)


def _lua_field(node: Node, scope: int) -> Found | None:
    name, assigned = node.child_by_field_name("name"), node.child_by_field_name("value")
    if not name or not assigned or assigned.type != "function_definition" or height(node) == 1:
        return None
    return _lua_function(name, assigned)


def _lua_test(node: Node, scope: int) -> Found | None:
    callee, arguments = node.child_by_field_name("name"), node.child_by_field_name("arguments")
    if not callee or not arguments or callee.type != "identifier":
        return None
    word, callback = text_of(callee), child_of(arguments, "function_definition")
    if not callback or word not in _LUA_TEST_GROUPS | _LUA_TEST_CASES:
        return None
    title = text_of(first_of(arguments)).strip("'\"")
    return Found(title, "test", callee, callback.child_by_field_name("body"), opaque=word in _LUA_TEST_CASES)


LUA = Grammar(
    {
        "function_declaration": _lua_declaration,
        "assignment_statement": _lua_assignment,
        "field": _lua_field,
        "function_call": _lua_test,
    },
    through="block if_statement elseif_statement else_statement do_statement",
    wrappers="variable_declaration",
    hint=rb"\bfunction\b",
    header=r"(?:local )?function (?:(?P<owner>[\w.]+)[.:])?(?P<name>\w+) ?\(",
    imports=rb"""require ?\(?['"]([^'"\n]{1,300})['"]""",
    comment="--",
)


# In Elixir, a definition is a call like any other. Each clause of a function is a definition of its own.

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
    """Split a call such as `def f(a)` into `def` and `f(a)`."""
    if not call or call.type != "call":
        return "", None
    arguments = child_of(call, "arguments")
    return text_of(call.child_by_field_name("target")), first_of(arguments)


def _attribute_of(node: Node) -> tuple[str, Node | None]:
    is_attribute = node.type == "unary_operator" and child_of(node, "@")
    return _word_and_subject(node.child_by_field_name("operand") if is_attribute else None)


def _elixir_name(head: Node) -> str:
    while head.type == "binary_operator":
        operator, left = text_of(head.child_by_field_name("operator")), head.child_by_field_name("left")
        if operator not in ("when", "::") or not left:
            return operator
        head = left
    return text_of(head.child_by_field_name("target") or head)


def _first_sentence(doc: Node | None) -> str:
    return summary(text_of(doc and child_of(doc, "quoted_content"))[:600].split("\n"))


def _annotated(node: Node, found: Found) -> Found:
    """Extend a definition up to the attributes that describe it."""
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


def _elixir_module(word: str, subject: Node, body: Node | None) -> Found:
    name = text_of(subject)
    if word == "defimpl" and (options := subject.next_named_sibling):
        name += "." + text_of(options).partition("for:")[2].strip()
    attributes = map(_attribute_of, body.named_children[:5] if body else ())
    doc = next((_first_sentence(text) for attribute, text in attributes if attribute == "moduledoc"), "")
    return Found(name, "module", subject, body, doc=doc)


def _elixir_call(node: Node, scope: int) -> Found | None:
    word, subject = _word_and_subject(node)
    if not subject:
        return None
    body = child_of(node, "do_block")
    if word in _MODULES:
        return _elixir_module(word, subject, body)
    if word in _FUNCTIONS:
        return _annotated(node, Found(_elixir_name(subject), "method", subject, body))
    if word in _MACROS:
        return _annotated(node, Found(_elixir_name(subject), "macro", subject, body))
    if word in _TESTS and body:
        return _annotated(node, Found(text_of(subject).strip('"'), "test", subject, body, opaque=word != "describe"))
    return None


def _elixir_attribute(node: Node, scope: int) -> Found | None:
    word, subject = _attribute_of(node)
    if not subject or word in _ANNOTATIONS or word in _DIRECTIVES:
        return None
    if word in _TYPES:
        return _annotated(node, Found(_elixir_name(subject), "type", subject, opaque=True))
    if word in _CALLBACKS:
        return _annotated(node, Found(_elixir_name(subject), "method", subject, opaque=True))
    return Found(word, "constant", node, opaque=True)


ELIXIR = Grammar(
    {"call": _elixir_call, "unary_operator": _elixir_attribute},
    through="",
    hint=rb"\n[ \t]*+(?:def[a-z]*+|describe|test|property) ",
    header=r"(?:def(?P<word>module)|defp?|defmacrop?) (?P<name>[\w.]+[?!]?)",
    imports=rb"\n[ \t]*+(?:alias|import|require|use) ([A-Z]\w*+(?>\.[A-Z]\w*+)*+)",
    comment="#",
)


# A block of HCL goes by the address that Terraform gives it: `aws_vpc.main`, `var.cidr`, `local.tags`, `module.vpc`.

_ADDRESSES = {"resource": [], "variable": ["var"]}


def _hcl_block(node: Node, scope: int) -> Found | None:
    word, *labels = (text_of(n).strip('"') for n in node.children if n.type in ("identifier", "string_lit"))
    if word == "locals":
        return None
    name = ".".join(_ADDRESSES.get(word, [word]) + labels)
    return Found(name, "variable" if word == "variable" else "block", node, child_of(node, "block_start"), opaque=True)


def _hcl_attribute(node: Node, scope: int) -> Found | None:
    """The walk only reaches the attributes at the top of a file and those in `locals`."""
    name, holder = first_of(node), node.parent and node.parent.parent
    prefix = "local." if holder and holder.type == "block" else ""
    return Found(prefix + text_of(name), "constant", name) if name else None


HCL = Grammar(
    {"block": _hcl_block, "attribute": _hcl_attribute},
    through="body block",
    header=r'(?:resource "(?P<owner>[\w-]+)"|module|output|variable) "(?P<name>[\w-]+)" \{',
    imports=rb'\n[ \t]*+source[ \t]*+= ?"([^"\n]{1,300})"',
    comment="#",
)
