"""Takes out of a command's output what it shows of credential files and of files that `.agentignore` hides.

This comes before the summary and the raw log, so neither holds it. A compiler's or a test's message about such a file
stays, since that may be the failure. A credential file's name stays too: it matters that `.env` is staged.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agentpack_git.git.repo import Repo
from agentpack_git.index.ignore import CREDENTIAL, IGNORED, NAME
from agentpack_git.lazy_regex import lazy
from agentpack_git.output import detection, printed_diff
from agentpack_git.output.hidden_files import HiddenFiles, Quotes, credentials_in, named_files
from agentpack_git.output.lines import plain_lines
from agentpack_git.shell.commands import ShellCommand, split
from agentpack_git.shell.tools import Tool, purpose_of, tool_of
from agentpack_git.text import counted, unquote_path

_LONGEST_LINE = 1 << 16
"""A longer line is judged by this many bytes of its start, so that memory stays bounded."""

_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "ack", "git grep"})
_DIFFERS = frozenset({"git diff", "git diff-tree", "git log", "git show", "git stash", "git whatchanged"})
_PRINTERS = _SEARCHERS | {
    *("cat", "tac", "head", "tail", "nl", "less", "more", "bat", "sed", "awk", "gawk", "cut", "tr", "sort", "uniq"),
    *("rev", "paste", "fold", "column", "tee", "dd", "od", "xxd", "hexdump", "strings", "base64", "iconv", "jq", "yq"),
    *("diff", "comm", "git blame", "git annotate"),
}
"""Programs whose output is the files that they are given, perhaps in pieces or in a form that cannot be recognised."""
_WITHOUT_NAMES = lazy(r"--no-filename| -[a-zA-Z]*h|^rg.* -[a-zA-Z]*I")
"""The options with which grep and rg print matches without the names of their files."""

_GRAPH = r"(?:[*|\\/ ] )*"
_MARGIN = lazy(rf"{_GRAPH}(?=diff -|commit |From )")
"""What `git log --graph` draws before a file's title or a commit."""
_COMMIT = lazy(rf"{_GRAPH}(?:commit |From )?([0-9a-f]{{7,40}})(?: |$)")
"""The line with which a commit begins, also under `--oneline` and in a patch."""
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
    # Every line that is not in a hunk. Those of --stat and --summary begin with a space, as a hunk's may.
    "diff": rb"\n([^-+@ \n].*| [^|\n]*+\|.*| +(?:diff -|create mode |delete mode ).*)",
    # Every line, but only the path of a numbered match.
    "search": rb"\n([^ :\n]*+:(?=\d+:)|[^ \n]*?:(?=\d+:)|.+)",
}


class HiddenFilter:
    """Passes a stream on to `write`, line by line. `line` is the command that prints it, if that is known."""

    def __init__(self, repo: Repo | None, cwd: Path, line: str, write: Callable[[bytes], None]) -> None:
        commands = split(line)
        moved_to = [cwd / command.folder / _git_folder(tool_of(command)) for command in commands]
        self._files = HiddenFiles(repo, [cwd, *moved_to])
        self._write, self._line = write, line
        self._withheld: set[str] = set()
        self._commit = ""
        """The commit whose changes are being printed, if that is known."""
        self._quotes = self._read_commands(commands, cwd)
        self._withholds_all = bool(self._withheld)
        self._kind = _kind_of(commands) if line else ""
        """Whether the output is a diff, a search or a log. Without a command, its first lines tell."""
        self._open_line = b""
        self._keep_rest: bool | None = None
        """Whether an overlong line is shown, while its end is still to come."""
        self._diff: _HiddenDiff | None = None
        self._under_hidden_heading = False
        self._last_match: tuple[str, bool] | None = None
        """How the matches in the latest file begin, and whether it is hidden."""

    @property
    def note(self) -> str:
        credentials = sum(self._files.reason(path) == CREDENTIAL for path in self._withheld)
        notes = [f"{counted(credentials, 'credential file')} hidden"] if credentials else []
        if ignored := len(self._withheld) - credentials:
            notes.append(f"{counted(ignored, 'file')} hidden by {NAME}")
        return "; ".join(notes)

    def _read_commands(self, commands: list[ShellCommand], cwd: Path) -> Quotes:
        """Withhold all the output if it is a hidden file's text. Otherwise find the lines that may turn up in it."""
        nearby, public = credentials_in(self._files.folders)
        read: list[str] = []
        has_check = any(purpose_of(command) in ("test", "build", "lint") for command in commands)
        for command in commands:
            tool = tool_of(command)
            program = _program(tool)
            drops_names = program in _SEARCHERS and bool(_WITHOUT_NAMES.search(" ".join((program, *tool.arguments))))
            # `xargs cat` and `find -exec cat` may print any file of a folder, also without its name.
            drops_names |= program in ("xargs", "find") and not (_PRINTERS - _SEARCHERS).isdisjoint(tool.arguments)
            named = named_files(_without_pattern(command), cwd, in_folders=drops_names)
            if program == "diff" and any((cwd / command.folder / word).is_dir() for word in tool.operands):
                # It prints the files inside, in any of several formats.
                read += filter(self._files.reason, named_files(command, cwd, in_folders=True))
            if command is commands[0] and not named:
                named = list(self._files.names_of_stdin())
            if program in _DIFFERS or program in ("git cat-file", "git grep"):
                self._read_revisions(tool.operands[1:], prints_objects=program in ("git show", "git cat-file"))
            if program in _DIFFERS and program != "git diff":  # A format may leave the commit's id out.
                self._commit = self._commit or "HEAD"
            if has_check and program not in _PRINTERS:  # Its failures must be readable, and may quote a file.
                nearby += named
                continue
            hidden = list(filter(self._files.reason, named))
            # A search of several files names each, so its matches can be told apart.
            if not has_check and program in _PRINTERS and (hidden == named or program not in _SEARCHERS):
                self._withheld.update(hidden)
            else:
                read += hidden
        return Quotes(read, nearby, public)

    def _read_revisions(self, operands: list[str], *, prints_objects: bool) -> None:
        """Any operand of a git command may be a revision, a range of them, or `REVISION:path`."""
        for operand in operands:
            revisions, _, path = operand.partition(":")
            for revision in [] if self._files.exists(operand) else filter(None, re.split(r"\.{2,3}", revisions)):
                self._files.consult(revision)
                self._commit = revision
            if prints_objects and path:
                self._withholds(re.sub(r"^\d:", "", path))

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
        self._kind = self._kind or detection.choose("auto", plain_lines(data.replace(b"\0", b":")))
        if self._diff or self._under_hidden_heading or self._may_name_hidden_file(data):
            lines = zip(data.split(b"\n"), plain_lines(data.replace(b"\0", b":")), strict=True)
            kept = [raw for raw, text in lines if not self._is_hidden(text)]
            if not kept:
                return False
            data = b"\n".join(kept)
        self._write(self._quotes.masked(data) + end)
        return True

    def _may_name_hidden_file(self, data: bytes) -> bool:
        """Looks only at the few parts that can name a file, which is several times quicker than reading every line."""
        if self._kind not in _NAMING_PARTS:
            return b"diff -" in data
        parts = dict.fromkeys(re.findall(_NAMING_PARTS[self._kind], b"\n" + data.replace(b"\0", b":")))
        found = any(self._is_hidden(line) or self._diff for line in plain_lines(b"\n".join(parts)))
        self._diff, self._under_hidden_heading = None, False
        return found

    def _is_hidden(self, line: str) -> bool:
        margin = _MARGIN.match(line) if "diff -" in line else None
        if margin and printed_diff.TITLE.match(line, margin.end()):
            paths = printed_diff.title_paths(line[margin.end() :])
            if self._commit:
                self._files.note_change(self._commit, paths)
            is_ignored = IGNORED in map(self._files.reason, paths)
            hidden_diff = _HiddenDiff(margin.end(), by_words="word" in self._line, hides_header=is_ignored)
            self._diff = hidden_diff if self._withholds(*paths) else None
            return is_ignored
        if self._diff and self._diff.holds(line):
            return self._diff.hides_line
        self._diff = None
        if self._kind != "search" and (commit := _COMMIT.match(line)):
            self._commit = commit[1]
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
            if self._commit:
                self._files.note_change(self._commit, paths)
            return self._withholds(*paths, only_names=not mention["json"])
        if line[:1] in " \t-":  # A commit's message, or a line of a diff that is shown.
            return False
        if self._kind != "search":  # Only a name by itself counts, since `path:3: error` would be a compiler's.
            return ":" not in line and self._withholds(unquote_path(line), only_names=True)
        for path, end in _leading_paths(line):
            # Any text may begin with what looks like a credential file's name, as `self.key = 1` does.
            is_hidden = self._withholds(path, only_names=not (line[end : end + 1] == ":" or self._files.exists(path)))
            if is_hidden or self._files.exists(path):
                self._under_hidden_heading = is_hidden and end == len(line)
                self._last_match = (line[: end + 1], is_hidden) if line[end : end + 1] == ":" else None
                return is_hidden
        if numbered := detection.NUMBERED_MATCH.match(line):  # Its file is gone, or is in another tree.
            self._last_match = (f"{numbered[1]}:", False)
        return False

    def _is_under_heading(self, line: str) -> bool:
        """With `--heading` a file is named once, above its matches."""
        return bool(_ROW.match(line)) or ("heading" in self._line and bool(line) and not self._files.exists(line))

    def _withholds(self, *paths: str, only_names: bool = False) -> bool:
        """Count the first of these files that is hidden. A credential file is not, if the line has `only_names`."""
        reasons = (IGNORED,) if only_names else (IGNORED, CREDENTIAL)
        hidden = next((path for path in paths if self._files.reason(path) in reasons), None)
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
        """Whether the latest line that it holds is hidden. From the first hunk on, every line is."""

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
    has_pattern_option = any(re.match(r"-[ef]\S|--regexp=", word) for word in tool.arguments)
    if _program(tool) not in _SEARCHERS or has_pattern_option:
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
    """The one path that a line of `--stat` or the like names, or both paths of a rename."""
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
