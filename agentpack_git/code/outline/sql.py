"""SQL: what its CREATE statements make. Dialects differ too much for one grammar, so this goes by keywords."""

import re

from agentpack_git.code.outline.comments import lead_comment
from agentpack_git.code.outline.marks import Mark, nest
from agentpack_git.code.outline.model import Outline

_KINDS = {
    "table": "table",
    "view": "table",
    "index": "constant",
    "sequence": "variable",
    "policy": "constant",
    "type": "type",
    "domain": "type",
    "function": "function",
    "procedure": "function",
    "proc": "function",
    "trigger": "function",
    "aggregate": "function",
    "package": "module",
}
# `DELIMITER $$` and `END$$` are MySQL's statement ends, not PostgreSQL's quotes.
_NOT_CODE = re.compile(
    r"--[^\n]*|/\*(?!!).*?(?:\*/|\Z)|'(?>\\'(?=\w)|[^'])*+'?|(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z)", re.DOTALL
)
_NOT_CODE_IN_MYSQL = re.compile(r"(?:--|#)[^\n]*|/\*(?!!).*?(?:\*/|\Z)|'(?>\\.|[^'])*+'?", re.DOTALL)
_DELIMITER = re.compile(r"(?im)^delimiter ")
_PART = r"""(?:"[^"\n]+"|`[^`\n]+`|\[[^\]\n]+\]|[\w#$]+)"""
_SCHEMA = rf"""(?:[:@]?{_PART}@?|\$?\{{+[^{{}}\n]+\}}+|\$\(\w+\))"""
"""Matches a schema's name, or a placeholder for it such as `:schema`, `@extschema@`, `${schema}` or `{{ schema }}`."""
_CREATE = re.compile(
    rf"\b(?:create|recreate)\s+(?:[^\s;(]+\s+){{0,8}}?(?P<word>{'|'.join(_KINDS)})\s+"
    rf"(?>(?:if\s+not\s+exists|(?:non)?concurrently|body)\s+)*+(?!on\b)(?:{_SCHEMA}\.)*(?P<name>{_PART})",
    re.IGNORECASE,
)
_SEPARATOR = r"^[ \t]*(?:go|/|delimiter .*)[ \t]*$"
_STATEMENT_END = re.compile(rf"(?im);|{_SEPARATOR}|^create\b")
_WITHOUT_BLOCKS = re.compile(r"(?i)\bas\s+\?|\bexecute\s+(?:function|procedure)\b|\bsfunc\b")
"""Matches in a routine that has no blocks to count, since its body is quoted or is another routine."""
_BLOCK_WORD = re.compile(
    rf"(?im)(?P<stop>{_SEPARATOR}|\bcreate\s+(?:or\s+\w+\s+)?(?:function|proc|trigger|package))"
    r"|\bend\s+(?:if|loop|while|repeat|for)\b|\bbegin\s+tran|(?P<close>\bend\b(?:\s+case\b)?)"
    r"|(?P<open>\bbegin\b|\bcase\b)|(?P<create>^create\b)"
)


def outline_sql(text: str) -> Outline:
    # With a line end in front, the line ends before an offset are its line number.
    text = "\n" + text
    lines = text.split("\n")
    code = (_NOT_CODE_IN_MYSQL if _DELIMITER.search(text) else _NOT_CODE).sub(_hidden, text)
    marks = []
    position = line = 0
    while statement := _CREATE.search(code, position):
        start, kind = statement.start(), _KINDS[statement["word"].lower()]
        first = line + code.count("\n", position, start)
        end = _end(code, statement.end(), kind)
        position = start + len(code[start:end].rstrip())
        line = first + code.count("\n", start, position)
        named_at = first + code.count("\n", start, statement.end())
        marks.append(Mark(statement["name"].strip('"`[]'), kind, first, first, named_at, line, start, position))
    definitions = nest(marks, lines, "--")
    return Outline("sql", definitions, (), lead_comment(lines, definitions[0].start if definitions else 0, "--"))


def _hidden(match: re.Match[str]) -> str:
    """Turn a comment into spaces and quoted text into question marks, so that neither holds a keyword."""
    return re.sub(r"[^\n]", "?" if match[0][0] in "'$" else " ", match[0])


def _end(code: str, start: int, kind: str) -> int:
    """Where a statement ends. A routine's body may hold statements of its own."""
    stop = _STATEMENT_END.search(code, start)
    plain_end = len(code) if not stop else stop.end() if stop[0] == ";" else stop.start()
    if kind not in ("function", "module") or _WITHOUT_BLOCKS.search(code, start, plain_end):
        return plain_end
    depth = 0
    for word in _BLOCK_WORD.finditer(code, start):
        if word["stop"]:
            return word.start() if depth or not word["stop"].lower().startswith("create") else plain_end
        if word["create"] and not depth:
            break
        if word["open"]:
            depth += 1
        elif word["close"]:
            depth -= 1
            if depth <= 0 and kind == "function":
                return max(word.end(), plain_end)
    return plain_end
