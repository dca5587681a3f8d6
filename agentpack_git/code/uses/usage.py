"""The lines that use some definitions, the lines that only mention them, and those of their namesakes.

A constructor is seldom called by its own name, so its uses are worked out here from those of its class.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter, itemgetter

from agentpack_git.code.outline import Definition, language_of
from agentpack_git.code.parsed_file import FIELD, ParsedFile, Symbol
from agentpack_git.code.searched_files import Match, Usage, Use
from agentpack_git.code.uses import Place
from agentpack_git.code.uses.dialects import ATTRIBUTE_LIST, CONSTRUCTORS, is_called_unnamed
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.code.uses.tracing import Tracing
from agentpack_git.code.uses.verdicts import Verdict

_BY_ITSELF = r"\b(?:cls|this|Self|__class__|type\(self\))\s*\(|\bnew (?:this|self|static)\b"
_BY_ITSELF_IN_RUBY = r"(?<![\w.:])(?:self\.(?:class\.)?)?new\b"
"""These match where a class calls its own constructor without its name."""
_MAX_SUBCLASSES = 40
"""Subclasses that inherit a constructor and are searched for. Each takes as long as a query of its own."""

_Class = tuple[ParsedFile, Definition]
_Verdicts = Iterator[tuple[Place, Verdict]]


def usage(resolver: Resolver, symbols: Sequence[Symbol]) -> Usage:
    homes = {file.path: file for file in resolver.files.open({symbol.path for symbol in symbols})}
    is_implicit = any(is_called_unnamed(symbol, homes[symbol.path]) for symbol in symbols if symbol.path in homes)
    by_name: dict[str, list[Symbol]] = {}
    for symbol in symbols:
        if symbol.bare_name and not symbol.has_its_class_name:
            by_name.setdefault(symbol.bare_name, []).append(symbol)
    found = [item for group in by_name.values() for item in Tracing(resolver, group).verdicts()]
    for path, name in {(symbol.path, symbol.name) for symbol in symbols if _is_constructor(symbol)}:
        classes = _classes_named(resolver, homes[path], name.rpartition(".")[0])[:1] if path in homes else []
        found += _constructions(resolver, classes)
        is_implicit |= len(classes) > _MAX_SUBCLASSES
    # The highest verdict on a line comes last, and so stands for it.
    lines = {(file, file.line_at(start)): verdict for (file, start, _), verdict in sorted(found, key=itemgetter(1))}
    result = Usage([], [], [], is_implicit)
    for (file, line), verdict in sorted(lines.items(), key=lambda item: (item[0][0].path, item[0][1])):
        if verdict > Verdict.MENTION:
            result.uses.append(Use(file.path, line, file.within(line), verdict == Verdict.SURE))
        else:
            others = result.mentions if verdict == Verdict.MENTION else result.namesakes
            others.append(Match(file.path, line, file.within(line)))
    return result


def _is_constructor(symbol: Symbol) -> bool:
    names = CONSTRUCTORS.get(language_of(symbol.path), ())
    return "." in symbol.name and (symbol.bare_name in names or symbol.has_its_class_name)


def _classes_named(resolver: Resolver, file: ParsedFile, name: str) -> list[_Class]:
    """The class of a constructor stands in its file, or in C++ perhaps in a header."""
    files = resolver.files.open(resolver.files.holding_word(name)) if file.language == "cpp" else [file]
    found = ((other, one) for other in files for one in other.definitions(name) if one.name == name)
    return [(other, one) for other, one in found if one.kind not in ("method", "function", FIELD)]


def _constructions(resolver: Resolver, classes: list[_Class]) -> _Verdicts:
    """The places that may run the constructor of a class. Each subclass that inherits it is added to `classes`."""
    headers = cache(_headers)
    for number, (home, made) in enumerate(classes):
        if number > _MAX_SUBCLASSES:
            return
        symbol = home.symbol(made)
        uses = [use for use in Tracing(resolver, [symbol]).verdicts() if use[1] > Verdict.MENTION]
        yield from _in_lines(home, made.line, made.end, _BY_ITSELF_IN_RUBY if home.language == "ruby" else _BY_ITSELF)
        for member in _inside(home, made):
            if made.kind == "enum" and member.kind == "constant":
                yield from _in_lines(home, member.line, member.line, r"\S")
        if home.language == "csharp":
            yield from _target_typed(resolver, {symbol.bare_name, *(place.name for place, _ in uses)})
        for place, verdict in uses:
            file, line = place.file, place.file.line_at(place.start)
            is_in_header = "{" not in place.line_before
            heir = headers(file).get((line, "class")) or headers(file).get((line, "struct"))
            method = headers(file).get((line, "method"))
            if is_in_header and heir and place.follows(r"(?:\bextends|\bpublic|[(,:<\n])\s*[\w.:\\]*"):
                yield from _by_subclass(place, heir)
                if not _constructors_of(file, heir) and (file, heir) not in classes[: _MAX_SUBCLASSES + 1]:
                    classes.append((file, heir))
            elif is_in_header and method and method.name == f"{made.name}.{symbol.bare_name}":
                continue  # The line declares a constructor.
            elif place.precedes(r"(?:<[^()=;]*>|\[[^()=;]*\])?\s*(?:\(|(?:\.|::)new\b)") or place.follows(
                r"\bnew [\w.\\]*"
            ):
                yield place, Verdict.RELATED if number else verdict
            elif _may_construct(place):
                yield place, Verdict.RELATED


def _headers(file: ParsedFile) -> dict[tuple[int, str], Definition]:
    """Each definition by the lines of its signature and its kind."""
    return {(line, one.kind): one for one in file.outline.definitions for line in range(one.line, one.body + 1)}


def _may_construct(place: Place) -> bool:
    """Whether a class that is not plainly called may still be made here, or be handed to code that makes it."""
    language = place.file.language
    if language == "cpp":  # Any declaration of a variable runs a constructor.
        return not place.precedes(r"\s*(?:[*&]|::)")
    if language == "csharp":
        return bool(place.follows(rf"\s{ATTRIBUTE_LIST}"))
    if place.dialect.static or language == "swift":  # Kotlin has `::Class`, and Swift has trailing closures.
        return bool(place.follows("::") or (language == "swift" and place.precedes(r" \{")))
    is_passed = place.follows(r"(?:[=(,\[@]|[\s(]<|\braise|\breturn) *[\w.]*") and not place.precedes(r"\.|::(?!class)")
    is_only_a_type = r"\b(?:import|export \{|isinstance|issubclass|except)\b|(?:: |-> )[\w.]+\["
    return bool(is_passed) and not re.search(is_only_a_type, place.line_before)


def _inside(file: ParsedFile, outer: Definition) -> Sequence[Definition]:
    definitions = file.outline.definitions
    first, last = (bisect_left(definitions, line, key=attrgetter("start")) for line in (outer.start, outer.end + 1))
    return definitions[first:last]


def _constructors_of(file: ParsedFile, made: Definition) -> list[Definition]:
    names = {f"{made.name}.{name}" for name in (*CONSTRUCTORS.get(file.language, ()), made.name.rpartition(".")[2])}
    return [member for member in _inside(file, made) if member.name in names and member.kind == "method"]


def _by_subclass(base: Place, heir: Definition) -> _Verdicts:
    """A subclass calls its base's constructor in its header or in its own, and some languages do so without a word."""
    constructors = _constructors_of(base.file, heir)
    if not constructors or base.is_called:
        yield base, Verdict.RELATED
    for one in constructors:
        calls = list(_in_lines(base.file, one.line, one.end, r"\b(?:super|base)\b(?!\s*\.|\(\)\.)"))
        is_silent = not calls and base.file.symbol(one).has_its_class_name
        yield from _in_lines(base.file, one.line, one.line, r"\S") if is_silent else calls


def _target_typed(resolver: Resolver, names: set[str]) -> _Verdicts:
    """C#'s `new(…)` makes whichever type is expected there. Only a declaration of another type rules ours out."""
    new = re.compile(r"\bnew\s*\(")
    for file in resolver.matching((path for path in resolver.files.corpus.blobs if path.endswith(".cs")), new):
        for place in (Place(file, *found.span()) for found in new.finditer(file.code)):
            declared = place.follows(r"(\w+)(?:<[^;=]*>)?\??\s+\w+\s*(?:\{[^{}]*\}\s*)?=\s*")
            if (not declared or declared[1] in (*names, "else", "return")) and not place.follows(r"\bwhere [^{};]*"):
                yield place, Verdict.RELATED


def _in_lines(file: ParsedFile, first: int, last: int, pattern: str) -> _Verdicts:
    """Each match in the code of these lines, as an unsure use."""
    for found in re.compile(pattern).finditer(file.code, file.line_starts[first], file.line_starts[last + 1]):
        yield Place(file, *found.span()), Verdict.RELATED
