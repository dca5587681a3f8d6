"""Ends the runner or the check if we are killed outright. They have their own session, so they would go on editing."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from agentpack_git.git.repo import Repo
from agentpack_git.loop import store

Watch = Callable[[int], None]
"""Takes the process group that is now running, or 0 for none."""

_STAMP = "killed"
# The pipe closes however we die. The stamp's time tells later edits from the runner's.
_SCRIPT = """
group=0
while read -r line; do group=$line; done
[ "$group" = done ] && exit
[ "$group" = 0 ] || kill -s KILL -- "-$group"
: > "$1"
"""


@contextmanager
def watching(repo: Repo) -> Iterator[Watch]:
    folder = store.folder(repo)
    folder.remove(_STAMP)
    dog = subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "watchdog", folder.prepare(_STAMP)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )

    def send(word: object) -> None:
        with suppress(OSError):
            assert dog.stdin
            dog.stdin.write(f"{word}\n".encode())

    with dog:
        try:
            yield send
        except BaseException:  # The run may be left open, so it needs its stamp.
            send(0)
            raise
        send("done")


def time_of_death(repo: Repo, last_seen: float) -> int | None:
    """A time, in nanoseconds, after which the last loop wrote nothing. None if there is no telling."""
    try:
        return store.folder(repo).path(_STAMP).stat().st_mtime_ns
    except OSError:  # The watchdog went with it, as in a power cut.
        booted = time.time_ns() - time.monotonic_ns()
        return booted if booted > last_seen * 1e9 else None
