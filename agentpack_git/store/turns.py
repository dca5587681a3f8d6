"""What the hooks know of each conversation's present turn: from a prompt until the agent stops.

It is read at every event, so it is a few small files, and this module imports nothing that is slow to load. They lie
in the git directory, where no commit can plant a link. If they cannot be written, they read as absent.
"""

import os
import time

from agentpack_git.store import places

STARTED, EDITED, REFUSED, STOPPED = "started", "edited", "refused", "stopped"
PROMPT_MARK = "prompt:"

_VERSION = "v1"
_LIFETIME = 14 * 24 * 3600


class AgentTurn:
    def __init__(self, git_dir: str, session: str) -> None:
        name = "".join(letter for letter in session if letter.isascii() and letter.isalnum())[-80:] or "unnamed"
        self._folder = os.path.join(git_dir, places.TURNS)
        self._path = os.path.join(self._folder, name)
        self.stage, self.head, self.since = "", "", 0.0
        """How far the turn has come, the commit that it began on, and when that stage was reached."""
        words = _read(self._path)
        if len(words) == 2:
            self.stage, self.head = words
            self.since = os.stat(self._path).st_mtime

    def reach(self, stage: str, head: str) -> bool:
        """Whether it could be kept."""
        if stage == STARTED and not self.stage:
            _write(f"{self._path}.began", [])
        return _write(self._path, [stage, head])

    def conversation_began(self) -> float:
        """When its first prompt came, by the clock that dates files; 0 if that is not known."""
        path = f"{self._path}.began"
        return os.stat(path).st_mtime if os.path.exists(path) else 0.0

    def told(self) -> list[str]:
        """The ids of the lessons that the conversation has been given, and a mark for each prompt that got a pack."""
        return _read(f"{self._path}.told")

    def keep_told(self, ids: list[str]) -> bool:
        return _write(f"{self._path}.told", ids)

    def ground(self) -> list[str]:
        """Checksums of the words in the code that the conversation has been given."""
        return _read(f"{self._path}.ground")

    def keep_ground(self, checksums: list[str]) -> None:
        _write(f"{self._path}.ground", checksums)

    def watched(self, stamp: str) -> dict[str, list[str]]:
        """For each file that was looked at under this `stamp`, a mark of each passage whose facts are not told yet."""
        items = _read(f"{self._path}.watched")
        pairs = zip(items[1::2], items[2::2], strict=False) if items[:1] == [stamp] else ()
        return {path: marks.split() for path, marks in pairs}

    def keep_watched(self, stamp: str, watched: dict[str, list[str]]) -> None:
        items = [item for path, marks in watched.items() for item in (path, " ".join(marks))]
        _write(f"{self._path}.watched", [stamp, *items])

    def forget_what_was_seen(self) -> None:
        """After a compaction, the facts and the code have left the model's sight."""
        self.keep_told([item for item in self.told() if item.startswith(PROMPT_MARK)])
        self.keep_ground([])
        self.keep_watched("", {})

    def cited_paths(self, stamp: str) -> list[str] | None:
        """The files that facts are about, for all conversations. None unless they were listed under this `stamp`."""
        lines = _read(os.path.join(self._folder, ".cited"))
        return lines[1:] if lines[:1] == [stamp] else None

    def keep_cited_paths(self, stamp: str, paths: list[str]) -> None:
        _write(os.path.join(self._folder, ".cited"), [stamp, *paths])

    def forget_old_conversations(self) -> None:
        try:
            for entry in os.scandir(self._folder):
                if time.time() - entry.stat().st_mtime > _LIFETIME:
                    os.unlink(entry.path)
        except OSError:
            return


def _read(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            items = os.fsdecode(file.read()).split("\0")
    except OSError:
        return []
    # The version comes last, so a file that is half written reads as absent too.
    return items[:-1] if items[-1] == _VERSION else []


def _write(path: str, items: list[str]) -> bool:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(os.fsencode("\0".join((*items, _VERSION))))
    except OSError:
        return False
    return True
