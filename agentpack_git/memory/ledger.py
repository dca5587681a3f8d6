"""Records in `refs/notes/agentpack/`, one JSON object a line.

What cannot be noted now, as in a read-only git directory, waits in `.agentpack/` and is read as if it were noted.
"""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from agentpack_git import system
from agentpack_git.errors import GitError, StateError
from agentpack_git.git import notes
from agentpack_git.git.repo import Repo
from agentpack_git.git.trees import EMPTY_TREE
from agentpack_git.redact.nested import masked
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.state import State, parse_object
from agentpack_git.text import can_name_a_file

T = TypeVar("T")

PREFIX = places.NOTES
TOPICS = PACKS, LESSONS, LOOPS, HANDOFFS, CONVERSATIONS = "packs", "lessons", "loops", "handoffs", "conversations"

_NO_LIMIT = 1 << 40
_PATH_FIELDS = frozenset({"paths", "blobs", "held", "missed", "retrieved", "files", "read", "edited"})
_LONGEST_PATH = 4096


def encode(record: object) -> bytes:
    plain = masked(dump(record), record=True)
    line = json.dumps(plain, ensure_ascii=False)
    return (line if line.isprintable() else json.dumps(plain)).encode()


def parse(line: bytes) -> dict[str, Any] | None:
    """A line's record, or None if it is damaged. Anyone can write notes, so paths and numbers are checked here."""
    record = parse_object(line.decode(errors="replace"))
    if record is None:
        return None
    for key, value in record.items():
        if key in _PATH_FIELDS and isinstance(value, list | dict) and not all(map(_is_path, value)):
            return None
        if isinstance(value, int) and abs(value) >= 1 << 63:
            return None
    return record


def _is_path(value: object) -> bool:
    if not isinstance(value, str) or len(value) > _LONGEST_PATH or not can_name_a_file(value):
        return False
    return not {"", ".", ".."}.intersection(value.split("/"))


def decode(kind: type[T], lines: Iterable[bytes]) -> list[T]:
    """The records of one kind. Damaged lines and other versions are passed over."""
    return [record for line in lines if (record := load(kind, parse(line)))]


def time_after(earlier: Iterable[float]) -> float:
    """The time for a line that is to count in place of earlier ones, even those of a clone whose clock is ahead."""
    return round(max(time.time(), max(earlier, default=0) + 0.001), 3)


def tip(repo: Repo, topic: str) -> str | None:
    return repo.object_id(f"{PREFIX}{topic}^{{commit}}")


def has_any(repo: Repo, topic: str) -> bool:
    return bool(tip(repo, topic) or waiting(repo, topic))


def read(repo: Repo, topic: str, commits: Iterable[str] | None = None) -> dict[str, list[bytes]]:
    """The lines on `commits`, or on all."""
    wanted = None if commits is None else set(commits)
    found = notes.read(repo, tip(repo, topic), wanted)
    for commit, lines in waiting(repo, topic).items():
        if wanted is None or commit in wanted:
            found[commit] = list(dict.fromkeys((*found.get(commit, ()), *lines)))
    return found


def latest(repo: Repo, topic: str, writes: int) -> dict[str, list[bytes]]:
    """The notes that the last so many writes have changed. Their commits may be on any branch, or squashed since."""
    newest = tip(repo, topic)
    return notes.written(repo, repo.object_id(f"{newest}~{writes}") or EMPTY_TREE, newest) if newest else {}


def write(repo: Repo, topic: str, lines: notes.Lines) -> str:
    """Note `lines`. Returns "", or the reason why they have to wait."""
    if not any(lines.values()):
        return ""
    try:
        if not repo.is_writable():
            raise GitError("the git directory is read-only")
        notes.append(repo, PREFIX + topic, lines)
    except GitError as error:
        state = State(repo.root)
        with state.lock("notes"):
            kept = {commit: list(map(system.fsdecode, note)) for commit, note in lines.items()}
            state.append_log(places.WAITING_NOTES, {"v": 1, "topic": topic, "lines": kept}, _NO_LIMIT)
        return error.message
    flush(repo)
    return ""


def flush(repo: Repo) -> None:
    """Note what has been waiting, if that is possible now."""
    state = State(repo.root)
    if state.path(places.WAITING_NOTES).exists() and repo.is_writable():
        with suppress(GitError, StateError), state.lock("notes"):
            for topic in TOPICS:
                if lines := waiting(repo, topic):
                    notes.append(repo, PREFIX + topic, lines)
            state.remove(places.WAITING_NOTES)


def waiting(repo: Repo, topic: str) -> dict[str, list[bytes]]:
    found: dict[str, list[bytes]] = {}
    for entry in State(repo.root).read_log(places.WAITING_NOTES):
        if entry.get("v") == 1 and entry.get("topic") == topic and isinstance(entry.get("lines"), dict):
            for commit, lines in entry["lines"].items():
                if notes.is_commit_id(commit) and isinstance(lines, list):
                    found.setdefault(commit, []).extend(system.fsencode(str(line)) for line in lines)
    return found
