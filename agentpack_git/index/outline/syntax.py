"""Parse a file and walk just the parts of its tree that can hold definitions.

There are no tree-sitter queries here: one visits every node, and costs tens of milliseconds to compile.
"""

import re
import time
from bisect import bisect_right
from functools import cache
from typing import Any, cast

from tree_sitter import Node, Parser, Point

from agentpack_git.index.outline.comments import is_legal, lead_comment, summary
from agentpack_git.index.outline.grammar import LOCAL, MEMBER, TOP, Found, Grammar, text_of
from agentpack_git.index.outline.grammars import GRAMMARS
from agentpack_git.index.outline.imports import imports_of
from agentpack_git.index.outline.model import Outline
from agentpack_git.index.outline.nesting import TYPES, Mark, nest
from agentpack_git.index.outline.recovery import recover

MAX_PARSE_SECONDS = 2.0
"""Of processor time. Error recovery can be quadratic; sound code of the greatest size takes about one second."""

MAX_DEPTH = 150
"""Nodes deeper than this are not visited."""

_CHUNK = 2048
_VALUES = ("constant", "variable", "macro", "type", "struct")
_MAX_SIGNATURE = 40


def outline_code(language: str, text: str) -> Outline:
    """The outline of a file in one of `GRAMMARS`, without definitions if it cannot be parsed."""
    grammar = GRAMMARS[language]
    # With a line end in front, rows are line numbers, and patterns can open with "\n", which is far quicker than "^".
    text = "\n" + text
    source = text.encode("utf-8", "replace")
    if grammar.misleading:
        source = re.sub(grammar.misleading, _blank, source)
    root = _parse(language, source)
    if root is None:
        return Outline(language, (), (), "")
    lines = text.split("\n")
    walk = _Walk(language, grammar, source, lines)
    walk.visit(root, TOP, 0)

    def is_code(offset: int) -> bool:
        node = root.descendant_for_byte_range(offset, offset + 1)
        return not node or not node.is_named or not _is_quoted(node.type)

    if root.has_error:
        # After an unclosed quote the parser takes code for strings, and strings for code.
        inverted = source.count(b'"""' if language == "python" else b"`") % 2
        recover(walk.marks, source, lines, grammar.header, (lambda offset: True) if inverted else is_code)
    definitions = nest(walk.marks, lines, grammar.comment)
    doc = _docstring(root, reject_legal=True) if language == "python" else ""
    doc = doc or lead_comment(lines, definitions[0].start if definitions else len(lines), grammar.comment)
    return Outline(language, definitions, imports_of(language, grammar.imports, source, is_code), doc)


@cache
def _is_quoted(node_type: str) -> bool:
    return any(word in node_type for word in ("comment", "string", "heredoc", "text", "str_"))


def _blank(match: re.Match[bytes]) -> bytes:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + b" " * (end - start) + match.string[end : match.end()]


@cache
def _language(name: str) -> Any:
    from tree_sitter_language_pack import get_language

    try:
        return get_language(cast("Any", name))
    except (LookupError, OSError, ValueError):
        return None


def _parse(language: str, source: bytes) -> Node | None:
    if not (loaded := _language(language)):
        return None
    deadline = time.thread_time() + MAX_PARSE_SECONDS
    expired = False

    # Feeding the parser in pieces lets us end its input when time is up.
    def read(offset: int, point: Point) -> bytes:
        nonlocal expired
        expired = expired or time.thread_time() > deadline
        return b"" if expired else source[offset : offset + _CHUNK]

    tree = Parser(loaded).parse(read)
    return None if expired else tree.root_node


def _docstring(body: Node, reject_legal: bool = False) -> str:
    node = body.named_child(0) if body.named_child_count else None
    while node and node.type == "comment":
        node = node.next_named_sibling
    if node and node.type == "expression_statement":
        node = node.named_child(0)
    if not node or node.type != "string" or node.named_child_count < 3:
        return ""
    doc = summary(text_of(node.named_child(1))[:600].removeprefix("\\").split("\n"))
    return "" if reject_legal and is_legal(doc) else doc


class _Walk:
    def __init__(self, language: str, grammar: Grammar, source: bytes, lines: list[str]) -> None:
        self.marks: list[Mark] = []
        self._grammar = grammar
        self._source = source
        self._lines = lines
        self._has_docstrings = language == "python"
        self._wrappers = frozenset(grammar.wrappers.split())
        self._through = self._wrappers | {"ERROR", *grammar.through.split()}
        self._prefixes = frozenset(grammar.prefixes.split())
        # The offset of the last byte of each hint, and a sentinel.
        self._hints = [match.end() - 1 for match in re.finditer(grammar.hint, source)] if grammar.hint else []
        self._hints.append(len(source) + 1)

    def _hinted(self, node: Node) -> bool:
        return self._hints[bisect_right(self._hints, node.start_byte - 1)] < node.end_byte

    def visit(self, parent: Node, scope: int, depth: int, first: int = 0, line: int = 0) -> None:
        """Mark the definitions under `parent`. The first of them starts at line `first`, if that is given."""
        if depth > MAX_DEPTH:
            return
        rules, hints = self._grammar.rules, self._hints
        local = scope == LOCAL
        for node in parent.named_children:
            node_type = node.type
            if node_type in self._prefixes:
                first = first or node.start_point[0]
                continue
            if local and hints[bisect_right(hints, node.start_byte - 1)] >= node.end_byte:
                if not line:
                    first = 0
                continue
            rule = rules.get(node_type)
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
        row = node.start_point[0]
        end, column = node.end_point
        # Some nodes take in their line end, or the blank lines after them.
        if not column:
            end -= 1
        while end > row and not lines[end].strip():
            end -= 1
        line = line or row
        named_at = found.named.start_point[0]
        if line < named_at and lines[line].lstrip().startswith(("@", "[", "#[")):
            line = named_at
        body = found.body
        if body:
            last, column = body.start_point
            # A body on a line of its own is no part of the signature, unless it is an opening brace.
            if last > named_at and not lines[last][:column].strip() and self._source[body.start_byte] != ord("{"):
                last -= 1
                while last > named_at and lines[last].lstrip()[:1] in ("", "#"):
                    last -= 1
        elif found.kind in _VALUES or lines[end].strip() == "end":
            last = named_at
        else:
            last = min(end, named_at + _MAX_SIGNATURE)
        doc = _docstring(body) if self._has_docstrings and body else ""
        damaged = node.has_error
        if damaged and last > named_at + _MAX_SIGNATURE:
            last = named_at
        self.marks.append(
            Mark(found.name, found.kind, first or row, line, last, end, node.start_byte, node.end_byte, doc, damaged)
        )
