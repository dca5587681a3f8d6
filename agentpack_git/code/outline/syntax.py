"""Parse a file and walk just the parts of its tree that can hold definitions.

There are no tree-sitter queries here: one visits every node, and costs tens of milliseconds to compile.
"""

import re
import time
from bisect import bisect_left
from collections.abc import Callable
from functools import cache

from tree_sitter import Node

from agentpack_git.code.outline.comments import is_legal, lead_comment, summary
from agentpack_git.code.outline.ecmascript import ECMASCRIPT
from agentpack_git.code.outline.grammar import LOCAL, MEMBER, TOP, Found, Grammar
from agentpack_git.code.outline.managed import CSHARP, JAVA, KOTLIN, PHP, SCALA
from agentpack_git.code.outline.marks import TYPES, Mark, nest, recover
from agentpack_git.code.outline.model import Outline
from agentpack_git.code.outline.native import C_FAMILY, DART, GO, RUST, SWIFT
from agentpack_git.code.outline.parsing import parse
from agentpack_git.code.outline.scripting import ELIXIR, HCL, LUA, PYTHON, RUBY, SHELL

GRAMMARS = {
    "python": PYTHON,
    "javascript": ECMASCRIPT,
    "typescript": ECMASCRIPT,
    "tsx": ECMASCRIPT,
    "go": GO,
    "rust": RUST,
    "java": JAVA,
    "kotlin": KOTLIN,
    "c": C_FAMILY,
    "cpp": C_FAMILY,
    "csharp": CSHARP,
    "ruby": RUBY,
    "php": PHP,
    "swift": SWIFT,
    "bash": SHELL,
    "dart": DART,
    "elixir": ELIXIR,
    "scala": SCALA,
    "lua": LUA,
    "hcl": HCL,
}

MAX_DEPTH = 150
"""Levels of the tree. Deeper nodes are not visited, so that the walk stays within Python's stack."""

_VALUES = ("constant", "variable", "macro", "type", "struct")
_MAX_SIGNATURE = 40
"""Lines. A longer signature means that the start of the body was not recognised."""
_LINE_ENDS = 1000
"""Characters that are kept at each end of a very long line."""
_MAX_LOOKUP_SECONDS = 1.0
"""Seconds of processor time for finding nodes by their offset in a damaged tree, where each look-up is a scan."""
_DOCSTRING = re.compile(rb"""(?>\s|#[^\n]*+)*+[rRuU]?("{3}|'{3}|"|')(?:\\\n)?""")


def outline_code(language: str, text: str) -> Outline:
    """The outline of a file in one of `GRAMMARS`, without definitions if it cannot be parsed."""
    grammar = GRAMMARS[language]
    # With a line end in front, rows are line numbers, and patterns can open with "\n", which is far quicker than "^".
    text = "\n" + text
    source = text.encode("utf-8", "replace")
    if grammar.misleading:
        source = re.sub(grammar.misleading, _blank, source)
    root = parse(language, source)
    if root is None:
        return Outline(language, (), (), "")
    lines = text.split("\n")
    if max(map(len, lines)) > 2 * _LINE_ENDS:
        # Each of the thousands of definitions on one line would copy it.
        lines = [line if len(line) <= 2 * _LINE_ENDS else line[:_LINE_ENDS] + line[-_LINE_ENDS:] for line in lines]
    walk = _Walk(language, grammar, source, lines)
    walk.visit(root, TOP, 0)

    deadline = time.thread_time() + _MAX_LOOKUP_SECONDS

    def type_at(offset: int) -> str:
        if root.has_error and time.thread_time() > deadline:
            return ""
        node = root.descendant_for_byte_range(offset, offset + 1)
        return node.type if node and node.is_named else ""

    def is_code(offset: int) -> bool:
        return not _is_quoted(type_at(offset))

    if root.has_error or (grammar.unparsed and re.search(grammar.unparsed, source)):
        # After an unclosed quote the parser takes code for strings, and strings for code.
        if root.has_error and re.sub(rb"""\\.|'["`]'""", b"", source).count(grammar.quote) % 2:
            for mark in walk.marks:
                mark.damaged |= mark.kind not in _VALUES
            recover(walk.marks, source, lines, grammar.header, lambda offset: "comment" not in type_at(offset))
        else:
            recover(walk.marks, source, lines, grammar.header, is_code)
    definitions = nest(walk.marks, lines, grammar.comment)
    doc = _docstring(root, source) if language == "python" else ""
    if not doc or is_legal(doc):
        doc = lead_comment(lines, definitions[0].start if definitions else len(lines), grammar.comment)
    return Outline(language, definitions, _imports(language, grammar.imports, source, is_code), doc)


def _imports(language: str, pattern: bytes, source: bytes, is_code: Callable[[int], bool]) -> tuple[str, ...]:
    """Patterns find imports at any depth without a walk, and the tree rules out those in comments and strings."""
    names: list[str] = []
    for match in re.finditer(pattern, source):
        if not is_code(match.end() - len(match[0].lstrip())):
            continue
        written = match[match.lastindex or 0].decode("utf-8", "replace")
        if language == "python":
            # In `from . import a, b` the names are the modules.
            dots = (match[1] or b"").decode()
            items = re.sub(r"#.*|[()]", "", written).split(",")
            names += [dots + item.split()[0] for item in items if item.strip()]
        elif language == "go":
            names += re.findall(r'(?m)^[\w. \t(]*"([^"\n]+)"', written)
        else:
            names.append(written)
    return tuple(dict.fromkeys(names))


@cache
def _is_quoted(node_type: str) -> bool:
    return any(word in node_type for word in ("comment", "string", "heredoc", "text", "str_"))


def _blank(match: re.Match[bytes]) -> bytes:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + b" " * (end - start) + match.string[end : match.end()]


def _docstring(body: Node, source: bytes) -> str:
    match = _DOCSTRING.match(source, body.start_byte)
    if not match:
        return ""
    text = source[match.end() : match.end() + 600].partition(match[1])[0]
    return summary(text.decode("utf-8", "ignore").split("\n"))


class _Walk:
    def __init__(self, language: str, grammar: Grammar, source: bytes, lines: list[str]) -> None:
        self.marks: list[Mark] = []
        self._grammar = grammar
        self._source = source
        self._lines = lines
        self._has_docstrings = language == "python"
        self._wrappers = grammar.wrappers.split()
        self._through = {*grammar.through.split(), "ERROR"}
        self._prefixes = grammar.prefixes.split()
        # These are the offsets of the last byte of each hint. One beyond the end saves a check for the last.
        self._hints = [match.end() - 1 for match in re.finditer(grammar.hint, source)] if grammar.hint else []
        self._hints.append(len(source) + 1)

    def _hinted(self, node: Node) -> bool:
        return self._hints[bisect_left(self._hints, node.start_byte)] < node.end_byte

    def visit(self, parent: Node, scope: int, depth: int, first: int = 0, line: int = 0) -> None:
        """Mark the definitions under `parent`. The first of them starts at line `first`, if that is given."""
        if depth > MAX_DEPTH:
            return
        local = scope == LOCAL
        for node in parent.named_children:
            node_type = node.type
            if node_type in self._prefixes:
                first = first or node.start_point[0]
                continue
            if local and not self._hinted(node):
                if not line:
                    first = 0
                continue
            rule = self._grammar.rules.get(node_type)
            if rule and (found := rule(node, scope)):
                self._mark(node, found, first, line)
                first = line = 0
                self._enter(node, found, depth)
            elif node_type in self._wrappers:
                row = node.start_point[0]
                self.visit(node, scope, depth + 1, first or row, line or row)
                first = line = 0
            else:
                if not local and node_type in self._through:
                    self.visit(node, scope, depth + 1)
                elif local or self._hinted(node):
                    self.visit(node, LOCAL, depth + 1)
                if first and not line and "comment" not in node_type:
                    first = 0

    def _enter(self, node: Node, found: Found, depth: int) -> None:
        if found.opaque:
            return
        if found.body and (found.kind in TYPES or found.kind == "module"):
            self.visit(found.body, TOP if found.kind == "module" else MEMBER, depth + 1)
        elif self._hinted(inside := found.body or node):
            self.visit(inside, LOCAL, depth + 1)

    def _mark(self, node: Node, found: Found, first: int, line: int) -> None:
        lines = self._lines
        start_byte = node.start_byte
        row = node.start_point[0]
        closing = found.body if found.body and found.body.end_byte > node.end_byte else node
        end, column = closing.end_point
        # Some nodes take in their line end, or the blank lines after them.
        if not column:
            end -= 1
        while end > row and not lines[end].strip():
            end -= 1
        line = line or row
        named_at = row + self._source.count(b"\n", start_byte, found.named.start_byte)
        if line < named_at and lines[line].lstrip().startswith(("@", "[", "#[")):
            line = named_at
        body, last = found.body, self._signature_end(found, named_at, end)
        doc = _docstring(body, self._source) if self._has_docstrings and body else found.doc
        if found.first:
            first = found.first.start_point[0]
        damaged = closing.has_error
        if damaged and last > named_at + _MAX_SIGNATURE:
            last = named_at
        self.marks.append(
            Mark(found.name, found.kind, first or row, line, last, end, start_byte, closing.end_byte, doc, damaged)
        )

    def _signature_end(self, found: Found, named_at: int, end: int) -> int:
        lines, body = self._lines, found.body
        if not body:
            is_one_line = found.kind in _VALUES or lines[end].strip() == "end"
            return named_at if is_one_line else min(end, named_at + _MAX_SIGNATURE)
        last, column = body.start_point
        # A body on a line of its own is no part of the signature, unless it is an opening brace.
        if last > named_at and not lines[last][:column].strip() and self._source[body.start_byte] != ord("{"):
            last -= 1
            while last > named_at and lines[last].lstrip()[:1] in ("", "#"):
                last -= 1
        return last
