"""Token counts: exact when the o200k_base vocabulary is on disk, else an estimate that errs high.

Only `fetch_vocabulary` uses the network.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

from agentpack_git.tokens import vocabulary
from agentpack_git.tokens.exact import ExactCounter

__all__ = ["TokenCounter", "counter", "fetch_vocabulary", "vocabulary_path"]


class TokenCounter(Protocol):
    name: str
    """`o200k_base` or `estimate`."""
    exact: bool

    def count(self, text: str) -> int:
        """The tokens in any text, in linear time. Markers such as `<|endoftext|>` count as plain text."""


def counter() -> TokenCounter:
    """The best counter for the environment as it now stands. It may be shared between threads."""
    found = vocabulary.locate()
    return (found and _exact_counter(*found)) or _estimate()


def vocabulary_path() -> Path | None:
    """Where the vocabulary is, if it is there and undamaged."""
    found = vocabulary.locate()
    return found[0] if found and _exact_counter(*found) else None


def fetch_vocabulary(timeout: float = 30) -> Path:
    """The vocabulary's path, after downloading it if need be within `timeout` seconds in all."""
    if path := vocabulary_path():
        return path
    path = vocabulary.download(timeout)
    # Derives the table now, so that the first pack does not have to.
    counter()
    return path


@lru_cache(maxsize=2)
def _exact_counter(path: Path, stamp: str) -> TokenCounter | None:
    table = vocabulary.load(path, stamp)
    return ExactCounter(table) if table else None


@cache
def _estimate() -> TokenCounter:
    from agentpack_git.tokens.estimate import Estimate, PieceCosts

    return Estimate(PieceCosts.shipped())
