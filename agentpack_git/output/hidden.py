"""Takes out of a command's output what it shows of credential files and of files that `.agentignore` hides.

This comes before the summary and the raw log, so neither holds it. A compiler's or a test's message about such a file
stays, since that may be the failure. A credential file's name stays too: it matters that `.env` is staged.
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agentpack_git.git.repo import Repo
from agentpack_git.index.ignore import NAME
from agentpack_git.output import kinds, printed_diff
from agentpack_git.output.hidden_files import HiddenFiles, Quotes, credentials_in, named_files
from agentpack_git.output.patterns import lazy
from agentpack_git.output.reader import plain_lines
from agentpack_git.shell.commands import ShellCommand, split
from agentpack_git.shell.tools import Tool, purpose_of, tool_of
from agentpack_git.text import counted, unquote_path

_LONGEST_LINE = 1 << 16
"""A longer line is judged by this many bytes of its start, so that memory stays bounded."""

_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "ack", "git grep"})
_DIFFERS = frozenset({"git diff", "git log", "git show", "git stash", "git whatchanged"})
_PRINTERS = _SEARCHERS | {
    *("cat", "tac", "head", "tail", "nl", "less", "more", "bat", "sed", "awk", "gawk", "cut", "tr", "sort", "uniq"),
    *("rev", "paste", "fold", "column", "tee", "dd", "od", "xxd", "hexdump", "strings", "base64", "iconv", "jq", "yq"),
    *("diff", "comm", "git blame", "git annotate"),
}
"""Programs whose output is the files that they are given, perhaps in pieces or in a form that cannot be recognised."""

_GRAPH = r"(?:[*|\\/ ] )*"
_MARGIN = lazy(rf"{_GRAPH}(?=diff -|commit |From )")
"""What `git log --graph` draws before a file's title or a commit."""
# How --stat, --summary, --numstat, --name-status and --raw name a file; and searches, a binary one or any in JSON.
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


class HiddenFilter:
    """Passes a stream on to `write`, line by line. `line` is the command that prints it, if that is known."""

    def __init__(self, repo: Repo | None, cwd: Path, line: str, write: Callable[[bytes], None]) -> None:
        commands = split(line)
        moved_to = [cwd / command.folder / _git_folder(tool_of(command)) for command in commands]
        self._files = HiddenFiles(repo, [cwd, *moved_to])
        self._write, self._line = write, line
        self._withheld: set[str] = set()
        self._quotes = self._read_commands(commands, cwd)
        self._withholds_all = bool(self._withheld)
        self._kind = _kind_of(commands) if line else ""
        """As in `kinds.choose`. Without a command the first lines tell."""
        self._open_line = b""
        self._keep_rest: bool | None = None
        """Whether an overlong line is shown, while its end is still to come."""
        self._diff: _HiddenDiff | None = None
        self._under_hidden_heading = False
        self._last_match: tuple[str, bool] | None = None
        """How the matches in the latest file begin, and whether it is hidden."""

    @property
    def note(self) -> str:
        credentials = sum(map(self._files.is_credential, self._withheld))
        notes = [f"{counted(credentials, 'credential file')} hidden"] if credentials else []
        if ignored := len(self._withheld) - credentials:
            notes.append(f"{counted(ignored, 'file')} hidden by {NAME}")
        return "; ".join(notes)

    def _read_commands(self, commands: list[ShellCommand], cwd: Path) -> Quotes:
        """Withhold all the output if it is a hidden file's text. Otherwise find the lines that may turn up in it."""
        nearby, public = credentials_in(self._files.folders)
        read: list[str] = []
        checks = [command for command in commands if purpose_of(command) in ("test", "build", "lint")]
        for command in commands:
            tool, named = tool_of(command), named_files(_without_pattern(command), cwd)
            if command is commands[0] and not named:
                named = [os.path.realpath("/dev/stdin")]
            hidden = list(filter(self._files.hides, named))
            # A check's failures must be read, and they may quote the file. A search of several files names each.
            if checks:
                nearby += filter(self._files.is_credential, hidden)
                read += hidden if _program(tool) in _PRINTERS else ()
            elif _program(tool) in _PRINTERS and (hidden == named or _program(tool) not in _SEARCHERS):
                self._withheld.update(hidden)
            else:
                read += hidden
            if _program(tool) in ("git show", "git cat-file"):
                objects = (re.fullmatch(r"(?:[^\s:]*|:\d):(?:\./)?(.+)", word) for word in tool.arguments)
                self._withheld.update(filter(self._files.hides, (found[1] for found in objects if found)))
        return Quotes(read, nearby, public)

    def feed(self, data: bytes) -> None:
        if self._withholds_all:
            return
        if self._keep_rest is not None:
            rest, end, data = data.partition(b"\n")
            if self._keep_rest:
                self._write(self._quotes.masked(rest) + end)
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
        self._write(self._quotes.masked(data) + end)
        return True

    def _may_name_hidden_file(self, data: bytes) -> bool:
        """Judged by the few parts that can name a file, which is several times quicker than reading every line."""
        if self._kind not in _NAMING_PARTS:
            return b"diff -" in data
        parts = dict.fromkeys(re.findall(_NAMING_PARTS[self._kind], data.replace(b"\0", b":"), re.M))
        found = any(self._is_hidden(line) or self._diff for line in plain_lines(b"\n".join(parts)))
        self._diff, self._under_hidden_heading = None, False
        return found

    def _is_hidden(self, line: str) -> bool:
        if "diff -" in line and (margin := _MARGIN.match(line)) and printed_diff.TITLE.match(line, margin.end()):
            paths = printed_diff.title_paths(line[margin.end() :])
            is_ignored = any(map(self._files.is_ignored, paths))
            hidden_diff = _HiddenDiff(margin.end(), by_words="word" in self._line, hides_header=is_ignored)
            self._diff = hidden_diff if self._withholds(*paths) else None
            return is_ignored
        if self._diff and self._diff.holds(line):
            return self._diff.hides_line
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
            paths = _mentioned_paths(mention[mention.lastgroup or 0])
            return self._withholds(*(paths if mention["json"] else filter(self._files.is_ignored, paths)))
        if line[:1] in " \t-":  # A commit's message, or a line of a diff that is shown.
            return False
        if self._kind != "search":  # Only a name by itself, since `path:3: error` would be a compiler's.
            return (
                ":" not in line and self._files.is_ignored(unquote_path(line)) and self._withholds(unquote_path(line))
            )
        for path, end in _leading_paths(line):
            # Any text may begin with what looks like a credential file's name, as `self.key = 1` does.
            is_path = self._files.is_ignored(path) or self._files.exists(path) or line[end : end + 1] == ":"
            is_hidden = is_path and self._withholds(path)
            if is_hidden or self._files.exists(path):
                self._under_hidden_heading = is_hidden and end == len(line)
                self._last_match = (line[: end + 1], is_hidden) if line[end : end + 1] == ":" else None
                return is_hidden
        if numbered := kinds.NUMBERED_MATCH.match(line):  # Of a file that is gone, or is in another tree.
            self._last_match = (f"{numbered[1]}:", False)
        return False

    def _is_under_heading(self, line: str) -> bool:
        """With `--heading` a file is named once, above its matches."""
        return bool(_ROW.match(line)) or ("heading" in self._line and bool(line) and not self._files.exists(line))

    def _withholds(self, *paths: str) -> bool:
        hidden = next(filter(self._files.hides, paths), None)
        if hidden:
            self._withheld.add(hidden)
        return bool(hidden)


class _HiddenDiff:
    """Finds where one file's diff ends, so that what another command prints after it is kept."""

    def __init__(self, margin: int, *, by_words: bool, hides_header: bool) -> None:
        self._margin = margin
        self._is_uncounted = by_words
        """Its lines have no signs to count, so it lasts until the next file or commit."""
        self._hunk: printed_diff.OpenHunk | None = None
        self.hides_line = hides_header
        """Whether the latest line that it holds is hidden. All are from the first hunk on."""

    def holds(self, line: str) -> bool:
        if (margin := _MARGIN.match(line)) and printed_diff.COMMIT.match(line, margin.end()):
            return False
        line = line[self._margin :]
        if header := printed_diff.HUNK.match(line):
            self._hunk = printed_diff.OpenHunk(header)
        elif self._hunk and not self._hunk.is_complete:
            self._is_uncounted |= not self._hunk.read([line], 0)
        elif line == "GIT binary patch":
            self._is_uncounted = True
        else:
            return self._is_uncounted or line.startswith("\\") or bool(printed_diff.FIELD.match(line))
        self.hides_line = True
        return True


def _program(tool: Tool) -> str:
    return f"git {tool.operands[0]}" if tool.name == "git" and tool.operands else tool.name


def _git_folder(tool: Tool) -> str:
    options = zip(tool.arguments, tool.arguments[1:], strict=False) if tool.name == "git" else ()
    return next((folder for option, folder in options if option == "-C"), "")


def _without_pattern(command: ShellCommand) -> ShellCommand:
    """A search for the text `.env` does not read that file."""
    tool = tool_of(command)
    operands = [word for word in tool.arguments if not word.startswith("-")][_program(tool).count(" ") :]
    if (
        _program(tool) not in _SEARCHERS
        or not operands
        or re.search(r"(?:^| )(?:-[ef]\S|--regexp=)", " ".join(tool.arguments))
    ):
        return command
    return command._replace(words=tuple(operands[1:]))


def _kind_of(commands: list[ShellCommand]) -> str:
    """A search of what is piped to it names no files."""
    programs = {_program(tool_of(command)) for command in commands if command.after != "|"}
    runs_search = any(word in _SEARCHERS for command in commands for word in command.words[1:])  # As `xargs grep` does.
    if programs & _SEARCHERS or runs_search:
        return "search"
    return "diff" if programs & _DIFFERS else "log"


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
