"""The digest for diffs: every file with its counts, and the hunks that matter.

unidiff reads a whole patch into memory, rejects a cut-off or word diff, sees no hunks in a conflict diff and misreads
quoted or unprefixed paths. So the stream is split and counted here, and unidiff gets the ordinary hunks that are kept.
"""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cached_property

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from agentpack_git.git import objects, worktree
from agentpack_git.git.diff import Hunk
from agentpack_git.git.repo import Repo
from agentpack_git.index import kinds, notebooks
from agentpack_git.lazy_regex import lazy
from agentpack_git.output import hunk_choice, printed_diff
from agentpack_git.output.detection import GRAPH_COMMIT
from agentpack_git.output.fragments import Draft, Fragment, Rank, SummaryRequest, clip
from agentpack_git.output.lines import BLOCK_BYTES, LineBlock, plain_lines
from agentpack_git.output.log_digest import StrayLines
from agentpack_git.redact import is_credential_file
from agentpack_git.text import counted, decode, quote_path, unquote_path
from agentpack_git.tokens import counter

DEFAULT_HUNK_TOKENS = 1200
"""Without a budget the hunks get this many tokens, which is enough for a small change in full."""
_MAX_FILES, _MAX_HUNKS, _MAX_STORED = 3000, 3000, 2 << 20
"""The most files, hunks and characters of hunks that are held, so that memory is bounded. The rest is only counted."""
_LONG_HUNK, _HEAD_LINES = 200, 30
"""A hunk of more than 200 lines is mostly a new or generated file, so only its first 30 lines are shown."""

_SHORT_COMMIT = lazy(r"([0-9a-f]{7,12}) (\S.*)")
_STAT = lazy(r" (\S.*?) +\| +(\d+|Bin|Unmerged).*|(?:\d+|-)\t(?:\d+|-)\t.+|(?::\d{6} [\w .]+ )?[ACDMRTU]\d*\t.+")
_GRAPH = lazy(r"([*|\\/ ]* )(?:diff --git |(?:commit )?[0-9a-f]{7,40}\b)")
_NOTICE = lazy(r"Only in |Binary files .* differ$|Submodule |\* Unmerged path ")
_BINARY_DATA = lazy(r"\S+|(?:literal|delta) \d+")
_TRAILING = lazy(r"\\ |-- ?$|\d+\.\d+\.\d+\S*$")  # Git's remark on a line end, or a mail's signature.
_WORD_CHANGE = lazy(r"\[-.*-\]|\{\+.*\+\}")
_NOT_WRITTEN_BY_HAND = kinds.LAST - {kinds.AGENT}
_MAX_NOTEBOOKS = 50
"""This many notebooks are read from the repository, which is slow. Any others are read from their hunks."""


@dataclass
class _File:
    title: str
    commit: str
    fields: dict[str, str] = field(default_factory=dict)
    added: int = 0
    removed: int = 0
    hunk_count: int = 0
    cut_off: bool = False
    hunks: list[list[str]] = field(default_factory=list)

    @property
    def is_notebook(self) -> bool:
        return notebooks.is_notebook(self.paths[1])

    def read_as_cells(self, repo: Repo | None) -> None:
        found = _cell_hunks(repo, self.paths[1], self.fields.get("index", "")) if repo else None
        if found is None:
            found = [hunk for hunk in self.hunks if any(line.startswith(("+", "-")) for line in hunk[1:])]
        signs = Counter(line[:1] for hunk in found for line in hunk[1:])
        self.hunks, self.hunk_count = found, len(found)
        self.added, self.removed = signs["+"], signs["-"]

    @cached_property
    def paths(self) -> tuple[str, str]:
        """The old and the new path. The answer is kept, so ask only once the file's fields have been read."""
        fields = self.fields
        for verb in ("rename", "copy"):
            if f"{verb} to" in fields:
                return unquote_path(fields.get(f"{verb} from", "")), unquote_path(fields[f"{verb} to"])
        if len(titled := printed_diff.title_paths(self.title)) == 1:
            return titled[0], titled[0]
        old, new = (unquote_path(fields.get(side, "").partition("\t")[0]) for side in ("---", "+++"))
        if titled and not new:
            return titled[0], titled[-1]
        if old == "/dev/null":
            old = new
        elif new == "/dev/null":
            new = old
        if old != new and old.partition("/")[2] == new.partition("/")[2] != "":
            return (new.partition("/")[2],) * 2
        return old, new

    def heading(self) -> str:
        counts = f" +{self.added} -{self.removed}" if self.hunk_count else ""
        notes = self._notes()
        return quote_path(self.paths[1]) + counts + (f" ({', '.join(notes)})" if notes else "")

    def _notes(self) -> list[str]:
        fields, notes = self.fields, []
        if "new file mode" in fields or fields.get("---", "").startswith("/dev/null"):
            mode = fields.get("new file mode", "100644")
            notes.append("new" if mode == "100644" else f"new, mode {mode}")
        if "deleted file mode" in fields or fields.get("+++", "").startswith("/dev/null"):
            notes.append("deleted")
        if "rename to" in fields or "copy to" in fields:
            notes.append(f"{'renamed' if 'rename to' in fields else 'copied'} from {quote_path(self.paths[0])}")
        if "new mode" in fields:
            notes.append(f"mode {fields.get('old mode')} -> {fields['new mode']}")
        if "Binary files" in fields or "GIT binary patch" in fields:
            notes.append("binary")
        if self.title.startswith(("diff --cc", "diff --combined")):
            # The result of an unresolved merge has no id yet.
            notes.append("conflict" if fields.get("index", "").endswith("0" * 7) else "merge")
        if self.is_notebook and "---" in fields:
            notes.append("cells, without outputs" if self.hunk_count else "no change to a cell's source was found")
        if self.cut_off:
            notes.append("cut off")
        return notes


class DiffDigest:
    def __init__(self) -> None:
        self._stray = StrayLines()
        self._files: list[_File] = []
        self._file: _File | None = None
        self._totals: Counter[str] = Counter()
        self._notices: list[str] = []
        self._stats: list[str] = []
        self._stat_totals: deque[str] = deque(maxlen=2)
        self._commit = ""
        self._in_message = False
        self._words = False
        """Whether it is a word diff, whose lines have no signs."""
        self._graph = 0
        """The width of what `git log --graph` draws before each line."""
        self._hunk: list[str] = []
        self._open_hunk: printed_diff.OpenHunk | None = None

    def take(self, block: LineBlock) -> None:
        lines = plain_lines(block.data)
        if self._graph or (block.first == 1 and GRAPH_COMMIT.match(lines[0])):
            lines = list(map(self._ungraphed, lines))
        if block.first == 1:
            self._words = _is_word_diff(lines)
        # A full block may end between the two lines that name a file.
        after_block = "+++ " if len(block.data) > BLOCK_BYTES // 2 else ""
        at = 0
        while at < len(lines):
            if self._open_hunk and self._file:
                at = self._read_hunk(self._file, self._open_hunk, lines, at)
            else:
                following = lines[at + 1] if at + 1 < len(lines) else after_block
                if lines[at] and not self._read_header(lines[at], following):
                    self._stray.add(block.first + at, lines[at])
                at += 1

    def _ungraphed(self, line: str) -> str:
        if (found := _GRAPH.match(line)) and ("*" in found[1][: self._graph + 2] or "diff --git " in found[0]):
            self._graph = len(found[1])
        return line[self._graph :]

    def _read_hunk(self, file: _File, hunk: printed_diff.OpenHunk, lines: list[str], start: int) -> int:
        """Count and store the open hunk's lines, and return the index after them."""
        stop = hunk.read(lines, start)
        if len(self._hunk) <= _LONG_HUNK:
            body = lines[start:stop]
            if file.is_notebook:
                signs = hunk.parents  # In a merge's diff a line has a sign for each parent, of which one is kept.
                body = notebooks.source_lines((line[:signs].strip() or " ")[0] + line[signs:] for line in body)
            self._hunk += body[: _LONG_HUNK + 1]
            self._totals["stored"] += sum(map(len, body[:_LONG_HUNK]))
        if stop < len(lines) or hunk.is_complete:
            self._close_hunk()
        return stop

    def _close_hunk(self) -> None:
        if self._file and (hunk := self._open_hunk):
            self._file.added += hunk.added
            self._file.removed += hunk.removed
            self._file.cut_off |= not (hunk.is_complete or hunk.by_words)
        self._open_hunk = None

    def _read_header(self, line: str, following: str) -> bool:
        """Whether this line, which is in no hunk, is part of the diff."""
        file = self._file
        if file and (hunk := printed_diff.HUNK.match(line)):
            self._begin_hunk(file, hunk)
        elif printed_diff.TITLE.match(line):
            self._open(line)
        elif line.startswith("--- ") and (not file or file.hunk_count) and following.startswith("+++ "):
            self._open("").fields["---"] = line[4:]
        elif file and not file.hunk_count and (found := printed_diff.FIELD.match(line)):
            file.fields[found[1]] = found[2]
        elif commit := printed_diff.COMMIT.match(line):
            self._close()
            self._commit, self._in_message = f"commit {commit[1]} ", True
        elif not self._in_message and _SHORT_COMMIT.match(line):
            self._close()
            self._commit = f"commit {line}"
        else:
            return self._read_between_files(line)
        return True

    def _read_between_files(self, line: str) -> bool:
        if _NOTICE.match(line):
            if len(self._notices) < _MAX_FILES:
                self._notices.append(line)
        elif re.match(r" \d+ files? changed", line):
            self._stat_totals.append(line.strip())
        elif _STAT.fullmatch(line):
            if len(self._stats) < _MAX_FILES:
                self._stats.append(" ".join(line.rstrip("+-").split()))
        elif self._in_message:
            if self._commit.endswith(" ") and line.startswith(("    ", "Subject: ")):
                self._commit += line.removeprefix("Subject: ").strip()
        elif self._file and "GIT binary patch" in self._file.fields:
            return bool(_BINARY_DATA.fullmatch(line) or _TRAILING.match(line))
        else:
            return bool(_TRAILING.match(line))
        return True

    def _begin_hunk(self, file: _File, header: re.Match[str]) -> None:
        self._open_hunk = printed_diff.OpenHunk(header, by_words=self._words)
        self._hunk = [header.string]
        file.hunk_count += 1
        self._totals["hunks"] += 1
        if self._totals["stored"] < _MAX_STORED and self._totals["hunks"] <= _MAX_HUNKS:
            file.hunks.append(self._hunk)

    def _open(self, title: str) -> _File:
        self._close()
        self._file, self._in_message = _File(title, self._commit), False
        self._totals["files"] += 1
        if len(self._files) < _MAX_FILES:
            self._files.append(self._file)
        return self._file

    def _close(self) -> None:
        if self._file:
            self._totals.update(added=self._file.added, removed=self._file.removed)
        self._file = None

    def draft(self, request: SummaryRequest) -> Draft:
        self._close_hunk()
        self._close()
        totals, files = self._totals, self._files
        has_notebooks = self._read_notebooks(request.repo)
        header = f"diff: {counted(totals['files'], 'file')}, +{totals['added']} -{totals['removed']}"
        if not files:  # There is only `--stat` or the like, whose total can lead if there is just one.
            header = f"diff: {self._stat_totals[0]}" if len(self._stat_totals) == 1 else "diff:"
        headings = [file.heading() for file in files]
        budget = DEFAULT_HUNK_TOKENS
        if request.max_tokens:
            budget = request.max_tokens - counter().count("\n".join(headings)) - 8 * len(files) - 50
        chosen = self._choose(budget)
        fragments, commit = [Fragment(f"\n{header}", Rank.HEADER)], ""
        for file, heading, texts in zip(files, headings, chosen, strict=True):
            if file.commit != commit:
                fragments.append(Fragment(f"\n{clip(commit := file.commit)}", Rank.ESSENTIAL))
            fragments.append(Fragment(f"\n{heading}", Rank.ESSENTIAL, "file"))
            fragments += (Fragment(f"\n{text}", Rank.DETAIL, "hunk") for text in texts)
            if texts and len(texts) < file.hunk_count:
                fragments.append(Fragment(f"\n[{counted(file.hunk_count - len(texts), 'more hunk')}]", Rank.DETAIL))
        fragments += (
            Fragment(f"\n{clip(line)}", Rank.IMPORTANT, "file")
            for line in self._notices + ([] if files else self._stats)
        )
        missing = Counter(file=totals["files"] - len(files), hunk=totals["hunks"] - sum(map(len, chosen)))
        return self._stray.complete(Draft("diff", fragments, missing=missing, replaces_input=has_notebooks), request)

    def _read_notebooks(self, repo: Repo | None) -> bool:
        """Put the changes to their cells in place of their hunks, and return whether there are any."""
        found = [file for file in self._files if file.is_notebook and file.hunk_count]
        for place, file in enumerate(found):
            self._totals.update(added=-file.added, removed=-file.removed, hunks=-file.hunk_count)
            file.read_as_cells(repo if place < _MAX_NOTEBOOKS else None)
            self._totals.update(added=file.added, removed=file.removed, hunks=file.hunk_count)
        return bool(found)

    def _choose(self, budget: int) -> list[list[str]]:
        """For each file, the text of the hunks to show."""
        candidates: list[tuple[int, Hunk, str]] = []
        relevances = []
        for index, file in enumerate(self._files):
            path = file.paths[1]
            dull = kinds.by_path(path) in _NOT_WRITTEN_BY_HAND or "deleted file mode" in file.fields
            for lines in [] if is_credential_file(path) else file.hunks:
                long = len(lines) > _LONG_HUNK
                if long:
                    lines = [*lines[:_HEAD_LINES], "[the rest of this long hunk is cut]"]
                lines = list(map(clip, lines))
                conflict = any(line.lstrip("+- ").startswith("<<<<<<< ") for line in lines)
                relevances.append((2 if conflict else 0) - (2 if dull else 0) - (1 if long else 0))
                candidates.append((index, _parsed(lines), "\n".join(lines)))
        kept = hunk_choice.select([hunk for _, hunk, _ in candidates], relevances, budget, counter().count)
        chosen: list[list[str]] = [[] for _ in self._files]
        for index, _, text in (candidates[at] for at in kept):
            chosen[index].append(text)
        return chosen


def _is_word_diff(lines: list[str]) -> bool:
    if any(line[:1] not in "+-@ " and _WORD_CHANGE.search(line) for line in lines[:500]):
        return True
    return any("+}" in line for line in lines) and not any(re.match(r"[-+](?![-+]{2} )", line) for line in lines)


def _parsed(lines: list[str]) -> Hunk:
    try:
        ((hunk,),) = PatchSet(f"{line or ' '}\n" for line in ("--- a", "+++ b", *lines))
    except (UnidiffParseError, ValueError):
        return Hunk(0, 0, 0, 0, "", tuple(lines[1:]))
    ranges = (hunk.source_start, hunk.source_length, hunk.target_start, hunk.target_length)
    return Hunk(*ranges, hunk.section_header, tuple(lines[1:]))


_MAX_NOTEBOOK_BYTES = 32 << 20
"""A larger notebook is read from its hunks, as parsing it would take too much memory."""
_BLOB_IDS = lazy(r"([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})")


def _cell_hunks(repo: Repo, path: str, index_field: str) -> list[list[str]] | None:
    """The lines of each hunk, from the two versions that a diff's `index` line names. None if one cannot be read."""
    if not (ids := _BLOB_IDS.match(index_field)):
        return None
    texts = []
    for blob in ids.groups():
        data = _notebook_version(repo, path, blob) if blob.strip("0") else b""
        if data is None:
            return None
        raw = decode(data)
        texts.append(notebooks.cells_text(raw))
        if raw and texts[-1] == raw:  # It is no notebook, or has a conflict in it.
            return None
    return [hunk.text.split("\n") for hunk in notebooks.hunks(texts[0], texts[1])]


def _notebook_version(repo: Repo, path: str, blob: str) -> bytes | None:
    """The bytes whose blob id begins with `blob`: an object's, or the work tree's if they are not stored yet."""
    if (stored := objects.read_blob(repo, blob)) is not None:
        return stored if len(stored) <= _MAX_NOTEBOOK_BYTES else None
    if not (repo.root / path).resolve().is_relative_to(repo.root) or not (file := worktree.open_file(repo, path)):
        return None
    with file:
        data = file.read(_MAX_NOTEBOOK_BYTES)
    return data if objects.blob_id(data).startswith(blob) else None
