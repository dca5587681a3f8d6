"""Tells from its first lines whether a stream is a diff, a search, a listing or a log, and finds its digest."""

import re
from collections.abc import Callable
from importlib import import_module

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity, streams
from agentpack_git.output.fragments import Digest
from agentpack_git.output.frames import PATH

KINDS = {
    "auto": "",
    **dict.fromkeys(("pytest", "test", "npm", "vitest", "jest"), "log"),
    **dict.fromkeys(("git-diff", "diff", "patch"), "diff"),
    **dict.fromkeys(("rg", "grep", "search"), "search"),
    **dict.fromkeys(("ls", "find", "tree"), "listing"),
}
"""The values of `--kind`, each with the kind of digest that reads it."""

NUMBERED_MATCH = lazy(
    r"((?:[A-Za-z]:|(?![^:]*\.[a-z]\w*:)[\w~^./-]+:(?=[^:]*[^\s\d:]:\d))?[^:\s][^:]*):(?: +(?=\d+:\t))?(\d+):"
)
HEADED_MATCH = lazy(r"(\d+):")
PLAIN_MATCH = lazy(r"((?:[A-Za-z]:)?[^:\s][^:]*):")
TREE_ENTRY = lazy(r"(?:[│| \xa0]{4})*(?:[├└]──|[|`]--)[ \xa0]")
LONG_ENTRY = lazy(
    r" *(?:\d+ +){0,2}([-dlbcps])[-rwxsStT]{9}\S? .*? [\d.,]+[KMGTB]? +"
    r"(?:(?:\d*[^\W\d]\S* +\d\d?\D?|\d\d?\.? +[^\W\d]\S*) +(?:\d\d:\d\d|\d{4})|\d{4}-\d\d-\d\d \S+(?: [-+]\d{4})?) "
)
_FILE = lazy(rf"(?:[\w~^./-]+:)?(?:{PATH}|\S*[/\\][^:]*[^\s\d]|[A-Z]\w+file)$")
_DIAGNOSTIC = lazy(r"\S.*?:\d+(?::\d+)?: (?![ *])")
_DIFF_START = lazy(r"diff --(?:git|cc|combined) |@@+ -\d+(?:,\d+)? [-+]\d| \S.* \| +(?:\d+ ?[-+]*|Bin .*)$")
GRAPH_COMMIT = lazy(r"\*[ |]* (?:commit )?[0-9a-f]{7,40}\b")
_DIFF_OPENING = lazy(
    r"diff |:\d{6} \d{6} |--- |Index: |Only in |(?:commit|From) [0-9a-f]{40}|[0-9a-f]{7,12} | \S.* \| "
)
_HEADED_ROW = lazy(r"\d+(?::(?!\d\d:\d\d)|-(?!\d\d-)|=)")
"""A match or its context under a file's name, and not a time or a date."""
_TOOLS_OWN_ERROR = lazy(r"(?:\S*/)?(?:ls|find|tree|fd|du|rg|[ef]?grep): |.*\[error opening dir\]")


def choose(kind: str, lines: list[str], *, failed: bool = False) -> str:
    """The kind of digest for a stream that begins with `lines`. The kind that was asked for wins in case of doubt.

    `failed`: these lines are all that a command printed before it failed.
    """
    lines = [line for line in lines[:2000] if line.strip()]
    if not lines:
        return "log"
    tests: dict[str, Callable[..., object]] = {"diff": _is_diff, "search": search_style, "listing": _is_listing}
    asked = KINDS[kind]
    if asked in tests and tests[asked](lines, asked=True):
        return asked
    found = next((name for name, test in tests.items() if test(lines, asked=False)), "log")
    if found in ("search", "listing"):
        # Formatters and linters list what they reject, and then each line is a failure.
        rejects = failed and not any(map(_TOOLS_OWN_ERROR.match, lines))
        is_go_coverage = lines[-1].startswith("total:\t")
        if rejects or is_go_coverage or streams.are_labelled(lines):
            return "log"
    return found


def digest(kind: str) -> Digest:
    """Only the module of this kind is imported."""
    made: Digest = getattr(import_module(f"{__package__}.{kind}_digest"), f"{kind.title()}Digest")()
    return made


def search_style(lines: list[str], *, asked: bool) -> str:
    """How matches are laid out: numbered, headed, json, counts or plain. "" if these are not search results."""
    lines = [
        line for line in lines[:400] if line not in ("", "--") and not line.startswith(("grep: ", "rg: ", "Binary "))
    ]
    if lines and lines[0].startswith('{"type":"begin"'):
        return "json"
    needed = len(lines) * (0.5 if asked else 0.9)
    numbered = _after_paths(NUMBERED_MATCH, lines)
    # Compilers put one space after the place; a search puts the line as it is.
    if sum(bool(_DIAGNOSTIC.match(found.string)) for found in numbered) * 2 > len(numbered):
        return ""
    if numbered and len(numbered) + _context_lines(lines, numbered) >= needed:
        return "numbered"
    if _is_headed(lines, needed, asked=asked):
        return "headed"
    return _unnumbered_style(lines, needed)


def _after_paths(pattern: re.Pattern[str], lines: list[str]) -> list[re.Match[str]]:
    """The matches of `pattern` whose first group looks like a file's path."""
    return [found for line in lines if (found := pattern.match(line)) and _FILE.match(found[1])]


def _context_lines(lines: list[str], matches: list[re.Match[str]]) -> int:
    """How many lines have the path of one of `matches`, and then `-` or `=` in place of the colon."""
    starts = tuple({found[1] + mark for found in matches for mark in "-="})
    return sum(line.startswith(starts) for line in lines)


def _is_headed(lines: list[str], needed: float, *, asked: bool) -> bool:
    rows = sum(bool(_HEADED_ROW.match(line)) for line in lines)
    headings = sum(bool(_FILE.match(line)) for line in lines)
    if not (asked or headings) or not any(map(HEADED_MATCH.match, lines)):
        return False
    return rows >= headings and rows + headings >= needed


def _unnumbered_style(lines: list[str], needed: float) -> str:
    matches = _after_paths(PLAIN_MATCH, lines)
    texts = [found.string[found.end() :] for found in matches]
    # A test's id, a place and a message also begin with a path and a colon.
    texts = [text for text in texts if text and not re.match(r":|\d+:| \S", text)]
    if not texts or len(texts) + _context_lines(lines, matches) < needed:
        return ""
    return "counts" if all(text.isdecimal() for text in texts) else "plain"


def is_name(text: str) -> bool:
    """Whether this could be a path in a listing, and is not a message."""
    if " " not in text:
        return "::" not in text
    if ": " in text or "::" in text or text[0] == " " or text.rpartition("/")[2].count(" ") > 5:
        return False
    return text.startswith(("./", "/")) or (severity.level_of(text) < severity.LOGGED and not severity.is_passing(text))


def _is_diff(lines: list[str], *, asked: bool) -> bool:
    if GRAPH_COMMIT.match(lines[0]):
        return any(line.lstrip("| ").startswith("diff --git ") for line in lines)
    start = next((at for at, line in enumerate(lines) if _DIFF_START.match(line)), None)
    if start is None:
        return asked and all(
            re.match(r"(?:\d+|-)\t(?:\d+|-)\t|[ACDMRTU]\d*\t|:\d{6} |Only in ", line) for line in lines[:50]
        )
    if _DIFF_OPENING.match(lines[0]) and not lines[0].startswith("--- FAIL"):
        return True
    # Warnings may come first, but a diff far down is part of something else.
    return start <= (20 if asked else 3) and lines[start][0] != " "


def _is_listing(lines: list[str], *, asked: bool) -> bool:
    lines = [line for line in lines[:400] if not re.match(r"(?:ls|find|tree|fd): |total \d", line)]
    if not lines:
        return False
    top = lines[0].removesuffix(":").strip('"')
    if lines[0].endswith(":") and any(line.lstrip('"').startswith(f"{top}/") and line[-1] == ":" for line in lines):
        return is_name(top)  # `ls -R`, whatever the layout of its entries.
    laid_out = sum(bool(TREE_ENTRY.match(line) or LONG_ENTRY.match(line) or line.endswith(":")) for line in lines)
    if laid_out >= len(lines) * 0.7 and any(TREE_ENTRY.match(line) or LONG_ENTRY.match(line) for line in lines[:5]):
        return True
    return _may_be_names(lines) if asked else _are_paths(lines)


def _may_be_names(lines: list[str]) -> bool:
    words = [line for line in lines if " " not in line or "/" in line.split()[0] or re.search(r"\w\.\w+$", line)]
    names = [line for line in words if is_name(re.sub(r"\s{2,}|\t", "", line)) and re.search(r"\w", line)]
    return len(names) >= len(lines) * 0.8


def _are_paths(lines: list[str]) -> bool:
    names = [line for line in lines if (" " not in line or line.startswith(("./", "/"))) and is_name(line)]
    paths = sum(bool(re.search(r"\w[/\\]|^\./|\w\.[a-z]\w{0,4}$", name)) and "://" not in name for name in names)
    return len(names) >= len(lines) * 0.95 and paths * 4 >= len(lines)
