"""Judging each place where a definition's name stands, and then the places with its other spellings and aliases."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from agentpack_git.code import scopes
from agentpack_git.code.parsed_file import COMPONENT, FIELD, ParsedFile, Symbol
from agentpack_git.code.searched_files import word_pattern
from agentpack_git.code.uses import Declared, Foreign, Lookalike, Meaning, Place, places_of
from agentpack_git.code.uses.aliases import Aliases
from agentpack_git.code.uses.dialects import ECMASCRIPT, VALUES, Spelling, family_of, spellings_of
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.code.uses.verdicts import Judge, Verdict, has_accessors
from agentpack_git.index.terms import compound

_SEVERAL_WORDS = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_+[^\W_]")
_COMMENT_LINE = re.compile(r"\s*(?:#|//|/?\*|--)")
_BY_NAME = re.compile(r"""(?i)attr|patch|spy|mock|stub|send|method|field|fixture|__all__|\w\[["']|^\s*["']\w+["'],?$""")
"""Matches a line that may look a member up by its name, or list it for export."""


class Tracing:
    """The places that may use some definitions, which share the last part of their name."""

    def __init__(self, resolver: Resolver, symbols: Sequence[Symbol]) -> None:
        self._resolver, self._files, self._symbols = resolver, resolver.files, symbols
        self._name = symbols[0].bare_name
        self._owner_names = {symbol.name.split(".")[-2] for symbol in symbols if "." in symbol.name}
        self._is_callable = any(symbol.kind not in VALUES for symbol in symbols)
        self._homes = {file.path: file for file in self._files.open({symbol.path for symbol in symbols})}
        self._family = frozenset().union(*(family_of(s.path, self._files.text(s.path) or "") for s in symbols))
        self._own = {place: name for file in self._homes.values() for name, place in self._definitions_in(file)}
        """The places where the definitions state their name, each with that name in full."""
        targets = [one for one in map(resolver.declared_at, self._own) if one and one.binding.role != scopes.IMPORT]
        bound = {(target.file.path, self._own[target.place]) for target in targets}
        components = {symbol.path for symbol in symbols if symbol.kind == COMPONENT}
        self._judge = Judge(resolver, targets, components, all_bound=all(symbol[:2] in bound for symbol in symbols))
        self._roles = {one.binding.role for one in targets} | {scopes.CALLABLE for one in targets if has_accessors(one)}
        is_type = any(symbol.kind not in (*VALUES, "function", "method") for symbol in symbols)
        self._aliases = Aliases(resolver, components, is_callable=self._is_callable, is_type=is_type)
        self._is_borrowed = False
        """Whether a library has something of the same name."""

    def _definitions_in(self, file: ParsedFile) -> Iterator[tuple[str, Place]]:
        """The definitions as the file now stands, with their overloads. A field and a method of one name are apart."""
        asked = {(symbol.name, symbol.kind == FIELD) for symbol in self._symbols if symbol.path == file.path}
        present = [(one, one.kind == FIELD) for one in file.definitions(self._name)]
        # An edit may have turned the one into the other.
        asked |= {(name, not is_field) for name, is_field in asked - {(one.name, kind) for one, kind in present}}
        for definition, is_field in present:
            start, end = file.line_starts[definition.line], file.line_starts[definition.body + 1]
            if (definition.name, is_field) in asked and (stated := list(places_of(file, self._name, start, end))):
                yield definition.name, next(filter(self._resolver.declared_at, stated), stated[0])

    def verdicts(self) -> list[tuple[Place, Verdict]]:
        """The verdicts on all places. UNTRACED is not among them, since it has become SURE or RELATED."""
        # A nameless default export goes by `default`, which elsewhere is a keyword. Only imports can use it.
        is_nameless = self._family == ECMASCRIPT and all(symbol.name == "default" for symbol in self._symbols)
        holders = [] if is_nameless else self._files.open(self._files.holding_word(self._name))
        found = [item for file in holders for item in self._by_name(file)]
        at_home = [(symbol, self._homes[symbol.path]) for symbol in self._symbols if symbol.path in self._homes]
        spellings = {spelling for symbol, file in at_home for spelling in spellings_of(symbol, file)}
        for spelling in spellings.union(self._in_other_cases()):
            found += ((place, Verdict.RELATED) for place in self._by_spelling(spelling))
        for symbol, file in at_home:
            if symbol.kind == COMPONENT or is_nameless:
                self._aliases.note_module(file, Verdict.SURE)
        for place in self._own:
            self._aliases.note_default(place, Verdict.SURE)
        found += self._aliases.uses()
        untraced = Verdict.SURE if self._is_unmistakable(holders) else Verdict.RELATED
        own = {place[:2] for place in self._own}
        return [(place, untraced if one == Verdict.UNTRACED else one) for place, one in found if place[:2] not in own]

    def _is_kin(self, file: ParsedFile) -> bool:
        return not self._family.isdisjoint(family_of(file.path, file.text))

    def _by_name(self, file: ParsedFile) -> Iterator[tuple[Place, Verdict]]:
        is_kin = self._is_kin(file)
        for found in word_pattern(self._name).finditer(file.padded):
            place = Place(file, *found.span())
            if not is_kin or file.is_quoted(place.start):
                yield place, Verdict.RELATED if is_kin and self._may_be_meant(place) else Verdict.MENTION
            elif place not in self._own:
                verdict = self._traced(place) if file.has_scopes else self._without_scopes(place)
                self._aliases.note(place, verdict)
                yield place, verdict

    def _in_other_cases(self) -> Iterator[Spelling]:
        """PHP ignores the case of letters in the name of a function, a method or a class."""
        if "php" not in self._family or not self._is_callable:
            return
        is_function = all(symbol.kind in ("function", "method") for symbol in self._symbols)
        before, after = (r"(?<!\$)", r"\s*\(") if is_function else (r"(?<![$>])", "")
        endings, pattern = (".php", ".phtml"), re.compile(rf"\b{re.escape(self._name)}\b", re.IGNORECASE)
        for path in self._files.with_terms([compound(self._name)] if self._name.isascii() else []):
            for word in set(pattern.findall(self._files.text(path) or "")) if path.endswith(endings) else ():
                yield Spelling(word, endings, before, after)

    def _by_spelling(self, spelling: Spelling) -> Iterator[Place]:
        word, endings, before, after = spelling
        is_possible = word != self._name and any(path.endswith(endings) for path in self._files.corpus.blobs)
        paths = self._files.holding_word(word) if is_possible else []
        for file in self._files.open(path for path in paths if path.endswith(endings)):
            for place in places_of(file, word):
                is_traced = file.has_scopes and not before and not after
                is_namesake = is_traced and self._judge.verdict(self._resolver.meanings(place)) == Verdict.NAMESAKE
                if place.follows(before) and place.precedes(after) and not is_namesake:
                    yield place

    def _may_be_meant(self, place: Place) -> bool:
        """A string that is just the name may look it up. After a syntax error, code may pass for a string."""
        file, start, end = place
        line = file.lines[file.line_at(start) - 1]
        if _COMMENT_LINE.match(line):
            return False
        before = file.padded[max(start - 200, 0) : start]
        quoted = re.search(r"""(["'])((?:\w+[.:])*)$""", before)
        if quoted and file.padded.startswith(quoted[1], end) and not file.is_quoted(end):
            return bool(quoted[2] or _SEVERAL_WORDS.search(self._name) or _BY_NAME.search(line))
        is_formatted = file.language == "rust" and before.endswith("{")
        return is_formatted or (file.is_damaged(start) and not re.search(r"(?://|#|/\*)[^\n]*$", before))

    def _traced(self, place: Place) -> Verdict:
        file, start, end = place
        if file.padded[start - 1] in "$#" or file.padded.startswith("$", end):  # The word is part of a longer name.
            return Verdict.RELATED
        # Where a method and a variable may share a name, a member that is called is not the variable.
        has_another_role = file.code[start - 1] == "." and self._roles.isdisjoint(self._resolver.roles(place))
        if has_another_role and self._judge.all_bound and not file.is_damaged(start):
            return Verdict.NAMESAKE
        meanings = self._resolver.meanings(place)
        self._is_borrowed |= any(isinstance(meaning, Foreign) for meaning in meanings)
        if file.language == "go" and Lookalike(None) in meanings and self._is_another_call(place, meanings):
            return Verdict.NAMESAKE
        verdict = self._judge.verdict(meanings)
        if verdict == Verdict.UNTRACED and self._resolver.is_key(place):
            return Verdict.RELATED if self._may_be_a_key else Verdict.NAMESAKE
        if verdict in (Verdict.NAMESAKE, Verdict.RELATED):
            verdict = max(verdict, self._as_copy(place, meanings))
        return Verdict.RELATED if verdict == Verdict.NAMESAKE and file.is_damaged(start) else verdict

    def _is_another_call(self, place: Place, meanings: Sequence[Meaning]) -> bool:
        """A Go method can serve a library's interface only if both take arguments, or neither does."""
        if not self._judge.all_bound or not all(isinstance(one, Foreign | Lookalike) for one in meanings):
            return False
        if place.precedes(r"\(\)"):
            return not any(target.place.precedes(r"\((?:\)|\w+ \.\.\.)") for target in self._judge.targets)
        takes_none = all(target.place.precedes(r"\(\)") for target in self._judge.targets)
        return bool(place.precedes(r"[.\[]")) or (takes_none and place.is_called)

    @cached_property
    def _may_be_a_key(self) -> bool:
        """A literal's key or a named argument may set a field or implement an interface, but not call a function."""
        homes = {target.scope.kind for target in self._judge.targets}
        return not homes or scopes.VARIABLE in self._roles or scopes.INTERFACE in homes

    def _as_copy(self, place: Place, meanings: Sequence[Meaning]) -> Verdict:
        """A variable may hold something else of its name: after `const {a} = b` or `a = b.a`, or as a fixture."""
        variables = [one for one in meanings if isinstance(one, Declared) and one.binding.role == scopes.VARIABLE]
        taken = (found for one in variables if _may_be_a_copy(one) and (found := self._resolver.taken(one)))
        verdict = max(map(self._judge.verdict, taken), default=Verdict.NAMESAKE)
        # Any function may have been put into a variable that is called. An interface only declares its members,
        # though, and a JavaScript method is of no use without its object.
        needs_an_object = place.file.language in ECMASCRIPT and self._owner_names
        holders = [
            one for one in variables if one.scope.kind != scopes.INTERFACE and (one.is_member or not needs_an_object)
        ]
        may_hold_it = holders and self._is_callable and place.is_called
        return Verdict.RELATED if may_hold_it and verdict == Verdict.NAMESAKE else verdict

    def _without_scopes(self, place: Place) -> Verdict:
        """All that can be told is whether the name is qualified with its own type."""
        end = place.receiver_end
        receiver = None if end is None else Place(place.file, end, end).follows(r"[\w-]*\w")
        if receiver and place.file.path.endswith((".tf", ".tofu")):
            return self._of_address(place, receiver[0])
        return Verdict.SURE if receiver and receiver[0].rpartition("-")[2] in self._owner_names else Verdict.UNTRACED

    def _of_address(self, place: Place, receiver: str) -> Verdict:
        """Terraform's addresses, such as `var.name`, hold within a folder. Only outputs are read from outside it."""
        if place.follows(rf"\bmodule\.\S+\.{receiver}\."):  # A `moved` block names what lies inside another module.
            return Verdict.RELATED
        folder = posixpath.dirname(place.file.path)
        ours = [symbol.name for symbol in self._symbols if posixpath.dirname(symbol.path) == folder]
        if any(f".{name}".endswith(f".{receiver}.{self._name}") for name in ours):
            is_data = place.line_before.endswith(f"data.{receiver}.")
            return Verdict.SURE if any(name.startswith("data.") == is_data for name in ours) else Verdict.NAMESAKE
        is_output = any(symbol.name.startswith("output.") or "." not in symbol.name for symbol in self._symbols)
        return Verdict.RELATED if is_output and receiver not in ("var", "local") else Verdict.NAMESAKE

    def _is_unmistakable(self, holders: Sequence[ParsedFile]) -> bool:
        """Whether a name that could not be traced can only be the definition: it has several words, and no namesake."""
        if self._is_borrowed or not _SEVERAL_WORDS.search(self._name):
            return False
        ours = {(symbol.path, symbol.name) for symbol in self._symbols}
        ours |= {(path, f"{name}.{self._name}") for path, name in ours}  # A constructor is no namesake of its class.
        return all(
            (file.path, definition.name) in ours or definition.kind == "impl"
            for file in filter(self._is_kin, holders)
            for definition in file.definitions(self._name)
        )


def _may_be_a_copy(variable: Declared) -> bool:
    file, name, binding = variable
    if binding.part == name or binding.value is None:
        return binding.part == name or file.language == "python"
    return binding.scope == 0 and not binding.part and file.code.endswith(f".{name}", *binding.value)
