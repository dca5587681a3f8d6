"""Judging each place where a definition's name stands, and then the places with its aliases and other spellings."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from agentpack_git.code.parsed_file import COMPONENT, ParsedFile, Symbol
from agentpack_git.code.scopes import model
from agentpack_git.code.searched_files import word_pattern
from agentpack_git.code.uses import expressions
from agentpack_git.code.uses.dialects import ECMASCRIPT, dialect_of, family_of
from agentpack_git.code.uses.meanings import Declared, Foreign, Lookalike, Meaning, Module
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.code.uses.spellings import Spelling, alias_at, spellings_of
from agentpack_git.code.uses.verdicts import Judge, Verdict, has_accessors, is_plain_script

_SEVERAL_WORDS = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_+[^\W_]")
_COMMENT_LINE = re.compile(r"\s*(?:#|//|/?\*|--)")
_BY_NAME = re.compile(r"""(?i)attr|patch|spy|mock|stub|send|method|field|fixture|__all__|\w\[["']|^\s*["']\w+["'],?$""")
"""Matches a line that may look a member up by its name, or list it for export."""
_IMPORT_CALL = re.compile(r"""\b(?:import|require)\(\s*['"`]([^'"`\n]+)""")
_REQUIRED = re.compile(rf"\(?(?:await )?{_IMPORT_CALL.pattern}.\s*\)\)?(?:\.default)?")
_VALUES = ("field", "variable", "constant")


class Place(NamedTuple):
    file: ParsedFile
    start: int
    end: int


class Tracing:
    """The places that may use some definitions, which share the last part of their name."""

    def __init__(self, resolver: Resolver, symbols: Sequence[Symbol]) -> None:
        self._resolver, self._files, self._symbols = resolver, resolver.files, symbols
        self._name = symbols[0].bare_name
        self._homes = {file.path: file for file in self._files.open({symbol.path for symbol in symbols})}
        self._family = frozenset().union(*(family_of(s.path, self._files.text(s.path) or "") for s in symbols))
        self._own = {place: name for file in self._homes.values() for name, place in self._definitions_in(file)}
        """The places where the definitions state their name, each with that name in full."""
        declared = {place: resolver.declared_at(*place) for place in self._own}
        targets = {place: found for place, found in declared.items() if found and found.binding.role != model.IMPORT}
        bound = {(place.file.path, self._own[place]) for place in targets}
        self._components = {symbol.path for symbol in symbols if symbol.kind == COMPONENT}
        all_bound = all((symbol.path, symbol.name) in bound for symbol in symbols)
        self._judge = Judge(resolver, list(targets.values()), self._components, all_bound=all_bound)
        self._is_callable = any(symbol.kind not in _VALUES for symbol in symbols)
        self._is_type = any(symbol.kind not in (*_VALUES, "function", "method") for symbol in symbols)
        self._verdicts: dict[Place, Verdict] = {}
        self._aliases: list[tuple[Place, Verdict, bool]] = []
        """Each with the best verdict that its uses can get, and whether it was made by an assignment."""
        self._followed: set[object] = set()
        self._is_borrowed = False
        """Whether a library has something of the same name."""

    def _definitions_in(self, file: ParsedFile) -> Iterator[tuple[str, Place]]:
        """As the file now stands, with overloads. A field is left out if a method of its name was asked for."""
        asked = {(symbol.name, symbol.kind == "field") for symbol in self._symbols if symbol.path == file.path}
        present = [(one, one.kind == "field") for one in file.definitions(self._name)]
        asked |= {(name, not is_field) for name, is_field in asked - {(one.name, kind) for one, kind in present}}
        on_line: dict[int, list[Place]] = {}
        for place in _places(file, self._name):
            on_line.setdefault(file.line_at(place.start), []).append(place)
        for definition, is_field in present:
            stated = [place for line in range(definition.line, definition.body + 1) for place in on_line.get(line, ())]
            if stated and (definition.name, is_field) in asked:
                yield definition.name, next((one for one in stated if self._resolver.declared_at(*one)), stated[0])

    def verdicts(self) -> dict[Place, Verdict]:
        """A verdict for each place. None is UNTRACED: that has become SURE or RELATED."""
        holders = self._files.open(self._files.holding_word(self._name))
        for file in holders:
            self._read(file)
        for file in self._homes.values():
            self._aliases += [(Place(file, -1, -1), Verdict.SURE, False)] if file.path in self._components else []
        for place in self._own:
            self._note_default_export(place, Verdict.SURE)
        at_home = (symbol for symbol in self._symbols if symbol.path in self._homes)
        for spelling in {one for symbol in at_home for one in spellings_of(symbol, self._homes[symbol.path])}:
            self._read_spelling(spelling)
        while self._aliases:
            self._read_alias(*self._aliases.pop(0))
        untraced = Verdict.SURE if self._is_unmistakable(holders) else Verdict.RELATED
        return {place: untraced if found == Verdict.UNTRACED else found for place, found in self._verdicts.items()}

    def _is_kin(self, file: ParsedFile) -> bool:
        return not self._family.isdisjoint(family_of(file.path, file.padded[1:200]))

    def _note(self, place: Place, verdict: Verdict) -> None:
        if Place(place.file, place.start, place.start + len(self._name)) not in self._own:
            self._verdicts[place] = max(verdict, self._verdicts.get(place, verdict))

    # The name itself

    def _read(self, file: ParsedFile) -> None:
        is_kin = self._is_kin(file)
        for found in word_pattern(self._name).finditer(file.padded):
            place = Place(file, *found.span())
            if not is_kin or file.is_quoted(place.start):
                self._note(place, Verdict.RELATED if is_kin and self._may_be_meant(place) else Verdict.MENTION)
            elif place not in self._own:
                self._note(place, verdict := self._in_code(place))
                self._note_alias(place, verdict)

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

    def _in_code(self, place: Place) -> Verdict:
        file, start, end = place
        if not file.has_scopes:
            return self._without_scopes(file, start)
        if file.padded[start - 1] in "$#" or file.padded.startswith("$", end):
            return Verdict.RELATED
        if self._has_another_role(place):
            return Verdict.NAMESAKE
        meanings = self._resolver.meanings(*place)
        self._is_borrowed |= any(isinstance(meaning, Foreign) for meaning in meanings)
        verdict = self._judge.verdict(meanings)
        if file.language == "go" and Lookalike(None) in meanings and self._is_another_call(place, meanings):
            return Verdict.NAMESAKE
        if verdict in (Verdict.NAMESAKE, Verdict.RELATED):
            return max(verdict, self._as_copy(place, meanings)) or (
                Verdict.RELATED if file.is_damaged(start) else verdict
            )
        if verdict == Verdict.UNTRACED and self._resolver.is_key(*place):
            return Verdict.RELATED if self._may_be_a_key else Verdict.NAMESAKE
        return verdict

    @cached_property
    def _roles(self) -> set[str]:
        """The roles in which the definitions can be used."""
        targets = self._judge.targets
        return {one.binding.role for one in targets} | {model.CALLABLE for one in targets if has_accessors(one)}

    def _has_another_role(self, place: Place) -> bool:
        """Where a method and a variable may share a name, a member that is called is not the variable."""
        file, start, _ = place
        is_member = file.code[start - 1] == "." and not file.is_damaged(start)
        return is_member and self._judge.all_bound and self._roles.isdisjoint(self._resolver.roles(*place))

    def _is_another_call(self, place: Place, meanings: Sequence[Meaning]) -> bool:
        """A Go method can serve a library's interface only if both take arguments, or neither does."""
        if not self._judge.all_bound or not all(isinstance(one, Foreign | Lookalike) for one in meanings):
            return False
        heads = {
            one.file.code[one.binding.offset + len(one.name) :][:100].partition(")")[0] for one in self._judge.targets
        }
        after = place.file.code[place.end : place.end + 2]
        if after == "()":
            return not any(head == "(" or "..." in head for head in heads)
        return after.startswith((".", "[")) or (after.startswith("(") and heads == {"("})

    @cached_property
    def _may_be_a_key(self) -> bool:
        """A literal's key or a named argument may set a field or implement an interface, but not call a function."""
        homes = {target.file.scopes[target.binding.scope].kind for target in self._judge.targets}
        return not homes or model.VARIABLE in self._roles or model.INTERFACE in homes

    def _as_copy(self, place: Place, meanings: Sequence[Meaning]) -> Verdict:
        """A variable may hold something else of its name: after `const {a} = b` or `a = b.a`, or as a fixture."""
        variables = [one for one in meanings if isinstance(one, Declared) and one.binding.role == model.VARIABLE]
        taken = (found for one in variables if _may_be_a_copy(one) and (found := self._resolver.taken(one)))
        verdict = max(map(self._judge.verdict, taken), default=Verdict.NAMESAKE)
        # Any function may have been put into a variable that is called.
        may_hold_it = _is_called(place) and any(map(self._may_hold, variables))
        return verdict or (Verdict.RELATED if may_hold_it else Verdict.NAMESAKE)

    def _may_hold(self, variable: Declared) -> bool:
        """An interface only declares its members, and a JavaScript method is of no use without its object."""
        if not self._is_callable or variable.file.scopes[variable.binding.scope].kind == model.INTERFACE:
            return False
        return variable.file.language not in ECMASCRIPT or variable.is_member or not self._owner_names

    def _without_scopes(self, file: ParsedFile, offset: int) -> Verdict:
        """All that can be told is whether the name is qualified with its own type."""
        end = expressions.receiver_end(file.code, offset, dialect_of(file.language).accessors)
        receiver = None if end is None else re.search(r"[\w-]*\w$", file.code[max(end - 200, 0) : end])
        if file.path.endswith((".tf", ".tofu")) and receiver:
            return self._of_address(file, receiver[0], file.code[max(offset - 200, 0) : offset])
        return Verdict.SURE if receiver and receiver[0].rpartition("-")[2] in self._owner_names else Verdict.UNTRACED

    @cached_property
    def _owner_names(self) -> set[str]:
        return {symbol.name.split(".")[-2] for symbol in self._symbols if "." in symbol.name}

    def _of_address(self, file: ParsedFile, receiver: str, before: str) -> Verdict:
        """Terraform's addresses, such as `var.name`, hold within a folder. Only outputs are read from outside it."""
        if re.search(rf"\bmodule\.\S+\.{receiver}\.$", before):  # As in a `moved` block.
            return Verdict.RELATED
        folder = posixpath.dirname(file.path)
        ours = [symbol.name for symbol in self._symbols if posixpath.dirname(symbol.path) == folder]
        if any(f".{name}".endswith(f".{receiver}.{self._name}") for name in ours):
            is_data = before.endswith(f"data.{receiver}.")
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

    # Other words

    def _read_spelling(self, spelling: Spelling) -> None:
        word, endings, before, after = spelling
        is_possible = any(path.endswith(endings) for path in self._files.corpus.blobs) and word != self._name
        paths = self._files.holding_word(word) if is_possible else []
        for file in self._files.open(path for path in paths if path.endswith(endings)):
            for place in _places(file, word):
                if before or after or not file.has_scopes:
                    fits_before = re.search(rf"{before}\Z", file.code[max(place.start - 300, 0) : place.start])
                    may_be_it = bool(fits_before and re.compile(after).match(file.code, place.end))
                else:
                    may_be_it = self._judge.verdict(self._resolver.meanings(*place)) != Verdict.NAMESAKE
                if may_be_it:
                    self._note(place, Verdict.RELATED)

    def _note_alias(self, place: Place, verdict: Verdict) -> None:
        """If the code gives another name to what stands at this place, have that name read too."""
        if verdict == Verdict.NAMESAKE or place.file.language == "hcl":
            return
        file, _, end = place
        self._note_default_export(place, verdict)
        renamed = re.compile(r"\s+as\s+([\w$]+)").match(file.code, end)
        alias = self._resolver.renaming(*place) or (renamed and self._resolver.declared_at(file, *renamed.span(1)))
        if alias and (alias.binding.part or alias.binding.value == place[1:]):
            start = alias.binding.offset
            self._aliases.append((Place(file, start, start + len(alias.name)), verdict, False))
        elif span := alias_at(self._resolver, *place, is_type=self._is_type):
            self._aliases.append((Place(file, *span), Verdict.RELATED, True))

    def _note_default_export(self, place: Place, verdict: Verdict) -> None:
        file = place.file
        exported = file.bindings("default") if file.language in ECMASCRIPT else []
        if any(one.offset < 0 and one.value and one.value[1] == place.end for one in exported):
            self._aliases.append((Place(file, -1, -1), verdict, False))

    def _read_alias(self, origin: Place, best: Verdict, is_assigned: bool) -> None:
        file, name = origin.file, origin.file.code[origin.start : origin.end] or "default"
        declared = self._resolver.declared_at(*origin) if origin.start >= 0 else None
        key = (declared.identity if declared else (file, name), best)
        if key in self._followed:
            return
        self._followed.add(key)
        if name == "default" and file.language in ECMASCRIPT:
            self._read_importers(file, best)
            return
        meanings = self._resolver.meanings(*origin) if file.has_scopes else []
        targets = [meaning for meaning in meanings if isinstance(meaning, Declared)]
        if not declared and targets and not _has_receiver(origin):  # An assignment to a variable of a script.
            declared = targets[0]
        elif not declared and file.has_scopes and file.language not in ECMASCRIPT and not _has_receiver(origin):
            return  # A named argument.
        is_top_level = not declared.is_member and declared.binding.scope == 0 if declared else _is_export(origin)
        # Elsewhere than at the top level, an assignment is most often the copy of a value, so only calls count.
        only_calls = is_assigned and not is_top_level
        if only_calls and not self._is_callable:
            return
        judge = Judge(self._resolver, targets, self._components, all_bound=bool(targets))
        for place in self._places_of_alias(origin, declared):
            if not place.file.has_scopes:
                verdict = Verdict.UNTRACED
            elif (verdict := judge.verdict(self._resolver.meanings(*place))) == Verdict.NAMESAKE:
                continue
            elif verdict != Verdict.SURE and (self._resolver.is_key(*place) or self._resolver.declared_at(*place)):
                found = self._resolver.declared_at(*place)
                if not found or found.is_member:
                    continue
            is_counted = not only_calls or _is_called(place)
            verdict = best if verdict == Verdict.SURE else Verdict.RELATED
            if is_counted:
                self._note(place, verdict)
            if is_counted or (declared and not declared.is_member):
                self._note_alias(place, verdict)

    def _places_of_alias(self, origin: Place, declared: Declared | None) -> Iterable[Place]:
        file, name = origin.file, origin.file.code[origin.start : origin.end]
        if declared and not _is_shared(declared):
            scope = file.scopes[declared.binding.scope]
            return (place for place in _places(file, name, scope.start, scope.end) if not _has_receiver(place))
        if not file.has_scopes and re.search(r"\b(?:local|use|import)\b[^\n]*\Z", line_before(origin)):
            return _places(file, name)
        paths = [path for path in self._files.holding_word(name) if not self._family.isdisjoint(family_of(path))]
        if file.language == "python":  # Parsing every file with a short name such as `F` would take long.
            takes_it = re.compile(rf"\.{name}\b|import\b[^=:]*?(?:\b{name}\b|\*)")
            paths = [path for path in paths if takes_it.search(self._files.text(path) or "")]
        return (place for other in self._files.open({file.path, *paths}) for place in _places(other, name))

    def _read_importers(self, module: ParsedFile, best: Verdict) -> None:
        """A script's default export is imported under any name."""
        words = self._resolver.modules.ecmascript.words_for(module.path)
        paths = {path for word in words for path in self._files.holding_word(word)}
        if posixpath.basename(module.path).startswith("index."):
            paths.update(path for path in self._files.corpus.blobs if path.startswith(posixpath.dirname(module.path)))
        names_it = re.compile(rf"""(?:{"|".join(map(re.escape, words))})[^'"\n]*['"`]|['"][./]+['"]""")
        paths = {path for path in paths if family_of(path) == ECMASCRIPT}
        for file in self._files.open(path for path in sorted(paths) if names_it.search(self._files.text(path) or "")):
            for place, written, is_bound in _default_imports(file):
                found = self._resolver.modules.imported(file, written)
                is_it = Module((module.path,)) in found
                if is_it or (None in found and words.intersection(re.split(r"[/.]", written))):
                    is_clear = is_it and is_bound and sum(isinstance(one, Module) for one in found) == 1
                    self._note(place, verdict := best if is_clear else Verdict.RELATED)
                    self._aliases += [(place, verdict, False)] if is_bound else []


def _default_imports(file: ParsedFile) -> Iterator[tuple[Place, str, bool]]:
    """Each place that may take a default export, with the module as written, and whether a name is bound there."""
    for name, binding in file.bound():
        call = _REQUIRED.fullmatch(file.padded, *binding.value) if binding.value and binding.offset > 0 else None
        place = Place(file, binding.offset, binding.offset + len(name))
        if binding.role == model.IMPORT and binding.part == "default":
            yield place, binding.module, True
        elif binding.role == model.IMPORT and not binding.part:
            members = re.finditer(rf"\b{re.escape(name)}\.default\b", file.code)
            yield from ((Place(file, *member.span()), binding.module, False) for member in members)
        elif call and binding.role == model.VARIABLE and binding.part in ("", "default"):
            yield place, call[1], True
    for call in _IMPORT_CALL.finditer(file.padded):
        if not file.is_quoted(call.start()):
            yield Place(file, *call.span()), call[1], False


def _places(file: ParsedFile, word: str, start: int = 0, end: int | None = None) -> Iterator[Place]:
    """The places in a file's code where a word stands."""
    return (
        Place(file, *found.span()) for found in word_pattern(word).finditer(file.code, start, end or len(file.code))
    )


def line_before(place: Place) -> str:
    return place.file.code[max(place.start - 200, 0) : place.start].rpartition("\n")[2]


def _has_receiver(place: Place) -> bool:
    return expressions.receiver_end(place.file.code, place.start, dialect_of(place.file.language).accessors) is not None


def _is_called(place: Place) -> bool:
    file, start, end = place
    return bool(re.compile(r"(?:\?\.|<[^()\n]*>)?\(").match(file.code, end)) or file.code[start - 1] in "<@"


def _is_export(origin: Place) -> bool:
    """Whether an alias that no scope binds is still a name of its module, as in `exports.b = a`."""
    file, start, end = origin
    if not file.has_scopes:
        line = line_before(origin)
        return (
            not line[:1].isspace()
            or bool(re.search(r"\b(?:alias|use|import|type|def)", line))
            or file.code[start].isupper()
        )
    return file.code.endswith("exports.", 0, start) or file.code.startswith(":", end)


def _is_shared(alias: Declared) -> bool:
    """Whether code outside an alias's scope can use it."""
    file, name, binding = alias
    scope = file.scopes[binding.scope]
    if alias.is_member or (binding.scope == 0 and (file.language == "python" or is_plain_script(file))):
        return True
    if file.language in ECMASCRIPT:
        exports = re.compile(
            rf"\bexports?\b(?:[^;{{}}\n]*|[^;{{}}\n(]*\{{[^{{}}]*)(?<![\w$]){re.escape(name)}\b(?! as )"
        )
        return bool(exports.search(file.code, scope.start, scope.end))
    is_import = binding.role == model.IMPORT or alias.follows(r"\busing ")
    return alias.follows(r"\b(?:pub|global)\b[^;]*", 2000) if is_import or binding.scope else True


def _may_be_a_copy(variable: Declared) -> bool:
    file, name, binding = variable
    if binding.part == name or binding.value is None:
        return binding.part == name or file.language == "python"
    return binding.scope == 0 and not binding.part and file.code.endswith(f".{name}", *binding.value)
