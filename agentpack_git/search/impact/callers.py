"""The uses of changed definitions that the change itself has not touched."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from agentpack_git.index import kinds, source
from agentpack_git.index.cache import Cache
from agentpack_git.index.catalog import Catalog, module_name
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import compound
from agentpack_git.search.impact.clues import COMMENT, spells
from agentpack_git.search.impact.edits import Changed, Edit, innermost

_LONGEST_CALL = 15
"""Lines."""


@dataclass(frozen=True)
class Caller:
    path: str
    line: int
    within: str
    """The definition around the line, or ""."""
    of: str
    """The changed definition, as a target."""
    sure: bool
    """It cannot be the use of a namesake."""


def untouched(cache: Cache, catalog: Catalog, changed: Sequence[Changed], edits: Mapping[str, Edit]) -> list[Caller]:
    found = [caller for definition in changed for caller in _by_name(cache, catalog, definition)]
    return [caller for caller in found if not _is_touched(edits.get(caller.path), caller.line)]


def _by_name(cache: Cache, catalog: Catalog, changed: Changed) -> Iterator[Caller]:
    """Where the name has other definitions, only the files that also name this one's class or module are searched."""
    word, term = changed.word, compound(changed.word)
    entries = catalog.lookup([term, DEFINES + term])
    holders, definers = (
        [catalog.paths[f] for f, _ in catalog.counts(entries.get(t, ()))] for t in (term, DEFINES + term)
    )
    is_shared = any(path != changed.path for path in definers)
    home = changed.name.rpartition(".")[0].rpartition(".")[2] or module_name(changed.path)
    texts = {path: catalog.corpus.text(path) or "" for path in sorted(holders) if kinds.is_program(path)}
    paths = [
        path
        for path, text in texts.items()
        if spells(word, text) and (not is_shared or path == changed.path or spells(home, text))
    ]
    for path, file in source.load(cache, catalog.corpus, paths).items():
        owners = innermost(file.outline.definitions)
        defining = {d.line for d in file.outline.definitions if d.name.rpartition(".")[2] == word}
        for number, line in enumerate(file.lines, 1):
            if number not in defining and spells(word, line) and not line.lstrip().startswith(COMMENT):
                within = owners[number].name if number in owners else ""
                yield Caller(path, number, within, changed.target, not is_shared)


def _is_touched(edit: Edit | None, line: int) -> bool:
    """A call may go on for some lines, and an edit to any of them counts."""
    if edit is None:
        return False
    depth = 0
    for number, text in enumerate(edit.new_lines[line - 1 : line + _LONGEST_CALL], line):
        if number in edit.added or (number > line and number in edit.gaps):
            return True
        depth += text.count("(") - text.count(")")
        if depth <= 0:
            break
    return False
