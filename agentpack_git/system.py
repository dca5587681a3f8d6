"""Everything that differs between Linux, macOS and Windows. Every hook loads this, so it imports little.

A path that is held as a string has forward slashes on every system, as Git prints it: `C:/Users/kim/shop`.
"""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from subprocess import Popen
    from typing import IO

    StrPath = str | os.PathLike[str]

IS_WINDOWS = sys.platform == "win32"
TEMP = os.path.expanduser("~/AppData/Local/Temp") if IS_WINDOWS else "/tmp"
"""The folder for temporary files, whatever the environment says."""

_POLL_SECONDS = 0.01
"""The pause between two tries at a lock, or at a file that someone else has open."""
_BUSY_FILE_SECONDS = 2.0
"""How long to wait on Windows for a reader or a virus scanner to close a file that is to be replaced or removed."""
_MOST_ARGUMENT_CHARACTERS = 28_000
"""Windows allows a command line 32,767 characters, and Git's fixed options take a thousand."""
_OPEN_FILES = 10_240
"""The most open files that every release of macOS lets a process ask for."""
_LAST_SECONDS = 5
"""How long the main thread gets to notice that its time is up, where no signal can wake it."""


# Paths.


def slashed(path: StrPath) -> str:
    """A path with forward slashes. Only on Windows is a backslash a separator."""
    return os.fspath(path).replace("\\", "/") if IS_WINDOWS else os.fspath(path)


def native(path: str) -> str:
    """A path as this system can open it. Git Bash spells `C:/Users` as `/c/Users`, and agents copy that."""
    if IS_WINDOWS and path[:1] == "/" and path[1:2].isalpha() and path[2:3] in ("", "/"):
        return f"{path[1].upper()}:/{path[3:]}"
    return path


def joined(*parts: StrPath) -> str:
    """As `os.path.join`, for parts that a person, an agent or a log has spelled."""
    return slashed(os.path.join(*(native(os.fspath(part)) for part in parts)))


def real_path(path: StrPath) -> str:
    """The one spelling of a path: absolute, with no link in it, and written as on disk. The path need not exist."""
    real = os.path.realpath(native(os.fspath(path)))
    return slashed(real) if IS_WINDOWS else _as_on_disk(real)


def folded(path: str) -> str:
    """A form that is the same for all the spellings which a disk that ignores case and Unicode form takes for one."""
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFC", path).casefold()


def _as_on_disk(path: str) -> str:
    """On macOS `realpath` keeps the case and the accents as they were typed, so each folder is asked for its own."""
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = _folder_as_on_disk(folder)
    # A disk that tells cases apart seldom has the name in the opposite case, and is thus spared the listing.
    probe = name.swapcase() if name.isascii() else name
    with suppress(OSError):
        if os.path.lexists(os.path.join(folder, probe)) and name not in (names := os.listdir(folder)):
            os.lstat(os.path.join(folder, name))
            name = next((other for other in names if folded(other) == folded(name)), name)
    return os.path.join(folder, name)


_folder_as_on_disk = lru_cache(maxsize=1024)(_as_on_disk)


def relative_path(path: StrPath, start: StrPath) -> str:
    """The way from the folder `start` to `path`. No way leads to another drive, so such a path stays absolute."""
    try:
        return slashed(os.path.relpath(path, start))
    except ValueError:
        return slashed(path)


def fsdecode(data: bytes) -> str:
    """As `os.fsdecode`, which on Windows refuses what is not UTF-8. Git's names and settings may hold any bytes."""
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def fsencode(text: StrPath) -> bytes:
    """The bytes that `fsdecode` made this text of."""
    return os.fspath(text).encode(sys.getfilesystemencoding(), "surrogateescape")


# Files.


def is_finder_file(path: str) -> bool:
    """The Finder writes this into any folder that it shows, so an untracked one is nobody's work."""
    return path.rpartition("/")[2] == ".DS_Store"


def changed_at(facts: os.stat_result) -> int:
    """When a file last changed, in nanoseconds. On Windows `st_ctime` is the time at which it was made."""
    return max(facts.st_ctime_ns, facts.st_mtime_ns) if IS_WINDOWS else facts.st_ctime_ns


def open_descriptor(path: StrPath, flags: int, permissions: int = 0o666, *, through_link: bool = False) -> int:
    """As `os.open`, but it converts no line ends, waits for no pipe, and refuses a link. It also suits `opener=`."""
    if sys.platform == "win32":
        if not through_link and os.path.islink(path):
            raise OSError(errno.ELOOP, "Is a symbolic link", os.fspath(path))
        return os.open(path, flags | os.O_BINARY, permissions)
    else:
        return os.open(path, flags | os.O_NONBLOCK | (0 if through_link else os.O_NOFOLLOW), permissions)


def allow_more_open_files() -> None:
    """Raise this process's limit, which macOS sets to 256. Windows has none that matters."""
    if sys.platform != "win32":
        with suppress(ImportError, OSError, ValueError):
            import resource

            now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _OPEN_FILES)
            if now != resource.RLIM_INFINITY and now < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def set_permissions(descriptor: int, permissions: int) -> None:
    """Windows has no such bits, and neither have some file systems elsewhere."""
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.fchmod(descriptor, permissions)


def move_over(source: StrPath, target: StrPath) -> None:
    """Rename a file, in place of any that has the name already."""
    _once_free(lambda: os.replace(source, target), target)


def remove_file(path: StrPath) -> None:
    """Delete a file, if it is there."""
    with suppress(FileNotFoundError):
        _once_free(lambda: os.unlink(path), path)


def remove_folder(folder: StrPath) -> None:
    """Delete as much of a folder as can be deleted. Go leaves read-only folders, and Git read-only files."""
    import shutil

    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in (folders + files if IS_WINDOWS else folders)):
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _once_free(change: Callable[[], None], path: StrPath) -> None:
    """Windows will not replace or delete a file that is read-only, or that any process has open."""
    deadline = time.monotonic() + _BUSY_FILE_SECONDS
    while True:
        try:
            return change()
        except PermissionError:
            if not IS_WINDOWS or os.path.isdir(path) or time.monotonic() > deadline:
                raise
        with suppress(OSError):
            os.chmod(path, 0o600)
        time.sleep(_POLL_SECONDS)


@contextmanager
def locked(path: Path, patience: float = float("inf"), *, create: bool = True) -> Iterator[bool]:
    """Lock a file or a folder across processes. The kernel frees it if we die.

    Yields whether we got it within `patience` seconds. For a folder, pass `create=False`.
    """
    # `filelock` serves only where `flock` is missing, since importing it would add 26 ms to every pack.
    if sys.platform != "win32":
        try:
            import fcntl
        except ImportError:
            pass
        else:
            descriptor = open_descriptor(path, os.O_RDWR | os.O_CREAT if create else os.O_RDONLY)
            flags = fcntl.LOCK_EX if patience == float("inf") else fcntl.LOCK_EX | fcntl.LOCK_NB
            try:
                yield _within(patience, lambda: fcntl.flock(descriptor, flags), BlockingIOError)
            finally:
                os.close(descriptor)
            return
    import filelock

    os.stat(path.parent if create else path)  # If the folder has been removed, `filelock` must not make it again.
    lock = filelock.FileLock(f"{path}.lock", timeout=0)
    try:
        yield _within(patience, lock.acquire, filelock.Timeout)
    finally:
        lock.release()


def _within(patience: float, acquire: Callable[[], object], refusal: type[Exception]) -> bool:
    deadline = time.monotonic() + patience
    while True:
        with suppress(refusal):
            acquire()
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)


# Programs.


def program(name: str) -> str:
    """What to start for a program's name.

    Windows would miss `npm.cmd`, and would prefer a `git.exe` that a repository holds to the one on PATH.
    """
    return (_on_path(name, os.environ, ".") if IS_WINDOWS else None) or name


def _on_path(name: str, env: Mapping[str, str], cwd: StrPath) -> str | None:
    has_folder = "/" in slashed(name)
    folders = [cwd] if has_folder else list(filter(os.path.isabs, env.get("PATH", "").split(";")))
    endings = (".com", ".exe", ".bat", ".cmd")
    names = [name] if name.lower().endswith(endings) else [name + ending for ending in endings]
    found = next(filter(os.path.isfile, (joined(folder, name) for folder in folders for name in names)), None)
    return found and os.path.abspath(found)


def _git_shell() -> str:
    """The `sh` of Git for Windows, which is seldom on PATH. The one in `bin` adds Git's tools to PATH first."""
    from pathlib import Path

    above = Path(program("git")).parents[:4]
    places = (folder / inner for folder in above for inner in ("bin/sh.exe", "usr/bin/sh.exe"))
    return next(filter(os.path.isfile, map(str, places)), None) or program("sh")


def invocation(
    command: str | Sequence[str], env: Mapping[str, str], cwd: StrPath | None = None
) -> tuple[str | list[str], dict[str, str]]:
    """The arguments and the environment that `subprocess` needs for a shell line, or for a program and its arguments.

    A line is run by a POSIX shell on every system, as Git runs an alias, so that one check serves a whole team.
    """
    import shlex

    if not IS_WINDOWS and isinstance(command, str):
        # macOS takes these variables away from its own programs, of which /bin/sh is one, so the line sets them again.
        lost = (name for name in env if name.startswith(("DYLD_", "LD_LIBRARY_PATH")) and name.isidentifier())
        exports = "".join(f"export {name}={shlex.quote(env[name])}; " for name in lost)
        return ["/bin/sh", "-c", exports + command], dict(env)
    if not IS_WINDOWS:
        return list(command), dict(env)
    if isinstance(command, str):
        # Git's shell and Python disagree on how backslashes are written in a command line, so the line is not in it.
        return [_git_shell(), "-c", 'eval "$AGENTPACK_LINE"'], {**env, "AGENTPACK_LINE": command}
    found = _on_path(command[0], env, cwd or ".")
    if not found:  # It may be a script such as `./gradlew`, or one of the shell's own tools.
        return invocation(shlex.join([slashed(command[0]), *command[1:]]), env)
    if found.lower().endswith((".bat", ".cmd")):
        return " ".join(map(_batch_word, (found, *command[1:]))), dict(env)
    return [found, *command[1:]], dict(env)


def _batch_word(word: str) -> str:
    """`cmd.exe` reads the arguments of a batch file as commands, unless they are quoted in its own way."""
    import re

    if re.fullmatch(r"[\w./\\:@+-]+", word):
        return word
    # A line break would end the command. `%cd:~,%` is empty, and keeps `%NAME%` from being read as a variable.
    word = re.sub(r"[\r\n]+", " ", word).replace("%", "%%cd:~,%")
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'


def batches(arguments: Iterable[str]) -> Iterator[list[str]]:
    """The arguments in groups that each fit on a command line."""
    batch: list[str] = []
    size = 0
    for argument in arguments:
        if batch and size + len(argument) > _MOST_ARGUMENT_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(argument)
        size += len(argument) + len(' ""')
    if batch:
        yield batch


def output_of(command: list[str], env: Mapping[str, str]) -> bytes:
    """What a program prints. Where it can, this avoids `subprocess`, which takes as long to load as a silent hook."""
    if sys.platform == "win32":
        from subprocess import DEVNULL, PIPE, run

        return run(command, env=env, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL).stdout
    else:
        reading, writing = os.pipe()
        streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
        with open(reading, "rb") as pipe:
            try:
                child = os.posix_spawnp(command[0], command, env, file_actions=streams)
            finally:
                os.close(writing)
            printed = pipe.read()
        os.waitpid(child, 0)
        return printed


def become(command: Sequence[str], env: Mapping[str, str]) -> int:
    """Give a program our terminal and our signals. This returns, with its status, only where it cannot replace us."""
    import signal
    import subprocess

    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches every process of the console.
        arguments, variables = invocation(command, env)
        return subprocess.call(arguments, env=variables)
    else:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these two, and a child would inherit that.
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(command[0], list(command), env)


def detach() -> None:
    """Outlive the terminal, and hold no pipe that our caller's caller may be waiting on."""
    if sys.platform == "win32":
        import signal

        signal.signal(signal.SIGINT, signal.SIG_IGN)  # We cannot leave the console, and its Ctrl-C is not meant for us.
    else:
        with suppress(OSError):
            os.setsid()
    os.closerange(3, 256)


def selectable(pipe: IO[bytes]) -> IO[bytes]:
    """An unbuffered stream with the bytes of `pipe`, on which `selectors` can wait. On Windows only a socket is one."""
    if not IS_WINDOWS:
        return pipe
    import socket
    import threading
    from typing import cast

    # The thread gets a descriptor of its own, since closing one waits for whoever is reading it.
    descriptor, (ours, theirs) = os.dup(pipe.fileno()), socket.socketpair()

    def forward() -> None:
        with suppress(OSError), open(descriptor, "rb", buffering=0) as source, theirs:
            while data := source.read(1 << 16):
                theirs.sendall(data)

    threading.Thread(target=forward, daemon=True).start()
    with ours:
        return cast("IO[bytes]", ours.makefile("rb", buffering=0))


def is_closed_pipe(error: Exception) -> bool:
    """Whether a write failed because its reader has gone. Windows calls that an invalid argument."""
    if IS_WINDOWS and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


# Signals.


def ending_signals() -> list[int]:
    """The signals by which a person or the system asks us to end."""
    import signal

    if sys.platform == "win32":
        return [signal.SIGINT, signal.SIGTERM, signal.SIGBREAK]
    else:
        return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def stop_group(child: Popen[bytes], number: int | None = None) -> None:
    """Send a signal to a child and to all that it has started. Without a `number`, they are killed."""
    import signal
    import subprocess

    if sys.platform == "win32":
        # Ctrl-C has reached them already, and there is no other way to ask. They are found only while the child lives.
        if number != signal.SIGINT and child.poll() is None:
            with suppress(OSError):
                subprocess.run([program("taskkill"), "/T", "/F", "/PID", str(child.pid)], capture_output=True)
            child.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies.
            os.killpg(child.pid, number or signal.SIGKILL)


@contextmanager
def time_limit(seconds: int, give_up: Callable[..., None]) -> Iterator[None]:
    """Have the main thread call `give_up`, which raises, if the block takes longer than this."""
    import signal

    if sys.platform != "win32" and hasattr(signal, "SIGALRM"):
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(seconds)
        try:
            yield
        finally:
            signal.alarm(0)
        return
    import threading

    def ring() -> None:
        if not is_over.wait(seconds):
            signal.raise_signal(signal.SIGABRT)
            if not is_over.wait(_LAST_SECONDS):
                os._exit(0)

    is_over = threading.Event()
    signal.signal(signal.SIGABRT, give_up)
    try:
        threading.Thread(target=ring, daemon=True).start()
        yield
    finally:
        is_over.set()
