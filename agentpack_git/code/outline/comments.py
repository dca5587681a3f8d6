"""Documentation: where the comment above a definition starts, and what it says first.

This reads lines rather than nodes, because grammars disagree on which node owns a comment. `lines[0]` is a blank,
so that indexes are line numbers.
"""

from collections.abc import Iterable

from agentpack_git.code.outline.model import MAX_DOC
from agentpack_git.lazy_regex import lazy
from agentpack_git.text import one_line

_TAGS = lazy(r"</?(?:summary|p|para)>")
_DIRECTIVE = lazy(
    r"[@<]|\\(?!brief)|-\*-|go:|\+build|eslint|prettier-|biome-|nolint|noqa|shellcheck|swiftlint|rubocop:|MARK:"
    r"|(?:type|pylint|mypy|ruff|flake8|pyright|fmt|vim?|typed|(?:en)?coding|frozen_string_literal)[:=]"
)
_LEGAL = lazy(r"(?i)copyright\b|\(c\) \d|©|spdx-|\blicen[sc]ed\b|[\w.] licen[sc]e\b|@license|rights reserved")
_TERMS = lazy(r"(?i)warrant|permission|redistrib|licen[sc]e|liab|author|https?:|\w@\w")
_SENTENCE_END = lazy(r"\.(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\.\.) ")
_WORD = lazy(r"\w")
_MAX_BLOCK = 1000
"""Lines. The search for the start of a comment stops here, so that it stays quick in a damaged file."""


def comment_start(lines: list[str], first: int, floor: int, marker: str) -> int:
    """The first line of the comment that ends just above line `first`, never above `floor`."""
    # Some styles leave a blank line under a /** */ block.
    if first - 2 > floor and not lines[first - 1] and lines[first - 2].endswith("*/") and marker == "//":
        opening = comment_start(lines, first - 1, floor, marker)
        return opening if opening > 2 and lines[opening].lstrip().startswith("/**") else first
    while first > floor:
        above = lines[first - 1].strip()
        if above.startswith(marker):
            if above.startswith(("#!", "//!")):
                break
            first -= 1
        elif marker == "//" and above.endswith("*/"):
            opening = first - 1
            while opening > max(floor, first - _MAX_BLOCK) and "/*" not in lines[opening]:
                opening -= 1
            # A glob or a nested example inside the comment also holds "/*".
            while opening > floor and lines[opening].lstrip().startswith("*"):
                opening -= 1
            return opening if lines[opening].lstrip().startswith("/*") else first
        else:
            break
    return first


def comment_summary(lines: list[str]) -> str:
    return summary(map(_unmarked, lines))


def _unmarked(line: str) -> str:
    line = line.strip()
    if line.startswith("--"):
        line = line.lstrip("-")
    line = line.removesuffix("*/").lstrip("/*#!").removeprefix(": ").strip()
    return _TAGS.sub("", line) if "<" in line else line


def summary(lines: Iterable[str]) -> str:
    """The first sentence of the first paragraph, passing over rules and directives to tools."""
    text = ""
    for line in lines:
        line = line.strip()
        if line.startswith(("@brief", "\\brief", "@file", "@desc")):
            line = line.partition(" ")[2]
        if not _WORD.search(line) or _DIRECTIVE.match(line):
            if text:
                break
            continue
        text = f"{text} {line}" if text else line
        if line[-1] in ".:" or len(text) > MAX_DOC:
            break
    if ". " in text and (stop := _SENTENCE_END.search(text)):
        text = text[: stop.start() + 1]
    return text if len(text) <= MAX_DOC and text.isprintable() else one_line(text, MAX_DOC)


def is_legal(text: str) -> bool:
    return bool(_LEGAL.search(text))


def lead_comment(lines: list[str], stop: int, marker: str) -> str:
    """The first comment that opens the file, before line `stop`, and is no licence."""
    stop = min(stop, _MAX_BLOCK)
    first = 1
    after_licence = False
    while first < stop:
        line = lines[first].strip()
        after = first + 1
        if not line or line.startswith(("#!", "<?php", "#pragma")):
            first = after
            continue
        if line.startswith(marker):
            while after < stop and lines[after].lstrip().startswith(marker):
                after += 1
        elif line.startswith("/*"):
            while after < stop and "*/" not in lines[after - 1]:
                after += 1
        else:
            break
        block = "\n".join(map(_unmarked, lines[first:after]))
        paragraphs = block.split("\n\n")
        after_licence = after_licence or is_legal(block)
        if after_licence:
            # A licence goes on in paragraphs that do not name it; a description may follow them.
            terms = [n for n, paragraph in enumerate(paragraphs, 1) if _TERMS.search(paragraph) or is_legal(paragraph)]
            paragraphs = paragraphs[max(terms, default=0) :]
        if doc := summary("\n\n".join(paragraphs).split("\n")):
            return doc
        first = after
    return ""
