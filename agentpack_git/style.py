"""The two looks of rendered text. Whatever came from a repository stands in a fence that it cannot close."""

import re
from typing import NamedTuple


class Style(NamedTuple):
    name: str
    terse: bool

    def section(self, title: str, *parts: str) -> str:
        """A titled part of a pack, ending in its own separator so that sections can simply be joined."""
        lines = (f"# {title}" if self.terse else f"## {title}", *filter(None, parts))
        return "\n".join(lines) + ("\n" if self.terse else "\n\n")

    def label(self, text: str) -> str:
        return f"@ {text}" if self.terse else f"### {text}"

    def items(self, lines: list[str]) -> str:
        return "; ".join(lines) if self.terse else "\n".join(f"- {line}" for line in lines)

    def fence(self, text: str, language: str = "") -> str:
        longest = max(map(len, re.findall("`{3,}", text)), default=2)
        mark = "`" * (longest + 1)
        return f"{mark}{'' if self.terse else language}\n{text}\n{mark}"


MARKDOWN = Style("markdown", terse=False)
COMPACT = Style("compact", terse=True)
STYLES = {style.name: style for style in (MARKDOWN, COMPACT)}
