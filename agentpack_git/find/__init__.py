"""`find`: definitions, uses and text in one answer. Here is what it is asked, and the two forms of its answer."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # Importing them would delay the start of `git status`.
    from agentpack_git.code.parsed_file import Symbol
    from agentpack_git.code.searched_files import Match, Use


class FindRequest(NamedTuple):
    queries: Sequence[str]
    uses: bool = False
    regex: bool = False
    paths: Sequence[str] = ()
    """Git's pathspecs, as seen from the current folder."""
    max_tokens: int | None = None
    as_tool: bool = False
    """Whether advice names the MCP tool's arguments, and not the command's flags."""

    def flag(self, name: str) -> str:
        """How the caller spells an argument."""
        return name if self.as_tool else {"paths": "--in"}.get(name, f"--{name.replace('_', '-')}")


class Answer(NamedTuple):
    text: str
    has_hits: bool
    complete: bool


class Lists(NamedTuple):
    definitions: "list[Symbol]"
    uses: "list[Use]"
    matches: "list[Match]"
    """The other lines that hold a query."""
    has_hits: bool
    complete: bool
    nearest: dict[str, list[str]]
    """For each name that hit nothing, the defined names that are most like it."""
    errors: list[str]
    """Why some targets could not be read, where others could."""
    unsearched: list[str]
