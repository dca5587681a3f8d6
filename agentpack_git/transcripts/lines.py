"""Reading a transcript of JSON lines, which may be huge, torn, or written by a later release of its agent."""

from __future__ import annotations

import json
import os
import stat

from agentpack_git import system
from agentpack_git.transcripts.transcript import Transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import BinaryIO

    from agentpack_git.transcripts.transcript import Json

_LONGEST_LINE = 32 << 20
"""Bytes. A longer line is skipped rather than held in memory."""
_BUFFER = 64 << 10
"""Bytes. This much stays in the processor's cache, and reads a long file twice as fast as a megabyte does."""
_HEAD = 1000
"""The bytes at the start of a line that are enough to tell what kind of entry it is."""
UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
"""What an entry of an unknown shape raises in a reader. Such an entry is skipped."""


class Reader:
    """Fills a transcript from one agent's entries."""

    agent = ""
    marks: tuple[bytes, ...] = ()
    """An entry that may hold the user's words, a plan or a list of todos has one of these near its start."""

    def __init__(self, id: str) -> None:
        self.transcript = Transcript(self.agent, id)

    def add(self, entry: Json) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last entry."""

    def is_telling(self, line: bytes) -> bool:
        """Whether a handoff needs this line even when it is old. It is judged without parsing it."""
        head = line[:_HEAD]
        return any(map(head.__contains__, self.marks))

    def read(
        self,
        path: str,
        recent: int | None = None,
        older: Callable[[bytes], bool] | None = None,
        most: int | None = None,
    ) -> Transcript:
        """Read the first line, the last `recent` bytes, and of the lines between them those that `older` accepts."""
        try:
            with open(system.open_descriptor(path, os.O_RDONLY, through_link=True), "rb", buffering=_BUFFER) as file:
                self.transcript.is_whole = recent is None or os.fstat(file.fileno()).st_size <= recent
                for line in _lines(file, recent, older, most):
                    self.add_line(line)
        except (OSError, ValueError):  # An agent deletes its old transcripts, and a hook may name any path.
            pass
        self.finish()
        return self.transcript

    def read_on(self, path: str, start: int, most: int) -> tuple[list[int], int]:
        """Read the first line, then from the byte `start` on, until `most` bytes and three steps have passed.

        Returns the byte at which each step begins, and the one at which reading stopped.
        """
        places: list[int] = []
        with open(path, "rb", buffering=_BUFFER) as file:
            if start:
                self.add_line(file.readline(_LONGEST_LINE))
                self.transcript.steps.clear()
            place = file.seek(start)
            while (place < start + most or len(places) < 3) and (line := file.readline(_LONGEST_LINE)):
                self.add_line(line)
                places += [place] * (len(self.transcript.steps) - len(places))
                place += len(line)
        return places, place

    def add_line(self, line: bytes) -> None:
        try:
            self.add(json.loads(line))
        except UNREADABLE:
            return


def _lines(
    file: BinaryIO, recent: int | None, older: Callable[[bytes], bool] | None, most: int | None
) -> Iterator[bytes]:
    found = os.fstat(file.fileno())
    if not stat.S_ISREG(found.st_mode):
        return
    yield (first := file.readline(_LONGEST_LINE))
    place, recent_start = len(first), 0 if recent is None else found.st_size - recent
    if older is None and place < recent_start:
        place = file.seek(recent_start)  # The line that this cuts is skipped as a torn one.
    while (most is None or place < most) and (line := file.readline(_LONGEST_LINE)):
        place += len(line)
        if place > recent_start or (older and older(line)):
            yield line
