"""Which of the files that a command or a log names must not be shown: credentials, and what `.agentignore` hides."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from agentpack_git import system
from agentpack_git.errors import TargetError
from agentpack_git.git import history, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index.ignore import CREDENTIAL, Hidden, is_ignore_file
from agentpack_git.redact import MASK, is_credential_file
from agentpack_git.redact.looks import is_random
from agentpack_git.shell.commands import ShellCommand
from agentpack_git.store.state import FOLDER
from agentpack_git.text import can_name_a_file, one_line, quote_path

_MOST_NAMED = 10_000
"""The most files that one word of a command is taken to name, so that a huge folder does not hold it up."""
_MOST_QUOTED_BYTES = 4 << 20
"""How much of the hidden files is read, in all, to know their lines in the output."""
_SHORTEST_QUOTE = 6
"""A line of fewer bytes than this, such as `else:`, gives nothing away and stands in any file."""
_FEW_QUOTES = 100
"""Up to this many lines are each searched for. Among more, the words of the output first pick the likely ones."""
_WORD = rb"(?:\\n)?(\w+)"
"""In a printed string a line may begin after `\\n`, whose letter is no part of its first word."""
_MOST_COMMITS = 50
"""The rules of this many of the commits that are named are read, since each takes a git command.
A commit that changes the rules is read in any case."""
_OTHERWISE = "name a log inside the repository, or pass its text as `content`"


class HiddenFiles:
    """Answers for paths as a command prints them: from one of its own folders, or from the root."""

    def __init__(self, repo: Repo | None, folders: list[Path]) -> None:
        self._repo = repo
        self.folders = list(dict.fromkeys(map(str, (*folders, *([repo.root] if repo else [])))))
        self._hidden = Hidden(repo) if repo else None
        self._commits: list[str] = []
        self.reason = lru_cache(maxsize=4096)(self._reason)

    def consult(self, commit: str, *, changes_rules: bool = False) -> None:
        """Judge a file that no longer exists by this commit's rules as well: its `.agentignore` may have gone too."""
        if commit not in self._commits and (changes_rules or len(self._commits) < _MOST_COMMITS):
            self._commits.append(commit)
            self.reason.cache_clear()

    def note_change(self, commit: str, paths: Collection[str]) -> None:
        """Consult what it takes to judge these files, which a printed commit changes."""
        if self._repo and (rules := list(filter(is_ignore_file, paths))):
            # Where a log's format leaves the ids out, `commit` is only where it starts.
            is_id = re.fullmatch("[0-9a-f]{7,40}", commit)
            earlier = [] if is_id else history.changing(self._repo, commit, rules)
            for version in (commit, f"{commit}^", *earlier):
                self.consult(version, changes_rules=True)
        elif not all(map(self.exists, paths)):
            self.consult(f"{commit}^")

    def exists(self, path: str) -> bool:
        return any(os.path.isfile(system.joined(folder, path)) for folder in self.folders)

    def names_of_stdin(self) -> Iterator[str]:
        """The file that the shell has redirected to us. Only Linux can say which it is, so elsewhere we look for it."""
        if not os.path.isfile(0) or not (opened := os.fstat(0)).st_nlink:
            return
        if not (known := system.real_path("/dev/stdin")).startswith(("/dev/", "/proc/")) and os.path.isfile(known):
            yield known
            return
        inside = islice(_files_under(self._repo.root), _MOST_NAMED) if self._repo else ()
        for path in (*credentials_in(self.folders)[0], *inside):
            with suppress(OSError):
                if os.path.samestat(opened, os.stat(path)):
                    yield path

    def _reason(self, path: str) -> str:
        """Why the file is hidden, as `Hidden.reason` says it, or ""."""
        places = [os.path.normpath(system.joined(folder, path)) for folder in self.folders]
        # A path may start from any of the folders. If it leads to a file from some of them, only those count.
        if len(places) > 1:
            places = list(filter(os.path.lexists, places)) or places
        if self._hidden:
            return next(filter(None, (self._hidden.reason(place, *self._commits) for place in places)), "")
        return CREDENTIAL if can_name_a_file(path) and any(map(_is_credential, places)) else ""

    def refuse(self, path: str) -> None:
        """Raise if this file must not be shown."""
        if reason := self.reason(path):
            hint = (
                "open it yourself if you need it"
                if reason == CREDENTIAL
                else "remove its pattern there to let agents see it"
            )
            raise TargetError(f"{one_line(quote_path(path), 200)} is {reason}", hint)


def _is_credential(path: str) -> bool:
    return is_credential_file(system.slashed(path)) or is_credential_file(system.real_path(path))


def named_files(command: ShellCommand, cwd: Path, *, in_folders: bool) -> list[str]:
    """The files that a command may read: by a word, a glob, a redirection, or a name inside a script or an option."""
    words = [*command.words, *(target for operator, target in command.redirections if "<" in operator)]
    parts = (part for word in words for part in re.findall(r"[^\s'\"`()=,;:<>|&{}@]+", word))
    found: list[str] = []
    for word in dict.fromkeys((*words, *parts)):
        expanded = os.path.expanduser(os.path.expandvars(word))
        path = system.joined(glob.escape(str(cwd)), os.path.expanduser(command.folder), expanded)
        found += islice(filter(os.path.isfile, glob.iglob(path)), _MOST_NAMED)
        if os.path.isfile(literal := system.joined(cwd, command.folder, word)):
            found.append(literal)
    if in_folders:
        folders = [word for word in words if os.path.isdir(cwd / command.folder / word)]
        for folder in folders or ([] if found else ["."]):
            found += islice(_files_under(cwd / command.folder / folder), _MOST_NAMED)
    return list(dict.fromkeys(map(os.path.normpath, found)))


def _files_under(top: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(top):
        inner[:] = (name for name in inner if name not in (".git", ".venv", "node_modules"))
        yield from (os.path.join(folder, name) for name in names)


class Quotes:
    """The lines of hidden files, which are masked in the output whichever program prints them.

    A line of a file that the command reads is masked wherever it stands, and so is a credential file's value. A line
    of a credential file that only lies nearby is masked where it fills a line, since `NODE_ENV=test` may well be part
    of another. A generated value from it is masked anywhere.
    """

    def __init__(self, read: list[str], nearby: list[str], public: list[str]) -> None:
        """`public` are templates such as `.env.example`, whose lines are no secret although `.env` repeats them."""
        known = set(_lines(public))
        self._anywhere = set(_lines(read)) - known
        self._whole = set(_lines(filter(_is_credential, nearby))) - known
        for line in set(_lines(filter(_is_credential, (*read, *nearby)))) - known:
            value = re.split(rb"[=:] *", line, maxsplit=1)[-1].strip(b"\"', ")
            is_generated = len(value) >= 2 * _SHORTEST_QUOTE and is_random(value.decode(errors="replace"))
            if is_generated or (line in self._anywhere and len(value) >= _SHORTEST_QUOTE and re.search(rb"\w", value)):
                self._anywhere.add(value)
        self._by_word: dict[bytes, list[bytes]] = {}
        for quote in self._anywhere | self._whole:
            self._by_word.setdefault(max(re.findall(_WORD, quote), key=len), []).append(quote)

    def masked(self, data: bytes) -> bytes:
        words = self._by_word.keys()
        present = words if len(words) <= _FEW_QUOTES else words & set(re.findall(_WORD, data))
        quotes = [quote for word in present for quote in self._by_word[word] if quote in data]
        for quote in sorted(quotes, key=len, reverse=True):
            if quote in self._anywhere:
                data = data.replace(quote, MASK.encode())
            else:  # `cat -n` and `grep -n` put a number first.
                data = re.sub(rb"(?m)^([ \t\d:]*)%b(?=\s*$)" % re.escape(quote), rb"\1" + MASK.encode(), data)
        return data


def _lines(files: Iterable[str]) -> Iterator[bytes]:
    """The lines of these files that are worth masking, without their indentation."""
    room = _MOST_QUOTED_BYTES
    for path in filter(os.path.isfile, files):
        with suppress(OSError), open(path, "rb") as file:
            data = file.read(room)
            room -= len(data)
            lines = map(bytes.strip, data.splitlines())
            yield from (line for line in lines if len(line) >= _SHORTEST_QUOTE and re.search(rb"\w", line))


def credentials_in(folders: list[str]) -> tuple[list[str], list[str]]:
    """The credential files that lie directly in these folders, and the templates of `.env` beside them."""
    paths = [path for folder in folders for path in glob.glob(f"{glob.escape(folder)}/*", include_hidden=True)]
    credentials = [path for path in paths if is_credential_file(os.path.basename(path))]
    return credentials, [path for path in paths if "env." in os.path.basename(path)[:5] and path not in credentials]


def open_log(repo: Repo, cwd: Path, path: str) -> BinaryIO:
    """Open a log that an agent names, by its path from `cwd` or from the root. Git may ignore it, as it does most."""
    shown = one_line(quote_path(path), 200)
    if not can_name_a_file(path):
        raise TargetError(f"no file {shown}", _OTHERWISE)
    places = [system.joined(base, path) for base in (cwd, repo.root)]
    place = next(filter(os.path.lexists, places), places[0])
    real = Path(system.real_path(place))
    if not real.is_relative_to(repo.root):
        raise TargetError(f"{shown} is outside the repository", _OTHERWISE)
    inside = real.relative_to(repo.root).as_posix()
    parts = inside.lower().split("/")
    if ".git" in parts or real.is_relative_to(repo.common_dir) or (parts[0] == FOLDER and parts[1:2] != ["logs"]):
        raise TargetError(f"{shown} is not one of the repository's files", _OTHERWISE)
    HiddenFiles(repo, [cwd]).refuse(path)
    file = worktree.open_file(repo, inside)
    if file is None:
        raise TargetError(
            f"{shown} is not a file that can be read" if real.exists() else f"no file {shown}", _OTHERWISE
        )
    return file
