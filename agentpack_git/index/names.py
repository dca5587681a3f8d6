"""The names that a file defines, by pattern. Quick enough for every file; only the leading few get a real outline."""

import re
from functools import cache

from agentpack_git.index import kinds

_NAME = rb"([A-Za-z_]\w*+)"
_KEYWORDS = (
    rb"(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async|"
    rb"open|override|sealed|data|unsafe|typedef|partial|suspend) )*+"
    rb"(?:def(?: self\.)?|class|function\*?|func(?: \([^)\n]*+\))?|fn|fun|struct|enum|trait|interface|type|module|"
    rb"record|object|protocol|macro_rules!|#define)(?!\w) ?" + _NAME
)
_TOP_LEVEL = rb"(?:export )?(?:pub )?(?:const |var |let |static )?" + _NAME + rb"(?:: [^=\n]{1,80})? ?= "
_SCRIPT_METHOD = (
    rb"(?:(?:public|private|protected|static|async|get|set|override) )*+(?:[\w.]+\.)?"
    + _NAME
    + rb"(?:\([^()\n]*+\)(?:: [^=\n]{1,80})? \{|(?: =|:) (?:async )?(?:function\b|\([^()\n]*+\) =>))"
)
_TYPED_FUNCTION = (
    rb"(?!return |else |new |throw |await )(?:[\w<>\[\],.:?]++[ *&]++){1,6}(?:\w+::)?" + _NAME + rb"\([^;\n]*+(?!;)"
)
_SCRIPT = frozenset(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"))
_TYPED = frozenset(("c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "cu", "java", "cs", "dart", "groovy"))
_PROSE = frozenset(("md", "markdown", "mdx"))


@cache
def _pattern(extra: bytes | None) -> re.Pattern[bytes]:
    # Beginning with a literal lets the engine skip from line to line.
    indented = b"|".join(filter(None, (_KEYWORDS, extra)))
    return re.compile(rb"\n(?:[ \t]*+(?:" + indented + rb")|" + _TOP_LEVEL + rb")")


def defined_names(path: str, data: bytes) -> set[str]:
    suffix = kinds.extension(path)
    if suffix in _PROSE:
        return set(b" ".join(re.findall(rb"\n#{1,4} ([^\n]{1,100})", b"\n" + data)).decode(errors="replace").split())
    if not kinds.is_code(path):
        return set()
    extra = _SCRIPT_METHOD if suffix in _SCRIPT else _TYPED_FUNCTION if suffix in _TYPED else None
    return {b"".join(groups).decode() for groups in _pattern(extra).findall(b"\n" + data)}
