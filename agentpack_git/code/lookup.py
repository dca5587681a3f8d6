"""What the rest of the program asks the symbol index: definitions, uses and plain matches."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from agentpack_git.code.files import Files, word_pattern
from agentpack_git.code.outline import Definition, language_of
from agentpack_git.code.outline.components import component_name
from agentpack_git.code.outline.languages import PARSED
from agentpack_git.code.outlined import OutlinedFile
from agentpack_git.code.places import COMPONENT, Match, Symbol, Usage, Use, numbered
from agentpack_git.code.symbols import SymbolFile
from agentpack_git.code.targets import Target
from agentpack_git.index import kinds
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus

if TYPE_CHECKING:
    from agentpack_git.code.uses.resolver import Resolver

__all__ = ["Match", "Symbol", "SymbolIndex", "Usage", "Use"]

_ORDER = (kinds.SOURCE, kinds.TEST, kinds.SETTINGS, kinds.DOCS, kinds.DATA, kinds.CHANGELOG)


class SymbolIndex:
    """One corpus as it stands. It keeps what it has read, so ask one instance all of a command's questions."""

    def __init__(self, cache: Cache, corpus: Corpus) -> None:
        self.files = Files(cache, corpus)

    def definitions(self, name: str, path: str | None = None) -> list[Symbol]:
        """Those of `name` or `Class.name`, in one file or in all. Source comes before tests."""
        name = dotted(name)
        *owners, bare = name.split(".")
        if path:
            found = self._defined_in(self.files.open([path]), owners, bare)
        else:
            paths = self._code_with(bare, owners)
            # Most names are no fields, and finding that out may take parsing.
            found = [] if owners else self._defined_in(self.files.definers(bare, paths, with_fields=False), [], bare)
            found = found or self._defined_in(self.files.definers(bare, paths, with_fields=True), owners, bare)
        found = self._components(name, [path] if path else self.files.components) + found
        return sorted(found, key=lambda symbol: (precedence(symbol.path)[0], _is_minor(symbol), "." in symbol.name))

    def _defined_in(self, files: Sequence[OutlinedFile], owners: list[str], bare: str) -> list[Symbol]:
        # Outlines leave modules, packages and namespaces out of names, so the first parts may be those.
        for outer in range(len(owners) + 1):
            inner = ".".join((*owners[outer:], bare))
            symbols = (_symbol(file, definition) for file in files for definition in file.definitions(inner))
            if found := [s for s in symbols if all(self._lies_in(s, module) for module in owners[:outer])]:
                return found
        return []

    def _components(self, name: str, paths: Iterable[str]) -> list[Symbol]:
        """A Vue, Svelte or Astro file is itself a definition."""
        files = self.files.open(path for path in paths if component_name(path) == name)
        return [Symbol(file.path, name, COMPONENT, 1, 1, max(len(file.lines), 1)) for file in files]

    def _code_with(self, word: str, owners: list[str]) -> list[str]:
        """The files of code that hold a word, and the name of its class or module in their text or their path."""
        paths = self.files.holding_word(word) if word else []
        return [
            path
            for path in sorted(paths, key=precedence)
            if (kinds.is_code(path) or not kinds.extension(path) or language_of(path) in PARSED)
            and all(owner in path or owner in (self.files.text(path) or "") for owner in owners[-1:])
        ]

    def _lies_in(self, symbol: Symbol, module: str) -> bool:
        opens = rf"\b(?:module|namespace|package|mod)\s[^=(\n]*\b{re.escape(module)}\b"
        return module in re.split(r"[/.]", symbol.path) or bool(re.search(opens, self.files.text(symbol.path) or ""))

    def named_by(self, target: Target) -> list[Symbol]:
        """What a target names: a symbol, the innermost definitions of some lines, or the top-level ones of a file."""
        if target.symbol:
            found = self.definitions(target.symbol, target.path)
            found = [symbol for symbol in found if symbol.name == dotted(target.symbol)] or found
            # A field that has a method's name is named by its line.
            return [symbol for symbol in found if symbol.kind != "field"] or found
        if not target.lines and (whole := self._components(component_name(target.path) or "?", [target.path])):
            return whole
        return [_symbol(file, one) for file in self.files.open([target.path]) for one in _held_by(file, target)]

    def outline(self, path: str) -> list[Definition]:
        return next((file.outline for file in self.files.open([path])), [])

    def uses(self, *symbols: Symbol) -> list[Use]:
        """Every line that uses one of these, or may. For a definition that is gone, pass `Symbol(path, name)`."""
        return self.usage(*symbols).uses

    def usage(self, *symbols: Symbol) -> Usage:
        """Their uses, and the other lines with their names."""
        from agentpack_git.code.uses.usage import usage

        return usage(self._resolver, symbols)

    @cached_property
    def _resolver(self) -> "Resolver":
        from agentpack_git.code.uses.resolver import Resolver

        return Resolver(self.files)

    def matches(self, words: Sequence[str]) -> list[Match]:
        """Every line that holds one of these as a whole word, in the same case, ordered by path and line."""
        found: set[Match] = set()
        for word in filter(None, words):
            for file in self.files.open(self.files.holding_word(word)):
                offsets = (match.start() for match in word_pattern(word).finditer(file.text))
                found.update(Match(file.path, line, file.within(line)) for _, line in numbered(file.text, offsets))
        return sorted(found)


def dotted(name: str) -> str:
    """`A::b()`, `A#b` and `A->b` as `A.b`."""
    return re.sub(r"::|->|(?<=\w)#", ".", name.strip()).removesuffix("()")


def precedence(path: str) -> tuple[int, str]:
    """Orders paths: source, tests, settings, docs, and last what is generated."""
    kind = kinds.by_path(path)
    return _ORDER.index(kind) if kind in _ORDER else len(_ORDER), path


def _is_minor(symbol: Symbol) -> bool:
    """A field, or what only adds to a type of the same name."""
    return symbol.kind in ("field", "impl") or symbol.has_its_class_name


def _symbol(file: OutlinedFile, definition: Definition) -> Symbol:
    return Symbol(file.path, definition.name, definition.kind, definition.start, definition.line, definition.end)


def _held_by(file: SymbolFile, target: Target) -> list[Definition]:
    """The innermost definitions of a target's lines, or the top-level ones of its file."""
    code = {i: one for i, one in enumerate(file.outline) if one.kind not in ("window", "heading", "test")}
    if not target.lines:
        return [one for one in code.values() if one.parent < 0]
    first, last = target.lines
    if first == last and (fields := [field for field in file.fields() if field.line == first]):
        return fields
    touched = {i: one for i, one in code.items() if first <= one.end and one.start <= (last or one.start)}
    parents = {one.parent for one in touched.values()}
    return [one for i, one in touched.items() if i not in parents]
