"""Picking up after a run that was killed, so that it can be resumed or rolled back like any other."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

from agentpack_git import process
from agentpack_git.git import snapshot, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.loop import gate, journals, runner_edits, timeline
from agentpack_git.loop.endings import Ending, conclude
from agentpack_git.loop.journals import Journal
from agentpack_git.loop.timeline import Listener
from agentpack_git.store import loop_folder, places
from agentpack_git.store.records.loop import Stop

# The stamp's time tells later edits from the runner's. Git replaces the index and never edits it, so a link keeps it
# as it was, even on a full disk.
_AT_DEATH = 'ln "$2" "$3"; : > "$1"'


def watching(repo: Repo) -> AbstractContextManager[process.Watch]:
    """Start a watchdog that ends the runner if we are killed, and records when that happened."""
    folder = loop_folder.own(repo)
    folder.remove(places.KILLED)
    folder.remove(places.KILLED_INDEX)
    return process.watchdog(
        _AT_DEATH, folder.prepare(places.KILLED), repo.git_dir / "index", folder.path(places.KILLED_INDEX)
    )


@contextmanager
def taking_over(repo: Repo, listen: Listener) -> Iterator[None]:
    """Hold the work tree's lock. Snapshots of version 0.1 are moved first, and a killed run is closed."""
    with loop_folder.exclusive(repo):
        snapshot.migrate(repo)
        for journal in journals.every(repo):
            if journal.running:
                death = _time_of_death(repo, journal.updated)
                journal = close_step(repo, journal, death)
                ending = Ending(Stop.INTERRUPTED, "The loop was killed before it could stop.")
                result = conclude(repo, journal, ending, death / 1e9 if death else journal.updated)
                timeline.teller(listen, "warning")(f"the last loop was interrupted; {'; '.join(result.next_steps)}")
            elif journal.guarded and (reviewed := gate.compare_settings(repo, journal)) != journal:
                journals.save(repo, reviewed)
        yield


def notice(repo: Repo, listen: Listener) -> None:
    """Close a killed run if there is one and the lock is free. This is for commands that need no lock themselves."""
    if loop_folder.writable(repo) and any(journal.running for journal in journals.every(repo)):
        with suppress(loop_folder.LoopRunningError), taking_over(repo, listen):
            pass


def close_step(repo: Repo, journal: Journal, death: int | None = None) -> Journal:
    """Take the snapshot that the last iteration never got to."""
    if (
        not journal.steps
        or (step := journal.steps[-1]).after
        or not (before := journals.find_snapshot(repo, step.before))
    ):
        return journal
    after = snapshot.take(repo, before)
    step, before, after = runner_edits.observe(repo, step, before, after)
    if death:
        later = {
            path for path in (*step.record.paths, *step.overwritten) if _written_after(f"{repo.root}/{path}", death)
        }
        if _written_after(f"{repo.git_dir}/index", death):
            staged = set(snapshot.changed_index(repo, before, after)).difference(step.record.paths)
            since = worktree.staged_since(repo, loop_folder.own(repo).path(places.KILLED_INDEX))
            later |= staged if since is None else staged & since
        own = tuple(path for path in step.record.paths if path not in later)
        step = replace(step, record=replace(step.record, paths=own), doubtful=tuple(sorted(later)))
    runner_edits.write_patch(repo, step, after.tree)
    return replace(journal.with_step(step), used=journal.used if step.record.paths else journal.used - 1)


def _time_of_death(repo: Repo, last_seen: float) -> int | None:
    """A time, in nanoseconds, after which the last loop wrote nothing. None if there is no telling."""
    try:
        return loop_folder.own(repo).path(places.KILLED).stat().st_mtime_ns
    except OSError:  # The watchdog went with it, as in a power cut.
        booted = time.time_ns() - time.monotonic_ns()
        return booted if booted > last_seen * 1e9 else None


def _written_after(path: str, moment: int) -> bool:
    try:
        return os.lstat(path).st_ctime_ns > moment
    except OSError:
        return False
