"""What conversations cost, in tokens. No price list is kept: the kinds of token are weighted as most makers do."""

from dataclasses import dataclass, field

CACHED, FRESH, OUTPUT = 0.1, 1.25, 5
"""The price of a token, in plain input tokens. Whatever is not read from the cache is taken to be written to it."""


def weigh(context: float, cached: float, output: float) -> float:
    return CACHED * cached + FRESH * (context - cached) + OUTPUT * output


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    """Those that were neither read from the cache nor written to it."""
    cached: int = 0
    written: int = 0
    output: int = 0

    @property
    def weighted(self) -> float:
        return weigh(self.input + self.cached + self.written, self.cached, self.output)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.cached + other.cached,
            self.written + other.written,
            self.output + other.output,
        )

    def __str__(self) -> str:
        cache = f"{self.cached:,} cached, {self.written:,} written to the cache"
        return f"{cache}, {self.input:,} other input, {self.output:,} output"


@dataclass(frozen=True, kw_only=True)
class CommitCost:
    """One conversation's part in a commit, with its subagents': a line of the `conversations` notes."""

    v: int = 1
    id: str
    """A hash of the conversation's id."""
    agent: str
    time: float
    steps: int
    tokens: Tokens = field(default_factory=Tokens)
    dollars: float = 0.0
    """By the agent's own count, or 0 if it had not recorded one for all of these steps."""
    edited: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    """The files of the commit's tree that these steps edited, and those that they only read."""
