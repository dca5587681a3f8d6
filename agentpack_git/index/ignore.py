"""Which files agents must not see: credential files, and those that an `.agentignore` names.

An `.agentignore` has gitignore's syntax and works in any folder. Whatever shows a file's text or names its code asks
`Hidden` first.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.git import objects, worktree
from agentpack_git.git.changes import Change, files_named
from agentpack_git.git.repo import Repo
from agentpack_git.redact import is_credential_file
from agentpack_git.text import decode, split_lines, with_line_feeds

NAME = ".agentignore"
CREDENTIAL, IGNORED = "a credential file", f"ignored by {NAME}"
"""The two reasons for which a file is hidden. Each completes the sentence "The file is …"."""

_MOST_BYTES = 4 << 20
"""How much of an ignore file, or of a file that may have been moved, is read."""
_MOST_COMPARED = 50
"""Where more hidden files than this were deleted, a new file is compared only with those of its own name."""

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


class Hidden:
    """The hidden files of one work tree. It keeps the rules that it has read, so make a new one for each command.

    A file that exists is judged by the work tree's rules. A deleted file's `.agentignore` may have gone with it, so
    a path that does not exist is also judged by the rules in HEAD, and in any commit that the caller names.
    """

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._root = repo.root.as_posix()
        self._rules = Ignore({}, self._ignores_case)
        self._real_folder = cache(system.real_path)
        self._searched_folders: set[str] = set()
        self._tried_files: set[str] = set()
        self._commits = ["HEAD"]
        self._commit_rules: dict[str, Ignore] = {}
        self._moved: set[str] | None = None
        self._is_case_ignored: bool | None = None

    def __reduce__(self) -> tuple[type["Hidden"], tuple[Repo]]:
        """A worker process reads the rules for itself."""
        return Hidden, (self._repo,)

    def reason(self, path: str, *commits: str) -> str:
        """`CREDENTIAL`, `IGNORED` or "", for a path in any spelling: absolute, or from the root.

        A link is judged both by its own name and by where it leads. A folder's path ends in a slash.
        """
        end = "/" if system.slashed(path).endswith("/") else ""
        place = system.joined(self._root, path)
        spellings = [system.slashed(os.path.normpath(place))]
        with suppress(OSError, ValueError):  # The text may be no path at all.
            folder, name = os.path.split(spellings[0])
            spellings.append(system.joined(self._real_folder(folder), name))
            # Windows also opens `.env` by the names `.env::$DATA` and `ENV~1`.
            if place != spellings[0] or system.IS_WINDOWS or os.path.islink(place):
                spellings.append(system.real_path(place))
        paths = {self._from_root(spelling) + end for spelling in set(spellings)}
        if not end and any(map(is_credential_file, paths)):
            return CREDENTIAL
        inside = [path for path in paths if not os.path.isabs(path)]
        for folder in folders_of(inside) - self._searched_folders:
            self._search(folder)
        # Most repositories have no rules, and a long diff or search asks about thousands of paths.
        may_hide = commits or self._rules or self._moved or any(map(self.rules_in, self._commits))
        return IGNORED if may_hide and self.among(inside, *commits) else ""

    def hides(self, path: str, *commits: str) -> bool:
        return bool(self.reason(path, *commits))

    def among(self, paths: Iterable[str], *commits: str) -> set[str]:
        """The hidden ones among paths that Git has listed, whether they exist or not. No link is followed."""
        paths = list(paths)
        if self._moved is None:
            self.follow(worktree.status(self._repo).changes if self._rules or self.rules_in("HEAD") else ())
        hidden = self.among_existing(paths)
        if self._moved:
            hidden.update(path for path in paths if self._rules.plain(path) in self._moved)
        if gone := [path for path in paths if path not in hidden and not os.path.lexists(f"{self._root}/{path}")]:
            for rules in filter(None, map(self.rules_in, (*self._commits, *commits))):
                hidden.update(filter(rules.hides, gone))
        return hidden

    def among_existing(self, paths: Collection[str], folders: Iterable[str] = ()) -> set[str]:
        """As `among`, by the work tree's rules alone, which is quick enough for every file of a repository."""
        if "" not in self._searched_folders:
            self._search("")
        # An ignore file counts even if Git ignores it, so each folder is asked for one.
        usual = [folder + NAME for folder in folders or folders_of(paths)]
        for path in (*usual, *(path for path in paths if path[-1:] in "eE" and is_ignore_file(path))):
            self._read(path)
        hidden = {path for path in filter(is_credential_file, paths) if not path.endswith("/")}
        return hidden.union(filter(self._rules.hides, paths)) if self._rules else hidden

    def follow(self, changes: Collection[Change], *bases: str) -> None:
        """Say what has changed since HEAD and since `bases`, which otherwise takes a `git status` to find out.

        A hidden file that these changes move stays hidden under its new name.
        """
        self._commits += bases
        self._moved = set()
        deleted = {change.path: change.old for change in changes if change.old and change.state == "deleted"}
        if gone := {path: deleted[path] for path in self.among(deleted)}:
            new = (change for change in changes if not change.old)
            self._moved = {self._rules.plain(change.path) for change in new if self._came_from(change, gone)}

    def rules_in(self, commit: str) -> "Ignore":
        """The rules that a commit holds. There are none if it does not exist."""
        if commit not in self._commit_rules:
            files = files_named(self._repo, commit, NAME)
            texts = {path: rules_text(objects.read_blob(self._repo, blob) or b"") for path, blob in files.items()}
            self._commit_rules[commit] = Ignore(texts, self._ignores_case)
        return self._commit_rules[commit]

    def _came_from(self, new: Change, gone: Mapping[str, str]) -> bool:
        """Whether a new file is one of the deleted ones: the same bytes, or mostly the same lines."""
        data = objects.read_blob(self._repo, new.new, _MOST_BYTES) if new.new else self._bytes(new.path)
        if not (lines := _distinct_lines(data)):
            return False
        if (new.new or worktree.content_id(self._repo, new.path)) in gone.values():
            return True
        name = os.path.basename(new.path)
        blobs = (blob for path, blob in gone.items() if len(gone) <= _MOST_COMPARED or os.path.basename(path) == name)
        earlier = (_distinct_lines(objects.read_blob(self._repo, blob, _MOST_BYTES)) for blob in blobs)
        return any(2 * len(lines & old) >= max(len(lines), len(old)) for old in earlier)

    def _from_root(self, place: str) -> str:
        """An absolute path stays so if it lies outside the work tree. The root too has other spellings on a Mac."""
        if place.startswith(f"{self._root}/"):
            return place[len(self._root) + 1 :]
        parts, depth = place.split("/"), self._root.count("/") + 1
        is_inside = _composed("/".join(parts[:depth])).lower() == _composed(self._root).lower()
        return "/".join(parts[depth:]) if is_inside and parts[depth:] else place

    def _search(self, folder: str) -> None:
        self._searched_folders.add(folder)
        with suppress(OSError, ValueError):
            self._read(folder + NAME)  # It may be readable in a folder that cannot be listed.
            for name in filter(is_ignore_file, os.listdir(f"{self._root}/{folder}")):
                self._read(folder + name)

    def _read(self, path: str) -> None:
        is_new = path not in self._tried_files
        self._tried_files.add(path)
        if not is_new or not os.access(f"{self._root}/{path}", os.F_OK):
            return
        real = (self._repo.root / path).resolve()
        if real.is_relative_to(self._root) and (data := self._bytes(str(real.relative_to(self._root)))):
            self._rules.add(path, rules_text(data))

    def _bytes(self, path: str) -> bytes | None:
        if (file := worktree.open_file(self._repo, path)) is None:
            return None
        with file:
            return file.read(_MOST_BYTES)

    def _ignores_case(self) -> bool:
        """Whether Git does. A repository that was copied to a Mac lacks the setting, so the disk is asked too."""
        if self._is_case_ignored is None:
            values = [value.lower() for _, value in self._repo.config(r"^core\.ignorecase$")]
            is_set = bool(values) and values[-1] not in ("false", "no", "off", "0")
            self._is_case_ignored = is_set or os.path.lexists(f"{self._root}/.GIT")
        return self._is_case_ignored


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


def rules_text(data: bytes) -> str:
    """Windows PowerShell's `>>` appends UTF-16 to UTF-8. A missed rule would leak, so both readings count."""
    return "\n".join(dict.fromkeys((decode(data), decode(data.replace(b"\0", b"")))))


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    excludes: bool
    """It is false for a pattern that begins with `!`."""
    folders_only: bool


class Ignore:
    """The patterns of some ignore files, matched as Git does. Composed and decomposed accents are the same letter."""

    def __init__(self, files: Mapping[str, str], ignores_case: Callable[[], bool] = lambda: False) -> None:
        """`files` maps the path of each ignore file to its text. `ignores_case` is asked only if there is one."""
        self._ignores_case = ignores_case
        self._rules: dict[str, list[_Rule]] = {}
        self._folders = {"": False}
        for path, text in files.items():
            self.add(path, text)

    def __bool__(self) -> bool:
        return any(self._rules.values())

    def add(self, path: str, text: str) -> None:
        rules = _rules(split_lines(with_line_feeds(_composed(text))), re.IGNORECASE if self._ignores_case() else 0)
        self._rules.setdefault(self.plain(path[: -len(NAME)]), []).extend(rules)
        self._folders = {"": False}

    def plain(self, path: str) -> str:
        """The one spelling by which a path is matched."""
        return _composed(path).lower() if self._ignores_case() else _composed(path)

    def hides(self, path: str) -> bool:
        path = self.plain(path)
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


def _composed(text: str) -> str:
    if text.isascii():
        return text
    with suppress(UnicodeError):  # In an ASCII locale a path arrives as escaped bytes.
        text = text.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", text)


def _distinct_lines(data: bytes | None) -> set[bytes]:
    return {line.strip() for line in (data or b"").split(b"\n")} - {b""}


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def _rules(lines: Iterable[str], flags: int) -> list[_Rule]:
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
                with warnings.catch_warnings(action="ignore"):  # `re` warns of `[[`, which is harmless here.
                    rules.append(_Rule(re.compile(expression.replace("(?:/|$)", "$"), flags), excludes, folders_only))
        except (ValueError, re.error):  # Git, too, passes over a pattern that it cannot read.
            continue
    return rules
