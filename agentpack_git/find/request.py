"""What `find` is asked, and the two forms of its answer."""

from collections.abc import Sequence
from typing import NamedTuple

from agentpack_git.code.places import Match, Symbol, Use


class FindRequest(NamedTuple):
    queries: Sequence[str]
    uses: bool = False
    regex: bool = False
    paths: Sequence[str] = ()
    """Pathspecs, from the current folder."""
    max_tokens: int | None = None
    as_tool: bool = False
    """Advice names the MCP tool's arguments, and not the command's flags."""

    def flag(self, name: str) -> str:
        """How the caller spells an argument."""
        return name if self.as_tool else {"paths": "--in"}.get(name, f"--{name.replace('_', '-')}")


class Answer(NamedTuple):
    text: str
    has_hits: bool
    complete: bool


class Lists(NamedTuple):
    definitions: list[Symbol]
    uses: list[Use]
    matches: list[Match]
    """The other lines that hold a query."""
    has_hits: bool
    complete: bool
    nearest: dict[str, list[str]]
    """For each name that hit nothing."""
    errors: list[str]
    """Of targets that could not be read, beside others that could."""
    unsearched: list[str]
