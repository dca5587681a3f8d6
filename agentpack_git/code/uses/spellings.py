"""The other words for a definition: those that the language makes from its name, and aliases that the code gives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentpack_git.code.parsed_file import COMPONENT, ParsedFile, Symbol
from agentpack_git.code.uses import expressions
from agentpack_git.code.uses.dialects import ECMASCRIPT, dialect_of
from agentpack_git.code.uses.resolver import Resolver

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

_WHOLE_VALUE = re.compile(
    r"(?:\.bind\(\w+\))?[ \t]*(?:[;,)}\n]|\Z|:(?!:)|\|\||\?\?|//|#|--|(?:as|satisfies|if|else|or)\b)"
)
"""Matches after a name that is neither called nor taken apart, and so may be what an assignment gives."""
_TYPE_ARGUMENTS = re.compile(r"<[^=;\n]*>|\[[^=;\n]*\]|")
_GIVES = re.compile(
    r"(?<![=!<>+*/|&%-]):?=(?![=>])\s*(?:(?:[^;\n(){}]|\([^()]*\))*?(?:\belse|\bor|[?:]|\|\|)\s*)?(?:&|::|typeof )?\Z"
)
_LEFT_SIDE = re.compile(r"(?:[^\n;,(){}<]|\([^()]*\)|<[^<>]*>)*\Z")
_EXPORTED_KEY = re.compile(r"[{,]\s*([\w$]+)\s*:\s*\Z")
_ALIAS_BEFORE = re.compile(r"(?:\balias(?:_method)?[ (]+:?|#\s*define )(\w+[?!]?)(?:\([\w, ]*\))?,?\s+:?\Z")
_ALIAS_AFTER = re.compile(r"(?:\s+as\s+|\s*=>\s*|,\s*as:\s*:?)(\w+)|[ *]+(\w+);")
"""Where there are no scope rules, these find Ruby's `alias`, C's `#define` and `typedef`, and imports that rename."""


class Spelling(NamedTuple):
    """A word that the language makes from a definition's name."""

    word: str
    endings: tuple[str, ...]
    """The endings of the files that may use it."""
    before: str = ""
    after: str = ""
    """Patterns for the code on either side. A word that has one is not traced, since it does not stand as a name."""


def spellings_of(symbol: Symbol, file: ParsedFile) -> Iterator[Spelling]:
    name, language = symbol.bare_name, file.language
    header = "\n".join(file.lines[max(symbol.start - 1, 0) : symbol.line])
    is_variable = symbol.kind in ("field", "variable", "constant")
    if language == "csharp" and (short := re.fullmatch(r"(\w+)Attribute", name)):
        yield Spelling(short[1], (".cs", ".razor", ".cshtml"), before=r"\[(?:[^\[\]]*[,:])?\s*[\w.]*")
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
        blocks = (one for one in file.outline.definitions if one.kind == "impl" and one.line < symbol.line <= one.end)
        return any(_RUST_OPERATOR.search(" ".join(file.lines[one.line - 1 : one.body])) for one in blocks)
    if file.language == "kotlin" and "operator fun" in "".join(file.lines[symbol.line - 1 : symbol.line]):
        return True
    pattern = _NEVER_NAMED.get(file.language)
    return symbol.kind in ("method", "function") and bool(pattern and re.fullmatch(pattern, symbol.bare_name))


def alias_at(resolver: Resolver, file: ParsedFile, start: int, end: int, *, is_type: bool) -> tuple[int, int] | None:
    """The span of the new name that the code gives to the name at this place, as `b` in `const b = a`."""
    code = file.code
    line = code[code.rfind("\n", max(start - 300, 0), start) + 1 or max(start - 300, 0) : start]
    if not file.has_scopes and (found := _ALIAS_BEFORE.search(code, start - len(line), start)):
        return found.span(1)
    renames = not file.has_scopes and re.match(r"\s*(?:use|import|alias|typedef)\b", line)
    if renames and (found := _ALIAS_AFTER.match(code, end)):
        return found.span(found.lastindex or 0)
    arguments = _TYPE_ARGUMENTS.match(code, end) if is_type else None
    if not _WHOLE_VALUE.match(code, arguments.end() if arguments else end):
        return None
    chain = expressions.chain_before(code, end, dialect_of(file.language).accessors)
    first = chain[0] if chain else start
    if file.language in ECMASCRIPT and (key := _EXPORTED_KEY.search(code, max(first - 100, 0), first)):
        brace = expressions.enclosing_bracket(code, first) or 1
        is_top_level = file.scope_at(brace - 1) == 0 and code[max(brace - 20, 0) : brace].rstrip().endswith(
            ("=", "default")
        )
        return key.span(1) if is_top_level else None
    gives = _GIVES.search(code, max(first - 200, 0), first)
    # These languages call a function without brackets, so only the name of a constant is not a call.
    is_call = file.language in ("ruby", "elixir", "scala") and not code[start].isupper()
    if not gives or is_call or code.startswith("new ", first):
        return None
    left = _LEFT_SIDE.search(code, max(gives.start() - 200, 0), gives.start())
    words = [word.span() for word in re.compile(r"[\w$]+").finditer(code, *left.span())] if left else []
    return next((span for span in words if resolver.declared_at(file, *span)), words[-1] if words else None)
