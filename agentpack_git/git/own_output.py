"""The files that our own output ends up in. Such a log grows while we work, and is no one's edit.

One that we write ourselves, as after `2> loop.log`, is known anywhere. One at the end of a pipe, as after
`| tee loop.log`, is known where there is a `/proc`.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from glob import iglob


class OwnOutput:
    """Looked up when first asked."""

    def holds(self, path: str) -> bool:
        try:
            facts = os.lstat(path)
        except OSError:
            return False
        return (facts.st_dev, facts.st_ino) in self._reached

    @cached_property
    def _reached(self) -> set[tuple[int, int]]:
        found, waiting = set(), []
        for descriptor in (1, 2):
            with suppress(OSError):
                waiting.append(os.fstat(descriptor))
        while waiting:
            facts = waiting.pop()
            if (facts.st_dev, facts.st_ino) not in found:
                found.add((facts.st_dev, facts.st_ino))
                waiting += _written_by_readers(facts) if stat.S_ISFIFO(facts.st_mode) else ()
        return found


def _written_by_readers(pipe: os.stat_result) -> Iterator[os.stat_result]:
    """What is open for writing in the processes that have `pipe` as their input."""
    for input in iglob("/proc/[0-9]*/fd/0"):
        with suppress(OSError):
            # By the link's text, since following it could wait on someone's network file system.
            if os.readlink(input) == f"pipe:[{pipe.st_ino}]":
                links = iglob(f"{os.path.dirname(input)}/*")
                yield from (os.stat(link) for link in links if os.lstat(link).st_mode & stat.S_IWUSR)
