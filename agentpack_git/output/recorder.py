"""Hands a command's output to the summariser and, in a repository, to the raw log."""

from pathlib import Path

from agentpack_git import system
from agentpack_git.git.repo import Repo
from agentpack_git.output.hidden_filter import HiddenFilter
from agentpack_git.output.summariser import Summariser, Summary
from agentpack_git.store.check_log import RawLog
from agentpack_git.store.state import State


class Recorder:
    def __init__(self, repo: Repo | None, summariser: Summariser, cwd: Path, command: str = "") -> None:
        self._summariser, self._cwd = summariser, cwd
        self._filter = HiddenFilter(repo, cwd, command, self._keep)
        self.write = self._filter.feed
        self._log = RawLog(State(repo.root)) if repo else None

    @property
    def path(self) -> Path | None:
        """Where the raw log is, if there is one."""
        return self._log.path if self._log else None

    def close(self) -> None:
        self._filter.close()
        if self._log:
            self._log.close()

    def summary(
        self, *, source: str = "", status: int | None = None, ending: str = "", max_bytes: int | None = None
    ) -> Summary:
        """Call this after `close`. Without a raw log, the last line points to `source`."""
        return self._summariser.finish(self._pointer() or source, status, ending, self._filter.note, max_bytes)

    def _keep(self, data: bytes) -> None:
        if self._log:
            self._log.write(data)
        self._summariser.feed(data)

    def _pointer(self) -> str:
        if not self._log or not self._log.path:
            return ""
        gap = f", which lacks {self._log.dropped / 1e6:.0f} MB of the middle" if self._log.dropped else ""
        return system.relative_path(self._log.path, self._cwd) + gap
