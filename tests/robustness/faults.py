"""Running a command that meets a fault at a chosen moment: just before its Nth write, rename, removal or child."""

import ctypes
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import NamedTuple

from agentpack_git import cli

AVAILABLE = sys.platform == "linux"
"""Elsewhere there is no waiting for orphans."""

_MOMENTS = {"os.rename", "os.remove", "os.rmdir", "os.symlink", "os.chmod", "subprocess.Popen", "sqlite3.connect"}
_SET_CHILD_SUBREAPER = 36


class Run(NamedTuple):
    status: int
    output: str
    moments: int


def kill(moment):
    os.killpg(0, signal.SIGKILL)


def kill_soon(moment):
    """Lands inside what comes next, which may be git or SQLite."""
    threading.Timer(0.001 + moment % 7 * 0.0015, kill, [moment]).start()


def fill_the_disk(moment):
    """No file can grow from now on, here or in a child. With the signal blocked, a write fails as on a full disk."""
    import resource  # Windows has none, and must be able to load this module.

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def run(root, command, fault=None, moment=None):
    """Returns once every process that the command left behind has ended. Forked, so that imports are paid for once."""
    reader, writer = os.pipe()
    if not (keeper := os.fork()):
        status = 99
        try:
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            if not (victim := os.fork()):
                os._exit(_command(root, command, fault, moment, writer))
            status = os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1])
            with suppress(ChildProcessError):
                while True:
                    os.wait()
        finally:
            os._exit(status if status >= 0 else 128 - status)
    os.close(writer)
    with open(reader, errors="replace") as stream:
        output = stream.read()
    return Run(os.waitstatus_to_exitcode(os.waitpid(keeper, 0)[1]), output.replace("\0", ""), output.count("\0"))


def _command(root, command, fault, moment, writer):
    os.setsid()
    os.chdir(root)
    os.dup2(writer, 1)
    os.dup2(writer, 2)
    sys.stdout = sys.stderr = os.fdopen(writer, "w", buffering=1)
    sys.argv, sys.dont_write_bytecode, passed = ["git-agentpack", *command], True, 0

    def count(event, arguments):
        nonlocal passed
        if event in _MOMENTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            os.write(writer, b"\0")
            if (passed := passed + 1) == moment:
                fault(moment)

    sys.addaudithook(count)
    try:
        if command[0] == "hook":
            from agentpack_git import hook_entry

            return hook_entry.main(command[1:])
        cli.main()
    except SystemExit as ending:
        return ending.code
    except BaseException:
        traceback.print_exc()
        return 98
