"""Building HTML. A string is always text: only `tag` makes markup, so nothing can be left unescaped by mistake.

Charts are made of plain boxes, since their labels then keep their size on any screen. Their axes start at 0.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

from agentpack_git.reports.stats import shown
from agentpack_git.reports.stats_text import short
from agentpack_git.text import quote_path

# These are control characters, stray surrogates, and the marks that would make a name read backwards.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_PATHS = 8
MOST_COLUMNS = 40


@dataclass(frozen=True)
class Html:
    source: str


Content: TypeAlias = "Html | str | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: str) -> Html:
    """`name` may have classes, as in "p.note". In an attribute's name `_` stands for `-`."""
    name, *classes = name.split(".")
    named = ({"class": " ".join(classes)} if classes else {}) | attributes
    opening = name + "".join(f' {key.replace("_", "-")}="{_escaped(value)}"' for key, value in named.items())
    return Html(f"<{opening}>" if name == "meta" else f"<{opening}>{_joined(content)}</{name}>")


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    content: Content


def badge(text: str, tone: str = "plain") -> Html:
    return tag(f"span.badge.{tone}", shown(text, 40))


def paths(names: Sequence[str]) -> Html:
    more = f"and {len(names) - _MOST_PATHS:,} more" if len(names) > _MOST_PATHS else None
    return tag("span.paths", ((tag("code", shown(quote_path(name))), " ") for name in names[:_MOST_PATHS]), more)


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]], columns: str) -> Html:
    """`columns` names each column's class. On a narrow screen a row becomes a block, and its cells carry labels."""
    kinds = columns.split()
    head = tag("tr", (tag(f"th.{kind}", text, scope="col") for kind, text in zip(kinds, headings, strict=True)))
    cells = (zip(kinds, row, headings, strict=True) for row in rows)
    body = (tag("tr", (tag(f"td.{kind}", cell, data_label=label) for kind, cell, label in row)) for row in cells)
    return tag("table", tag("thead", head), tag("tbody", body))


def folded(label: str, *content: Content) -> Html:
    return tag("details.more", tag("summary", label), content)


def _joined(content: Content) -> str:
    if isinstance(content, Html):
        return content.source
    return _escaped(content) if isinstance(content, str) else "".join(map(_joined, content or ()))


def _escaped(text: str) -> str:
    return escape(_UNSAFE.sub("\ufffd", text))


@dataclass(frozen=True)
class Column:
    label: str
    parts: Sequence[float]
    """Stacked from the bottom, one for each series."""
    figures: str


def bars(title: str, series: dict[str, str], columns: Sequence[Column], *, shares: bool = False) -> Html:
    """`series` maps each part's name to its tone. With `shares` the parts are fractions of one."""
    top = 1 if shares else _round_up(max(sum(column.parts) for column in columns))
    ticks = ("100%", "50%", "0") if shares else (short(top), short(top / 2), "0")

    def draw(column: Column) -> Html:
        parts = zip(series.values(), column.parts, strict=True)
        stack = (tag(f"i.{tone}", style=f"height:{_share(part, top)}") for tone, part in parts if part)
        return tag("div.column", stack, title=f"{column.label}: {column.figures}")

    ends = dict.fromkeys((columns[0].label, columns[-1].label))
    rows = ((column.label, column.figures) for column in columns if any(column.parts))
    return tag(
        "figure",
        tag("figcaption", title),
        tag(
            "div.chart",
            tag("div.ticks", (tag("span", tick) for tick in ticks)),
            tag("div.plot", map(draw, columns)),
            tag("div.ends", (tag("span", label) for label in ends)),
            role="img",
            aria_label=f"{title}. The figures follow.",
        ),
        legend(series),
        folded("Figures", table(("When", "What"), rows, "when text")),
    )


def legend(series: dict[str, str]) -> Html:
    return tag("p.legend", (tag("span", tag(f"i.{tone}"), name) for name, tone in series.items()))


def strip(parts: Iterable[tuple[str, float]], whole: float) -> Html:
    """One bar of (tone, amount) parts from left to right."""
    boxes = (tag(f"i.{tone}", style=f"width:{_share(amount, whole)}") for tone, amount in parts if amount > 0)
    return tag("span.strip", boxes, aria_hidden="true")


def ranking(rows: Iterable[tuple[str, float, str, str]], whole: float) -> Html:
    """A bar for each (label, amount, figures, tone)."""
    lines = (
        (tag("span", label), strip([(tone, amount)], whole), tag("span.number", figures))
        for label, amount, figures, tone in rows
    )
    return tag("div.ranking", lines)


def _share(part: float, whole: float) -> str:
    return f"{100 * min(max(part, 0), whole) / whole if whole > 0 else 0:.1f}%"


def _round_up(most: float) -> float:
    """A top for the axis whose half is a round number too."""
    unit: float = 10 ** math.floor(math.log10(max(most, 10)))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if step * unit >= most)
