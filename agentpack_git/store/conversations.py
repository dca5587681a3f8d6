"""What is known of each conversation of an agent: one log for a session and its subagents. It never holds a prompt.

The log lies in the git directory that all work trees share, where no commit can plant a link. Hooks run in parallel,
so each only appends a line. `docs/dev/formats.md` lists the entries. Every hook loads this, so it imports little.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from itertools import takewhile
from zlib import crc32

from agentpack_git.store import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Entry = dict[str, Any]

_KEPT_SECONDS = 14 * 24 * 3600
"""How long a log is kept after its last entry. Few conversations are resumed later than that."""
_OPENING_BYTES = 2
"""Reading lines until there are this many bytes gives a log's first entry, which follows one line break."""


class Conversation:
    def __init__(self, common_dir: str, session: str, subagent: str = "") -> None:
        letters = "".join(letter for letter in session if letter.isascii() and letter.isalnum())
        name = f"{letters[-80:]}-{checksum(session):x}"
        self._folder = os.path.join(common_dir, places.TURNS)
        self._path = os.path.join(self._folder, f"{name}.jsonl")
        self._subagent = subagent

    def add(self, kind: str, **fields: object) -> bool:
        """Append an entry, and say whether that worked."""
        try:
            os.makedirs(self._folder, exist_ok=True)
            with open(self._path, "ab", buffering=0) as log:
                # Entries are compared with the times of files, whose clock is coarser than `time.time()`.
                os.utime(self._path)
                entry = {"v": 1, "kind": kind, "time": os.fstat(log.fileno()).st_mtime, "by": self._subagent, **fields}
                log.write(f"\n{json.dumps(entry)}".encode())  # The line break ends whatever a killed writer left.
        except OSError:
            return False
        return True

    def open(self, agent: str, transcript: str, folder: str) -> None:
        """Begin the log with where the agent keeps its transcript, which may be in no usual place."""
        if transcript and not os.path.exists(self._path):
            self.add("transcript", agent=agent, path=transcript, folder=folder)

    def latest(self, kind: str) -> Entry:
        return next((entry for entry in self.newest_first() if entry["kind"] == kind), {})

    def newest_first(self) -> Iterator[Entry]:
        """The entries of the whole session, with those of its subagents."""
        return _newest_first(self._path)

    def in_sight(self, *kinds: str) -> list[Entry]:
        """The entries of these kinds that this agent or subagent made since its last compaction, newest first."""
        own = (entry for entry in self.newest_first() if entry["by"] == self._subagent)
        return [
            entry for entry in takewhile(lambda entry: entry["kind"] != "compaction", own) if entry["kind"] in kinds
        ]

    def entries_of_others(self, common_dir: str, since: float) -> list[Entry]:
        """What the other sessions in a repository have done from the time `since` on."""
        logs = (log.path for log in _logs(os.path.join(common_dir, places.TURNS)) if log.path != self._path)
        return [entry for log in logs for entry in takewhile(lambda entry: entry["time"] >= since, _newest_first(log))]

    def forget_old_ones(self, root: str) -> None:
        """Delete the logs that have expired, and what the first release kept of conversations in this work tree."""
        for folder in (self._folder, os.path.join(root, places.STATE, places.CONVERSATIONS)):
            for log in _logs(folder):
                try:
                    if time.time() - log.stat().st_mtime > _KEPT_SECONDS:
                        os.unlink(log.path)
                except OSError:  # Another hook has just deleted it.
                    continue


def transcripts(common_dir: str) -> Iterator[tuple[str, str, str]]:
    """The agent, the path and the folder of each transcript that a hook has been told of."""
    for log in _logs(os.path.join(common_dir, places.TURNS)):
        for entry in _newest_first(log.path, _OPENING_BYTES):
            if entry["kind"] == "transcript":
                yield entry["agent"], entry["path"], entry["folder"]


def checksum(text: str) -> int:
    """What a log holds in place of a prompt or a word."""
    return crc32(text.strip().encode(errors="replace"))


def _logs(folder: str) -> list[os.DirEntry[str]]:
    # A commit can put a link at `.agentpack`, and nothing is deleted through that.
    is_real = os.path.isdir(folder) and os.path.realpath(folder) == os.path.normpath(folder)
    return list(os.scandir(folder)) if is_real else []


def _newest_first(path: str, most_bytes: int = -1) -> Iterator[Entry]:
    """Torn lines and entries of other versions are passed over."""
    try:
        with open(path, "rb") as log:
            lines = log.readlines(most_bytes)
    except OSError:
        return
    for line in reversed(lines):
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        if isinstance(entry, dict) and entry.get("v") == 1:
            yield entry
