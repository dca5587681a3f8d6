"""One thing of ours in someone else's file."""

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
    """From the top of the work tree."""

    @abstractmethod
    def is_in(self, text: str) -> bool:
        """Also where the user wrote it in a way of their own."""

    @abstractmethod
    def add(self, text: str) -> str:
        """Also brings an older form of the insert up to date."""

    @abstractmethod
    def remove(self, text: str, original: str) -> str:
        """Sections that this leaves empty go too, unless the file had them in its `original` state."""

    def sample(self) -> str:
        """For the user to add."""
        return self.add("").rstrip()
