"""Summarising a command that an agent ran itself. It is recorded just as if `run` had run it."""

import os
import select
import time
from collections.abc import Callable
from pathlib import Path

from agentpack_git import process
from agentpack_git.agents.hook_events import ShellResult
from agentpack_git.agents.table import shell_bytes
from agentpack_git.checks.run import CheckRun, run_check
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import discover
from agentpack_git.process import Exit, Sink
from agentpack_git.redact import redact
from agentpack_git.shell.command_lines import status_mark
from agentpack_git.text import one_line

_CHUNK = 1 << 16
_FALLBACK_BYTES = 20_000
_FIRST_SIGN_OF_LIFE = 20
"""Seconds. Each later one comes after as long again as has passed."""
_KILLED = 137


def of_result(line: str, result: ShellResult, folder: str) -> str:
    """The summary of a command that has ended; "" where the output is better left as it is."""

    def replay(write: Sink) -> Exit:
        if result.file:
            with open(result.file, "rb") as file:
                while chunk := file.read(_CHUNK):
                    write(chunk)
        else:
            write(result.output.encode(errors="replace"))
        return Exit(result.status, 0.0)

    done, text = _recorded(line, Path(folder), replay)
    return text if done.record.log and done.summary.tokens < done.summary.raw_tokens * 0.9 else ""


def of_pipe(line: str, descriptor: int, say: Callable[[str], object]) -> int:
    """Read what a rewritten line pipes to us, `say` its summary, and return the command's status."""
    pipe = _Pipe(descriptor, f"\n{status_mark(line)}".encode(), say)
    try:
        say(_recorded(line, Path.cwd(), pipe.read)[1])
    except Exception:  # Whatever went wrong here, the command runs to its end and is heard.
        pipe.read(lambda _: None)
        say(f"[git agentpack could not summarise this; its end follows]\n{pipe.tail.decode(errors='replace')}")
    return pipe.outcome.status if pipe.outcome else _KILLED


def _recorded(line: str, folder: Path, source: Callable[[Sink], Exit]) -> tuple[CheckRun, str]:
    try:
        repo = discover(folder)
    except AgentpackError:  # The line has left the repository.
        repo = None
    done = run_check(repo, line, cwd=folder, source=source, max_bytes=shell_bytes)
    if repo is None or not done.record.log or folder == repo.root:
        return done, done.summary.text
    # The agent's next command may well start in another folder.
    log = repo.root / done.record.log
    return done, done.summary.text.replace(os.path.relpath(log, folder), str(log))


class _Pipe:
    """A command's output, then a mark and its status. Nothing more is read: a daemon may hold the pipe for ever."""

    def __init__(self, descriptor: int, mark: bytes, say: Callable[[str], object]) -> None:
        self._descriptor, self._mark, self._say = descriptor, mark, say
        self._started, self._due = time.monotonic(), float(_FIRST_SIGN_OF_LIFE)
        self._held = b""
        self.tail = b""
        self.outcome: Exit | None = None

    def read(self, write: Sink) -> Exit:
        with process.caught_signals() as signals:
            while self.outcome is None:
                self._show_life()
                if select.select([self._descriptor], [], [], 0.1)[0]:
                    self._take(os.read(self._descriptor, _CHUNK), write, signals)
                elif signals:
                    self._take(b"", write, signals)
        return self.outcome

    def _take(self, data: bytes, write: Sink, signals: list[int]) -> None:
        output, mark, status = (self._held + data).partition(self._mark)
        self._held = mark + status
        seconds = time.monotonic() - self._started
        if b"\n" in status:
            self.outcome = Exit(int(status.partition(b"\n")[0]), seconds)
        elif not data:  # The shell has gone, or we are asked to.
            self.outcome = (
                Exit(128 + signals[0], seconds, interrupted=signals[0]) if signals else Exit(_KILLED, seconds)
            )
        elif not mark and (start := output.rfind(b"\n")) >= 0 and self._mark.startswith(output[start:]):
            output, self._held = output[:start], output[start:]
        self.tail = (self.tail + output)[-_FALLBACK_BYTES:]
        write(output)

    def _show_life(self) -> None:
        """An agent that stops waiting sees only what has been printed by then."""
        if time.monotonic() - self._started >= self._due:
            last = redact(self.tail.decode(errors="replace")).strip().rpartition("\n")[2]
            self._say(f"[still running after {self._due:.0f} s; its last line: {one_line(last[-200:])}]\n")
            self._due *= 2
