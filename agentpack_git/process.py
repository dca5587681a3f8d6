"""Running child processes in a group of their own, with a timeout, and without holding their output in memory.

A child that leaves its group on purpose, as a daemon does with `setsid`, is not ended, but cannot make us wait.
Windows has no such groups, so there the same holds for whatever outlives the child.
"""

import os
import selectors
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from subprocess import DEVNULL
from typing import IO, Literal

from agentpack_git import system

Command = str | Sequence[str]
"""A line for `sh -c`, or a program and its arguments."""
Sink = Callable[[bytes], object]
"""Takes output as it comes; a binary file's `write` is one."""

TIMED_OUT, NOT_RUNNABLE, NOT_FOUND = 124, 126, 127

# These are the names that `git rev-parse --local-env-vars` lists. If a check inherited them from a hook, a test's
# `git init` in a temporary folder would rewrite the real repository.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_COUNT",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
_TICK = 0.05
"""Seconds between two looks at whether the child has ended or a signal has come."""
_LINGER = 0.25
"""Seconds that output may still arrive after the child has gone, as from a `tee` that it started."""
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Exit:
    status: int
    """As a shell reports it: 128 + N after signal N, 124 after a timeout, 127 if the command is not installed."""
    seconds: float
    timed_out: bool = False
    interrupted: int | None = None
    """The signal that *we* got while waiting. The group has been ended; the caller should wind up and stop."""
    error: str = ""
    """Why the command could not start."""


def clean_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Our environment without the variables that Git exports to hooks, plus `extra`."""
    return {key: value for key, value in os.environ.items() if key not in _REPOSITORY_VARIABLES} | dict(extra or {})


def command_line(command: Command) -> str:
    """`command` as one would type it."""
    return command if isinstance(command, str) else shlex.join(command)


def run(
    command: Command,
    *,
    stdout: Sink,
    stderr: Sink | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes | IO[bytes] | Literal["inherit"] = b"",
    timeout: float | None = None,
    on_start: Callable[[int], object] | None = None,
    end_strays: bool = True,
    grace: float = 2.0,
) -> Exit:
    """Run `command` to its end, in `clean_environment(env)`.

    Without a `stderr` sink both streams go to `stdout`, in the order written. A timeout, SIGINT, SIGTERM or SIGHUP
    asks the whole group to stop, and kills it `grace` seconds later. With `end_strays`, what the child leaves running
    in its group is killed too.

    `on_start` gets the child's pid, which is also its group's id. It runs in the child, before the command does, so
    that however early we are killed the command never runs unannounced. It should only write to a descriptor.
    Windows has no way to call it.
    """
    started = time.monotonic()
    argv, variables = system.invocation(command, clean_environment(env), cwd)
    source = (subprocess.PIPE if stdin else DEVNULL) if isinstance(stdin, bytes) else stdin
    with caught_signals() as caught:
        try:
            # The child gets a session of its own. In a mere group, it would be stopped if it read the terminal.
            child = subprocess.Popen(
                argv,
                bufsize=0,
                cwd=cwd,
                env=variables,
                stdin=None if isinstance(source, str) else source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=(lambda: on_start(os.getpid())) if on_start and not system.IS_WINDOWS else None,
            )
        except OSError as error:
            missing = isinstance(error, FileNotFoundError) and error.filename == argv[0]
            why = f"{error.filename or argv[0]}: {'command not found' if missing else error.strerror}"
            (stderr or stdout)(why.encode(errors="replace") + b"\n")
            return Exit(NOT_FOUND if missing else NOT_RUNNABLE, time.monotonic() - started, error=why)
        with child, closing(_Pipes(child, stdin if isinstance(stdin, bytes) else b"", stdout, stderr)) as pipes:
            leave_strays = False
            try:
                deadline = started + timeout if timeout else float("inf")
                pipes.pump(deadline, lambda: bool(caught) or child.poll() is not None)
                cut_short = child.poll() is None
                if cut_short or caught:
                    system.stop_group(child, caught[0] if caught else signal.SIGTERM)
                    # A second Ctrl-C does not wait.
                    pipes.pump(time.monotonic() + grace, lambda: len(caught) > 1 or pipes.finished())
                    system.stop_group(child)
                pipes.drain()
                leave_strays = not end_strays
            finally:
                if not leave_strays:
                    system.stop_group(child)
    seconds = time.monotonic() - started
    if caught:
        return Exit(128 + caught[0], seconds, interrupted=caught[0])
    if cut_short:
        return Exit(TIMED_OUT, seconds, timed_out=True)
    return Exit(child.returncode if child.returncode >= 0 else 128 - child.returncode, seconds)


class _Pipes:
    """Reads a child's output as it comes. A thread feeds it its input, so that neither side blocks the other."""

    def __init__(self, child: "subprocess.Popen[bytes]", stdin: bytes, stdout: Sink, stderr: Sink | None) -> None:
        self._selector, self._child = selectors.DefaultSelector(), child
        pipes = ((child.stdout, stdout), (child.stderr, stderr))
        self._sinks = {system.selectable(pipe): sink for pipe, sink in pipes if pipe and sink}
        for pipe in self._sinks:
            self._selector.register(pipe, selectors.EVENT_READ, pipe)
        if child.stdin:
            threading.Thread(target=_feed, args=(os.dup(child.stdin.fileno()), stdin), daemon=True).start()
            child.stdin.close()

    def close(self) -> None:
        self._selector.close()
        for pipe in self._sinks:
            pipe.close()

    def finished(self) -> bool:
        return not self._selector.get_map() and self._child.poll() is not None

    def pump(self, deadline: float, done: Callable[[], bool]) -> None:
        while not done() and (left := deadline - time.monotonic()) > 0:
            if self._selector.get_map():
                self._step(min(left, _TICK))
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(min(left, _TICK))

    def drain(self) -> None:
        """Read what is left, without waiting for a grandchild that holds the pipe."""
        # However slow the sink, what the child itself wrote is read: a pipe holds a megabyte at most.
        for _ in range((1 << 20) // _CHUNK_BYTES):
            self._step(0)
        self.pump(time.monotonic() + _LINGER, self.finished)

    def _step(self, wait: float) -> None:
        for key, _ in self._selector.select(wait) if self._selector.get_map() else ():
            if data := key.data.read(_CHUNK_BYTES):
                self._sinks[key.data](data)
            else:
                self._selector.unregister(key.data)


def _feed(descriptor: int, data: bytes) -> None:
    with suppress(OSError), open(descriptor, "wb") as pipe:  # A child is free to exit without reading its input.
        pipe.write(data)


@contextmanager
def caught_signals() -> Iterator[list[int]]:
    """Collect the signals that would end us. Only the main thread can; an ignored one (nohup) stays ignored."""
    caught: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in system.ending_signals():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                previous[number] = signal.signal(number, lambda received, _: caught.append(received))
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


Watch = Callable[[int], None]
"""Tells the watchdog which process group is running now, or 0 for none."""

# The script reads until our end of its pipe closes, which happens however we die. It sends TERM before KILL, so that
# a git command of the runner's can release its locks.
_WATCHDOG_SCRIPT = """
group=0
while read -r line; do group=$line; done
[ "$group" = done ] && exit
if [ "$group" != 0 ] && kill -s TERM -- "-$group"; then
    sleep 0.1
    kill -s KILL -- "-$group"
fi
"""


@contextmanager
def watchdog(afterwards: str = "", *arguments: object) -> Iterator[Watch]:
    """Start a process that ends the watched group if we are killed, since it would otherwise go on editing files.

    It then runs the shell script `afterwards` with `arguments`. It also does so if the block raises an exception.
    Windows has no group to end, so there nothing is watched.
    """
    if system.IS_WINDOWS:
        yield lambda group: None
        return
    command = ["/bin/sh", "-c", _WATCHDOG_SCRIPT + afterwards, "watchdog", *map(str, arguments)]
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
        except BaseException:  # Without "done", the watchdog runs `afterwards` to clean up.
            send(0)
            raise
        send("done")
