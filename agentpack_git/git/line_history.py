"""The history of some lines of a file, from `git log -L`, and where `git blame` says that lines came from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.git import commits
from agentpack_git.git.commits import Commit
from agentpack_git.git.repo import Repo
from agentpack_git.text import unquote_path

Span = tuple[int, int]

_MARK = b"\x01\x02\x03"
"""The bytes that are printed around each header. A NUL would not do, as UTF-16 text is full of them."""
_FORMAT = f"--format=%x01%x02%x03{commits.FORMAT}%x01%x02%x03"
_NEW_PATH = re.compile(rb"\n\+\+\+ ([^\n]*)")
_HUNK = re.compile(rb"\n@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_ADDED, _REMOVED = re.compile(rb"\n\+([^\n]*)"), re.compile(rb"\n-([^\n]*)")
_BLAMED = re.compile(rb"(?m)^([0-9a-f]{40}) (\d+) \d+(?: \d+)?\n((?:[^\t][^\n]*\n)*)\t([^\n]*)")
_BLAMED_RUN = re.compile(rb"(?m)^([0-9a-f]{40}) \d+ (\d+) (\d+)$")
_LEAST_MOVED = 15
"""The letters and digits that a line needs to count as moved. Git's default of 40 misses a short function."""


class LineChange(NamedTuple):
    """What one commit did to the lines."""

    commit: Commit
    path: str
    spans: tuple[Span, ...]
    """Where the lines were in `path` after the commit."""
    added: list[str]
    removed: list[str]


class Origin(NamedTuple):
    """Where a line stood before a commit."""

    path: str
    number: int
    text: str


def of_lines(repo: Repo, tip: str, path: str, spans: Sequence[Span]) -> list[LineChange] | None:
    """The changes to some lines, newest first and through renames. None if a partial clone lacks the old blobs."""
    return _log(repo, *(f"-L{start},{end}:{path}" for start, end in spans), tip)


def of_file(repo: Repo, tip: str, path: str) -> list[LineChange] | None:
    return _log(repo, "--follow", "--patch", "--unified=0", tip, "--", f":(literal){path}")


def touching(repo: Repo, tip: str, path: str) -> list[LineChange]:
    """The commits that changed a file, with no lines. No blob is read."""
    return _log(repo, "--no-merges", tip, "--", f":(literal){path}") or []


def origins(repo: Repo, change: LineChange) -> list[Origin]:
    """Those of the lines that the commit did not write, in whichever of its files they stood before."""
    commit = change.commit
    ranges = (f"-L{start},{end}" for start, end in change.spans)
    flags = ("--line-porcelain", "-w", f"-M{_LEAST_MOVED}", f"-C{_LEAST_MOVED}", *ranges)
    output = repo.attempt("blame", *flags, commit.oid, f"^{commit.parents[0]}", "--", change.path).stdout
    found = []
    for oid, number, headers, text in _BLAMED.findall(output):
        if oid.decode() != commit.oid:
            path = system.fsdecode(headers.rpartition(b"\nfilename ")[2].partition(b"\n")[0])
            found.append(Origin(unquote_path(path), int(number), _text(text)))
    return found


def last_writers(repo: Repo, tip: str, path: str, spans: Sequence[Span], since: int) -> dict[Commit, list[Span]] | None:
    """The commits after the time `since` that last wrote any of these lines, each with its runs. None if Git fails."""
    ranges = (f"-L{start},{end}" for start, end in spans)
    done = repo.attempt("blame", "--incremental", f"--max-age={max(since, 0)}", *ranges, tip, "--", path)
    if done.returncode:
        return None
    runs: dict[str, list[Span]] = {}
    for oid, start, count in _BLAMED_RUN.findall(done.stdout):
        runs.setdefault(oid.decode(), []).append((int(start), int(start) + int(count) - 1))
    return {commit: runs[commit.oid] for commit in commits.skim(repo, list(runs)) if commit.time > since}


def _log(repo: Repo, *arguments: str) -> list[LineChange] | None:
    done = repo.attempt("log", _FORMAT, *arguments)
    if done.returncode:
        return None
    parts = re.split(_MARK + rb"([0-9a-f]{40} .*?)" + _MARK, done.stdout, flags=re.DOTALL)
    return [_change(header, patch) for header, patch in zip(parts[1::2], parts[2::2], strict=True)]


def _change(header: bytes, patch: bytes) -> LineChange:
    named = _NEW_PATH.search(patch)
    path = unquote_path(system.fsdecode(named[1]).removesuffix("\t")).removeprefix("b/") if named else ""
    hunks = patch[named.end() :] if named else b""
    sizes = ((int(start), int(count or 1)) for start, count in _HUNK.findall(hunks))
    return LineChange(
        commits.from_header(header.decode(errors="replace")),
        path,
        tuple((start, start + count - 1) for start, count in sizes if count),
        list(map(_text, _ADDED.findall(hunks))),
        list(map(_text, _REMOVED.findall(hunks))),
    )


def _text(line: bytes) -> str:
    return line.replace(b"\0", b"").decode(errors="replace")
