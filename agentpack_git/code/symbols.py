"""The symbol index: for each blob, its definitions, its scopes, and which of its text is not code.

What a name stands for depends on other files, so that is worked out for each question, in `search/`.
"""

import marshal
from array import array
from bisect import bisect_right
from collections.abc import Container, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from agentpack_git.code import outline, scopes
from agentpack_git.code.outline import Definition
from agentpack_git.code.outline.components import COMPONENTS, inert_markup, scripts_of
from agentpack_git.code.outline.languages import PARSED
from agentpack_git.code.outlined import OutlinedFile, joined_names, key_of, recall_by_path
from agentpack_git.code.scopes.model import VARIABLE, WITH_MEMBERS, Binding, Scope, Scopes, Span
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus

TOPIC = f"symbols {outline.VERSION}.{scopes.VERSION}"
NAMES_TOPIC = f"names {outline.VERSION}.{scopes.VERSION}"
"""The last part of each name that a blob defines. These are read for many more files than the records are."""
KEPT = 200_000


class Record(NamedTuple):
    """What the cache keeps for a blob, as plain values. Offsets are into the text with a line end put in front."""

    language: str
    definitions: list[tuple[Any, ...]]
    fields: list[tuple[str, int]]
    """The qualified name and the line of each variable of a type. Outlines leave most of them out."""
    quoted: bytes
    damaged: list[Span]
    scopes: bytes
    """Packed once more, since most questions do not need them. Empty where the language has no rules."""


class SymbolFile(OutlinedFile):
    """One file's text with its record."""

    def __init__(self, path: str, text: str, record: Record) -> None:
        super().__init__(path, text, record.language, record.definitions)
        self.has_scopes = bool(record.scopes)
        self._record = record

    def definitions(self, name: str) -> list[Definition]:
        """Fields are among them."""
        found = super().definitions(name)
        outlined = {definition.name for definition in found if definition.kind != "method"}
        return found + [field for field in self.fields(f".{name}") if field.name not in outlined]

    def fields(self, suffix: str = "") -> list[Definition]:
        rows = (row for row in self._record.fields if f".{row[0]}".endswith(suffix))
        return [Definition(name, "field", line, line, line, line, -1, "") for name, line in rows]

    @cached_property
    def _quoted(self) -> Sequence[int]:
        """Starts and ends in turn."""
        return array("I", self._record.quoted)

    def is_quoted(self, offset: int) -> bool:
        return bisect_right(self._quoted, offset) % 2 == 1

    def is_damaged(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self._record.damaged)

    @cached_property
    def code(self) -> str:
        """`text` with blanks for its comments and for the inside of its strings."""
        pieces: list[str] = []
        done = 0
        for start, end in zip(self._quoted[::2], self._quoted[1::2], strict=True):
            pieces += (self.text[done:start], " " * (end - start))
            done = end
        return "".join(pieces) + self.text[done:]

    @cached_property
    def _scopes(self) -> Any:
        return Scopes._make(marshal.loads(self._record.scopes)) if self.has_scopes else Scopes([], {}, [], "")

    @property
    def wildcards(self) -> list[str]:
        return list(self._scopes.wildcards)

    @property
    def package(self) -> str:
        return str(self._scopes.package)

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


def load(cache: Cache, corpus: Corpus, texts: dict[str, str]) -> dict[str, SymbolFile]:
    """The files with these texts, which were read through `corpus`. Each blob is parsed once."""
    keys = {path: key_of(corpus, path) for path in texts}
    records = cache.recall(TOPIC, list(keys.values()))
    if new := {key: (path, texts[path]) for path, key in keys.items() if key not in records}:
        from agentpack_git.code.source import WORTH_FORKING
        from agentpack_git.index.workers import spread

        worthwhile = sum(len(text) for _, text in new.values()) > WORTH_FORKING
        made = dict(zip(new, spread(_read, list(new.values()), worthwhile=worthwhile), strict=True))
        store(cache, made)
        records |= made
    return {path: SymbolFile(path, texts[path], Record._make(records[key])) for path, key in keys.items()}


def store(cache: Cache, records: dict[str, tuple[Any, ...]]) -> None:
    names = {}
    for key, values in records.items():
        record = Record._make(values)
        names[key] = joined_names((*record.definitions, *record.fields))
    cache.remember(TOPIC, records, keep=KEPT)
    cache.remember(NAMES_TOPIC, names, keep=KEPT)


def defined_names(cache: Cache, corpus: Corpus, paths: Sequence[str]) -> dict[str, Container[str]]:
    """For each of these files that has a record, the last parts of the names that it defines."""
    return {path: names.split("\n") for path, names in recall_by_path(cache, NAMES_TOPIC, corpus, paths).items()}


def _read(file: tuple[str, str]) -> tuple[Any, ...]:
    path, text = file
    return record_of(text, outline.outline(path, text))


def record_of(text: str, found: outline.Outline) -> tuple[Any, ...]:
    definitions = [tuple(definition) for definition in found.definitions]
    grammar, markup = found.language, ""
    if grammar in COMPONENTS:
        grammar, scripts = scripts_of(grammar, markup := text)
        lines = zip_longest(scripts.split("\n"), markup.split("\n"), fillvalue="")
        text = "\n".join(kept.ljust(len(line)) for kept, line in lines)
    if grammar not in PARSED or not outline.is_worth_parsing(text):
        return tuple(Record(found.language, definitions, [], b"", [], b""))
    from agentpack_git.code.scopes.extraction import extract

    text = "\n" + text
    quoted, damaged, bound = extract(grammar, text)
    inert = inert_markup("\n" + markup, text) if markup else []
    offsets = array("I", sorted(chain(*quoted, *inert))).tobytes()
    if bound is None:
        return tuple(Record(found.language, definitions, [], offsets, damaged, b""))
    bindings = {name: list(map(tuple, places)) for name, places in bound.bindings.items()}
    packed = marshal.dumps((list(map(tuple, bound.scopes)), bindings, bound.wildcards, bound.package), 4)
    return tuple(Record(found.language, definitions, _fields(text, bound), offsets, damaged, packed))


def _fields(text: str, bound: Scopes) -> list[tuple[str, int]]:
    first: dict[str, int] = {}
    for name, places in bound.bindings.items():
        for binding in places:
            if binding.role == VARIABLE and (owner := _qualified(bound.scopes, binding.scope)):
                first.setdefault(f"{owner}.{name}", binding.offset)
    fields, line, counted = [], 0, 0
    for name, offset in sorted(first.items(), key=lambda item: item[1]):
        line += text.count("\n", counted, offset)
        counted = offset
        fields.append((name, line))
    return fields


def _qualified(around: list[Scope], index: int) -> str:
    """The name of the type whose body a scope is, with those that it is nested in."""
    names = []
    while around[index].kind in WITH_MEMBERS and around[index].name:
        names.append(around[index].name)
        index = around[index].parent
    return ".".join(reversed(names))
