"""The worker's rounds: taking jobs off the queue, and seeing each done once, whatever happens to its work tree."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agentpack_git.git.repo import Repo
from agentpack_git.git_hooks import log, worker
from agentpack_git.store import places, queue
from agentpack_git.store.state import State, writing_only_while_present


def drain(repo: Repo, *, wait: bool) -> None:
    """Do this work tree's jobs. Without `wait`, leave them to a worker that is already running."""
    state = State(repo.root)
    # Writing to a work tree that is being removed would bring it back, or make `git worktree remove` fail.
    anchor = state.path("") if repo.git_dir != repo.common_dir and not wait else repo.root
    with writing_only_while_present(anchor), log.logged(state, "worker"):
        # A worker looks once more after it has let go, for a job whose shim saw it running.
        while queue.jobs(repo):
            with queue.turn(queue.folder(repo), math.inf if wait else 0) as ours:
                if not ours:
                    return
                with queue.announced(repo):
                    while jobs := queue.jobs(repo):
                        _do_in_place(repo, jobs)


def drain_orphans(common_dir: Path) -> None:
    """Do the jobs of the work trees that have gone, from their spares."""
    if not queue.orphans(common_dir):
        return
    with queue.turn(common_dir / places.SPARES):
        by_work_tree: dict[str, list[queue.Spare]] = {}
        for spare in queue.orphans(common_dir):
            by_work_tree.setdefault(spare.work_tree_name, []).append(spare)
        for orphans in by_work_tree.values():
            # The newest copy of `.agentpack/` serves them all, so that a loop is noted on one commit only.
            stand_in = orphans[-1].stand_in()
            with _trying(stand_in, [job for spare in orphans if (job := spare.job())]) as taken:
                worker.Batch(stand_in, removed=True).run(taken)
            for spare in orphans:
                spare.delete()


def _do_in_place(repo: Repo, jobs: Sequence[Path]) -> None:
    with _trying(repo, jobs) as taken:
        worker.Batch(repo).run([job for job in taken if _is_intact(repo, job) or not queue.spare_of(repo, job)])
    # Where the work tree is being removed, the spare is kept, and the job is done again from it.
    for job in taken:
        if (spare := queue.spare_of(repo, job)) and _is_intact(repo, job):
            spare.delete()
        job.unlink(missing_ok=True)


def _is_intact(repo: Repo, job: Path) -> bool:
    """Whether nothing has begun to remove the work tree, or the `.agentpack/` that the shim saw."""
    return all(path.exists() for path in (repo.root / ".git", State(repo.root).path(places.SELF_IGNORE), job))


@contextmanager
def _trying(repo: Repo, jobs: Sequence[Path]) -> Iterator[list[Path]]:
    """Take the jobs that have a try left, and yield their new paths. A full disk does not cost them that try."""
    taken = []
    for job in jobs:
        if renamed := queue.take(job):
            taken.append(renamed)
            continue
        log.record(State(repo.root), job.stem, "gave up on a job after two workers died on it")
        if spare := queue.spare_of(repo, job):
            spare.delete()
        job.unlink()
    try:
        yield taken
    except Exception as error:
        if log.is_lack_of_space(error):
            for job in taken:
                queue.put_back(job)
        raise
