"""Outlines of what is not code: the sections of Markdown and reStructuredText, and windows of lines for all else."""

import math
import re
from typing import NamedTuple

from agentpack_git.code.outline.model import MAX_DOC, MAX_NAME, Definition, Outline
from agentpack_git.text import one_line, split_lines

_ATX = r" {0,3}(#{1,6})[ \t]+(\S.*)"
_FENCE = r"[ \t]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})"
_NOT_A_PARAGRAPH = r" {4}|\t| *(?:[>|<]|[-*+] |\d+[.)] |[-*_= ]+$)"
_ADORNMENTS = frozenset("=-~^\"'`#*+_:.<>!$%&,/;?@\\|")

WINDOW_LINES = 40
MAX_WINDOWS = 5000
"""A file that would have more windows than this gets longer ones."""
_SLACK = 12
"""Lines by which the end of a window may move to meet a blank line."""
_NEAREST_FIRST = sorted(range(-_SLACK, _SLACK + 1), key=abs)


class _Heading(NamedTuple):
    level: int
    title: str
    start: int
    line: int
    body: int


def markdown(text: str) -> Outline:
    lines = split_lines(text)
    atx, opens_fence, other_block = map(re.compile, (_ATX, _FENCE, _NOT_A_PARAGRAPH))
    headings = []
    fence = ""
    in_comment = False
    paragraph = 0  # The first line of the block that is open, if any.
    skipped = _front_matter(lines)
    for number, line in enumerate(lines[skipped:], skipped + 1):
        bare = line.strip()
        opened, paragraph = paragraph, 0
        if not bare:
            continue
        if fence:
            if bare.startswith(fence) and not bare.strip(fence[0]):
                fence = ""
        elif in_comment or bare.startswith("<!--"):
            in_comment = "-->" not in bare
        elif match := opens_fence.match(line):
            fence = match[1]
        elif match := atx.match(line):
            title = match[2].rstrip()
            unclosed = title.rstrip("#")
            headings.append(_Heading(len(match[1]), unclosed if unclosed.endswith(" ") else title, *[number] * 3))
        elif bare[0] in "=-" and not bare.strip(bare[0]) and not line.startswith("    "):
            above = lines[opened - 1 : number - 1] if opened else []
            if above and not any(map(other_block.match, above)):
                headings.append(_Heading(1 if bare[0] == "=" else 2, " ".join(above), opened, opened, number))
        else:
            paragraph = opened or number
    return _sections("markdown", headings, lines)


def restructured_text(text: str) -> Outline:
    lines = ["", *split_lines(text)]
    headings: list[_Heading] = []
    levels: dict[tuple[str, bool], int] = {}  # Each style of adornment ranks by its first use.
    taken = 0
    for number, line in enumerate(lines):
        if line[:1] not in _ADORNMENTS or number - 1 <= taken:
            continue
        rule, title = line.rstrip(), lines[number - 1].strip()
        if rule.strip(rule[0]) or not title.strip(rule[0]) or len(rule) < min(len(title), 4):
            continue
        above = lines[number - 2].rstrip() if number - 2 > taken else ""
        overlined = above == rule
        if overlined or not (lines[number - 1][0].isspace() or (above and not above.startswith(".. "))):
            level = levels.setdefault((rule[0], overlined), len(levels))
            headings.append(_Heading(level, title, number - 1 - overlined, number - 1, number))
            taken = number
    return _sections("rst", headings, lines[1:])


def _front_matter(lines: list[str]) -> int:
    """How many lines of YAML or TOML open the file."""
    if len(lines) > 2 and (mark := lines[0].rstrip()) in ("---", "+++") and lines[1].strip():
        return next((n for n, line in enumerate(lines[1:], 2) if line.rstrip() in (mark, "...")), 0)
    return 0


def _sections(language: str, headings: list[_Heading], lines: list[str]) -> Outline:
    """A section runs to the next heading of its own level or a higher one."""
    ends = [len(lines)] * len(headings)
    parents = []
    enclosing: list[int] = []
    for index, heading in enumerate(headings):
        while enclosing and headings[enclosing[-1]].level >= heading.level:
            ends[enclosing.pop()] = heading.start - 1
        parents.append(enclosing[-1] if enclosing else -1)
        enclosing.append(index)
    sections = tuple(
        Definition(one_line(h.title, MAX_NAME), "heading", h.start, h.line, h.body, end, parent, "")
        for h, end, parent in zip(headings, ends, parents, strict=True)
    )
    return Outline(language, sections, (), one_line(sections[0].name, MAX_DOC) if sections else "")


def windows(text: str) -> tuple[Definition, ...]:
    """Windows that cover every line, each ending at a blank line if one is near."""
    if not text or text.isspace():
        return ()
    count = text.count("\n") + (not text.endswith("\n"))
    size = max(WINDOW_LINES, math.ceil(count / MAX_WINDOWS))
    # Splitting a huge file would cost more memory than tidy cuts are worth.
    lines = split_lines(text) if size == WINDOW_LINES and count > size + _SLACK else []
    found = []
    start = 1
    while start <= count:
        end = start + size - 1
        if end + _SLACK >= count:
            end = count
        elif lines:
            end += next((shift for shift in _NEAREST_FIRST if not lines[end + shift - 1].strip()), 0)
        found.append(Definition("", "window", start, start, start, end, -1, ""))
        start = end + 1
    return tuple(found)
