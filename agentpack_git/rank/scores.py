"""The arithmetic that all signals share."""

import math
from collections import defaultdict
from collections.abc import Mapping

Scores = dict[int, float]
"""By the number of a file, or of a chunk."""


def tally() -> defaultdict[int, float]:
    return defaultdict(float)


def rarity(total: int, holders: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def scaled(scores: Mapping[int, float]) -> Scores:
    best = max(scores.values(), default=0.0)
    return {number: score / best for number, score in scores.items()} if best > 0 else {}
