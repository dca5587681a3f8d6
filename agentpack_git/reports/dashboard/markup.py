"""Building HTML. A string is always text: only `tag` makes markup, so nothing can be left unescaped by mistake."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

from agentpack_git.reports.stats.wording import shown
from agentpack_git.text import quote_path

# Controls, stray surrogates, and the marks that would make a name read backwards.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_PATHS = 8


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


def section(id: str, title: str, *content: Content) -> Html:
    return tag("section", tag("h2", title), content, id=id)


def empty(text: str, command: str) -> Html:
    """What a section says until there is something to show."""
    return tag("p.empty", text, " ", tag("code", command))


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
