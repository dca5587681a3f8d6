"""How languages differ in what a name may stand for, and in how else they spell the use of a definition."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentpack_git.code.outline import language_of
from agentpack_git.code.parsed_file import COMPONENT, FIELD, ParsedFile, Symbol
from agentpack_git.index import kinds


class Dialect(NamedTuple):
    endings: tuple[str, ...] = ()
    """The endings of the files whose types can inherit from this language's."""
    accessors: tuple[str, ...] = (".", "->", "::")
    """What stands between a receiver and its member."""
    selves: tuple[str, ...] = ("this",)
    parent: str = "super"
    key: str = ""
    """Matches what follows the name of an argument, or a key in a literal."""
    wrappers: tuple[str, ...] = ()
    """Generic types that have the members of their first argument, at least once they are awaited."""
    static: bool = False
    """Whether a variable has only the members of its declared type, and is known only after its declaration."""
    implicit_self: bool = False
    """Whether a bare name may be a member of the class around it."""
    calls_apart: bool = False
    """Whether a method and a variable may share a name."""
    structural: bool = False
    """Whether a type can stand for another just by having its members."""
    open_types: bool = False
    """Whether any file may add members to a type, even to a library's. Imports then name no files."""


_PYTHON = Dialect(
    endings=(".py", ".pyi"),
    accessors=(".",),
    selves=("self", "cls"),
    key=r"\s*=(?!=)",
    wrappers=("Annotated", "Awaitable", "ClassVar", "Final", "Optional", "Type", "type"),
    structural=True,
)
_ECMASCRIPT = Dialect(
    endings=("js", "ts", "jsx", "tsx", ".vue", ".svelte"),
    accessors=(".",),
    key=r"\s*:",
    wrappers=("Awaited", "InstanceType", "NonNullable", "Omit", "Partial", "Pick", "Promise", "Readonly", "Required"),
    structural=True,
)
_GO = Dialect((".go",), accessors=(".",), selves=(), key=r"\s*:(?!=)", static=True, structural=True)
_JAVA = Dialect((".java", ".kt"), accessors=(".", "::"), static=True, implicit_self=True, calls_apart=True)

_CSHARP = Dialect(
    endings=(".cs",),
    accessors=(".",),
    parent="base",
    key=r"\s*(?::(?!:)|=(?![=>]))",
    wrappers=("Task", "ValueTask"),
    static=True,
    implicit_self=True,
    open_types=True,
)
_KOTLIN = Dialect(
    (".java", ".kt"), accessors=(".", "::"), key=r"\s*=(?!=)", static=True, implicit_self=True, open_types=True
)
_RUST = Dialect(
    accessors=(".", "::"),
    selves=("self", "Self"),
    parent="",
    key=r"\s*:(?!:)",
    wrappers=("Arc", "Box", "Pin", "Rc"),
    static=True,
    calls_apart=True,
    open_types=True,
)

ECMASCRIPT = frozenset(("javascript", "typescript", "tsx", "vue", "svelte", "astro"))
_DIALECTS = {"python": _PYTHON, "go": _GO, "java": _JAVA, "csharp": _CSHARP, "kotlin": _KOTLIN, "rust": _RUST}
_DIALECTS |= dict.fromkeys(ECMASCRIPT, _ECMASCRIPT)
_DIALECTS["lua"] = Dialect(accessors=(".", ":"))
_PLAIN = Dialect()
_FAMILIES = (
    ECMASCRIPT,
    frozenset(("java", "kotlin", "scala", "groovy", "clj")),
    frozenset(("c", "cpp", "swift", "m", "mm")),
    frozenset(("python", "pyx", "pxd", "ipynb")),
    frozenset(("csharp", "fs", "cshtml", "razor")),
    frozenset(("ruby", "erb")),
)

VALUES = (FIELD, "variable", "constant")
"""The kinds of definition that are neither called nor types."""
CONSTRUCTORS = {
    "python": ("__init__", "__new__", "__post_init__"),
    "ruby": ("initialize",),
    "php": ("__construct",),
    "swift": ("init",),
    "kotlin": ("constructor", "init"),
    "scala": ("this",),
} | dict.fromkeys(ECMASCRIPT, ("constructor",))
ATTRIBUTE_LIST = r"\[(?:[^\[\]]*[,:])?\s*[\w.]*"
"""Matches before the name of an attribute in C#."""
_NEVER_NAMED = {
    "python": r"__(?!init__|new__)\w+__",
    "php": r"__(?!construct)\w+|offset(?:Get|Set|Exists|Unset)|getIterator",
    "ruby": r"\W+|to_s|to_str|to_proc|method_missing",
    "lua": r"__\w+",
    "java": r"toString|close|iterator",
    "csharp": r"operator.*|this|Finalize|ToString|Dispose(?:Async)?|Get(?:Async)?Enumerator|GetAwaiter|Deconstruct",
    "kotlin": r"toString|equals|close|init",
    "scala": r"apply|unapply|update|toString|equals",
    "swift": r"\W+|subscript|deinit|callAsFunction",
    "dart": r"operator\W+|call|toString",
    "cpp": r"operator\b.*|~\w+",
} | dict.fromkeys(ECMASCRIPT, r"\[Symbol\..*|\w+\]|toString|toJSON|valueOf|then")
"""The methods that a language calls for an operator, a statement or a conversion, where no line names them."""
_RUST_OPERATOR = re.compile(
    r"impl\b[^{]*\b(?:(?:Add|Sub|Mul|Div|Rem|Bit[A-Z]\w+|Sh[lr])(?:Assign)?|Neg|Not|(?:Index|Deref)(?:Mut)?|Drop"
    r"|Partial(?:Eq|Ord)|Display|Debug|(?:Try)?From|FromStr|(?:Into|From)?Iterator)\b[^{]*\bfor\b"
)


def dialect_of(language: str) -> Dialect:
    return _DIALECTS.get(language, _PLAIN)


def family_of(path: str, text: str = "") -> frozenset[str]:
    """The languages whose code can use what this file defines. One that we have no name for goes by its extension."""
    language = language_of(path, text[:200].partition("\n")[0]) or kinds.extension(path)
    return next((family for family in _FAMILIES if language in family), frozenset((language,)))


class Spelling(NamedTuple):
    """A word that the language makes from a definition's name."""

    word: str
    endings: tuple[str, ...]
    """The endings of the files that may use it."""
    before: str = ""
    after: str = ""
    """Patterns for the code on either side. A word that has one is not traced, since it is no ordinary name there."""


def spellings_of(symbol: Symbol, file: ParsedFile) -> Iterator[Spelling]:
    name, language = symbol.bare_name, file.language
    header = "\n".join(file.lines[max(symbol.start - 1, 0) : symbol.line])
    is_variable = symbol.kind in VALUES
    if language == "csharp" and (short := re.fullmatch(r"(\w+)Attribute", name)):
        yield Spelling(short[1], (".cs", ".razor", ".cshtml"), before=ATTRIBUTE_LIST)
    if is_variable and (language in ("kotlin", "scala", "groovy") or (language == "java" and "lombok" in file.code)):
        capital = re.sub(r"^is(?=[A-Z])", "", name)
        for prefix in ("get", "set", "is", "with"):
            yield Spelling(prefix + capital[0].upper() + capital[1:], (".java", ".kt", ".kts", ".scala", ".groovy"))
    if language in ("java", "kotlin") and (accessor := re.fullmatch(r"(get|set|is)([A-Z]+(?![a-z])|[A-Z])(\w*)", name)):
        readers = (".kt", ".kts", ".groovy", ".gradle") if language == "java" else (".groovy", ".gradle")
        for word in (accessor[2].lower() + accessor[3], f"is{accessor[2]}{accessor[3]}"):
            yield Spelling(word, readers)
    if renamed := re.search(r"""@(?:\w+:)?JvmName\("(\w+)"|fixture\([^()]*\bname=["'](\w+)""", header):
        yield Spelling(renamed[1] or renamed[2], (".java", ".py"))
    if setter := re.fullmatch(r"(\w+?)_?=", name):
        yield Spelling(setter[1], (".rb", ".erb", ".rake", ".scala"), after=r"\s*[-+*/|&]{0,2}=(?![=~>])|:|, ")
    if language == "python" and "." in symbol.name and re.fullmatch(r"__\w*[^\W_]_?", name):
        yield Spelling("_" + symbol.name.split(".")[-2].lstrip("_") + name, (".py",))
    # Vue also takes `<user-card>` for `<UserCard>`, and `:user-name` for the property `userName`.
    hyphenated = re.sub(r"(?<=.)(?=[A-Z])", "-", name).lower()
    if language in ECMASCRIPT and symbol.kind == COMPONENT:
        yield Spelling(hyphenated, (".vue",), before="<", after=r"(?![\w-])")
    elif language in ECMASCRIPT and is_variable and "-" in hyphenated:
        yield Spelling(hyphenated, (".vue",), before=r"[\s<:@]", after=r"(?![\w-])")


def is_called_unnamed(symbol: Symbol, file: ParsedFile) -> bool:
    """Whether the language also calls this definition from lines that hold no word for it, as `a + b` does."""
    if file.language == "rust":
        blocks = (one for one in file.outline.definitions if one.kind == "impl" and one.line <= symbol.line <= one.end)
        return any(_RUST_OPERATOR.search(" ".join(file.lines[one.line - 1 : one.body])) for one in blocks)
    if file.language == "kotlin" and "operator fun" in "".join(file.lines[symbol.line - 1 : symbol.line]):
        return True
    pattern = _NEVER_NAMED.get(file.language)
    return symbol.kind in ("method", "function") and bool(pattern and re.fullmatch(pattern, symbol.bare_name))
