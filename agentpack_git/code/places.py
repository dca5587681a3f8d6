"""The places in the code that a search answers with. Lines count from 1."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentpack_git.code.outline import language_of

Lines = dict[str, dict[int, int]]
"""For each path, the lines that were hit, each with the column of its first hit."""
COMPONENT = "component"
"""The kind of a symbol that is a whole Vue, Svelte or Astro file."""


class Symbol(NamedTuple):
    """A definition, with the file that holds it."""

    path: str
    name: str
    """Qualified, as in `Class.method`."""
    kind: str = ""
    """As in an outline, or `field` or `component`."""
    start: int = 0
    """The first line, with decorators and the comment above."""
    line: int = 0
    """The first line of the signature."""
    end: int = 0

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def has_its_class_name(self) -> bool:
        """Whether it is a constructor in a language that names one for its class."""
        is_repeated = f".{self.name}".endswith(f".{self.bare_name}" * 2)
        return is_repeated and self.kind == "method" and language_of(self.path) in ("java", "csharp", "dart", "cpp")


class Use(NamedTuple):
    path: str
    line: int
    within: str
    """The innermost definition around the line, or nothing."""
    sure: bool
    """False where it may be a namesake's."""


class Match(NamedTuple):
    path: str
    line: int
    within: str


class Usage(NamedTuple):
    """Every line with a symbol's name, but for its definition. Each list is ordered by path and line."""

    uses: list[Use]
    mentions: list[Match]
    """In comments, strings, docs and other languages."""
    namesakes: list[Match]
    is_implicit: bool = False
    """Whether the language also calls it without naming it, as it does an operator. Those lines are not listed."""


def numbered(text: str, offsets: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Each of these rising offsets, with the number of line ends before it."""
    line = counted = 0
    for offset in offsets:
        line += text.count("\n", counted, offset)
        counted = offset
        yield offset, line


def columns(text: str, offsets: Iterable[int]) -> dict[int, int]:
    """The lines of these rising offsets, each with the column of its first."""
    lines: dict[int, int] = {}
    for offset, before in numbered(text, offsets):
        if before + 1 not in lines:
            lines[before + 1] = offset - text.rfind("\n", 0, offset) - 1
    return lines
