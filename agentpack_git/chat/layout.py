"""Where each layer of a prompt stands, and in which order they give way."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from agentpack_git.compiler import Compiled, Count, Layer, Trim, fit
from agentpack_git.errors import BudgetTooSmallError

HISTORY_SHARE = 0.25
_STABLE = ("pack_cards", "soul", "mode", "skill_cards", "skill_bodies", "skill_body", "tools")
_VOLATILE = ("rows", "memory", "history", "message")
# Each round lists layers in the order that they give way, with the share of the budget at which they stop. So every
# layer loses what it can spare before any loses what it needs.
_ROUNDS: tuple[dict[str, float], ...] = (
    {"skill_cards": 0.4, "history": HISTORY_SHARE, "skill_bodies": 0, "rows": 0.15, "memory": 0.1},
    {"skill_cards": 0.2, "history": 0.15, "memory": 0, "rows": 0},
    {"skill_cards": 0, "message": 0.5, "pack_cards": 0, "soul": 0.2, "mode": 0.1, "tools": 0.3, "skill_body": 0.4},
    {"history": 0, "mode": 0, "tools": 0, "soul": 0, "skill_body": 0, "message": 0},
)


class ShrinkingLayer:
    """A layer with ever cheaper forms, which keeps the form that it was last cut to."""

    def __init__(self, values: Iterable[Any], render: Callable[[Any], str] = str) -> None:
        self._values, self._render = iter(values), render
        self.value: Any = next(self._values, "")
        """What the present form was made from."""
        self.text = render(self.value)

    def down_to(self, floor: float, count: Count) -> Iterator[str]:
        yield self.text
        while count(self.text) > floor and (value := next(self._values, None)) is not None:
            if count(text := self._render(value)) < count(self.text):
                self.value, self.text = value, text
                yield text


def arrange(parts: dict[str, ShrinkingLayer], budget: int, count: Count, stable_cards: str = "") -> Compiled:
    """The parts within `budget`, stable ones first. The skill cards are stable while they are `stable_cards`."""

    def attempt(floors: dict[str, float]) -> Compiled:
        ranked = "skill_cards" in parts and parts["skill_cards"].text != stable_cards
        order = (*sorted(_STABLE, key=lambda name: ranked and name == "skill_cards"), *_VOLATILE)
        layers = [
            Layer(name, parts[name].down_to(floors[name] * budget, count), list(floors).index(name))
            if name in floors
            else Layer(name, [parts[name].text], Trim.FIXED)
            for name in order
            if name in parts
        ]
        return fit(layers, budget, count, "--max-tokens")

    for floors in _ROUNDS[:-1]:
        with suppress(BudgetTooSmallError):
            attempt(floors)
            return attempt(floors)  # Trimming may have moved the cards behind the stable layers.
    return attempt(_ROUNDS[-1])
