"""What we put into an agent's files. Each insert can be recognised in its file and taken out again, after any edit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

SERVER = "MCP server"
INSTRUCTIONS = "instructions"
HOOKS = "hooks"
READING = "`read` entry"


class UneditableError(Exception):
    """The file cannot be read or changed with certainty. The message says why."""


@dataclass(frozen=True)
class Insert(ABC):
    """Texts come without a BOM, and keep their line ends. Each method may raise `UneditableError`."""

    role: ClassVar[str]
    file: str
    """The path from the top of the work tree."""

    @abstractmethod
    def is_in(self, text: str) -> bool:
        """Whether the text has the insert, even in a form that the user wrote."""

    @abstractmethod
    def add(self, text: str) -> str:
        """The text with the insert. An older form of it is brought up to date."""

    @abstractmethod
    def remove(self, text: str, original: str) -> str:
        """The text without the insert. Sections that this leaves empty go too, unless the `original` had them."""

    def sample(self) -> str:
        """The insert alone, for the user to add by hand."""
        return self.add("").rstrip()
