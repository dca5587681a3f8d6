"""The digest for rg, grep and git grep: matches by file, with line numbers and true counts."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from agentpack_git.lazy_regex import lazy
from agentpack_git.output.detection import HEADED_MATCH, NUMBERED_MATCH, PLAIN_MATCH, search_style
from agentpack_git.output.fragments import Draft, Fragment, Rank, SummaryRequest, clip
from agentpack_git.output.lines import LineBlock, plain_lines
from agentpack_git.output.log_digest import StrayLines
from agentpack_git.redact import MASK, is_credential_file
from agentpack_git.store.state import parse_object
from agentpack_git.text import counted

_MAX_FILES, _NAMED_FILES, _DETAILED_FILES = 2000, 300, 60
"""How many files are held, how many are always named, and how many of those are shown with their matches."""
_TEXTS, _NUMBERS = 50, 30
"""For each file, how many matches are held, and how many that are not shown are given by their line numbers."""
_ALLOWANCE, _MATCH_CHARACTERS = 2500, 90
"""Without a budget the files share this many characters for their matches, of which one takes about 90."""
_BINARY = lazy(r"Binary file (.*) matches$|(?:grep: )?(.*): binary file matches")
_COMPLAINT = lazy(r"(?:rg|[ef]?grep|ag|fatal|error): ")
_CONTEXT = lazy(r"--$|\d+[-=]|(?:[A-Za-z]:)?[^:]*?\S[-=]\d+[-=]")
_UNNAMED = "(one file)"


@dataclass
class _File:
    count: int = 0
    samples: list[tuple[str, str]] = field(default_factory=list)
    """Its first matches, each as its line number, if that is known, and its text."""


class SearchDigest:
    def __init__(self) -> None:
        self._stray = StrayLines()
        self._files: dict[str, _File] = {}
        self._style = self._path = self._heading = ""
        self._file = _File()
        self._matches = self._more_files = 0

    def take(self, block: LineBlock) -> None:
        lines = plain_lines(block.data)
        self._style = self._style or search_style(lines, asked=True)
        read = {"numbered": self._numbered, "headed": self._headed, "json": self._json}.get(self._style, self._plain)
        for number, line in enumerate(lines, block.first):
            if not line:
                self._heading = ""
            elif "inary file" in line and (binary := _BINARY.match(line)):
                self._add(binary[1] or binary[2], "", "binary file matches")
            elif _COMPLAINT.match(line) or not read(line):
                self._stray.add(number, line)

    def _numbered(self, line: str) -> bool:
        if line.startswith(f"{self._path}:") and (row := HEADED_MATCH.match(line, len(self._path) + 1)):
            self._add(self._path, row[1], line[row.end() :])  # The usual case, which is several times quicker.
            return True
        found = NUMBERED_MATCH.match(line)
        # Context has dashes where a match has colons, but its text may hold `12:30:` as well.
        if found and (found[1] == self._path or not _is_context(found[1], self._path)):
            self._add(found[1], found[2], line[found.end() :])
            return True
        return bool(_CONTEXT.match(line))

    def _headed(self, line: str) -> bool:
        if found := HEADED_MATCH.match(line):
            self._add(self._heading or _UNNAMED, found[1], line[found.end() :])
        elif not re.match(r"--$|\d+[-=]", line):
            if ": " in line or line.count(" ") > 3:
                return False
            self._heading = line
        return True

    def _plain(self, line: str) -> bool:
        found = PLAIN_MATCH.match(line)
        if not found:
            return line == "--" or bool(re.match(r"\S+\.\w+-", line)) or line.startswith(f"{self._path}-")
        if found[1] != self._path and _is_plain_context(found[1], self._path):
            return True
        if self._style != "counts":
            self._add(found[1], "", line[found.end() :])
        elif (count := line[found.end() :][:12]).isdecimal() and int(count):
            self._add(found[1], "", "", int(count))
        return True

    def _json(self, line: str) -> bool:
        if line.startswith('{"type":"match"'):
            match parse_object(line):
                case {"data": {"path": {"text": str(path)}, "lines": {"text": str(text)}, "line_number": number}}:
                    self._add(path, str(number or ""), text.partition("\n")[0])
                case _:  # The record was squeezed, or the match is not UTF-8.
                    self._add(self._path or _UNNAMED, "", "")
        return line.startswith('{"')

    def _add(self, path: str, number: str, text: str, count: int = 1) -> None:
        if path != self._path:
            self._path, self._file = path, self._files.get(path) or _File()
            if len(self._files) < _MAX_FILES:
                self._files[path] = self._file
            elif path not in self._files:
                self._more_files += 1
        file = self._file
        file.count += count
        self._matches += count
        if len(file.samples) < (_TEXTS if len(self._files) <= _DETAILED_FILES else 3):
            file.samples.append((number, text))

    def draft(self, request: SummaryRequest) -> Draft:
        files = self._files
        header = f"{counted(self._matches, 'match')} in {counted(len(files) + self._more_files, 'file')}"
        fragments = [Fragment(f"\n{header}", Rank.HEADER)]
        # Text is shared out evenly, and the other matches are given by line number.
        allowance = request.max_tokens * 3 if request.max_tokens else _ALLOWANCE
        share = max(allowance // (_MATCH_CHARACTERS * len(files) or 1), 1)
        columns = all(HEADED_MATCH.match(text) for file in files.values() for number, text in file.samples if number)
        columns &= self._style in ("numbered", "headed")
        for place, (path, file) in enumerate(files.items()):
            rank = Rank.ESSENTIAL if place < _NAMED_FILES else Rank.EXTRA
            fragments.append(Fragment(f"\n{path} ({file.count})", rank, "file"))
            matches = _matches(path, file, share, columns=columns)
            if place >= _DETAILED_FILES:
                matches = [replace(match, rank=Rank.EXTRA, turn=match.turn + 1) for match in matches]
            fragments += matches
        return self._stray.complete(Draft("search", fragments, allowance, Counter(file=self._more_files)), request)


def _matches(path: str, file: _File, most: int, *, columns: bool) -> list[Fragment]:
    """The text of the first matches, and the line numbers of more. `columns`: each text begins with its column."""
    fragments = []
    shown = [(number, text) for number, text in file.samples[:most] if text.strip()]
    for position, (number, text) in enumerate(shown):
        text = text.partition(":")[2] if columns and number else text
        text = MASK if is_credential_file(path.replace("\\", "/")) else clip(text.strip(), 160)
        rank = Rank.PLACE if position else Rank.IMPORTANT
        fragments.append(Fragment(f"\n  {number}: {text}" if number else f"\n  {text}", rank))
    if numbers := [number for number, _ in file.samples[len(shown) :] if number][:_NUMBERS]:
        more = file.count - len(shown) - len(numbers)
        text = f"\n  also {', '.join(numbers)}" + (f" and {more} more" if more else "")
        fragments.append(Fragment(text, Rank.PLACE, turn=1))
    return fragments


def _is_plain_context(path: str, previous: str) -> bool:
    """Whether what looked like a path is really `path-text`, and no name with a dash in it."""
    dashed = re.search(r"\w\.[a-z]\w*-", path) or (previous and path.startswith(f"{previous}-"))
    return bool(dashed) and not re.fullmatch(r"[\w./\\@+-]+[./]\w+", path)


def _is_context(path: str, previous: str) -> bool:
    """Whether what looked like a path is really `path-12-text`."""
    return bool(
        re.search(r"\.\w+[-=]\d+[-=]", path) or (previous and re.match(r"[-=]\d+[-=]", path.removeprefix(previous)))
    )
