"""The uses of changed definitions that the change itself has not touched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentpack_git.search.impact.edits import Changed, Edit
from agentpack_git.search.symbols import Symbol, SymbolIndex, precedence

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


def untouched(index: SymbolIndex, changed: Sequence[Changed], edits: Mapping[str, Edit]) -> list[Caller]:
    """In the order of `changed`; of each, the sure ones first, and source before tests."""
    found = []
    for definition in changed:
        uses = index.uses(Symbol(definition.path, definition.name, definition.kind))
        for use in sorted(uses, key=lambda use: (not use.sure, precedence(use.path), use.line)):
            if not _is_touched(edits.get(use.path), use.line):
                found.append(Caller(use.path, use.line, use.within, definition.target, use.sure))
    return found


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
