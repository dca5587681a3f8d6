"""Takes out of a command's output what it shows of files that `.agentignore` hides: their diffs, matches and names.

This comes before the summary and the raw log, so neither holds it. A compiler's or a test's message about such a file
stays, since no failure may be lost.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from agentpack_git.git.repo import Repo
from agentpack_git.index.ignore import NAME, Ignore
from agentpack_git.output import kinds
from agentpack_git.output.patterns import lazy
from agentpack_git.output.reader import plain_lines
from agentpack_git.text import counted, unquote_path

_LONGEST_LINE = 1 << 16
"""A line is judged by this much of its start."""

_GIT = r"git(?: +-[Cc] +\S+| +--\S+)* +"
_SEARCHES = lazy(r"(?<!\|)(?<!\| )\b(?:[ef]?grep|rg|ag|ack)\b")
"""A search of files, and not of what is piped to it."""
_DIFFS = lazy(rf"\b{_GIT}(?:diff|log|show|stash|whatchanged)\b")
_PRINTS_A_FILE = lazy(rf"(?:\S*/)?(?:{_GIT}(?:blame|annotate)|[ef]?grep|rg|cat|head|tail|sed|nl) ")
_OBJECT = lazy(r"(?:[^\s:]*|:\d):(?:\./)?(.+)")
"""`REVISION:path`"""

_GRAPH = r"(?P<graph>(?:[*|\\/ ] )*)"
_DIFF = lazy(rf"{_GRAPH}diff (?:--git (?P<both>.+)|(?:--cc|--combined|-\w+ .*) (?P<one>\"?\S.*))")
_COMMIT = lazy(rf"{_GRAPH}(?:commit|From) [0-9a-f]{{40}}")
_HUNK = lazy(r"@@+((?: [-+]\d+(?:,\d{1,9})?)+) @@")
_DIFF_FIELD = lazy(r"(?:index|old|new|deleted|rename|copy|(?:dis)?similarity|mode|Binary|---|\+\+\+|\\) ")
# --stat, --summary, --numstat, --name-status, --raw, and what searches say of binary files and print as JSON.
_MENTION = lazy(
    rf"{_GRAPH}(?: (?P<stat>\S.*?) +\| +(?:\d|Bin)| (?:create|delete) mode \d+ (?P<mode>.+)"
    r"|(?:(?:\d+|-)\t(?:\d+|-)|(?::\d{6} [\w .]+ )?[ACDMRTU]\d*)\t(?P<status>.+))"
    r"|Binary file (?P<binary>.+) matches$|\{\"type\":\"\w+\",\"data\":\{\"path\":\{\"text\":\"(?P<json>[^\"]+)"
)
_MOVE = lazy(r"\{(.*) => (.*)\}")
_AFTER_PATH = lazy(r"[:=-]|$")
_ROW = lazy(r"\d+[:=-]|--$")
_NAMING_PARTS = {
    "diff": rb"^(?:[^-+@ \n]| .*(?:\||diff -| mode )).*",  # All but a hunk's lines.
    "search": rb"^[^ \n]*?:(?=\d+:)|^.+",  # Of a numbered match, only its path.
}


class HiddenFiles:
    """Answers for paths as a command prints them: from its own folder, or from the root."""

    def __init__(self, repo: Repo, folders: list[Path]) -> None:
        self._repo = repo
        self._folders = list(dict.fromkeys(map(str, (*folders, repo.root))))
        self._rules = cache(self._read_rules)
        self._ignore_files = lru_cache(maxsize=4096)(self._find_ignore_files)

    def exists(self, path: str) -> bool:
        return any(os.path.isfile(os.path.join(folder, path)) for folder in self._folders)

    def hides(self, path: str) -> bool:
        places = [os.path.normpath(os.path.join(folder, path)) for folder in self._folders]
        hidden = [place for place in places if self._is_hidden(place)]
        if len(hidden) in (0, len(places)):
            return bool(hidden)
        # It depends on where the path starts. A file that is there settles it.
        return any(map(os.path.lexists, hidden)) or not any(map(os.path.lexists, places))

    def _is_hidden(self, place: str) -> bool:
        path = place.removeprefix(f"{self._repo.root}/")
        files = () if os.path.isabs(path) else self._ignore_files(os.path.dirname(path))
        return bool(files) and self._rules(files).hides(path)

    def _find_ignore_files(self, folder: str) -> tuple[str, ...]:
        found = []
        for above in (*reversed(Path(folder).parents), Path(folder)):
            try:
                names = os.listdir(self._repo.root / above)
            except (OSError, ValueError):
                break
            found += [(above / name).as_posix() for name in names if name.lower() == NAME]
        return tuple(found)

    def _read_rules(self, files: tuple[str, ...]) -> Ignore:
        from agentpack_git.index.corpus import ignore_rules

        return ignore_rules(self._repo, files)


class HiddenFilter:
    """Passes a stream on to `write`, line by line. `command` is what prints it, if that is known."""

    def __init__(self, repo: Repo, cwd: Path, command: str, write: Callable[[bytes], None]) -> None:
        moved_to = [cwd / folder for folder in re.findall(r"\b(?:cd|git -C) +([^\s;&]+)", command)]
        self._files = HiddenFiles(repo, [cwd, *moved_to])
        self._write, self._command = write, command
        self._withheld: set[str] = set(self._printed_files())
        self._all_hidden = bool(self._withheld)
        self._kind = _kind_of(command) if command else ""
        """As in `kinds.choose`. Without a command the first lines tell."""
        self._open_line = b""
        self._keep_rest: bool | None = None
        """The verdict on an overlong line whose end is still to come."""
        self._diff: _HiddenDiff | None = None
        self._under_hidden_heading = False
        self._last_match: tuple[str, bool] | None = None
        """How the matches in the latest file begin, and whether it is hidden."""

    @property
    def note(self) -> str:
        return f"{counted(len(self._withheld), 'file')} hidden by {NAME}" if self._withheld else ""

    def feed(self, data: bytes) -> None:
        if self._all_hidden:
            return
        if self._keep_rest is not None:
            rest, end, data = data.partition(b"\n")
            if self._keep_rest:
                self._write(rest + end)
            if end:
                self._keep_rest = None
        whole, end, self._open_line = (self._open_line + data).rpartition(b"\n")
        if end:
            self._pass_on(whole, end)
        if len(self._open_line) > _LONGEST_LINE:
            self._keep_rest = self._pass_on(self._open_line, b"")
            self._open_line = b""

    def close(self) -> None:
        if self._open_line:
            self._pass_on(self._open_line, b"")
            self._open_line = b""

    def _pass_on(self, data: bytes, end: bytes) -> bool:
        """Write the lines that may be seen, and return whether there were any."""
        self._kind = self._kind or kinds.choose("auto", plain_lines(data.replace(b"\0", b":")))
        if self._diff or self._under_hidden_heading or self._may_name_hidden_file(data):
            lines = zip(data.split(b"\n"), plain_lines(data.replace(b"\0", b":")), strict=True)
            kept = [raw for raw, text in lines if not self._is_hidden(text)]
            if not kept:
                return False
            data = b"\n".join(kept)
        self._write(data + end)
        return True

    def _may_name_hidden_file(self, data: bytes) -> bool:
        """Judged by the few parts that can name a file, which is several times quicker than reading every line."""
        if self._kind not in _NAMING_PARTS:
            return b"diff -" in data
        parts = dict.fromkeys(re.findall(_NAMING_PARTS[self._kind], data.replace(b"\0", b":"), re.M))
        found = any(map(self._is_hidden, plain_lines(b"\n".join(parts))))
        self._diff, self._under_hidden_heading = None, False
        return found

    def _is_hidden(self, line: str) -> bool:
        if "diff -" in line and (header := _DIFF.match(line)):
            is_hidden = self._withholds(*_diff_paths(header))
            self._diff = _HiddenDiff(len(header["graph"]), by_words="word" in self._command) if is_hidden else None
            return is_hidden
        if self._diff and self._diff.holds(line):
            return True
        self._diff = None
        return self._kind in ("search", "diff") and self._names_hidden_file(line)

    def _names_hidden_file(self, line: str) -> bool:
        if self._last_match and line.startswith(self._last_match[0]):
            return self._last_match[1]
        if self._under_hidden_heading and self._is_under_heading(line):
            return True
        self._under_hidden_heading = False
        if line.startswith(("+", "@")):
            return False
        if mention := _MENTION.match(line):
            return self._withholds(*_mentioned_paths(mention[mention.lastgroup or 0]))
        if line[:1] in " \t-":  # A commit's message, or a line of a diff that is shown.
            return False
        if self._kind != "search":  # Only a name by itself, since `path:3: error` would be a compiler's.
            return ":" not in line and self._withholds(unquote_path(line))
        for path, end in _leading_paths(line):
            is_hidden = self._withholds(path)
            if is_hidden or self._files.exists(path):
                self._under_hidden_heading = is_hidden and end == len(line)
                self._last_match = (line[: end + 1], is_hidden) if line[end : end + 1] == ":" else None
                return is_hidden
        if numbered := kinds.NUMBERED_MATCH.match(line):  # Of a file that is gone, or is in another tree.
            self._last_match = (f"{numbered[1]}:", False)
        return False

    def _is_under_heading(self, line: str) -> bool:
        """With `--heading` a file is named once, above its matches."""
        return bool(_ROW.match(line)) or ("heading" in self._command and bool(line) and not self._files.exists(line))

    def _withholds(self, *paths: str) -> bool:
        hidden = next(filter(self._files.hides, paths), None)
        if hidden:
            self._withheld.add(hidden)
        return bool(hidden)

    def _printed_files(self) -> Iterator[str]:
        """The hidden files that the command prints without their names, as `git show HEAD:path` does."""
        for step in re.split(r"&&|\|\|?|;", re.sub(r"^(?:\S*/)?(?:ba|z)?sh -l?c (['\"])(.*)\1$", r"\2", self._command)):
            try:
                words = shlex.split(step)
            except ValueError:
                words = step.split()
            if re.match(rf" *(?:\S*/)?{_GIT}(?:show|cat-file) ", step):
                yield from filter(self._files.hides, (found[1] for found in map(_OBJECT.fullmatch, words) if found))
            elif _PRINTS_A_FILE.match(step.lstrip()):
                named = list(filter(self._files.exists, words[1:]))
                if named and all(map(self._files.hides, named)):
                    yield from named


class _HiddenDiff:
    """Finds where one file's diff ends, so that what another command prints after it is kept."""

    def __init__(self, margin: int, *, by_words: bool) -> None:
        self._margin = margin
        """The width of what `git log --graph` draws."""
        self._uncounted = by_words
        """Its lines have no signs to count, so it lasts until the next file or commit."""
        self._due = 0
        """How many lines the open hunk still has, on all its sides together."""
        self._sides = 2

    def holds(self, line: str) -> bool:
        if _COMMIT.match(line):
            return False
        line = line[self._margin :]
        if hunk := _HUNK.match(line):
            lengths = [int(side.partition(",")[2] or 1) for side in hunk[1].split()]
            self._due, self._sides = sum(lengths), len(lengths)
        elif line == "GIT binary patch" or (self._due > 0 and line[:1] not in " +-\\"):
            self._uncounted = True
        elif self._due > 0 and not line.startswith("\\"):
            signs = line[: self._sides - 1].ljust(self._sides - 1)
            self._due -= signs.count("-") or signs.count(" ") + 1
        else:
            return self._uncounted or bool(_DIFF_FIELD.match(line))
        return True


def _kind_of(command: str) -> str:
    if _SEARCHES.search(command):
        return "search"
    return "diff" if _DIFFS.search(command) else "log"


def _diff_paths(header: re.Match[str]) -> list[str]:
    if header["one"]:
        return [unquote_path(header["one"])]
    both = header["both"]
    old, new = unquote_path(both[: len(both) // 2]), unquote_path(both[len(both) // 2 + 1 :])
    if old == new:
        return [new]
    if old.partition("/")[2] == new.partition("/")[2] != "":
        return [new.partition("/")[2]]
    # A rename, in which any space may be the one between the two paths.
    halves = (half for space in re.finditer(" ", both) for half in (both[: space.start()], both[space.end() :]))
    return [re.sub(r"^\w/", "", unquote_path(half)) for half in halves]


def _mentioned_paths(text: str) -> list[str]:
    """One path, or both of a rename."""
    texts = [_MOVE.sub(side, text) for side in (r"\1", r"\2")] if _MOVE.search(text) else re.split(r"\t| => ", text)
    return [unquote_path(path) for path in texts if path]


def _leading_paths(line: str) -> Iterator[tuple[str, int]]:
    """What may be the path that a search's line begins with, also after a revision, and where it ends."""
    start = 0
    for _ in range(2):
        for mark in _AFTER_PATH.finditer(line, start, start + 300):
            if mark.start() > start:
                yield unquote_path(line[start : mark.start()]), mark.start()
            if mark[0] == ":":
                break
        start = line.find(":") + 1
        if not start or " " in line[:start]:
            return
