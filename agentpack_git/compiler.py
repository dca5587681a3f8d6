"""Fitting an answer into a budget, by any measure of a text: tokens, characters or bytes.

`fit` serves an answer made of layers, and is what every pack and compiled prompt passes through. Simpler answers choose
among ready forms (`first_that_fits`), cut a list (`most_that_fit`), are written piece by piece (`Room`), or are made
again with less room (`remade_to_fit`).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar

from agentpack_git.errors import BudgetTooSmallError

T = TypeVar("T")
Count = Callable[[str], int]
"""A measure of a text, such as `tokens.counter().count` or `len`."""
Fits = Callable[[str], bool]
"""Whether a text is within its budget, or within several budgets at once."""

_MOST_CHARACTERS_PER_UNIT = 20
"""Real text has fewer characters than this for each token, so a longer text is refused without the cost of counting."""
_LEAST_STEP = 0.95
"""Each new try gets at most this share of the room of the one before, so that a small excess takes few tries."""
_CUT_STEP = 0.94
"""Each shorter form of a long text keeps this share of the one before."""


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
    """A layer with a lower number is trimmed first, down to its last form, before the next one is touched."""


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
        # The counts of the parts only nearly add up to that of the whole, so the outer loop counts the whole again.
        excess = tokens - budget
        while excess > 0 and queue:
            name = queue[0].name
            cheaper = next(forms[name], None)
            if cheaper is None:
                queue.pop(0)
            else:
                excess -= count(parts[name]) - count(cheaper)
                parts[name] = cheaper


def within(limit: float, count: Count) -> Fits:
    """The test of whether a text measures at most `limit`."""
    return lambda text: len(text) <= limit * _MOST_CHARACTERS_PER_UNIT and count(text) <= limit


def first_that_fits(forms: Iterable[str], fits: Fits) -> str:
    """The first of ever cheaper forms that fits. If none does it is the last, which is the least that must be said."""
    form = ""
    for form in forms:
        if fits(form):
            break
    return form


def most_that_fit(render: Callable[[int], str], items: int, fits: Fits) -> int:
    """The largest n up to `items` for which `render(n)` fits, or 0."""
    # The whole is tried first, since it needs no note of a cut and so may fit where one item less does not.
    if not items or fits(render(items)):
        return items
    # Doubling before bisecting keeps the cost in step with the budget, however many items there are.
    low, high = 0, 1
    while high < items and fits(render(high)):
        low, high = high, high * 2
    high = min(high, items)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(render(middle)) else (low, middle)
    return low


def shrinking(render: Callable[[int], str], items: int, limit: int, count: Count) -> Iterator[str]:
    """The forms of a list as a layer: `render(n)` for the most items that stay within `limit`, then fewer, then ""."""
    for shown in range(most_that_fit(render, items, within(limit, count)), 0, -1):
        yield render(shown)
    yield ""


def remade_to_fit(make: Callable[[int], T], room: int, size: Callable[[T], int], limit: int) -> T:
    """`make(room)`, made again with less room until its `size` is within `limit`.

    This is for an answer whose size is known only once it is made. The room and the limit may be in different units.
    If even `make(0)` is too large it is returned all the same, and the caller decides what that means.
    """
    while True:
        made = make(room)
        if (measured := size(made)) <= limit or room <= 0:
            return made
        room = int(room * min(limit / measured, _LEAST_STEP))


class Room:
    """What is left of a budget while an answer is written piece by piece."""

    def __init__(self, limit: int, count: Count) -> None:
        self.left, self._count = limit, count

    def take(self, text: str, reserved: float = 0) -> bool:
        """Pay for `text` if that leaves at least `reserved`, and say whether it was paid for."""
        if len(text) > self.left * _MOST_CHARACTERS_PER_UNIT or (cost := self._count(text)) > self.left - reserved:
            return False
        self.left -= cost
        return True


def shortened(text: str, render: Callable[[str, bool], str], limit: int, count: Count) -> Iterator[str]:
    """`render(text, False)` if that is within `limit`, then `render(beginning, True)` for ever shorter beginnings."""

    def cut(length: int) -> str:
        head = text[:length]
        line, word = head.rpartition("\n")[0], head.rpartition(" ")[0]
        return render(next(part for part in (line, word, head) if len(part) >= 0.7 * length).rstrip(), True)

    length = len(text)
    if within(limit, count)(render(text, False)):
        yield render(text, False)
        length = int(length * _CUT_STEP) - 40  # The 40 characters leave room for the note on the cut.
    else:
        length = most_that_fit(lambda n: cut(n * 32), (length - 1) // 32, within(limit, count)) * 32
    while length >= 32:
        yield cut(length)
        length = int(length * _CUT_STEP) - 8
    if count(render("", True)) <= limit:
        yield render("", True)
