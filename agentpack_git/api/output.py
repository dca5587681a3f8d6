"""Summaries of command output."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agentpack_git import system
from agentpack_git.checks.run import log_event, run_check
from agentpack_git.errors import GitError, RepositoryError, UsageError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.output.hidden_files import HiddenFiles, open_log
from agentpack_git.output.recorder import Recorder
from agentpack_git.output.summariser import Summariser, Summary
from agentpack_git.process import Command
from agentpack_git.store.records.check import CheckRecord

_CHUNK = 1 << 18


@dataclass(frozen=True)
class CompressedOutput(Summary):
    log: str | None = None
    """The absolute path of the raw log; None outside a repository."""


@dataclass(frozen=True)
class CommandResult:
    status: int
    """As a shell reports it; 124 after a timeout."""
    timed_out: bool
    seconds: float
    output: CompressedOutput
    check: CheckRecord


def compress_output(
    content: str | bytes | IO[bytes],
    *,
    kind: str = "auto",
    max_tokens: int | None = None,
    cwd: str | os.PathLike[str] | None = None,
    source: str = "",
) -> CompressedOutput:
    """Summarise a command's output. A stream is read piece by piece. `max_tokens` is 3,000 if None, and 0 is no cap.

    If `cwd` is in a repository the raw log is kept there. Elsewhere cuts point to `source`, the file that was read.
    """
    started = time.monotonic()
    folder, repo = _place(cwd)
    if source or getattr(content, "name", "") == "<stdin>":
        hidden = HiddenFiles(repo, [folder])
        for path in [source] if source else hidden.names_of_stdin():
            hidden.refuse(path)
    summariser = Summariser(kind, max_tokens, folder, repo)
    with closing(Recorder(repo, summariser, folder)) as recorder:
        for chunk in _chunks(content):
            recorder.write(chunk)
    summary = recorder.summary(source=source)
    if repo:
        log_event(repo, "compress", summary, time.monotonic() - started)
    return CompressedOutput(**vars(summary), log=str(recorder.path) if recorder.path else None)


def compress_file(path: str, *, kind: str = "auto", max_tokens: int | None = None) -> CompressedOutput:
    """Summarise a log that lies in the repository and that an agent may see."""
    with open_log(discover(Path.cwd()), Path.cwd(), path) as stream:
        return compress_output(stream, kind=kind, max_tokens=max_tokens, source=path)


def run_command(
    command: Command,
    *,
    kind: str = "auto",
    max_tokens: int | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    inherit_stdin: bool = False,
    max_bytes: Callable[[int], int] | None = None,
) -> CommandResult:
    """Run a shell line, or a program with its arguments, and summarise what it prints.

    In a repository the result is remembered: a failure feeds the next pack until the same command passes.
    """
    if not command or "\0" in "".join(command):
        raise UsageError("there is no command to run", "name one, as in `git agentpack run -- pytest -q`")
    folder, repo = _place(cwd)
    done = run_check(
        repo,
        command,
        cwd=folder,
        env=env,
        timeout=timeout,
        kind=kind,
        max_tokens=max_tokens,
        stdin="inherit" if inherit_stdin else b"",
        end_strays=False,
        max_bytes=max_bytes,
    )
    log = str(repo.root / done.record.log) if repo and done.record.log else None
    output = CompressedOutput(**vars(done.summary), log=log)
    return CommandResult(done.outcome.status, done.outcome.timed_out, done.record.seconds, output, done.record)


def _place(cwd: str | os.PathLike[str] | None) -> tuple[Path, Repo | None]:
    folder = Path(system.real_path(cwd or "."))
    if not folder.is_dir():
        raise UsageError(f"no such folder: {folder}", "give an existing folder as `cwd`")
    try:
        return folder, discover(folder)
    except (RepositoryError, GitError):
        return folder, None


def _chunks(content: str | bytes | IO[bytes]) -> Iterator[bytes]:
    if isinstance(content, str | bytes):
        for start in range(0, len(content), _CHUNK):
            piece = content[start : start + _CHUNK]
            yield piece.encode(errors="replace") if isinstance(piece, str) else piece
    else:
        while chunk := content.read(_CHUNK):
            yield chunk
