"""From a target that someone typed to the citations that can be followed."""

from pathlib import Path

from agentpack_git.errors import TargetError
from agentpack_git.index import source, targets
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.targets import Target
from agentpack_git.memory import sketch
from agentpack_git.memory.definitions import Span, Spans, Version
from agentpack_git.memory.following import Follower
from agentpack_git.store.records.lesson import Citation
from agentpack_git.text import quote_path

_MOST_DEFINITIONS = 6


def cite(follower: Follower, text: str, cwd: Path) -> list[Citation]:
    """Lines in a definition cite that definition, since its name is what lasts."""
    target, definitions = targets.parse(text, follower.corpus, cwd), follower.definitions
    version = Version(target.path)
    names = [""]
    if target.symbol:
        names = [name_of(follower.corpus, target)]
    elif target.lines:
        lines = definitions.lines(version)
        start, end = targets.span_of(target, len(lines))
        names = _names_at(definitions.of(version), (start, end))
        if not 0 < len(names) <= _MOST_DEFINITIONS:
            return [Citation(target.path, "", start, end, sketch.of("\n".join(lines[start - 1 : end])))]
    return [Citation(target.path, name, sketch=sketch.of(definitions.code(version, name), name)) for name in names]


def name_of(corpus: Corpus, target: Target) -> str:
    """The qualified name of the one definition that a target's symbol means."""
    shown = quote_path(target.path)
    found = with_cache(corpus.repo, lambda cache: source.load(cache, corpus, [target.path])).get(target.path)
    if found is None:
        raise TargetError(f"{shown} is binary or too large to be read", "name the file alone")
    definitions = found.outline.definitions
    names = list(dict.fromkeys(definitions[index].name for index in targets.definitions_named(found, target.symbol)))
    if len(names) > 1:
        choices = ", ".join(f"{shown}::{name}" for name in names[:_MOST_DEFINITIONS])
        raise TargetError(f"{shown} has {len(names)} definitions of that name", f"name one: {choices}")
    return names[0]


def _names_at(spans: Spans, wanted: Span) -> list[str]:
    """The definitions that lie within the lines, else the innermost ones that the lines run into."""
    first, last = wanted
    hit = [name for name in spans if any(start <= last and first <= end for start, end in spans[name])]
    within = {name for name in hit if all(first <= start and end <= last for start, end in spans[name])}
    outermost = [name for name in hit if name.rpartition(".")[0] not in within]
    around = {name.rpartition(".")[0] for name in outermost}
    return [name for name in outermost if name not in around]
