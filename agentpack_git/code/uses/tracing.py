"""Sorting the places where a symbol's name stands into its uses, its namesakes, and mere mentions."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from agentpack_git.code.files import Files, word_pattern
from agentpack_git.code.outline import Definition
from agentpack_git.code.places import COMPONENT, Match, Symbol, Usage, Use, numbered
from agentpack_git.code.scopes import model
from agentpack_git.code.symbols import SymbolFile
from agentpack_git.code.uses import expressions
from agentpack_git.code.uses.dialects import ECMASCRIPT, dialect_of, family_of
from agentpack_git.code.uses.meanings import Declared, Foreign, Meaning
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.code.uses.verdicts import Judge, Relation

_SEVERAL_WORDS = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_+[^\W_]")
_COMMENT_LINE = re.compile(r"\s*(?:#|//|/?\*|--)")
_BY_NAME = re.compile(r"""(?i)attr|patch|spy|mock|stub|send|method|field|__all__|\w\[["']|^\s*["']\w+["'],?$""")
"""A line that may look a member up by its name, or list it for export."""
_Place = tuple[SymbolFile, int]


class Tracing:
    """The uses of some symbols that share the last part of their name."""

    def __init__(self, files: Files, resolver: Resolver, symbols: Sequence[Symbol]) -> None:
        self._files, self._resolver, self._symbols = files, resolver, symbols
        self._name = symbols[0].bare_name
        self._homes = {file.path: file for file in files.open({symbol.path for symbol in symbols})}
        self._family = frozenset().union(*(family_of(s.path, files.text(s.path) or "") for s in symbols))
        bound = [self._declared(symbol) for symbol in symbols]
        self._targets = [declared for found in bound for declared in found]
        self._all_bound = all(bound)
        self._components = {symbol.path for symbol in symbols if symbol.kind == COMPONENT}
        self._judge = Judge(resolver, self._targets, self._components, all_bound=self._all_bound)
        self._verdicts: dict[_Place, Relation] = {}
        self._mentions: set[_Place] = set()
        self._is_borrowed = False
        """A library has something of the same name."""

    def _declared(self, symbol: Symbol) -> list[Declared]:
        if (file := self._homes.get(symbol.path)) is None:
            return []
        bindings = {binding.offset: binding for binding in file.bindings(self._name) if binding.role != model.IMPORT}
        offsets = (self._name_in(file, definition) for definition in _definitions(file, symbol))
        return [Declared(file, self._name, bindings[offset]) for offset in offsets if offset in bindings]

    def _name_in(self, file: SymbolFile, definition: Definition) -> int | None:
        """Where a definition states its name."""
        places = numbered(file.text, (found.start() for found in word_pattern(self._name).finditer(file.code)))
        stated = [offset for offset, line in places if definition.line <= line <= definition.body]
        bound = {binding.offset for binding in file.bindings(self._name)}
        return next((offset for offset in stated if offset in bound), stated[0] if stated else None)

    @cached_property
    def _holders(self) -> list[SymbolFile]:
        return self._files.open(self._files.holding_word(self._name))

    def usage(self) -> Usage:
        for file in self._holders:
            self._read(file)
        for alias in self._default_imports():
            self._add_alias(alias, Relation.SURE)
        if self._components:
            self._add_hyphenated_tags()
        least = Relation.UNTRACED if self._is_unmistakable() else Relation.SURE
        uses = [
            Use(file.path, line, file.within(line), verdict in (Relation.SURE, least))
            for (file, line), verdict in self._verdicts.items()
            if verdict != Relation.NAMESAKE
        ]
        listed = {(use.path, use.line) for use in uses}
        mentions = [Match(f.path, line, f.within(line)) for f, line in self._mentions if (f.path, line) not in listed]
        others = [
            (f, line) for f, line in self._verdicts if (f.path, line) not in listed and (f, line) not in self._mentions
        ]
        return Usage(sorted(uses), sorted(mentions), sorted(Match(f.path, line, f.within(line)) for f, line in others))

    def _is_kin(self, file: SymbolFile) -> bool:
        return not self._family.isdisjoint(family_of(file.path, file.text[1:200]))

    def _read(self, file: SymbolFile) -> None:
        is_kin = self._is_kin(file)
        own = {
            self._name_in(file, definition)
            for symbol in self._symbols
            if symbol.path == file.path
            for definition in _definitions(file, symbol)
        }
        offsets = (found.start() for found in word_pattern(self._name).finditer(file.text))
        for offset, line in numbered(file.text, offsets):
            if offset in own:
                continue
            if is_kin and not file.is_quoted(offset):
                self._note(file, line, self._in_code(file, offset))
            elif is_kin and self._may_be_meant(file, offset, line):
                self._note(file, line, Relation.RELATED)
            else:
                self._mentions.add((file, line))

    def _note(self, file: SymbolFile, line: int, verdict: Relation) -> None:
        self._verdicts[file, line] = max(verdict, self._verdicts.get((file, line), verdict))

    def _may_be_meant(self, file: SymbolFile, offset: int, line: int) -> bool:
        """A string that is just the name may look it up. After a syntax error, code may pass for a string."""
        if _COMMENT_LINE.match(file.lines[line - 1]):
            return False
        before, after = file.text[max(offset - 200, 0) : offset], file.text[offset + len(self._name) :][:2]
        quoted = re.search(r"""(["'])((?:\w+[.:])*)$""", before)
        if quoted and after.startswith(quoted[1]) and not file.is_quoted(offset + len(self._name)):
            return bool(quoted[2] or self._is_distinctive or _BY_NAME.search(file.lines[line - 1]))
        is_formatted = file.language == "rust" and before.endswith("{")
        return is_formatted or (file.is_damaged(offset) and not re.search(r"(?://|#|/\*)[^\n]*$", before))

    def _in_code(self, file: SymbolFile, offset: int) -> Relation:
        end = offset + len(self._name)
        if not file.has_scopes:
            return self._without_scopes(file, offset)
        if file.text[offset - 1] in "$#" or file.text[end : end + 1] == "$":
            return Relation.RELATED
        if self._has_another_role(file, offset, end):
            return Relation.NAMESAKE
        meanings = self._resolver.meanings(file, offset, end)
        self._is_borrowed |= any(isinstance(meaning, Foreign) for meaning in meanings)
        verdict = self._judge.verdict(meanings)
        if verdict != Relation.NAMESAKE and (alias := self._resolver.renaming(file, offset, end)):
            self._add_alias(alias, verdict)
        if verdict == Relation.NAMESAKE:
            return self._as_copy(meanings) or (Relation.RELATED if file.is_damaged(offset) else verdict)
        if verdict == Relation.UNTRACED and self._resolver.is_key(file, offset, end):
            return Relation.RELATED if self._may_be_a_key else Relation.NAMESAKE
        return verdict

    def _has_another_role(self, file: SymbolFile, start: int, end: int) -> bool:
        """Where a method and a variable may share a name, a member that is called is not the variable."""
        roles = self._resolver.roles(file, start, end)
        is_possible = any(target.binding.role in roles for target in self._targets)
        return file.code[start - 1] == "." and self._all_bound and not is_possible and not file.is_damaged(start)

    @cached_property
    def _may_be_a_key(self) -> bool:
        """A literal's key or a named argument may set a field or implement an interface, but not call a function."""
        return not self._targets or any(
            target.binding.role == model.VARIABLE or target.file.scopes[target.binding.scope].kind == model.INTERFACE
            for target in self._targets
        )

    def _as_copy(self, meanings: Sequence[Meaning]) -> Relation:
        """A variable may stand for something else of its name: `const {a} = b`, `a = b.a`, or a test's fixture."""
        copies = [meaning for meaning in meanings if isinstance(meaning, Declared) and _may_be_a_copy(meaning)]
        taken = (found for copy in copies if (found := self._resolver.taken(copy)))
        return max(map(self._judge.verdict, taken), default=Relation.NAMESAKE)

    def _without_scopes(self, file: SymbolFile, offset: int) -> Relation:
        """All that can be told is whether the name is qualified with its own type."""
        end = expressions.receiver_end(file.code, offset, dialect_of(file.language).accessors)
        owners = {symbol.name.split(".")[-2] for symbol in self._symbols if "." in symbol.name}
        receiver = None if end is None else re.search(r"[\w-]*\w$", file.code[max(end - 200, 0) : end])
        if file.path.endswith((".tf", ".tofu")) and receiver:
            return self._of_address(file, receiver[0], file.code[max(offset - 200, 0) : offset])
        return Relation.SURE if receiver and receiver[0].rpartition("-")[2] in owners else Relation.UNTRACED

    def _of_address(self, file: SymbolFile, receiver: str, before: str) -> Relation:
        """Terraform's addresses, such as `var.name`, hold within a folder. Only outputs are read from outside it."""
        if re.search(rf"\bmodule\.\S+\.{receiver}\.$", before):  # As in a `moved` block.
            return Relation.RELATED
        folder = posixpath.dirname(file.path)
        ours = [symbol.name for symbol in self._symbols if posixpath.dirname(symbol.path) == folder]
        if any(f".{name}".endswith(f".{receiver}.{self._name}") for name in ours):
            is_data = before.endswith(f"data.{receiver}.")
            return Relation.SURE if any(name.startswith("data.") == is_data for name in ours) else Relation.NAMESAKE
        is_output = any(symbol.name.startswith("output.") or "." not in symbol.name for symbol in self._symbols)
        return Relation.RELATED if is_output and receiver not in ("var", "local") else Relation.NAMESAKE

    def _add_alias(self, alias: Declared, verdict: Relation) -> None:
        """The uses of the symbol under another name, in the file that gives it that name."""
        file = alias.file
        offsets = (found.start() for found in word_pattern(alias.name).finditer(file.code))
        meant = self._resolver.meanings(file, alias.binding.offset, alias.binding.offset + len(alias.name))
        for offset, line in numbered(file.text, offsets):
            is_bare = expressions.receiver_end(file.code, offset, dialect_of(file.language).accessors) is None
            if is_bare and self._resolver.meanings(file, offset, offset + len(alias.name)) == meant:
                self._note(file, line, verdict)

    def _default_imports(self) -> Iterator[Declared]:
        """A script's default export is imported under any name."""
        for home in self._homes.values():
            exports = [Declared(home, "default", binding) for binding in home.bindings("default")]
            is_exported = home.language in ECMASCRIPT and any(map(self._leads_here, exports))
            if not is_exported and home.path not in self._components:
                continue
            folder, _, name = home.path.rpartition("/")
            stem = name.partition(".")[0]
            spelled = folder.rpartition("/")[2] if stem == "index" else stem
            paths = self._files.holding_word(spelled) if spelled else self._files.corpus.blobs
            for file in self._files.open(path for path in paths if family_of(path) == ECMASCRIPT):
                for alias, binding in file.bound():
                    is_import = binding.part == "default" or (
                        binding.value and "require(" in file.code[slice(*binding.value)][:8]
                    )
                    if is_import and alias != self._name and self._leads_here(Declared(file, alias, binding)):
                        yield Declared(file, alias, binding)

    def _add_hyphenated_tags(self) -> None:
        """Vue also takes `<user-card>` for `<UserCard>`."""
        tag = "<" + re.sub(r"(?<=.)(?=[A-Z])", "-", self._name).lower()
        lines = self._files.lines_with_word(tag, (path for path in self._files.components if path.endswith(".vue")))
        for file in self._files.open(lines):
            for line in lines[file.path]:
                if re.search(rf"{tag}(?![\w-])", file.lines[line - 1]):
                    self._note(file, line, Relation.RELATED)

    def _leads_here(self, declared: Declared) -> bool:
        return self._judge.verdict(self._resolver.taken(declared)) == Relation.SURE

    @cached_property
    def _is_distinctive(self) -> bool:
        return bool(_SEVERAL_WORDS.search(self._name))

    def _is_unmistakable(self) -> bool:
        """Whether a name that could not be traced can only be this symbol: it has several words, and no namesake."""
        if self._is_borrowed or not self._is_distinctive:
            return False
        ours = {(symbol.path, symbol.name) for symbol in self._symbols}
        # A constructor is no namesake of its class.
        ours |= {(path, f"{name}.{self._name}") for path, name in ours}
        return all(
            (file.path, definition.name) in ours or definition.kind == "impl"
            for file in self._holders
            if self._is_kin(file)
            for definition in file.definitions(self._name)
        )


def _definitions(file: SymbolFile, symbol: Symbol) -> list[Definition]:
    """Those of a symbol as the file now stands, with its overloads. None if it is gone."""
    same = [found for found in file.definitions(symbol.name) if found.name == symbol.name]
    return [found for found in same if (found.kind == "field") == (symbol.kind == "field")] or same


def _may_be_a_copy(declared: Declared) -> bool:
    file, name, binding = declared
    if binding.role != model.VARIABLE or binding.part == name:
        return binding.part == name
    if binding.value is None:
        return file.language == "python"
    return binding.scope == 0 and not binding.part and file.code.endswith(f".{name}", *binding.value)
