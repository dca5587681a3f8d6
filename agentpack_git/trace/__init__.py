"""`trace`: the chains of calls between two definitions, and the trees of calls from or to one.

`calls` says what one name in the code may run. `graph` collects such calls, only as far as a question needs them, and
`chains` searches it from both ends. `answer` reads the request, and `listing` writes the text.
"""

from typing import NamedTuple

TOP_LEVEL = "(top level)"
"""The name under which the code that stands in no definition makes its calls."""


class TraceRequest(NamedTuple):
    start: str
    goal: str | None = None
    callers: bool = False
    depth: int | None = None
    max_tokens: int | None = None


class Node(NamedTuple):
    """A definition, together with its overloads."""

    path: str
    name: str

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        """The bare name of the definition around it, or ""."""
        return self.name.rpartition(".")[0].rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"


class Call(NamedTuple):
    caller: Node
    callee: Node
    line: int
    """It is in the caller's file."""
    cost: float
    """How unlikely it is. A plain call costs 1, and the likeliest chain is the one whose calls cost least."""
    guess: str = ""
    """Why the call may not happen. It is empty where the name was traced to the callee."""


class Step(NamedTuple):
    path: str
    name: str
    start: int
    end: int


class Trace(NamedTuple):
    text: str
    paths: list[list[Step]]
    """The best comes first."""
    calls: list[Call]
    complete: bool
    """False if a limit stopped the search, or if a call whose target is unknown may hide the answer."""
