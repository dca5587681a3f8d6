"""Ends a check or a runner if we are killed outright. They have their own session, so they would go on editing."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import DEVNULL

Watch = Callable[[int], None]
"""Takes the process group that is now running, or 0 for none."""

# The pipe closes however we die. TERM comes first, so that a git of the runner's gives its locks back.
_SCRIPT = """
group=0
while read -r line; do group=$line; done
[ "$group" = done ] && exit
if [ "$group" != 0 ] && kill -s TERM -- "-$group"; then
    sleep 0.1
    kill -s KILL -- "-$group"
fi
"""


@contextmanager
def watching(afterwards: str = "", *arguments: object) -> Iterator[Watch]:
    """`afterwards` is a shell script that runs with `arguments` if we die, once the watched group has gone."""
    command = ["/bin/sh", "-c", _SCRIPT + afterwards, "watchdog", *map(str, arguments)]
    reading, writing = os.pipe()

    def send(word: object) -> None:
        os.write(writing, f"{word}\n".encode())

    # We keep the reading end too. A runner announces itself here, and must not die of a watchdog that has gone.
    with (
        open(reading, "rb") as pipe,
        subprocess.Popen(command, stdin=pipe, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True),
        open(writing, "wb"),
    ):
        try:
            yield send
        except BaseException:  # A loop's run may be left open, so `afterwards` has to run.
            send(0)
            raise
        send("done")
