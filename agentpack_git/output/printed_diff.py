"""The grammar of a diff as Git and `diff -u` print it: the title of a file, its fields, and where a hunk ends."""

import re
from collections.abc import Sequence

from agentpack_git.lazy_regex import lazy
from agentpack_git.text import unquote_path

TITLE = lazy(r"diff (?:--git|--cc|--combined|-\w+(?: -\S+)*) |Index: ")
FIELD = lazy(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index"
    r"|mode|Binary files|GIT binary patch|---|\+\+\+|={60,}) ?(.*)"
)
"""A line between a file's title and its first hunk, as a name and a value."""
HUNK = lazy(r"@@+ ((?:-\d+(?:,\d{1,9})? )+\+\d+(?:,\d{1,9})?) @@+")
COMMIT = lazy(r"(?:commit|From) ([0-9a-f]{10})[0-9a-f]{30}\b")
_RUN_LINES = 200
"""An ordinary hunk is counted this many lines at a time, which is several times quicker than one by one."""


def title_paths(title: str) -> list[str]:
    """The path that a file's title names. For a rename it is each possible path, as a space may be part of either."""
    names = title[found.end() :] if (found := TITLE.match(title)) else ""
    if not title.startswith(("diff --git ", "diff -r", "diff -u", "diff -N")):
        return [unquote_path(names)] if names else []
    old, new = unquote_path(names[: len(names) // 2]), unquote_path(names[len(names) // 2 + 1 :])
    if old == new:
        return [new]
    if old.partition("/")[2] == new.partition("/")[2] != "":
        return [new.partition("/")[2]]
    halves = (half for space in re.finditer(" ", names) for half in (names[: space.start()], names[space.end() :]))
    return [re.sub(r"^\w/", "", unquote_path(half)) for half in halves]


class OpenHunk:
    """A hunk whose lines are being counted against the lengths in its header."""

    def __init__(self, header: re.Match[str], *, by_words: bool = False) -> None:
        self._due = [int(side.partition(",")[2] or 1) for side in header[1].split()]
        """How many lines are still to come, for each parent and then for the result."""
        self.parents = len(self._due) - 1
        self.by_words = by_words
        """A word diff has no signs to count, so its hunk lasts until the next hunk, file or commit."""
        self.added = self.removed = 0

    @property
    def is_complete(self) -> bool:
        return max(self._due) <= 0 and not self.by_words

    def read(self, lines: Sequence[str], at: int) -> int:
        """Count the hunk's lines from `at` on, and return the index of the first line that is not one of them."""
        while at < len(lines) and not self.is_complete:
            if self.by_words:
                taken = self._count_words(lines[at])
            elif lines[at].startswith("\\"):  # "\ No newline at end of file"
                taken = 1
            elif self.parents == 1:
                taken = self._count_run(lines[at : at + min(max(self._due), _RUN_LINES)])
            else:
                taken = self._count_merged(lines[at])
            if not taken:
                break
            at += taken
        return at

    def _count_words(self, line: str) -> int:
        if HUNK.match(line) or TITLE.match(line) or line.startswith("commit "):
            return 0
        self.added += int("{+" in line)
        self.removed += int("[-" in line)
        return 1

    def _count_run(self, lines: Sequence[str]) -> int:
        """Count these lines up to the first that has no sign."""
        signs = "".join([line[:1] or " " for line in lines])
        signs = signs[: len(signs) - len(signs.lstrip(" +-"))]
        added, removed = signs.count("+"), signs.count("-")
        self.added += added
        self.removed += removed
        self._due = [self._due[0] - (len(signs) - added), self._due[1] - (len(signs) - removed)]
        return len(signs)

    def _count_merged(self, line: str) -> int:
        """In the diff of a merge, a line has a sign for each parent."""
        signs = line[: self.parents].ljust(self.parents)
        if signs.strip(" +-"):
            return 0
        is_removed = "-" in signs
        for side, sign in enumerate(f"{signs} "):
            if sign == ("-" if is_removed else " "):
                self._due[side] -= 1
        self.added += int("+" in signs)
        self.removed += int(is_removed)
        return 1
