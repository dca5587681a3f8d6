"""Evidence from outside the task's words: work in progress, the latest failure, lessons."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Hint(NamedTuple):
    path: str
    reason: str
    weight: float = 1.0
    """How it compares with the other hints of its group."""
    lines: tuple[tuple[int, int], ...] = ()
    symbols: tuple[str, ...] = ()


class HintGroup(NamedTuple):
    """Hints of one origin. They get a fixed share of the probability, so no amount of wording can crowd them out."""

    share: float
    hints: Sequence[Hint]


def mix(chances: Mapping[str, float], groups: Sequence[HintGroup]) -> dict[str, float]:
    """The chances once each group has taken its share. Within a group, a file that was likely already gets more."""
    groups = [group for group in groups if group.hints]
    claimed = sum(group.share for group in groups)
    scale = min(1.0, 0.9 / claimed) if claimed else 1.0
    mixed = {path: chance * (1 - claimed * scale) for path, chance in chances.items()}
    for group in groups:
        odds = [hint.weight * (0.1 + chances.get(hint.path, 0.0) ** 0.5) for hint in group.hints]
        total = sum(odds) or 1.0
        for hint, value in zip(group.hints, odds, strict=True):
            mixed[hint.path] = mixed.get(hint.path, 0.0) + group.share * scale * value / total
    return mixed
