"""`.agentignore`: files that Git knows and agents must not see. Gitignore syntax, in any folder."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from agentpack_git.text import decode, split_lines, with_line_feeds

NAME = ".agentignore"

# Git knows these inside brackets, and pathspec does not.
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def is_ignore_file(path: str) -> bool:
    return path[-len(NAME) :].lower() == NAME and path[-len(NAME) - 1 : -len(NAME)] in ("", "/")


def folders_of(paths: Iterable[str]) -> set[str]:
    """Each folder above `paths`, with a slash at its end. The root is ""."""
    folders = {""}
    for folder in {path[: path.rfind("/") + 1] for path in paths}:
        while folder not in folders:
            folders.add(folder)
            folder = _parent(folder)
    return folders


def possible_ignore_files(paths: Collection[str], folders: Iterable[str]) -> set[str]:
    """The ignore files among `paths`, and the one that each of their `folders` might hold."""
    return {folder + NAME for folder in folders} | {path for path in paths if path[-1] in "eE" and is_ignore_file(path)}


def rules_text(data: bytes) -> str:
    """Windows PowerShell's `>>` appends UTF-16 to UTF-8. A missed rule would leak, so both readings count."""
    return "\n".join(dict.fromkeys((decode(data), decode(data.replace(b"\0", b"")))))


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    excludes: bool
    """False for a pattern that begins with `!`."""
    folders_only: bool


class Ignore:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` maps the path of each ignore file to its text."""
        self._rules: dict[str, list[_Rule]] = {}
        for path, text in files.items():
            lines = split_lines(with_line_feeds(text))
            self._rules.setdefault(path[: -len(NAME)], []).extend(_rules(lines))
        self._folders = {"": False}

    def __bool__(self) -> bool:
        return any(self._rules.values())

    def hides(self, path: str) -> bool:
        if not path.isascii():  # In an ASCII locale such a path arrives as escaped bytes.
            path = path.encode(errors="surrogateescape").decode(errors="surrogateescape")
        # As in Git, nothing inside an excluded folder can be brought back.
        return self._hides_folder(_parent(path)) or self._matches(path)

    def _hides_folder(self, folder: str) -> bool:
        unknown = []
        while folder not in self._folders:
            unknown.append(folder)
            folder = _parent(folder)
        hidden = self._folders[folder]
        for inner in reversed(unknown):
            hidden = self._folders[inner] = hidden or self._matches(inner)
        return hidden

    def _matches(self, path: str) -> bool:
        """The deepest file's last matching pattern decides. A folder's path ends in a slash."""
        folder = path
        while folder:
            folder = _parent(folder)
            inside = path[len(folder) :].removesuffix("/").replace("\n", "\0")
            for rule in reversed(self._rules.get(folder, ())):
                if (path.endswith("/") or not rule.folders_only) and rule.pattern.search(inside):
                    return rule.excludes
        return False


def matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    """A test for whether a path matches patterns in gitignore's syntax, taken from the root."""
    return Ignore({NAME: "\n".join(patterns)} if patterns else {}).hides


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def _rules(lines: Iterable[str]) -> list[_Rule]:
    import warnings

    from pathspec.util import lookup_pattern

    translate = lookup_pattern("gitignore").pattern_to_regex  # type: ignore[attr-defined]
    rules = []
    for line in lines:
        line = re.sub(r"\[:(\w+):\](?=.*\])", lambda found: _CLASSES.get(found[1], found[0]), line)
        folders_only = line.rstrip().endswith("/")
        try:
            expression, excludes = translate(line.rstrip()[:-1] if folders_only else line)
            if expression:
                # pathspec also matches whatever lies below a match; we ask about each folder ourselves.
                with warnings.catch_warnings(action="ignore"):  # Of `[[` and the like, which mean nothing special.
                    rules.append(_Rule(re.compile(expression.replace("(?:/|$)", "$")), excludes, folders_only))
        except (ValueError, re.error):  # Git, too, passes over a pattern that it cannot read.
            continue
    return rules
