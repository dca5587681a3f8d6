"""Picking up after a run that was killed, so that it can be resumed or rolled back like any other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from agentpack_git.git import snapshot
from agentpack_git.git.repo import Repo
from agentpack_git.loop import changes, store, watchdog
from agentpack_git.loop import journal as journals
from agentpack_git.loop.journal import Journal
from agentpack_git.loop.stopping import Ending, conclude
from agentpack_git.loop.timeline import Listener, LoopEvent
from agentpack_git.store.records.loop import Stop


@contextmanager
def taking_over(repo: Repo, listen: Listener) -> Iterator[None]:
    """Hold the work tree's lock, with no run left open."""
    with store.exclusive(repo):
        for journal in journals.every(repo):
            if journal.running:
                death = watchdog.time_of_death(repo, journal.updated)
                journal = close_step(repo, journal, death)
                ending = Ending(Stop.INTERRUPTED, "The loop was killed before it could stop.")
                result = conclude(repo, journal, ending, death / 1e9 if death else journal.updated)
                listen(LoopEvent("warning", 0, f"the last loop was interrupted; {'; '.join(result.next_steps)}"))
        yield


def notice(repo: Repo, listen: Listener) -> None:
    """For a command that only reads: close a killed run if there is one."""
    if store.writable(repo) and any(journal.running for journal in journals.every(repo)):
        with suppress(store.LoopRunningError), taking_over(repo, listen):
            pass


def close_step(repo: Repo, journal: Journal, death: int | None = None) -> Journal:
    """Take the snapshot that the last iteration never got to."""
    if not journal.steps or (step := journal.steps[-1]).after or not (before := store.find(repo, step.before)):
        return journal
    after = snapshot.take(repo, before)
    step = changes.observe(repo, step, before, after)
    if death:
        later = {path for path in step.record.paths if _written_after(f"{repo.root}/{path}", death)}
        if _written_after(f"{repo.git_dir}/index", death):
            staged = set(snapshot.changed_index(repo, before, after)).difference(step.record.paths)
            since = watchdog.staged_since_death(repo)
            later |= staged if since is None else staged & since
        own = tuple(path for path in step.record.paths if path not in later)
        step = replace(step, record=replace(step.record, paths=own), doubtful=tuple(sorted(later)))
    changes.write_patch(repo, step, after.tree)
    return replace(journal.with_step(step), used=journal.used - (not step.record.paths))


def _written_after(path: str, moment: int) -> bool:
    try:
        return os.lstat(path).st_ctime_ns > moment
    except OSError:
        return False
