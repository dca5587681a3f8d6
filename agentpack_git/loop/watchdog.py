"""Ends the runner or the check if we are killed outright. They have their own session, so they would go on editing."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import DEVNULL

from agentpack_git.git.repo import Repo, fields
from agentpack_git.loop import store

Watch = Callable[[int], None]
"""Takes the process group that is now running, or 0 for none."""

_STAMP, _INDEX = "killed", "killed-index"
# The pipe closes however we die. The stamp's time tells later edits from the runner's.
# TERM comes first, so that a git of the runner's gives its locks back. Git replaces the index and never edits it,
# so a link keeps it as it was, even on a full disk.
_SCRIPT = """
group=0
while read -r line; do group=$line; done
[ "$group" = done ] && exit
if [ "$group" != 0 ] && kill -s TERM -- "-$group"; then
    sleep 0.1
    kill -s KILL -- "-$group"
fi
ln "$2" "$3"
: > "$1"
"""


@contextmanager
def watching(repo: Repo) -> Iterator[Watch]:
    folder = store.folder(repo)
    folder.remove(_STAMP)
    folder.remove(_INDEX)
    places = folder.prepare(_STAMP), repo.git_dir / "index", folder.path(_INDEX)
    command = ["/bin/sh", "-c", _SCRIPT, "watchdog", *map(str, places)]
    reading, writing = os.pipe()

    def send(word: object) -> None:
        os.write(writing, f"{word}\n".encode())

    # We keep the reading end too. A runner announces itself here, and must not die of a watchdog that has gone.
    with (
        open(reading, "rb") as orders,
        subprocess.Popen(command, stdin=orders, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True),
        open(writing, "wb"),
    ):
        try:
            yield send
        except BaseException:  # The run may be left open, so it needs its stamp.
            send(0)
            raise
        send("done")


def staged_since_death(repo: Repo) -> set[str] | None:
    """The paths whose index entries have changed since. `git status` rewrites the index, so its time misleads."""
    if not (kept := store.folder(repo).path(_INDEX)).exists():
        return None
    listings = [repo.attempt("ls-files", "--stage", "-z", env=env) for env in ({"GIT_INDEX_FILE": str(kept)}, {})]
    if any(done.returncode for done in listings):
        return None
    then, now = (set(fields(done.stdout)) for done in listings)
    return {entry.partition("\t")[2] for entry in then ^ now}


def time_of_death(repo: Repo, last_seen: float) -> int | None:
    """A time, in nanoseconds, after which the last loop wrote nothing. None if there is no telling."""
    try:
        return store.folder(repo).path(_STAMP).stat().st_mtime_ns
    except OSError:  # The watchdog went with it, as in a power cut.
        booted = time.time_ns() - time.monotonic_ns()
        return booted if booted > last_seen * 1e9 else None
