"""One file's text, and all that parsing says about it.

That comes in three parts, since they differ in cost and most callers need only one or two: the outline, the chunks
that a pack chooses among, and the scopes through which a name is traced. A part is made when it is first needed.
`code/parsing` gets the parts of many files at once, through the cache.
"""

import marshal
from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, chain, zip_longest
from typing import Any, NamedTuple

from agentpack_git.code import chunks, outline, scopes
from agentpack_git.code.chunks import Chunk, ChunkTerms
from agentpack_git.code.outline import Definition, Outline, language_of
from agentpack_git.code.outline.languages import COMPONENTS, PARSED, component_name, inert_markup, scripts_of
from agentpack_git.code.scopes import VARIABLE, WITH_MEMBERS, Binding, Scope, Scopes
from agentpack_git.git import objects
from agentpack_git.index import kinds
from agentpack_git.index.content import shown_lines, size_limit, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.text import split_lines

OUTLINE, CHUNKS = f"outline {outline.VERSION}", f"chunks {outline.VERSION}"
SCOPES = f"scopes {outline.VERSION}.{scopes.VERSION}"
"""The names of the three parts, which are also their topics in the cache."""
FIELD, COMPONENT = "field", "component"
"""The kinds that no outline has: a variable of a type, and a whole Vue, Svelte or Astro file."""
NOT_CODE = ("heading", "window", "test")
"""The kinds in an outline whose names nothing in the code can refer to."""


class Symbol(NamedTuple):
    """A definition, with the file that holds it. Lines count from 1."""

    path: str
    name: str
    """It is qualified, as in `Class.method`."""
    kind: str = ""
    start: int = 0
    """The first line, with the decorators and the comment above."""
    line: int = 0
    """The first line of the signature."""
    end: int = 0

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def has_its_class_name(self) -> bool:
        """Whether it is a constructor in a language that names one for its class."""
        is_repeated = f".{self.name}".endswith(f".{self.bare_name}" * 2)
        return is_repeated and self.kind == "method" and language_of(self.path) in ("java", "csharp", "dart", "cpp")


class ParsedFile:
    def __init__(self, corpus: Corpus, path: str, blob: str = "", text: str | None = None) -> None:
        """With `blob` it is that stored version of the file. `text` is for a caller that has read it already."""
        self.path, self.blob, self._corpus, self._given_text = path, blob, corpus, text
        self.parts: dict[str, Any] = {}
        """The parts that are known so far, as the plain values that the cache holds."""
        self._shown: dict[tuple[int, int], str] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """What a worker process gets: the text, and the parts that are known."""
        return ParsedFile, (self._corpus, self.path, self.blob, self._text), {"parts": self.parts}

    @cached_property
    def key(self) -> str:
        """What the cache files the parts under. The same bytes are parsed differently under another kind of name."""
        content = self.blob or self._corpus.keys.get(self.path, "")
        return f"{content} {language_of(self.path)} {kinds.extension(self.path)!a}"

    def part(self, name: str) -> Any:
        if name not in self.parts:
            self.parts[name] = _MAKERS[name](self)
        return self.parts[name]

    # The text

    @cached_property
    def _text(self) -> str | None:
        if self._given_text is not None:
            return self._given_text
        if self.blob:
            return text_of(self.path, objects.read_blob(self._corpus.repo, self.blob, size_limit(self.path)))
        return self._corpus.text(self.path) if self.path in self._corpus.blobs else None

    @property
    def is_text(self) -> bool:
        """False for a file that is binary, too large or absent. Its `text` is empty."""
        return self._text is not None

    @property
    def text(self) -> str:
        return self._text or ""

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def squeezed(self) -> bytes:
        """The text in lower case, without the separators between words."""
        return self.text.encode(errors="replace").translate(bytes(range(256)).lower(), b"_- ")

    @cached_property
    def encoding_note(self) -> str:
        return "" if self.text.isascii() else self._corpus.encoding_note(self.path)

    def verbatim(self, start: int, end: int) -> str:
        """These lines, with their secrets masked."""
        return shown_lines(self.path, self.lines, start, end, mask=self._corpus.is_masked(self.path))

    def shown(self, start: int, end: int) -> str:
        """These lines as a pack shows them, which clips a huge one."""
        if (start, end) not in self._shown:
            self._shown[start, end] = "\n".join(chunks.clipped(self.path, self.verbatim(start, end).split("\n")))
        return self._shown[start, end]

    # The outline

    @cached_property
    def outline(self) -> Outline:
        language, definitions, imports, doc = self.part(OUTLINE)
        return Outline(language, tuple(map(Definition._make, definitions)), imports, doc)

    @property
    def language(self) -> str:
        return str(self.part(OUTLINE)[0])

    def definitions(self, name: str) -> list[Definition]:
        """Those in code with this name, or this end of a qualified name. Fields count once the scopes are known."""
        suffix = f".{name}"
        named = (Definition._make(row) for row in self.part(OUTLINE)[1] if row[0] == name or row[0].endswith(suffix))
        found = [definition for definition in named if definition.kind not in NOT_CODE]
        outlined = {definition.name for definition in found if definition.kind != "method"}
        fields = self.fields(suffix) if SCOPES in self.parts else []
        return found + [field for field in fields if field.name not in outlined]

    def symbol(self, definition: Definition) -> Symbol:
        return Symbol(self.path, definition.name, definition.kind, definition.start, definition.line, definition.end)

    def component(self) -> list[Symbol]:
        """A Vue, Svelte or Astro file is itself a definition. The list is empty for any other file."""
        name = component_name(self.path)
        return [Symbol(self.path, name, COMPONENT, 1, 1, max(len(self.lines), 1))] if name else []

    def within(self, line: int) -> str:
        """The name of the innermost definition around a line, or ""."""
        definition = self.around(line)
        return definition.name if definition else ""

    def around(self, line: int) -> Definition | None:
        definitions = self.outline.definitions
        index = bisect_right(definitions, line, key=lambda definition: definition.start) - 1
        while index >= 0 and definitions[index].end < line:
            index = definitions[index].parent
        return definitions[index] if index >= 0 else None

    # The chunks

    @cached_property
    def chunks(self) -> list[Chunk]:
        return list(map(Chunk._make, self.part(CHUNKS)[0]))

    @cached_property
    def terms(self) -> ChunkTerms:
        return ChunkTerms(*self.part(CHUNKS)[1])

    def chunk_text(self, number: int) -> str:
        return "\n".join(chunks.clipped(self.path, self.lines[self.chunks[number].start - 1 : self.chunks[number].end]))

    def owner(self, chunk: Chunk) -> Definition | None:
        return self.outline.definitions[chunk.owner] if chunk.owner >= 0 else None

    # The scopes. Their offsets are into `padded`.

    @cached_property
    def padded(self) -> str:
        """The text with a line end in front, so that a line's number is the count of the line ends before it."""
        return "\n" + self.text

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line by its number, and after them one beyond the end of the text."""
        return [0, *accumulate(len(line) + 1 for line in self.padded.split("\n"))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset) - 1

    @cached_property
    def _syntax(self) -> "_Syntax":
        return _Syntax._make(self.part(SCOPES))

    def fields(self, suffix: str = "") -> list[Definition]:
        rows = (row for row in self._syntax.fields if f".{row[0]}".endswith(suffix))
        return [Definition(name, FIELD, line, line, line, line, -1, "") for name, line in rows]

    @cached_property
    def _quoted(self) -> Sequence[int]:
        return array("I", self._syntax.quoted)

    def is_quoted(self, offset: int) -> bool:
        """Whether an offset lies in a comment or a string."""
        return bisect_right(self._quoted, offset) % 2 == 1

    def is_damaged(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self._syntax.damaged)

    @cached_property
    def code(self) -> str:
        """`padded`, with blanks for its comments and for the inside of its strings."""
        pieces: list[str] = []
        done = 0
        for start, end in zip(self._quoted[::2], self._quoted[1::2], strict=True):
            pieces += (self.padded[done:start], " " * (end - start))
            done = end
        return "".join(pieces) + self.padded[done:]

    @property
    def has_scopes(self) -> bool:
        return bool(self._syntax.scopes)

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes._make(marshal.loads(self._syntax.scopes)) if self.has_scopes else Scopes([], {}, [], "")

    @property
    def wildcards(self) -> list[str]:
        return self._scopes.wildcards

    @property
    def package(self) -> str:
        return self._scopes.package

    @cached_property
    def scopes(self) -> list[Scope]:
        return list(map(Scope._make, self._scopes.scopes))

    @cached_property
    def _scope_starts(self) -> list[int]:
        return [scope.start for scope in self.scopes]

    def scope_at(self, offset: int) -> int:
        index = bisect_right(self._scope_starts, offset) - 1
        while index > 0 and self.scopes[index].end <= offset:
            index = self.scopes[index].parent
        return index

    def bindings(self, name: str) -> list[Binding]:
        return list(map(Binding._make, self._scopes.bindings.get(name, ())))

    def bound(self) -> list[tuple[str, Binding]]:
        """Every binding, with its name."""
        return [(name, binding) for name in self._scopes.bindings for binding in self.bindings(name)]


class _Syntax(NamedTuple):
    """The part `SCOPES`."""

    quoted: bytes = b""
    """The starts and the ends of comments and strings, in turn."""
    damaged: Sequence[tuple[int, int]] = ()
    fields: Sequence[tuple[str, int]] = ()
    """The qualified name and the line of each variable of a type. Outlines leave most of them out."""
    scopes: bytes = b""
    """They are packed once more, since most questions do not need them. Empty where the language has no rules."""


def _make_outline(file: ParsedFile) -> tuple[Any, ...]:
    found = outline.outline(file.path, file.text)
    return found.language, list(map(tuple, found.definitions)), found.imports, found.doc


def _make_chunks(file: ParsedFile) -> tuple[Any, ...]:
    cut = chunks.cut(chunks.clipped(file.path, file.lines), file.outline.definitions)
    return list(map(tuple, cut)), ChunkTerms.packed(file.lines, cut)


def _make_scopes(file: ParsedFile) -> tuple[Any, ...]:
    grammar, text, markup = file.language, file.text, ""
    if grammar in COMPONENTS:
        grammar, scripts = scripts_of(grammar, markup := text)
        lines = zip_longest(scripts.split("\n"), markup.split("\n"), fillvalue="")
        text = "\n".join(kept.ljust(len(line)) for kept, line in lines)
    if grammar not in PARSED or not outline.is_worth_parsing(text):
        return tuple(_Syntax())
    from agentpack_git.code.scopes.extraction import extract

    text = "\n" + text
    quoted, damaged, bound = extract(grammar, text)
    inert = inert_markup("\n" + markup, text) if markup else []
    offsets = array("I", sorted(chain(*quoted, *inert))).tobytes()
    if bound is None:
        return tuple(_Syntax(offsets, damaged))
    first: dict[str, int] = {}
    owners = [_qualified(bound.scopes, index) for index in range(len(bound.scopes))]
    for name, places in bound.bindings.items():
        for binding in places:
            if (owner := owners[binding.scope]) and binding.role == VARIABLE:
                first.setdefault(f"{owner}.{name}", binding.offset)
    fields = [(name, file.line_at(first[name])) for name in sorted(first, key=first.__getitem__)]
    bindings = {name: list(map(tuple, places)) for name, places in bound.bindings.items()}
    packed = marshal.dumps((list(map(tuple, bound.scopes)), bindings, bound.wildcards, bound.package), 4)
    return tuple(_Syntax(offsets, damaged, fields, packed))


def _qualified(around: list[Scope], index: int) -> str:
    """The name of the type whose body a scope is, with the names of those that it is nested in."""
    names = []
    while around[index].kind in WITH_MEMBERS and around[index].name:
        names.append(around[index].name)
        index = around[index].parent
    return ".".join(reversed(names))


_MAKERS: dict[str, Callable[[ParsedFile], Any]] = {OUTLINE: _make_outline, CHUNKS: _make_chunks, SCOPES: _make_scopes}
