"""The uses of changed definitions that the change itself has not touched."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentpack_git.code.edits import REMOVED, Changed, Edit
from agentpack_git.code.lookup import Symbol, SymbolIndex, Use, precedence
from agentpack_git.impact.clues import spells
from agentpack_git.index.catalog import module_name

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
        if definition.how == REMOVED and "." not in definition.name:
            uses = [use._replace(sure=use.sure or _asks_module_for(index, use, definition)) for use in uses]
        for use in sorted(uses, key=lambda use: (not use.sure, precedence(use.path), use.line)):
            if not _is_touched(edits.get(use.path), use.line):
                found.append(Caller(use.path, use.line, use.within, definition.target, use.sure))
    return found


def _asks_module_for(index: SymbolIndex, use: Use, gone: Changed) -> bool:
    """The index cannot trace a name to a definition that is gone. An import or a qualifier still says whose it was."""
    if spells(gone.name, index.files.text(gone.path) or ""):  # The module may pass it on from elsewhere.
        return False
    module, name = re.escape(module_name(gone.path)), re.escape(gone.name)
    text = index.files.text(use.path) or ""
    ways = (
        rf"\b{module} import (?:\([^()]*|[^\n(]*)\b{name}\b",
        rf"""\b{name}\b[^{{}}]{{0,2000}}}} (?:from |= require\()['"][^'"\n]*\b{module}(?:\.\w+)?['"]""",
        rf"\b{module}::\{{[^{{}}]*\b{name}\b",
    )
    line = text.split("\n")[use.line - 1]
    if re.search(rf"(?:\.|::|->){name}\b", line):
        return bool(re.search(rf"\b{module}(?:\.|::){name}\b", line))
    return any(re.search(way, text) for way in ways)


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
