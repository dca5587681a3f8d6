"""The uses of a definition under the names that the code gives it: by an import, an export or an assignment."""

import itertools
import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from agentpack_git.code import scopes
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.uses import Declared, Module, Place, expressions, places_of
from agentpack_git.code.uses.dialects import ECMASCRIPT, family_of
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.code.uses.verdicts import Judge, Verdict, is_plain_script

_WHOLE_VALUE = r"(?:\.bind\(\w+\))?[ \t]*(?:[;,)}\n]|\Z|:(?!:)|\|\||\?\?|(?:as|satisfies|if|else|or)\b)"
"""Matches after a name that is neither called nor taken apart, and so may be what an assignment gives."""
_ASSIGNS = (
    r"(?<![=!<>+*/|&%-]):?=(?![=>])\s*(?:(?:[^;\n(){}]|\([^()]*\))*?(?:\belse|\bor|[?:]|\|\|)\s*)?(?:&|::|typeof )?"
)
"""Matches from the `=` of an assignment up to its value, or up to one branch of a conditional value."""
_LEFT_SIDE = r"(?:[^\n;,(){}<]|\([^()]*\)|<[^<>]*>)*"
_IMPORT_CALL = re.compile(r"""\b(?:import|require)\(\s*['"`]([^'"`\n]+)""")
_REQUIRED = re.compile(rf"\(?(?:await )?{_IMPORT_CALL.pattern}.\s*\)\)?(?:\.default)?")


class _Alias(NamedTuple):
    origin: Place
    """Where the new name is given."""
    best: Verdict
    """The highest verdict that its uses can get. Those of an assigned name are unsure, since they name a variable."""
    only_calls: bool = False
    """Whether only calls count. Below the top level, an assignment is most often the copy of a value."""


class Aliases:
    """Give `note` each place that uses a definition. `uses` then follows the aliases, and the aliases of those."""

    def __init__(self, resolver: Resolver, components: Container[str], *, is_callable: bool, is_type: bool) -> None:
        self._resolver, self._files, self._components = resolver, resolver.files, components
        self._is_callable, self._is_type = is_callable, is_type
        self._pending: list[_Alias] = []
        self._pending_modules: list[tuple[ParsedFile, Verdict]] = []
        self._seen: set[object] = set()
        self._takers: dict[object, dict[ParsedFile, list[Place]]] = {}
        """The places of each shared name, since many files may give the same alias."""
        self._meanings = cache(resolver.meanings)

    def uses(self) -> Iterator[tuple[Place, Verdict]]:
        while self._pending or self._pending_modules:
            yield from self._of(self._pending.pop()) if self._pending else self._imports(*self._pending_modules.pop())

    def note(self, place: Place, verdict: Verdict) -> None:
        """Remember the other name, if the code gives one to what stands at this place."""
        if verdict == Verdict.NAMESAKE or place.file.language == "hcl" or (place, verdict) in self._seen:
            return
        self._seen.add((place, verdict))
        if self.note_default(place, verdict):
            return
        if renamed := self._resolver.renaming(place):
            self._add(_Alias(renamed.place, verdict))
        elif alias := self._declared_without_scopes(place) or self._assigned(place):
            self._add(alias)

    def note_default(self, place: Place, verdict: Verdict) -> bool:
        """Remember a module whose default export stands at this place, as it is or wrapped, as in `memo(Button)`."""
        bindings = place.file.bindings("default") if place.file.language in ECMASCRIPT else []
        for start, end in (binding.value for binding in bindings if binding.offset < 0 and binding.value):
            if start <= place.start < end and not place.file.code[place.end : min(end, place.end + 20)].strip(")"):
                self.note_module(place.file, verdict if place.end == end else Verdict.RELATED)
                return True
        return False

    def note_module(self, module: ParsedFile, verdict: Verdict) -> None:
        if (module, verdict) not in self._seen:
            self._seen.add((module, verdict))
            self._pending_modules.append((module, verdict))

    def _add(self, alias: _Alias) -> None:
        file, name = alias.origin.file, alias.origin.name
        declared = self._resolver.declared_at(alias.origin)
        key = (declared.identity if declared else (file, name), alias.best)
        if name == "default" and file.language in ECMASCRIPT:
            self.note_module(file, alias.best)
        elif key not in self._seen and (self._is_callable or not alias.only_calls):
            self._seen.add(key)
            self._pending.append(alias)

    @staticmethod
    def _declared_without_scopes(place: Place) -> _Alias | None:
        """Ruby's `alias`, C's `#define` and `typedef`, and the imports that rename in PHP, Scala and Elixir."""
        if place.file.has_scopes:
            return None
        found = place.follows(r"(?:\balias(?:_method)?[ (]+:?|#\s*define )(\w+[?!]?)(?:\([\w, ]*\))?,? +:?")
        if not found and re.match(r"\s*(?:use|import|alias|typedef)\b", place.line_before):
            found = place.precedes(r"(?:\s+as\s+|\s*=>\s*|,\s*as:\s*|[ *]+(?=\w+;))(\w+)")
        return _Alias(Place(place.file, *found.span(1)), Verdict.RELATED) if found else None

    def _assigned(self, place: Place) -> _Alias | None:
        """The `b` of `b = a`, of `type b = a<T>`, or of a top-level object such as `{b: a}`."""
        file = place.file
        arguments = r"(?:<[^=;\n]*>|\[[^=;\n]*\])?" if self._is_type else ""
        # These languages call a function without brackets, so only the name of a constant is not a call.
        is_call = file.language in ("ruby", "elixir", "scala") and not place.name[0].isupper()
        if is_call or not place.precedes(arguments + _WHOLE_VALUE):
            return None
        chain = expressions.chain_before(file.code, place.end, place.dialect.accessors)
        value = Place(file, chain[0], place.end) if chain else place
        if file.language in ECMASCRIPT and (key := value.follows(r"[{,]\s*([\w$]+)\s*:\s*")):
            brace = expressions.enclosing_bracket(file.code, value.start) or 1
            given = file.scope_at(brace - 1) == 0 and Place(file, brace, brace).follows(r"(exports)?\s*=\s*|default\s*")
            return _Alias(Place(file, *key.span(1)), Verdict.RELATED, not given[1]) if given else None
        assigns = None if value.name.startswith("new ") else value.follows(_ASSIGNS)
        left = assigns and Place(file, assigns.start(), assigns.start()).follows(_LEFT_SIDE)
        words = (
            [Place(file, *w.span()) for w in re.compile(r"[\w$]+").finditer(file.code, *left.span())] if left else []
        )
        if declared := next(filter(None, map(self._resolver.declared_at, words)), None):
            return _Alias(declared.place, Verdict.RELATED, declared.is_member or declared.binding.scope > 0)
        if not words or (file.has_scopes and self._resolver.is_key(words[-1])):
            return None
        line, name = words[-1].line_before, words[-1].name
        is_top_level = line.endswith("exports.") if file.has_scopes else name[0].isupper() or not line[:1].isspace()
        return _Alias(words[-1], Verdict.RELATED, not is_top_level)

    def _of(self, alias: _Alias) -> Iterator[tuple[Place, Verdict]]:
        origin, resolver = alias.origin, self._resolver
        meanings = resolver.meanings(origin) if origin.file.has_scopes else []
        targets = [meaning for meaning in meanings if isinstance(meaning, Declared)]
        declared = resolver.declared_at(origin) or (targets[0] if targets and origin.receiver_end is None else None)
        judge = Judge(resolver, targets, self._components, all_bound=bool(targets))
        for place in self._places_in_reach(origin, declared):
            found = self._meanings(place) if place.file.has_scopes else [None]
            # An import is the alias even if what it leads to has no declaration, as a nameless default export has not.
            is_import = declared and place.file is origin.file and place.receiver_end is None and found == meanings
            verdict = Verdict.SURE if is_import else judge.verdict(found)
            if verdict == Verdict.NAMESAKE:
                continue
            other = resolver.declared_at(place)
            if verdict != Verdict.SURE and (other.is_member if other else resolver.is_key(place)):
                continue  # It is another member.
            verdict = alias.best if verdict == Verdict.SURE else Verdict.RELATED
            is_use = place.is_called or not alias.only_calls
            if is_use:
                yield place, verdict
            if is_use or (declared and not declared.is_member):
                self.note(place, verdict)

    def _places_in_reach(self, origin: Place, declared: Declared | None) -> Iterable[Place]:
        file, name = origin.file, origin.name
        if declared and not _is_shared(declared):
            scope = file.scopes[declared.binding.scope]
            return (place for place in places_of(file, name, scope.start, scope.end) if place.receiver_end is None)
        if not file.has_scopes and origin.follows(r"\b(?:local|use|import)\b.*|as: "):
            return places_of(file, name)
        family = family_of(file.path, file.text)
        # Parsing every Python file with a short name such as `F` would take long.
        takes_it = rf"\.{name}\b|import\b[^=:]*?(?:\b{name}\b|\*)" if file.language == "python" else ""
        if (key := (name, family, takes_it)) not in self._takers:
            paths = [path for path in self._files.holding_word(name) if family_of(path) == family]
            others = self._resolver.matching(paths, re.compile(takes_it))
            self._takers[key] = {other: list(places_of(other, name)) for other in others}
        return itertools.chain(*self._takers[key].values(), () if file in self._takers[key] else places_of(file, name))

    def _imports(self, module: ParsedFile, best: Verdict) -> Iterator[tuple[Place, Verdict]]:
        """The places that take a script's default export, which they may do under any name."""
        words = self._resolver.modules.ecmascript.words_for(module.path)
        paths = {path for word in words for path in self._files.holding_word(word)}
        if posixpath.basename(module.path).startswith("index."):  # The files below it may import it as `..`.
            paths.update(path for path in self._files.corpus.blobs if path.startswith(posixpath.dirname(module.path)))
        names_it = re.compile(rf"""(?:{"|".join(map(re.escape, words))})[^'"\n]*['"`]|['"][./]+['"]""")
        for file in self._resolver.matching((path for path in paths if family_of(path) == ECMASCRIPT), names_it):
            for place, written in _default_imports(file):
                found = self._resolver.modules.imported(file, written)
                is_bound = self._resolver.declared_at(place)
                last = posixpath.basename(written)
                if Module((module.path,)) in found or (None in found and words & {last, last.rpartition(".")[0]}):
                    is_clear = is_bound and [one for one in found if one] == [Module((module.path,))]
                    yield place, (verdict := best if is_clear else Verdict.RELATED)
                    if is_bound:
                        self._add(_Alias(place, verdict))


def _default_imports(file: ParsedFile) -> Iterator[tuple[Place, str]]:
    """Each place that may take a default export, with the module as it is written."""
    for name, binding in file.bound():
        place = Declared(file, name, binding).place
        call = _REQUIRED.fullmatch(file.padded, *binding.value) if binding.value and binding.offset > 0 else None
        if binding.role == scopes.IMPORT and binding.part == "default":
            yield place, binding.module
        elif binding.role == scopes.IMPORT and not binding.part:
            yield from ((member, binding.module) for member in places_of(file, f"{name}.default"))
        elif call and binding.role == scopes.VARIABLE and binding.part in ("", "default"):
            yield place, call[1]
    calls = (call for call in _IMPORT_CALL.finditer(file.padded) if not file.is_quoted(call.start()))
    yield from ((Place(file, *call.span()), call[1]) for call in calls)


def _is_shared(alias: Declared) -> bool:
    """Whether code outside an alias's scope can use it."""
    file, name, binding = alias
    if alias.is_member or (binding.scope == 0 and (file.language == "python" or is_plain_script(file))):
        return True
    if file.language in ECMASCRIPT:
        exports = r"\bexports?\b(?:[^;{}\n]*|[^;{}\n(]*\{[^{}]*)" + rf"(?<![\w$]){re.escape(name)}\b(?! as )"
        return bool(re.compile(exports).search(file.code, alias.scope.start, alias.scope.end))
    is_private = binding.scope > 0 or binding.role == scopes.IMPORT or alias.place.follows(r"\busing ")
    return not is_private or bool(alias.place.follows(r"\b(?:pub|global)\b[^;]*", 2000))
