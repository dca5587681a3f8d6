"""From a target that someone typed to the citations that can be followed."""

from pathlib import Path

from agentpack_git.code import source, targets
from agentpack_git.code.definitions import Definitions, Span, Spans, Version
from agentpack_git.code.targets import NoSuchFileError, Target
from agentpack_git.errors import TargetError
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import sketch
from agentpack_git.store.records.lesson import Citation
from agentpack_git.text import one_line, quote_path

_MOST_DEFINITIONS = 6


def cite(corpus: Corpus, text: str, cwd: Path) -> list[Citation]:
    """Lines in a definition cite that definition, since its name is what lasts."""
    target, definitions = resolve(text, corpus, cwd), Definitions(corpus)
    version = Version(target.path)
    names = [target.symbol]
    if target.lines:
        lines = definitions.lines(version)
        start, end = targets.span_of(target, len(lines))
        names = _names_at(definitions.of(version), (start, end))
        if not 0 < len(names) <= _MOST_DEFINITIONS:
            return [Citation(target.path, "", start, end, sketch.of("\n".join(lines[start - 1 : end])))]
    return [Citation(target.path, name, sketch=sketch.of(definitions.code(version, name), name)) for name in names]


def resolve(text: str, corpus: Corpus, cwd: Path) -> Target:
    """A target with the qualified name of the one definition that it means. A bare name needs no path."""
    try:
        target = targets.parse(text, corpus, cwd)
    except NoSuchFileError:
        if not (found := _defined_as(text, corpus)):
            raise
        return _only(found, text)
    if not target.symbol:
        return target
    file = _source(corpus, target.path)
    names = (file.outline.definitions[index].name for index in targets.definitions_named(file, target.symbol))
    return _only([Target(target.path, name) for name in names], target.symbol)


def spans_of(corpus: Corpus, target: Target) -> list[Span]:
    """The lines of a resolved target's definition, and of its overloads."""
    definitions = _source(corpus, target.path).outline.definitions
    return [(one.start, one.end) for one in definitions if one.name == target.symbol]


def _source(corpus: Corpus, path: str) -> source.Source:
    if found := with_cache(corpus.repo, lambda cache: source.load(cache, corpus, [path])).get(path):
        return found
    raise TargetError(f"{quote_path(path)} is binary or too large to be read", "name the file alone")


def _defined_as(name: str, corpus: Corpus) -> list[Target]:
    from agentpack_git.code.lookup import SymbolIndex
    from agentpack_git.find.hits import is_name

    symbols = (
        with_cache(corpus.repo, lambda cache: SymbolIndex(cache, corpus).definitions(name)) if is_name(name) else []
    )
    return [Target(symbol.path, symbol.name) for symbol in symbols if symbol.kind != "field"]


def _only(found: list[Target], name: str) -> Target:
    found = list(dict.fromkeys(found))
    if len(found) > 1:
        choices = ", ".join(map(str, found[:_MOST_DEFINITIONS]))
        raise TargetError(f"{len(found)} definitions are named '{one_line(name, 80)}'", f"name one: {choices}")
    return found[0]


def _names_at(spans: Spans, wanted: Span) -> list[str]:
    """The definitions that lie within the lines, else the innermost ones that the lines run into."""
    first, last = wanted
    hit = [name for name in spans if any(start <= last and first <= end for start, end in spans[name])]
    within = {name for name in hit if all(first <= start and end <= last for start, end in spans[name])}
    outermost = [name for name in hit if name.rpartition(".")[0] not in within]
    around = {name.rpartition(".")[0] for name in outermost}
    return [name for name in outermost if name not in around]
