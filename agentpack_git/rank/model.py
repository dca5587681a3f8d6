"""Features to probabilities: a weighted sum plus one small hidden layer, fitted by tests/benchmarks/fit_ranking.py."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

WEIGHTS = Path(__file__).with_name("weights.json")


class Model(NamedTuple):
    features: list[str]
    linear: list[float]
    hidden: list[tuple[list[float], float, float]]
    """Each unit's weights, bias and output weight."""

    def scores(self, rows: Sequence[Mapping[str, float]]) -> list[float]:
        # Python 3.11 has no quick dot product, but it has a distance, and w·v = (|w|² + |v|² - |w - v|²) / 2.
        linear, linear_square = tuple(self.linear), math.hypot(*self.linear) ** 2
        units = [(tuple(w), math.hypot(*w) ** 2 + 2 * bias, output / 2) for w, bias, output in self.hidden]
        found = []
        for values in map(itemgetter(*self.features), rows):
            square = math.hypot(*values) ** 2
            score = (linear_square + square - math.dist(linear, values) ** 2) / 2
            for weights, constant, half_output in units:
                distance = math.dist(weights, values)
                if (twice_level := constant + square - distance * distance) > 0:
                    score += twice_level * half_output
            found.append(score)
        return found

    def shares(self, rows: Sequence[Mapping[str, float]]) -> list[float]:
        """How the coming edits are expected to divide among the rows."""
        scores = self.scores(rows)
        best = max(scores, default=0.0)
        odds = [math.exp(score - best) for score in scores]
        total = sum(odds)
        return [value / total for value in odds]


@cache
def models() -> dict[str, Model]:
    """`pool` orders every candidate, `files` the leading few, and `chunks` the parts of one file."""
    return {name: Model(**fields) for name, fields in json.loads(WEIGHTS.read_bytes()).items()}
