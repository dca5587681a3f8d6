"""The arithmetic of ranking: the two halves of BM25, softmax, and the fitted models that turn features into chances."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import compress
from operator import itemgetter, mul
from pathlib import Path
from typing import NamedTuple

WEIGHTS = Path(__file__).with_name("weights.json")

Scores = dict[int, float]
"""A score for each file, or for each chunk of a file, by its number."""


def tally() -> defaultdict[int, float]:
    return defaultdict(float)


def rarity(total: int, holders: int) -> float:
    """BM25's inverse document frequency, for a term that `holders` of `total` texts have."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def damping(relative_length: float, length_effect: float, saturation: float = 1.2) -> float:
    """BM25 gives a text `count / (count + damping)` of a term's worth. A text of the mean length has the length 1."""
    return saturation * (1 - length_effect + length_effect * relative_length)


def scaled(scores: Mapping[int, float]) -> Scores:
    """The scores as shares of the best one."""
    best = max(scores.values(), default=0.0)
    return {number: score / best for number, score in scores.items()} if best > 0 else {}


def softmax(scores: Sequence[float]) -> list[float]:
    """Chances that add up to 1, from scores that are the logarithms of odds."""
    best = max(scores, default=0.0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]


class Model(NamedTuple):
    """A weighted sum plus one small hidden layer, fitted by tests/benchmarks/fit_ranking.py."""

    features: list[str]
    linear: list[float]
    hidden: list[tuple[list[float], float, float]]
    """Each unit's weights, bias and output weight."""

    def shares(self, rows: Iterable[Mapping[str, float]]) -> list[float]:
        """How the coming edits are expected to divide among the rows."""
        units = [weights for weights, _, _ in self.hidden]
        by_feature, scores = list(zip(self.linear, *units, strict=True)), []
        for values in map(itemgetter(*self.features), rows):
            # Two in three features are zero and add nothing, so they are left out together with their weights.
            present = list(filter(None, values))
            by_unit = zip(*compress(by_feature, values), strict=True)
            score, *levels = [sum(map(mul, weights, present)) for weights in by_unit] or [0.0] * (1 + len(units))
            for level, (_, bias, output) in zip(levels, self.hidden, strict=True):
                if level + bias > 0:
                    score += output * (level + bias)
            scores.append(score)
        return softmax(scores)


@cache
def models() -> dict[str, Model]:
    """`pool` orders every candidate, `files` the leading few, `chunks` the parts of one, `shortlist` a prompt's."""
    return {name: Model(**fields) for name, fields in json.loads(WEIGHTS.read_bytes()).items()}
