"""The layers of a compiled prompt: their ever cheaper forms, where each stands, and in which order they give way."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentpack_git.compiler import Compiled, Count, Layer, Trim, fit, shortened, shrinking
from agentpack_git.errors import BudgetTooSmallError
from agentpack_git.skills.skill import MAX_DESCRIPTION, Skill
from agentpack_git.style import MARKDOWN, Style
from agentpack_git.text import shell_word

if TYPE_CHECKING:
    from agentpack_git.skills.pack_memory import Recalled
    from agentpack_git.skills.queries import Rows

_FEW_CARDS = 12
"""This many cards are always shown whole, if the budget allows."""
_CARD_TOKENS, _CARD_SHARE = 1200, 0.125
"""More cards are shown whole while they take at most this many tokens, or this share of the budget."""
_RANKED_CARDS, _NAMES_ONLY = 8, 40
"""Otherwise the likeliest skills get a card, and the next ones are only named."""
_CARDS = "Skills (open with skill_view)"


def body_section(style: Style, skill: Skill, text: str, cut: bool) -> str:
    rest = f"[… cut; the rest: git agentpack skill view {shell_word(skill.id)}]" if cut else ""
    # A cut inside a code block would leave all that follows in it.
    closing = "```" if cut and text.count("```") % 2 else ""
    return style.section(f"Skill: {skill.name}", text, closing, rest)


@dataclass(frozen=True)
class Forms:
    budget: int
    count: Count
    style: Style = MARKDOWN

    def pack_cards(self, cards: Sequence[str], likeliest: Sequence[str]) -> Iterator[str]:
        def render(shown: Sequence[str]) -> str:
            return self.style.section("Skill packs (choose one)", self.style.items(list(shown)), _more(cards, shown))

        yield render(cards)
        yield from filter(None, shrinking(lambda n: render(likeliest[:n]), len(cards) - 1, self.budget, self.count))

    def prose(self, text: str, title: str = "") -> Iterator[str]:
        def render(kept: str, cut: bool) -> str:
            if cut:
                kept += "\n[… cut]"
            return self.style.section(title, kept) if title else f"{kept}\n\n"

        if text or title:
            yield from shortened(text, render, self.budget, self.count)
        yield ""

    def all_cards(self, skills: Sequence[Skill]) -> str:
        """In the same order for every message, so that they can be part of a cached prefix. Empty if too many."""
        limit = self.budget if len(skills) <= _FEW_CARDS else max(_CARD_TOKENS, int(self.budget * _CARD_SHARE))
        if not skills or sum(len(skill.description) + 8 for skill in skills) > limit * 8:
            return ""
        text = self.style.section(_CARDS, self.style.items([skill.card() for skill in skills]))
        return text if self.count(text) <= limit else ""

    def ranked_cards(self, ranked: Sequence[Skill], matched: int) -> Iterator[str]:
        """Cards for the first `matched`, and the names of the next."""

        def render(shown: int, names: int = 0, length: int = MAX_DESCRIPTION) -> str:
            cards = self.style.items([skill.card(length) for skill in ranked[:shown]])
            others = ", ".join(skill.name for skill in ranked[shown : shown + names])
            return self.style.section(
                _CARDS, cards, others and f"Also: {others}", _more(ranked, ranked[: shown + names])
            )

        if ranked:
            most = min(max(matched, 3), _RANKED_CARDS)
            yield from (render(most, names) for names in (_NAMES_ONLY, _NAMES_ONLY // 4))
            yield from (render(shown) for shown in range(most, 2, -1))
            yield from (render(3, 0, length) for length in (400, 240, 160, 100, 60))
            yield from (render(shown, 0, 60) for shown in (2, 1))
        yield ""

    def body(self, skill: Skill, text: str) -> Iterator[str]:
        yield from shortened(
            text, lambda kept, cut: body_section(self.style, skill, kept, cut), self.budget, self.count
        )
        yield body_section(self.style, skill, "", True)

    def bodies(self, skills: Sequence[Skill], ranked: Sequence[Skill], read: Callable[[Skill], str]) -> Iterator[str]:
        """Whole bodies in their own order. The least likely go first, and keep their cards."""

        def render(shown: int) -> str:
            kept = {skill.path for skill in ranked[:shown]}
            return "".join(body_section(self.style, one, read(one), False) for one in skills if one.path in kept)

        return shrinking(render, len(skills), self.budget, self.count)

    def tool_section(self, schemas: Sequence[dict[str, Any]]) -> str:
        return self.style.section("Tools", *map(_json, schemas)) if schemas else ""

    def rows(self, results: Sequence["Rows"]) -> Iterator[str]:
        def render(shown: int) -> str:
            parts = []
            for result in results:
                about = f" ({result.query.description})" if result.query.description else ""
                more = ["… more rows"] if result.more or len(result.rows) > shown else []
                table = "\n".join((*map(_json, (result.columns, *result.rows[:shown])), *more))
                parts += [f"{result.query.name}{about}:", self.style.fence(table) if result.rows else "no rows"]
            return self.style.section("Rows (data)", *parts)

        most = max((len(result.rows) or 1 for result in results), default=0)
        return shrinking(render, most, self.budget, self.count)

    def memory(self, recalled: "Recalled", lessons: Sequence[str]) -> Iterator[str]:
        # What matches this turn outlasts the digest, which stands first as it is the same for every turn.
        matched = [*recalled.excerpts[:2], *lessons, *recalled.excerpts[2:]]
        wanted = [*matched[:3], *recalled.digest, *matched[3:]]

        def render(shown: int) -> str:
            lines = (f"> {line}" for line in (*recalled.digest, *matched) if line in wanted[:shown])
            return self.style.section("Memory (quoted data)", *lines)

        return shrinking(render, len(wanted), self.budget, self.count)

    def message(self, text: str) -> Iterator[str]:
        """The words themselves, for `message_section`. A long one keeps both ends."""

        def both_ends(head: str, cut: bool) -> str:
            length = len(head)
            return f"{text[: length - length // 4]}\n[… cut]\n{text[len(text) - length // 4 :]}" if cut else text

        yield from shortened(text, both_ends, self.budget, self.count) if len(text) > 200 else [text]
        if len(text) > 200:
            yield both_ends("", True)

    def message_section(self, text: str) -> str:
        plain = text.isprintable() and text[:1] not in "#`~"
        return self.style.section("Message", text if plain else self.style.fence(text)) if text else ""


def _more(everything: Sequence[object], shown: Sequence[object]) -> str:
    rest = len(everything) - len(shown)
    return f"{rest} more: git agentpack skill list" if rest > 0 else ""


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


HISTORY_SHARE = 0.25
"""The share of the budget that the history keeps in the first round of cuts."""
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


Parts = dict[str, ShrinkingLayer]


def arrange(parts: Parts, budget: int, count: Count, stable_cards: str = "") -> Compiled:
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
