"""The lines that use some definitions, the lines that only mention them, and those of their namesakes."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, takewhile
from operator import attrgetter, itemgetter

from agentpack_git.code.outline import Definition, language_of
from agentpack_git.code.parsed_file import ParsedFile, Symbol
from agentpack_git.code.searched_files import Match, Usage, Use
from agentpack_git.code.uses.dialects import ECMASCRIPT, dialect_of
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.code.uses.spellings import is_called_unnamed
from agentpack_git.code.uses.tracing import Place, Tracing, line_before
from agentpack_git.code.uses.verdicts import Verdict

_CONSTRUCTORS = {
    "python": ("__init__", "__new__", "__post_init__"),
    "ruby": ("initialize",),
    "php": ("__construct",),
    "swift": ("init",),
    "kotlin": ("constructor", "init"),
    "scala": ("this",),
} | dict.fromkeys(ECMASCRIPT, ("constructor",))
_NAMED_FOR_THEIR_CLASS = ("java", "csharp", "dart", "cpp")
_CALLED = re.compile(r"(?:<[^()=;]*>|\[[^()=;]*\])?\s*(?:\(|\.new\b|::new\b)")
_PASSED_ON = re.compile(r"(?:[=(,\[@]|\s<|\(<|\braise|\breturn)\s*[\w.]*\Z")
_ONLY_A_TYPE = re.compile(r"\b(?:import|export \{|isinstance|issubclass|except)\b|(?:: |-> )[\w.]+\[|^\s*\Z")
_BY_ITSELF = re.compile(r"\b(?:cls|this|Self|__class__|type\(self\))\s*\(|\bnew (?:this|self|static)\b")
_BY_ITSELF_IN_RUBY = re.compile(r"(?<![\w.:])(?:self\.(?:class\.)?)?new\b")
"""These match where a class calls its own constructor without its name."""
_BY_A_SUBCLASS = re.compile(r"\b(?:super|base)\b(?!\s*\.|\(\)\.)")
_TARGET_TYPED = re.compile(r"\bnew\s*\(")
_DECLARED_BEFORE = re.compile(r"(\w+)(?:<[^;=]*>)?\??\s+\w+\s*(?:\{[^{}]*\}\s*)?=\s*\Z")
_MAX_SUBCLASSES = 40
"""Subclasses that inherit a constructor and are searched for. Each takes as long as a query of its own."""

_Verdicts = Iterator[tuple[Place, Verdict]]


def usage(resolver: Resolver, symbols: Sequence[Symbol]) -> Usage:
    homes = {file.path: file for file in resolver.files.open({symbol.path for symbol in symbols})}
    is_implicit = any(is_called_unnamed(symbol, homes[symbol.path]) for symbol in symbols if symbol.path in homes)
    by_name: dict[str, list[Symbol]] = {}
    for symbol in symbols:
        if symbol.bare_name and not symbol.has_its_class_name:
            by_name.setdefault(symbol.bare_name, []).append(symbol)
    found = [item for group in by_name.values() for item in Tracing(resolver, group).verdicts().items()]
    for path, name in {(symbol.path, symbol.name) for symbol in symbols if _is_constructor(symbol)}:
        classes = _classes_of(resolver, homes[path], name.rpartition(".")[0]) if path in homes else []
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
    names = _CONSTRUCTORS.get(language_of(symbol.path), ())
    return "." in symbol.name and (symbol.bare_name in names or symbol.has_its_class_name)


def _classes_of(resolver: Resolver, file: ParsedFile, name: str) -> list[tuple[ParsedFile, Definition]]:
    """The class of a constructor. In C++ it may stand in a header."""
    files = resolver.files.open(resolver.files.holding_word(name)) if file.language == "cpp" else [file]
    found = ((other, one) for other in files for one in other.definitions(name) if one.name == name)
    return [(other, one) for other, one in found if one.kind not in ("method", "function", "field")][:1]


def _constructions(resolver: Resolver, classes: list[tuple[ParsedFile, Definition]]) -> _Verdicts:
    """The places that may run the constructor of a class. Each subclass that inherits it is added to `classes`."""
    headers = cache(_headers)
    for number, (home, made) in enumerate(classes):
        if number > _MAX_SUBCLASSES:
            return
        symbol = Symbol(home.path, made.name, made.kind, made.start, made.line, made.end)
        uses = {
            place: found for place, found in Tracing(resolver, [symbol]).verdicts().items() if found > Verdict.MENTION
        }
        yield from _in_lines(home, made.line, made.end, _BY_ITSELF_IN_RUBY if home.language == "ruby" else _BY_ITSELF)
        if made.kind == "enum":
            constants = (
                one for one in home.outline.definitions if one.kind == "constant" and made.line <= one.line <= made.end
            )
            yield from (item for one in constants for item in _in_lines(home, one.line, one.line, re.compile(r"\S")))
        if home.language == "csharp":
            yield from _target_typed(resolver, {symbol.bare_name, *(file.code[start:end] for file, start, end in uses)})
        for place, verdict in uses.items():
            file, start, end = place
            before, line = line_before(place), file.line_at(start)
            heir = headers(file).get((line, "class")) or headers(file).get((line, "struct"))
            method = headers(file).get((line, "method"))
            if heir and _is_a_base(before):
                yield from _by_subclass(place, heir)
                if not _constructors_of(file, heir) and (file, heir) not in classes[: _MAX_SUBCLASSES + 1]:
                    classes.append((file, heir))
            elif method and method.name == f"{made.name}.{symbol.bare_name}" and "{" not in before:
                continue  # The line declares a constructor.
            elif _CALLED.match(file.code, end) or re.search(r"\bnew\s+[\w.\\]*\Z", before):
                yield place, Verdict.RELATED if number else verdict
            elif _may_construct(place, before):
                yield place, Verdict.RELATED


def _headers(file: ParsedFile) -> dict[tuple[int, str], Definition]:
    """Each definition by the lines of its signature and its kind."""
    return {(line, one.kind): one for one in file.outline.definitions for line in range(one.line, one.body + 1)}


def _may_construct(place: Place, before: str) -> bool:
    """Whether a class that is not plainly called may still be made here, or be handed to code that makes it."""
    file, _, end = place
    if file.language == "cpp":  # Any declaration of a variable runs a constructor.
        return not re.compile(r"\s*(?:[*&]|::)").match(file.code, end)
    if file.language == "csharp":  # An attribute.
        return bool(re.search(r"(?:^|\s)\[(?:[^\[\]]*[,:])?\s*[\w.]*\Z", before))
    if dialect_of(file.language).static or file.language == "swift":
        return before.endswith("::") or (file.language == "swift" and file.code.startswith(" {", end))
    is_whole = not re.compile(r"\.|::(?!class)").match(file.code, end)
    return is_whole and bool(_PASSED_ON.search(before)) and not _ONLY_A_TYPE.search(before)


def _is_a_base(before: str) -> bool:
    """Whether the name that follows this part of a class's header is one that the class inherits from."""
    return bool(re.search(r"(?:\bextends|\bpublic|[(,:<]|^)\s*[\w.:\\]*\Z", before)) and "{" not in before


def _constructors_of(file: ParsedFile, made: Definition) -> list[Definition]:
    names = (*_CONSTRUCTORS.get(file.language, ()), made.name.rpartition(".")[2])
    first = bisect_left(file.outline.definitions, made.start, key=attrgetter("start"))
    inside = takewhile(lambda one: one.start <= made.end, islice(file.outline.definitions, first, None))
    return [one for one in inside if one.name.removeprefix(f"{made.name}.") in names and one.kind == "method"]


def _by_subclass(base: Place, heir: Definition) -> _Verdicts:
    """A subclass calls its base's constructor in its own, in its header, or without a word."""
    file = base.file
    constructors = _constructors_of(file, heir)
    if not constructors or file.code.startswith("(", base.end):
        yield base, Verdict.RELATED
    for one in constructors:
        calls = list(_in_lines(file, one.line, one.end, _BY_A_SUBCLASS))
        is_silent = not calls and file.language in _NAMED_FOR_THEIR_CLASS
        yield from _in_lines(file, one.line, one.line, re.compile(r"\S")) if is_silent else calls


def _target_typed(resolver: Resolver, names: set[str]) -> _Verdicts:
    """C#'s `new(…)` makes whichever type is expected there. Only a declaration of another type rules ours out."""
    paths = (path for path in resolver.files.corpus.blobs if path.endswith(".cs"))
    for file in resolver.matching(paths, _TARGET_TYPED):
        for found in _TARGET_TYPED.finditer(file.code):
            declared = _DECLARED_BEFORE.search(file.code, max(found.start() - 200, 0), found.start())
            is_constraint = re.search(r"\bwhere [^{};]*\Z", file.code[max(found.start() - 200, 0) : found.start()])
            if not is_constraint and (not declared or declared[1] in (*names, "else", "return")):
                yield Place(file, *found.span()), Verdict.RELATED


def _in_lines(file: ParsedFile, first: int, last: int, pattern: re.Pattern[str]) -> _Verdicts:
    """Each match in the code of these lines, as an unsure use."""
    for found in pattern.finditer(file.code, file.line_starts[first], file.line_starts[last + 1]):
        yield Place(file, *found.span()), Verdict.RELATED
