"""Running a language's query over a file.

| Capture | Marks |
|---|---|
| `@scope.KIND`, with `@base` | A scope, and the types that it inherits from |
| `@variable`, `@callable`, `@typename`, `@generic`, `@import` | A name that is bound, by its role |
| `@global`, `@nonlocal` | A name whose bindings in this function belong to a scope further out |
| `@home` | The body of the type that the name is a member of, if the name stands before that body |
| `@field` | A variable that belongs to the class around it, wherever it stands |
| `@type`, `@value`, `@elements`, `@part`, `@module`, `@owner` | More about the name in the same match |
| `@default` | What a module exports by default, or the name under which that is imported |
| `@returned` | An expression that the function around it returns |
| `@wildcard`, `@package` | A module whose every name is imported; the file's own package |
| `@annotation` | A type, in which a string is code |

Several patterns may match one name; what they capture adds up.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from agentpack_git.code import scopes
from agentpack_git.code.outline.grammar import child_of
from agentpack_git.code.outline.parsing import language_named, parse
from agentpack_git.code.scopes import Binding, Scope, Scopes, Span

_QUERIES = {
    "python": ("python",),
    "javascript": ("ecmascript", "javascript"),
    "typescript": ("ecmascript", "typescript"),
    "tsx": ("ecmascript", "typescript"),
    "go": ("go",),
    "java": ("java",),
    "kotlin": ("kotlin",),
    "csharp": ("csharp",),
    "rust": ("rust",),
}
_QUOTED = re.compile(
    r"\w*comment|string_(?:content|fragment)|\w+_(?:literal_content|string_fragment|str_text)|heredoc_(?:body|content)"
    r"|regex_pattern|jsx_text|(?:char|character|rune|verbatim_string)_literal|raw_string(?:_content)?|quoted_content"
    r"|template_literal"
)
"""The kinds of node, in any grammar, that hold text and not code."""
_CODE_INSIDE = re.compile("interpolation|substitution|expansion")
_ROLES = (scopes.IMPORT, scopes.TYPE, scopes.GENERIC, scopes.CALLABLE, "field", scopes.VARIABLE)
"""If a name is captured in several of these roles, the first one counts."""
_OF_A_NAME = frozenset(("type", "value", "elements", "part", "module", "owner"))
_FUNCTIONS = (scopes.FUNCTION, scopes.DETACHED)
_Match = dict[str, Span]


class Extracted(NamedTuple):
    quoted: list[Span]
    """The comments and the text of strings, in order."""
    damaged: list[Span]
    """The top-level statements that hold a syntax error."""
    scopes: Scopes | None
    """None if the language has no rules."""


def extract(grammar: str, text: str) -> Extracted:
    # With one byte for each character, the parser's offsets are those of the text.
    root = parse(grammar, (text if text.isascii() else re.sub(r"[^\0-\x7f]", "_", text)).encode())
    if root is None:
        return Extracted([], [(0, len(text))], None)
    found = _Extraction(text)
    for _, captures in QueryCursor(_query(grammar)).matches(root):
        found.add(captures)
    statements = [root] if root.is_error else root.children if root.has_error else []
    damaged = [node.byte_range for node in statements if node.has_error]
    return Extracted(found.quoted(), damaged, found.bound() if grammar in _QUERIES else None)


@cache
def _query(grammar: str) -> Query:
    language = language_named(grammar)
    assert language
    kinds = {
        language.node_kind_for_id(kind) or ""
        for kind in range(language.node_kind_count)
        if language.node_kind_is_named(kind) and language.node_kind_is_visible(kind)
    }
    quoted = "".join(f"({kind}) @quoted\n" for kind in sorted(kinds) if _QUOTED.fullmatch(kind))
    rules = (Path(__file__).with_name(f"{name}.scm").read_text(encoding="utf-8") for name in _QUERIES.get(grammar, ()))
    return Query(language, quoted + "".join(rules))


class _Extraction:
    def __init__(self, text: str) -> None:
        self._text = text
        self._quoted: list[Span] = []
        self._names: dict[int, _Match] = {}
        """All that was captured with a bound name, by the name's offset."""
        self._captured: defaultdict[str, list[Span]] = defaultdict(list)
        self._bases: dict[tuple[int, int, str], list[Span]] = {}
        """The bases of each scope, by the scope's start, end and kind."""
        self._bodies: dict[int, int] = {}
        """The offset of each function's body, by the offset of the function."""
        self._scopes: list[Scope] = []
        self._starts: list[int] = []

    def add(self, captures: dict[str, list[Node]]) -> None:
        if "quoted" in captures:
            node = captures["quoted"][0]
            # A string with code inside, as a here-document may be, counts as code.
            if not node.child_count or not any(_CODE_INSIDE.search(part.type) for part in node.named_children):
                self._quoted.append(node.byte_range)
            return
        match: _Match = {}
        for capture, nodes in captures.items():
            match[capture] = nodes[0].byte_range
        for capture, span in match.items():
            if capture in _ROLES:
                self._names.setdefault(span[0], {}).update(match)
            elif capture in _OF_A_NAME:
                continue
            elif capture.startswith("scope."):
                self._add_scope(capture.removeprefix("scope."), captures[capture][0], match.get("base"))
            elif capture != "default" or scopes.IMPORT not in match:
                self._captured[capture].append(span)

    def _add_scope(self, kind: str, node: Node, base: Span | None) -> None:
        bases = self._bases.setdefault((*node.byte_range, kind), [])
        if base:
            bases.append(base)
        if kind in _FUNCTIONS:
            body = node.child_by_field_name("body") or child_of(node, "function_body", "statements")
            self._bodies[node.start_byte] = body.start_byte if body else node.end_byte

    def quoted(self) -> list[Span]:
        """The comments and the text of strings, but for strings in annotations, which hold types."""
        annotations = _outermost(self._captured["annotation"])
        starts = [start for start, _ in annotations]

        def is_code(offset: int) -> bool:
            index = bisect_right(starts, offset) - 1
            return index >= 0 and offset < annotations[index][1] and self._text[offset] != "#"

        return [span for span in _outermost(self._quoted) if not is_code(span[0])]

    def bound(self) -> Scopes:
        self._nest()
        bodies = {scope[:2]: index for index, scope in enumerate(self._scopes) if scope.kind in scopes.WITH_MEMBERS}
        returned: dict[int, list[Span]] = {}
        for span in self._captured["returned"]:
            returned.setdefault(self._around(self._scope_at(span[0]), _FUNCTIONS), []).append(span)
        bindings: dict[str, list[Binding]] = {}
        for offset in sorted(self._names):
            match = self._names[offset]
            if "field" in match and self._class_around(offset) < 0:
                continue
            name, binding = self._binding(match, bodies, returned)
            bindings.setdefault(name, []).append(binding)
            if binding.body >= 0:
                self._scopes[binding.body] = self._scopes[binding.body]._replace(name=name)
        for span in (*reversed(self._captured["nonlocal"]), *self._captured["global"]):
            inner, places = self._scope_at(span[0]), bindings.get(self._of(span), [])
            is_global = span in self._captured["global"]
            home = 0 if is_global else max(self._around(self._scopes[inner].parent, _FUNCTIONS), 0)
            places[:] = [place._replace(scope=home) if place.scope == inner else place for place in places]
        for span in self._captured["default"]:
            # It stands at no offset, so that the name in `export default name` still counts as a use.
            exported = Binding(-1, 0, scopes.VARIABLE, 0, None, span, "", "", -1, "")
            bindings.setdefault("default", []).append(exported)
        wildcards, packages = (list(map(self._of, self._captured[name])) for name in ("wildcard", "package"))
        return Scopes(self._scopes, bindings, wildcards, "".join(packages[-1:]))

    def _nest(self) -> None:
        """Order the scopes by their start, and give each its parent."""
        self._scopes = [Scope(0, len(self._text) + 1, -1, scopes.BLOCK, "", ())]
        around = 0
        # A class's body may be just one method, with the same span.
        for key in sorted(self._bases, key=lambda key: (key[0], -key[1], key[2] not in scopes.WITH_MEMBERS)):
            start, end, kind = key
            while self._scopes[around].end < end:
                around = self._scopes[around].parent
            self._scopes.append(Scope(start, end, around, kind, "", tuple(sorted(self._bases[key]))))
            around = len(self._scopes) - 1
        self._starts = [scope.start for scope in self._scopes]

    def _scope_at(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        while self._scopes[index].end <= offset:
            index = self._scopes[index].parent
        return index

    def _around(self, index: int, kinds: tuple[str, ...]) -> int:
        """The nearest scope of one of these kinds, or -1."""
        while index >= 0 and self._scopes[index].kind not in kinds:
            index = self._scopes[index].parent
        return index

    def _class_around(self, offset: int) -> int:
        """The scope of what `this` means here, or -1."""
        index = self._around(self._scope_at(offset), (*scopes.WITH_MEMBERS, scopes.DETACHED))
        return -1 if self._scopes[index].kind == scopes.DETACHED else index

    def _binding(self, match: _Match, bodies: dict[Span, int], returned: dict[int, list[Span]]) -> tuple[str, Binding]:
        for role in _ROLES:
            if role in match:
                break
        offset, end = named = match[role]
        declared, value = match.get("type"), match.get("value") or match.get("elements")
        scope = self._scope_at(offset)
        around = self._scopes[scope]
        since = max(end, (declared or named)[1], (value or named)[1]) if role == scopes.VARIABLE else 0
        body_start = self._bodies.get(around.start, 0) if around.kind in _FUNCTIONS else 0
        if role == "field":
            role = scopes.VARIABLE
            scope = self._class_around(offset)
        elif "home" in match:
            scope = bodies[match["home"]]
        elif role == scopes.CALLABLE and (value or offset < body_start):
            # The name stands in the function's own header, or is assigned the function.
            results = returned.get(self._scope_at(value[0]) if value else scope, [])
            scope = scope if value else around.parent
            value = results[0] if len(results) == 1 else None
        elif offset < body_start and role == scopes.VARIABLE:  # A parameter.
            since = body_start
        members = (match.get("scope.class") or match.get("scope.interface")) if role == scopes.TYPE else None
        body = bodies[members] if members else -1
        if body == scope and members:  # The scope takes in the type's name.
            scope = self._scopes[scope].parent
        name, part, module, owner = self._text[offset:end], "", "", ""
        if len(match) > 1:  # Most names are captured alone.
            part = "default" if "default" in match else self._of(match.get("part"))
            part = scopes.ELEMENT if "elements" in match else part
            module, owner = self._of(match.get("module")), self._of(match.get("owner"))
        if role == scopes.IMPORT and named == match.get("module"):
            # Go names a package for the end of its path, less the version.
            name = re.sub(r"[/.]v\d+$", "", name).rpartition("/")[2]
        return name, Binding(offset, scope, role, since, declared, value, part, module, body, owner)

    def _of(self, span: Span | None) -> str:
        return self._text[span[0] : span[1]] if span else ""


def _outermost(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or kept[-1][1] <= start:
            kept.append((start, end))
    return kept
