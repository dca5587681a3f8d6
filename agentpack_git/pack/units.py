"""The units that a sized pack shows whole or not at all, and which of them are worth reading."""

import math
import re
from itertools import groupby, islice

from agentpack_git.code.outline.comments import is_legal
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.index import kinds

Unit = tuple[int, ...]
"""The numbers of consecutive chunks."""

_WHOLE_LINES = 60
"""A function of up to this many lines is not shown in part."""
_IMPORTS_CHANCE, _DOCSTRING_CHANCE, _WRAPPER_CHANCE = 0.015, 0.015, 0.2
"""The least chance at which each of these is shown. They tell little of what the code does, so a pointer often does."""
_MOSTLY_PROSE = 0.85
"""A chunk with this share of comments and docstrings counts as having no code."""
_CALLABLE = ("function", "method", "test")
_COMMENT = re.compile(r"\s*(?:#(?![a-z])|//|/\*|\*|$)")
_HEADER = re.compile(
    r"\s*(?:import|from \S+ import|export .* from|(?:pub )?use|using|#include|require(?:_\w+)?|package)\b|.*= require\("
)
_FORWARDS = re.compile(r"\s*(?:return )?(?:await )?[\w.()]+(?:\([\w\s.,*=]*\))?;?\s*")


def of(source: ParsedFile) -> list[Unit]:
    """Each chunk alone, but the chunks of a short function together."""
    definitions = source.outline.definitions

    def unit_of(number: int) -> tuple[str, int]:
        index = source.chunks[number].owner
        if index >= 0:
            owner = definitions[index]
            if owner.kind in _CALLABLE and owner.end - owner.start < _WHOLE_LINES:
                return "definition", index
        return "chunk", number

    return [tuple(numbers) for _, numbers in groupby(range(len(source.chunks)), key=unit_of)]


def least_chance(source: ParsedFile, unit: Unit) -> float:
    """The chance from which a unit may be shown. It is 0 for logic, which is always worth reading."""
    if not kinds.is_code(source.path):
        return 0.0
    if all(source.chunks[number].prose >= _MOSTLY_PROSE for number in unit):
        return math.inf if is_licence(source, unit[0]) else _DOCSTRING_CHANCE
    if is_preamble(source, unit[0]):
        return _IMPORTS_CHANCE
    return _WRAPPER_CHANCE if _only_forwards(source, unit) else 0.0


def is_preamble(source: ParsedFile, number: int) -> bool:
    """Whether a chunk is a licence or begins with imports, though constants and the like may follow those."""
    chunk = source.chunks[number]
    if chunk.owner >= 0 or not kinds.is_code(source.path):
        return False
    opening = islice(filter(_is_statement, source.lines[chunk.start - 1 : chunk.end]), 2)
    return is_licence(source, number) or is_header(source, number) or any(_HEADER.match(line[:300]) for line in opening)


def is_licence(source: ParsedFile, number: int) -> bool:
    chunk = source.chunks[number]
    is_opening_comment = number == 0 and chunk.owner < 0 and chunk.prose >= _MOSTLY_PROSE
    return is_opening_comment and kinds.is_code(source.path) and is_legal(source.chunk_text(0))


def is_header(source: ParsedFile, number: int) -> bool:
    """Whether a chunk is mostly the imports of its file."""
    chunk = source.chunks[number]
    if chunk.owner >= 0 or not kinds.is_code(source.path):
        return False
    statements = [line for line in source.lines[chunk.start - 1 : chunk.end] if _is_statement(line)]
    return 2 * sum(bool(_HEADER.match(line[:300])) for line in statements) > len(statements)


def _is_statement(line: str) -> bool:
    """Whether a line begins a statement at the top level."""
    return line[:1].strip() not in ("", ")", "}") and not _COMMENT.match(line)


def _only_forwards(source: ParsedFile, unit: Unit) -> bool:
    owner = source.owner(source.chunks[unit[0]])
    if owner is None or owner.kind not in _CALLABLE:
        return False
    statements = (
        line for line in source.lines[owner.body : owner.end] if line.strip(" \t{}") and line.strip() != "end"
    )
    body = list(islice(statements, 2))
    return len(body) == 1 and bool(_FORWARDS.fullmatch(body[0][:300]))
