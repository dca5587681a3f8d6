"""Where a name is defined and used in a corpus, and which names are much like one that is not defined."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from agentpack_git.code.outline import language_of
from agentpack_git.code.outline.languages import COMPONENTS, PARSED, component_name
from agentpack_git.code.parsed_file import FIELD, ParsedFile, Symbol
from agentpack_git.code.searched_files import SearchedFiles, Usage, Use
from agentpack_git.index import kinds, postings
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import defined_names, terms
from agentpack_git.text import closest

if TYPE_CHECKING:
    from agentpack_git.code.uses.resolver import Resolver

_ORDER = (kinds.SOURCE, kinds.TEST, kinds.SETTINGS, kinds.DOCS, kinds.DATA, kinds.CHANGELOG)
_NAME = re.compile(r"#?(?!\d)[\w$]+(?:\.#?[\w$]+)*[?!]?")
_MOST_FOR_A_SUGGESTION = 20_000_000
"""Characters of code. Without the inverted index, a large repository is not read to its end for a suggestion."""
_LEAST_LIKENESS = 0.7
"""From 0 to 1. Among all the names of a repository, some are this much like any word by chance."""


class SymbolIndex:
    """One corpus as it stands. It keeps what it has read, so ask one instance all of a command's questions."""

    def __init__(self, cache: Cache, corpus: Corpus) -> None:
        self.files = SearchedFiles(cache, corpus)

    def definitions(self, name: str) -> list[Symbol]:
        """Those of `name` or `Class.name`. Source comes before tests."""
        name = dotted(name)
        *owners, bare = name.split(".")
        paths = self._code_with(bare, owners)
        # Most names are not fields, and finding that out may take parsing.
        found = [] if owners else defined_in(self.files.definers(bare, paths, with_fields=False), name)
        found = found or defined_in(self.files.definers(bare, paths, with_fields=True), name)
        components = self.files.outlined(path for path in self._components if component_name(path) == name)
        found = [symbol for file in components for symbol in file.component()] + found
        return sorted(found, key=lambda symbol: (precedence(symbol.path)[0], _is_minor(symbol), "." in symbol.name))

    def usage(self, *symbols: Symbol) -> Usage:
        """Their uses, and the other lines with their names. For a definition that is gone, pass only its name."""
        from agentpack_git.code.uses.usage import usage

        return usage(self._resolver, symbols)

    def uses(self, *symbols: Symbol) -> list[Use]:
        return self.usage(*symbols).uses

    def nearest(self, name: str) -> list[str]:
        """The defined names that are spelled much like `name`, hold it, or are made of its words."""
        wanted = name.rpartition(".")[2][:100]
        # A misspelt name still begins or ends like the right one, or shares a word with it.
        pieces = {wanted[: 2 if len(wanted) <= 8 else 4], wanted[-3:], *terms(wanted)}
        is_akin = re.compile("|".join(map(re.escape, pieces)), re.IGNORECASE).search
        # The inverted index has only stems, so the spellings are taken from the files that define the closest.
        stems = filter(is_akin, postings.terms_after(self.files.cache, postings.DEFINES))
        close = closest(wanted, stems, most=15, cutoff=_LEAST_LIKENESS)
        paths = {path for stem in close or ["?"] for path in self.files.with_terms([postings.DEFINES + stem])}
        names: set[str] = set()
        room = _MOST_FOR_A_SUGGESTION
        for path in sorted(filter(kinds.is_code, paths), key=precedence):
            text = self.files.text(path) or ""
            names.update(filter(is_akin, defined_names(path, text.encode())))
            if (room := room - len(text)) < 0:
                break
        return closest(wanted, names - {name}, cutoff=_LEAST_LIKENESS)

    def _code_with(self, word: str, owners: list[str]) -> list[str]:
        """The files of code that hold a word, and the name of its class or module in their text or their path."""
        paths = self.files.holding_word(word) if word else []
        return [
            path
            for path in sorted(paths, key=precedence)
            if (kinds.is_code(path) or not kinds.extension(path) or language_of(path) in PARSED)
            and all(owner in path or owner in (self.files.text(path) or "") for owner in owners[-1:])
        ]

    @cached_property
    def _components(self) -> list[str]:
        endings = tuple(f".{language}" for language in COMPONENTS)
        return [path for path in self.files.corpus.blobs if path.endswith(endings)]

    @cached_property
    def _resolver(self) -> "Resolver":
        from agentpack_git.code.uses.resolver import Resolver

        return Resolver(self.files)


def defined_in(files: Sequence[ParsedFile], name: str) -> list[Symbol]:
    """The definitions in these files whose qualified name is `name`, or ends in it."""
    parts = name.split(".")
    # Outlines leave modules, packages and namespaces out of names, so the first parts may be those.
    for outer in range(len(parts)):
        named = ((file, one) for file in files for one in file.definitions(".".join(parts[outer:])))
        if found := [file.symbol(one) for file, one in named if all(_lies_in(file, part) for part in parts[:outer])]:
            return found
    return []


def dotted(name: str) -> str:
    """`A::b()`, `A#b` and `A->b` as `A.b`."""
    return re.sub(r"::|->|(?<=\w)#", ".", name.strip()).removesuffix("()")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(dotted(text)))


def precedence(path: str) -> tuple[int, str]:
    """Orders paths: source, tests, settings, docs, and last what is generated."""
    kind = kinds.by_path(path)
    return _ORDER.index(kind) if kind in _ORDER else len(_ORDER), path


def _lies_in(file: ParsedFile, module: str) -> bool:
    opens = rf"\b(?:module|namespace|package|mod)\s[^=(\n]{{0,200}}\b{re.escape(module)}\b"
    return module in re.split(r"[/.]", file.path) or bool(re.search(opens, file.text))


def _is_minor(symbol: Symbol) -> bool:
    """Whether it is a field, or only adds to a type of the same name."""
    return symbol.kind in (FIELD, "impl") or symbol.has_its_class_name
