"""The files that a task points at: by path, by module name, or in a stack trace."""

import re
from itertools import islice
from typing import NamedTuple

from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog, module_name
from agentpack_git.index.terms import compound
from agentpack_git.lazy_regex import lazy
from agentpack_git.rank.query import Query, name_parts

_MOST_PLACES = 400
"""The most paths that are read from one task, which bounds the time for a huge trace."""
_PATH = re.compile(r"[\w.@+$~/\\\[\]-]{3,300}")
# What follows a path in the traces of Python, IPython, pytest, Node, Java, Go, Rust, Ruby, C#, PHP and compilers.
_PLACE = lazy(
    r"""(?:["']?, line |:line |:|\(|\#L|\ on\ line\ )(?P<line>\d{1,7})(?:[,:]\ ?in\ [`']?(?P<function>[\w.]+))?"""
    r"""|\ in\ (?P<called>\w+)\(|::(?P<symbol>[\w.:]+)"""
)
_CALLER = lazy(r"at (?:async |new )?([\w.$<>/]+) ?\((?:\w+:)?$")
_BARE_NAMES = re.compile(r"[A-Z][a-z]+file|[A-Z]{6,}")


class Mention(NamedTuple):
    file: int
    sure: float
    """From 0 to 1. It is 1 where no other file fits the path."""
    line: int = 0
    function: str = ""
    depth: int | None = None
    """In a stack trace: 0 for the innermost frame in this repository."""
    module: bool = False
    in_complaint: bool = True
    """False if it stands only in an example or a trace."""


def find(query: Query, catalog: Catalog) -> list[Mention]:
    text = query.text
    places = ((match.start(), _mentions_at(match, query, catalog)) for match in _PATH.finditer(text))
    found = dict(islice((place for place in places if place[1]), _MOST_PLACES))
    depths = _depths([offset for offset, named in found.items() if named[0].depth is not None], text)
    mentions = [one._replace(depth=depths.get(offset)) for offset, named in found.items() for one in named]
    for word in query.dotted:
        modules = _by_module(word, catalog).items()
        mentions += [Mention(file, sure, module=True, in_complaint=word in query.said) for file, sure in modules]
    odd = (file for file, path in enumerate(catalog.paths) if " " in path or "(" in path)
    mentions += [Mention(file, 1.0) for file in odd if catalog.paths[file] in text]
    if query.is_question or query.report > 0.5:
        return [mention for mention in mentions if not _is_subject_matter(mention.file, catalog)]
    return mentions


def _mentions_at(match: re.Match[str], query: Query, catalog: Catalog) -> list[Mention]:
    """The files that a word names, with the line and the function beside it. Every frame gets the depth 0 for now."""
    text, word = query.text, match[0].replace("\\", "/").strip("[]").rstrip(".")
    is_closing_tag = text[match.start() - 1 : match.start() + 1] == "</"
    if is_closing_tag or not ("." in word or "/" in word or _BARE_NAMES.fullmatch(word)):
        return []
    caller = _caller(text, match.start())
    parts = [part for part in word.split("/") if part not in ("", ".", "..")]
    if len(parts) == 1:  # Java gives the folders as a package.
        parts = [*caller.split(".")[:-2], *parts]
    if not parts or not (files := _by_path(parts, catalog)):
        return []
    line, function = _line_and_function(text, match.end())
    function = re.split(r"[.:]", (function or caller).rstrip(".:"))[-1]
    depth, is_said = None if line is None else 0, parts[-1] in query.said
    return [Mention(file, sure, line or 0, function, depth, in_complaint=is_said) for file, sure in files.items()]


def _caller(text: str, offset: int) -> str:
    """The function in a frame of the form `at function (path)`, whose path begins at `offset`."""
    before = text[max(offset - 200, 0) : offset]
    found = _CALLER.search(before) if "at " in before else None
    return found[1] if found else ""


def _line_and_function(text: str, offset: int) -> tuple[int | None, str]:
    """What follows a path that ends at `offset`. The line is None if this is no frame."""
    after = _PLACE.match(text, offset)
    if after is None:
        return None, ""
    if after["symbol"]:
        return None, after["symbol"]
    return int(after["line"] or 0), after["function"] or after["called"] or ""


def _is_subject_matter(file: int, catalog: Catalog) -> bool:
    """A program that reads `.gitignore` files has one of its own too, and a question about them means the program."""
    if catalog.kinds[file] != kinds.SETTINGS or "/" in catalog.paths[file]:
        return False
    term = compound(module_name(catalog.paths[file]))
    holders = catalog.counts(catalog.lookup([term]).get(term, ()))
    return any(catalog.kinds[holder] == kinds.SOURCE for holder, _ in holders)


def _depths(offsets: list[int], text: str) -> dict[int, int]:
    """For each frame's offset in the text, how many frames lie between it and where the trouble began."""
    # Python prints the innermost frame last. Nearly everything else prints it first, and the root cause last.
    if re.search(r'most recent call last|File "|\.py:\d+: in ', text):
        offsets.reverse()
    else:
        cause = text.rfind("Caused by:")
        offsets.sort(key=lambda offset: offset < cause)
    return {offset: depth for depth, offset in enumerate(offsets)}


def _shared_tail(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a.lower() != b.lower()), min(len(one), len(other)))


def _by_path(parts: list[str], catalog: Catalog) -> dict[int, float]:
    fits = {}
    for file in catalog.named(parts[-1].lstrip(".").partition(".")[0]):
        own = catalog.paths[file].split("/")
        shared = _shared_tail(parts, own)
        if not shared and "." not in parts[-1]:  # "README", or "src/parser" for src/parser.ts.
            shared = _shared_tail(parts, [*own[:-1], own[-1].partition(".")[0]])
        if shared:
            fits[file] = shared, shared == len(own), shared in (len(parts), len(own)) or shared > 1
    best = max(fits.values(), default=None)
    files = [file for file, fit in fits.items() if fit == best]
    # A file of the same name in other folders is likely from another project.
    return {file: (1.0 if fits[file][2] else 0.25) / len(files) for file in files if len(files) <= 8}


def _by_module(word: str, catalog: Catalog) -> dict[int, float]:
    parts = name_parts(word)
    for length in range(len(parts), 1, -1):
        files = []
        for file in catalog.named(parts[length - 1]):
            own = re.sub(r"(?:/(?:__init__|index|mod))?\.\w+$", "", catalog.paths[file]).split("/")
            if _shared_tail(parts[:length], own) >= 2:
                files.append(file)
        if files:
            return dict.fromkeys(files[:8], 1 / len(files))
    return {}
