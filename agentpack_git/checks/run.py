"""Run one command, keep its raw log, summarise it and remember how it went."""

import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from agentpack_git import process, system
from agentpack_git.agents import table
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.output.frames import locate
from agentpack_git.output.recorder import Recorder
from agentpack_git.output.summariser import Summariser, Summary
from agentpack_git.store import check_log, events
from agentpack_git.store.records.check import MOST_NAMES, CheckRecord
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.state import State

_STORED_CHARACTERS = 24_000
"""How much of a summary the check log keeps, since each pack reads that log."""


@dataclass(frozen=True)
class CheckRun:
    record: CheckRecord
    outcome: process.Exit
    """A timeout or an interruption raises nothing, so callers must look for them here."""
    summary: Summary


def run_check(
    repo: Repo | None,
    command: process.Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    kind: str = "auto",
    max_tokens: int | None = None,
    stdin: bytes | IO[bytes] | Literal["inherit"] = b"",
    on_start: Callable[[int], object] | None = None,
    end_strays: bool = True,
    source: Callable[[process.Sink], process.Exit] | None = None,
    remember: bool = True,
    max_bytes: Callable[[int], int] | None = None,
) -> CheckRun:
    """Run `command` in `cwd`, by default the root of `repo`. Without a repository nothing is stored.

    If an agent has run the command already, `source` replays its output and its outcome. With `remember` off, only the
    raw log is kept, so no pack or lesson comes of the run. `max_bytes` gives the summary's limit for an exit status.
    """
    cwd = cwd or (repo.root if repo else Path.cwd())
    summariser = Summariser(kind, max_tokens, cwd, repo)
    # Taken first: what the command itself writes is not what it tested.
    before = worktree.status(repo) if repo else worktree.Status(None, None, ())
    dirty = check_log.dirty_blobs(repo, before) if repo else {}
    # A temporary checkout has the work tree's paths, and is gone before anyone reads the log.
    read_from = repo.root if repo and not cwd.is_relative_to(repo.root) else cwd
    with closing(Recorder(repo, summariser, read_from, process.command_line(command))) as recorder:
        outcome = (
            source(recorder.write)
            if source
            else process.run(
                command,
                stdout=recorder.write,
                cwd=cwd,
                env=env,
                stdin=stdin,
                timeout=timeout,
                on_start=on_start,
                end_strays=end_strays,
            )
        )
    limit = max_bytes(outcome.status) if max_bytes else None
    summary = recorder.summary(status=outcome.status, ending=_ending(outcome, timeout), max_bytes=limit)
    now, line = time.time(), process.command_line(command)
    record = CheckRecord(
        id=short_id(now, os.getpid(), line),
        time=round(now, 3),
        command=line,
        status=outcome.status,
        summary=_bounded(summary.text),
        headline=summary.headline if outcome.status else "",
        signature=summary.signature if outcome.status else "",
        failures=summary.failures[:MOST_NAMES] if outcome.status else (),
        frames=_in_repository(repo, cwd, summary) if repo and outcome.status else (),
        log=system.relative_path(recorder.path, repo.root) if repo and recorder.path else "",
        branch=before.branch,
        head=before.head,
        dirty=dirty,
        task=_task(repo, before.branch) if repo else None,
        folder=system.relative_path(cwd, repo.root) if repo and cwd != repo.root else "",
        seconds=round(outcome.seconds, 3),
    )
    if repo:
        record = check_log.record(State(repo.root), record) if remember else check_log.masked(record)
        log_event(repo, "run", summary, outcome.seconds, status=outcome.status, by_hook=bool(source))
    return CheckRun(record, outcome, summary)


def log_event(
    repo: Repo,
    event: Literal["compress", "run"],
    summary: Summary,
    seconds: float,
    status: int | None = None,
    by_hook: bool = False,
) -> None:
    raw_tokens = summary.raw_tokens
    if by_hook and summary.raw_bytes:  # The agent would have cut a long log itself, and that is no saving of ours.
        raw_tokens = raw_tokens * table.shown_bytes(summary.raw_bytes, status or 0) // summary.raw_bytes
    summarised = events.Summarised(
        event=event,
        kind=summary.kind,
        seconds=seconds,
        raw_tokens=raw_tokens,
        tokens=summary.tokens,
        status=status,
        by_hook=by_hook,
    )
    events.log(State(repo.root), summarised)


def _in_repository(repo: Repo, cwd: Path, summary: Summary) -> tuple[tuple[str, int], ...]:
    return locate(summary.frames, repo.root, cwd, lambda: worktree.read_index(repo).blobs)


def _task(repo: Repo, branch: str | None) -> str | None:
    from agentpack_git import tasks

    task = tasks.of_branch(repo, branch)
    return task.id if task else None


def _ending(outcome: process.Exit, timeout: float | None) -> str:
    """Words for a timeout or a signal that ended the command, or "" if it exited by itself."""
    if outcome.timed_out:
        return f"timed out after {timeout:g}s"
    if outcome.interrupted:
        return f"interrupted by {signal.Signals(outcome.interrupted).name}"
    return next((f"killed by {known.name}" for known in signal.Signals if outcome.status == 128 + known), "")


def _bounded(text: str) -> str:
    if len(text) <= _STORED_CHARACTERS:
        return text
    kept = text[:_STORED_CHARACTERS].rpartition("\n")[0]
    left = text.count("\n", len(kept) + 1)
    return f"{kept}\n[{left} more lines of this summary were not stored]\n"
