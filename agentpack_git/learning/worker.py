"""The one worker that drains the hooks' queue. Each step can be repeated, so a job survives its worker's death."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from functools import cached_property
from itertools import groupby
from pathlib import Path

from agentpack_git import tasks
from agentpack_git.git import commits
from agentpack_git.git.changes import between_with_renames
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.learning import failures, jobs, noting, origin, rewrites
from agentpack_git.learning.changeset import Changeset
from agentpack_git.learning.jobs import Job
from agentpack_git.learning.noting import Credited
from agentpack_git.memory import feedback, ledger
from agentpack_git.pack import packing, registry
from agentpack_git.store import check_log, places, queue
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State

_PID = "worker"
"""While this file names a live process, the shims start no other."""
_NO_TASK = '# Context pack\nNo task is saved for this branch. Make a pack with `git agentpack pack "TASK"`.\n'


def drain(repo: Repo, *, wait: bool) -> None:
    """Without `wait`, leave the jobs to a worker that is already running."""
    # A worker looks once more after it has let go, for a job whose shim saw it running.
    while queue.jobs(repo):
        with queue.turn(repo, math.inf if wait else 0) as ours:
            if not ours:
                return
            with _announced(repo):
                while taken := _take(repo):
                    with _kept_if_full(taken):
                        _Batch(repo).run(taken)
                    for path in taken:
                        path.unlink(missing_ok=True)


@contextmanager
def _announced(repo: Repo) -> Iterator[None]:
    path = queue.folder(repo) / _PID
    try:
        path.write_text(f"{os.getpid()}\n")
        yield
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def _kept_if_full(taken: Sequence[Path]) -> Iterator[None]:
    """A full disk is no fault of the jobs, so it does not count as one of their two tries."""
    try:
        yield
    except Exception as error:
        if failures.is_lack_of_space(error):
            for path in taken:
                path.rename(path.with_suffix(queue.READY))
        raise


def _take(repo: Repo) -> list[Path]:
    taken = []
    for path in queue.jobs(repo):
        if path.suffix == queue.RETAKEN:
            failures.record(State(repo.root), path.stem, "gave up on a job after two workers died on it")
            path.unlink()
        else:
            taken.append(path.rename(path.with_suffix(queue.RETAKEN if path.suffix == queue.TAKEN else queue.TAKEN)))
    return taken


class _Rebased(Repo):
    """Git runs the last hook of a rebase before it clears the rebase's state away."""

    def operation(self) -> str | None:
        return None


class _Batch:
    def __init__(self, repo: Repo) -> None:
        self._repo, self._state = repo, State(repo.root)

    @cached_property
    def _corpus(self) -> corpora.Corpus:
        return corpora.of_work_tree(self._repo)

    def run(self, paths: Sequence[Path]) -> None:
        read = []
        for path in paths:
            with failures.logged(self._state, "queue"):
                if (job := jobs.read(path)) is None:
                    raise ValueError(f"cannot read the job {path.name}")
                read.append(job)
        ledger.flush(self._repo)
        # The amends during a rebase are held until its end, and only make sense together with it.
        for rebasing, group in groupby(read, key=lambda job: job.hook == "post-rewrite" and job.action == "rebase"):
            for some in [list(group)] if rebasing else [[job] for job in group]:
                with failures.logged(self._state, some[0].hook, unless=failures.is_lack_of_space):
                    self._rebased(some) if rebasing else self._do(some[0])
        with failures.logged(self._state, "refresh"):
            self._refresh(read)

    def _do(self, job: Job) -> None:
        if job.hook == "post-merge" and job.arguments == ("1",):
            self._mark("squashing onto", job.head)
        elif job.hook != "post-checkout":
            for commit in commits.details(self._repo, [job.head]):
                if job.hook == "post-commit":
                    self._committed(job, commit)
                elif job.hook == "post-rewrite":
                    self._amended(job, commit)
                elif len(commit.parents) > 1 and job.action == "merge":  # Its message may state a lesson.
                    self._learn([Credited(Changeset.of_commit(self._corpus, commit))])

    def _committed(self, job: Job, commit: commits.Commit) -> None:
        squashed = self._marks().get("squashing onto") in commit.parents
        if squashed:
            self._mark("squashing onto", "")
        own = origin.is_own_work(commit, job.action) and not squashed
        task = self._task(job, commit) if own else None
        judged = noting.judge(Changeset.of_commit(self._corpus, commit), task)
        self._report(noting.note_outcome(judged, job.time))
        self._taken(job, commit, own=own)
        # A check may have passed only after its fix was committed, when that commit's hook had already run.
        proven = {passed.head for failed, passed in check_log.recoveries(self._state) if failed.head != passed.head}
        earlier = commits.details(self._repo, [parent for parent in commit.parents if parent in proven])
        self._learn([*(Credited(Changeset.of_commit(self._corpus, parent)) for parent in earlier), judged])

    def _amended(self, job: Job, commit: commits.Commit) -> None:
        """Only what the amend itself changed belongs to today's task."""
        olds = [old for old, new in job.rewritten if new == commit.oid != old]
        edits = [edit for old in olds for edit in between_with_renames(self._repo, old, commit.oid)]
        task = self._task(job, commit) if edits else None
        kept = {edit.path: edit for edit in commit.changes}
        added = Changeset.of_commit(self._corpus, commit, [kept[edit.path] for edit in edits if edit.path in kept])
        judged = noting.judge(added, task)
        self._report(rewrites.carry(self._corpus, {commit.oid: olds}, {commit.oid: judged.outcomes(job.time)}))
        if edits:
            self._taken(job, commit, own=True)
        self._learn([Credited(Changeset.of_commit(self._corpus, commit), judged.task, judged.counted)])

    def _rebased(self, group: Sequence[Job]) -> None:
        pairs: list[rewrites.Pair] = []
        for job in group:
            whole = job.arguments == ("rebase",)
            pairs += (
                rewrites.without_dropped(self._repo, job.rewritten, job.onto, job.steps) if whole else job.rewritten
            )
        made_from = rewrites.sources(pairs)
        self._report(rewrites.carry(self._corpus, made_from, {}))
        made = commits.details(self._repo, list(made_from))
        for commit in made:
            self._taken(group[-1], commit, own=False)
        # A reworded message may state a lesson.
        self._learn([Credited(Changeset.of_commit(self._corpus, commit)) for commit in made])

    def _task(self, job: Job, commit: commits.Commit) -> TaskRecord | None:
        """The shim of a second commit may have seen a finished task before we ended it."""
        task = tasks.at_commit(self._repo, job.branch, job.task, job.time, next(iter(commit.parents), None))
        ended = task and self._marks().get(f"ended {task.id}", job.head) != job.head
        return None if ended else task

    def _taken(self, job: Job, commit: commits.Commit, *, own: bool) -> None:
        """A commit takes the loops that made its work, and ends the finished task that the work was for."""
        # A file's time may lag the clock by a tick.
        loops, waiting = noting.note_loops(self._repo, commit, job.branch, job.time + 0.05, own=own)
        self._report(waiting)
        task = self._task(job, commit)
        if task and task.finished and (own or any(loop.task_id == task.id for loop in loops)):
            self._mark(f"ended {task.id}", commit.oid)
            tasks.clear(self._state, job.branch, only=task.id)

    def _learn(self, studied: Sequence[Credited]) -> None:
        taught = noting.note_lessons(self._corpus, studied)
        self._report(taught.waiting)
        if taught.new:
            feedback.remember_latest(self._repo, taught.ids)

    def _refresh(self, done: Sequence[Job]) -> None:
        repo = _Rebased(*astuple(self._repo)) if done and done[-1].arguments == ("rebase",) else self._repo
        if not self._state.path(places.TASKS).is_dir() or repo.operation() == "rebase":
            return
        moved = any(job.hook == "post-checkout" and len(set(job.arguments[:2])) > 1 for job in done)
        branch = repo.branch()
        task, latest = tasks.of_branch(repo, branch), registry.read(self._state)
        tasks.show_in_mirror(self._state, task)
        if task:
            earlier = latest.pack if latest and latest.pack.task_id == task.id else task.first_pack
            packing.make(
                repo, budget=earlier.budget if earlier and earlier.filled else None, occasion=packing.Occasion.REFRESH
            )
        elif moved and latest and latest.pack.branch != branch:
            # Another branch's pack would describe code that is no longer here.
            with self._state.lock("pack"):
                for name in (places.CONTEXT, places.COMPACT_CONTEXT):
                    self._state.write(name, _NO_TASK)

    def _marks(self) -> dict[str, object]:
        return self._state.read_json(places.HOOK_MARKS) or {}

    def _mark(self, name: str, commit: str) -> None:
        others = [(key, value) for key, value in self._marks().items() if key not in (name, "v")]
        self._state.write_json(places.HOOK_MARKS, {"v": 1, **dict(others[-10:]), name: commit})

    def _report(self, reason: str) -> None:
        if reason:
            failures.record(self._state, "notes", f"{reason}; the records wait in .agentpack/")
