"""How languages differ in what a name may stand for."""

from typing import NamedTuple

from agentpack_git.code.outline import language_of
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
    """A variable has only the members of its declared type, and is known only after its declaration."""
    implicit_self: bool = False
    """A bare name may be a member of the class around it."""
    calls_apart: bool = False
    """A method and a variable may share a name."""
    structural: bool = False
    """A type implements an interface by having its members."""
    open_types: bool = False
    """Any file may add members to a type, even to a library's, and imports name no files."""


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


def dialect_of(language: str) -> Dialect:
    return _DIALECTS.get(language, _PLAIN)


def family_of(path: str, text: str = "") -> frozenset[str]:
    """The languages whose code can use what this file defines. One that we have no name for goes by its extension."""
    language = language_of(path, text[:200].partition("\n")[0]) or kinds.extension(path)
    return next((family for family in _FAMILIES if language in family), frozenset((language,)))
