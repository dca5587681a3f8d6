"""From a target that someone typed to the citations that can be followed."""

from pathlib import Path

from agentpack_git.code import targets
from agentpack_git.code.parsing import Definitions, Span, Version
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import sketch
from agentpack_git.store.records.lesson import Citation

_MOST_DEFINITIONS = 6


def cite(corpus: Corpus, text: str, cwd: Path) -> list[Citation]:
    """Lines in a definition cite that definition, since its name is what lasts."""
    target, _ = targets.resolve(text, corpus, cwd)
    definitions, version = Definitions(corpus), Version(target.path)
    names = [target.symbol]
    if target.lines:
        lines = definitions.lines(version)
        start, end = targets.span_of(target, len(lines))
        names = _names_at(definitions.of(version), (start, end))
        if not 0 < len(names) <= _MOST_DEFINITIONS:
            return [Citation(target.path, "", start, end, sketch.of("\n".join(lines[start - 1 : end])))]
    return [Citation(target.path, name, sketch=sketch.of(definitions.code(version, name), name)) for name in names]


def _names_at(spans: dict[str, list[Span]], wanted: Span) -> list[str]:
    """The definitions that lie within the lines, else the innermost ones that the lines run into."""
    first, last = wanted
    hit = [name for name in spans if any(start <= last and first <= end for start, end in spans[name])]
    within = {name for name in hit if all(first <= start and end <= last for start, end in spans[name])}
    outermost = [name for name in hit if name.rpartition(".")[0] not in within]
    around = {name.rpartition(".")[0] for name in outermost}
    return [name for name in outermost if name not in around]
