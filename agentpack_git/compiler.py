"""Layers in, one text within one budget out. Every pack and every compiled prompt passes through `fit`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from agentpack_git.errors import BudgetTooSmallError

Count = Callable[[str], int]


class Trim(IntEnum):
    """The order in which a pack's layers give way."""

    RECEIPTS = 10
    MAP = 20
    DELTA = 30
    RUNTIME = 40
    CONFLICTS = 50
    GUIDANCE = 60
    LESSONS = 70
    OMITTED = 80
    NAMES = 84
    MATCH = 86
    FILES = 90
    FIXED = 100


class Layer(NamedTuple):
    name: str
    forms: Iterable[str]
    """Its text, then ever cheaper forms, which are made only if needed. End with "" if it may go altogether."""
    trim: int = Trim.FIXED
    """Lower gives way sooner, and goes down to its last form before the next is touched."""


class Compiled(NamedTuple):
    text: str
    tokens: int
    parts: dict[str, str]
    """What is left of each layer, by name, in order."""


def fit(layers: Sequence[Layer], budget: int, count: Count, flag: str = "--budget") -> Compiled:
    """Join the layers in their order, trimmed until the whole text is within `budget`."""
    forms = {layer.name: iter(layer.forms) for layer in layers}
    parts = {name: next(remaining, "") for name, remaining in forms.items()}
    queue = sorted(layers, key=lambda layer: layer.trim)
    while True:
        text = "".join(parts.values())
        tokens = count(text)
        if tokens <= budget:
            return Compiled(text, tokens, {name: part for name, part in parts.items() if part})
        if not queue:
            raise BudgetTooSmallError(budget, tokens, flag)
        # Parts add up to nearly the whole, which is counted again before it is believed.
        excess = tokens - budget
        while excess > 0 and queue:
            name = queue[0].name
            cheaper = next(forms[name], None)
            if cheaper is None:
                queue.pop(0)
            else:
                excess -= count(parts[name]) - count(cheaper)
                parts[name] = cheaper


def shrinking(render: Callable[[int], str], items: int, limit: int, count: Count) -> Iterator[str]:
    """The forms of a list: `render(n)` for the most items that stay within `limit` tokens, then fewer, then ""."""
    for shown in range(most_that_fit(render, items, limit, count), 0, -1):
        yield render(shown)
    yield ""


def most_that_fit(render: Callable[[int], str], items: int, limit: int, count: Count) -> int:
    """The largest n up to `items` for which `render(n)` is within `limit` tokens, or 0."""
    # Doubling first keeps the cost in step with the limit, however many items there are.
    low, high = 0, 1
    while high <= items and count(render(high)) <= limit:
        low, high = high, high * 2
    high = min(high, items + 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if count(render(middle)) <= limit else (low, middle)
    return low
