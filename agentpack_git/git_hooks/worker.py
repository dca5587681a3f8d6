"""The worker, which takes the jobs off the queue and does them, whatever happens to their work tree meanwhile.

Every step can be repeated, so a job survives the death of its worker.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

from agentpack_git import system, tasks
from agentpack_git.code import parsing
from agentpack_git.git import commits
from agentpack_git.git.changes import between_with_renames
from agentpack_git.git.notes import is_commit_id
from agentpack_git.git.repo import Repo
from agentpack_git.git_hooks import log, rewrites
from agentpack_git.index import corpus as corpora
from agentpack_git.index.cache import with_cache
from agentpack_git.index.ignore import is_ignore_file
from agentpack_git.learning import commit_cost, credit, learner
from agentpack_git.learning.changeset import Changeset
from agentpack_git.memory import feedback, ledger
from agentpack_git.pack import packing, registry
from agentpack_git.store import check_log, places, queue
from agentpack_git.store.records.codec import load
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State, parse_object, writing_only_while_present

_NO_TASK = '# Context pack\nNo task is saved for this branch. Make a pack with `git agentpack pack "TASK"`.\n'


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
                Batch(stand_in, removed=True).run(taken)
            for spare in orphans:
                spare.delete()


def _do_in_place(repo: Repo, jobs: Sequence[Path]) -> None:
    with _trying(repo, jobs) as taken:
        Batch(repo).run([job for job in taken if _is_intact(repo, job) or not queue.spare_of(repo, job)])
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


@dataclass(frozen=True)
class Job:
    """What a shim wrote down: one fact to a line, and then the saved tasks as they stood."""

    hook: str
    arguments: tuple[str, ...]
    time: float
    head: str
    branch: str | None
    action: str
    """How Git made `head`, in the reflog's words."""
    task: TaskRecord | None
    """The branch's saved task, however old it is."""
    rewritten: tuple[tuple[str, str], ...]
    """Each rewritten commit with the one that it became."""
    onto: str
    steps: tuple[str, ...]
    """What an interactive rebase did."""


def _read_job(path: Path) -> Job | None:
    """None if the job is damaged, or of another version."""
    facts: dict[str, list[str]] = {}
    saved = []
    for line in system.fsdecode(path.read_bytes()).split("\n"):
        if line.startswith("{"):
            saved.append(load(TaskRecord, parse_object(line)))
        else:
            name, _, value = line.partition(" ")
            facts.setdefault(name, []).append(value)

    def fact(name: str) -> str:
        return facts.get(name, [""])[0]

    if fact("v") != "1" or not is_commit_id(fact("head")):
        return None
    branch = fact("ref").removeprefix("refs/heads/") if fact("ref").startswith("refs/heads/") else None
    pairs = (line.split()[:2] for line in facts.get("rewritten", ()))
    return Job(
        hook=fact("hook"),
        arguments=tuple(fact("arguments").split()),
        time=path.stat().st_mtime,
        head=fact("head"),
        branch=branch,
        action=fact("action"),
        task=next((task for task in saved if task and task.branch == branch), None),
        rewritten=tuple((pair[0], pair[1]) for pair in pairs if len(pair) == 2 and all(map(is_commit_id, pair))),
        onto=fact("onto"),
        steps=tuple(facts.get("step", ())),
    )


class _Rebased(Repo):
    """A repository whose rebase counts as over. Git runs the last hook before it clears the rebase's state away."""

    def operation(self) -> str | None:
        return None


class Batch:
    """Jobs that are done together. `removed` says that `repo` stands in for a work tree that has gone."""

    def __init__(self, repo: Repo, *, removed: bool = False) -> None:
        self._repo = repo
        self._state = State(repo.root)
        self._removed = removed
        self._newest_head = ""

    @cached_property
    def _corpus(self) -> corpora.Corpus:
        if not self._removed:
            corpus = corpora.of_work_tree(self._repo)
            # A removal that is under way may have taken an `.agentignore`, whose rules still hold.
            if not any(is_ignore_file(path) and not content for path, content in corpus.dirty.items()):
                return corpus
        return corpora.of_commit(self._repo, self._newest_head)

    def run(self, paths: Sequence[Path]) -> None:
        jobs = []
        for path in paths:
            with log.logged(self._state, "queue"):
                if (job := _read_job(path)) is None:
                    raise ValueError(f"cannot read the job {path.name}")
                jobs.append(job)
                self._newest_head = job.head
        ledger.flush(self._repo)
        for rebasing, group in groupby(jobs, key=lambda job: job.hook == "post-rewrite" and job.action == "rebase"):
            if rebasing:
                # The amends during a rebase are held until its end, and only make sense together with it.
                with log.logged(self._state, "post-rewrite", unless=log.is_lack_of_space):
                    self._rebased(list(group))
                continue
            for job in group:
                with log.logged(self._state, job.hook, unless=log.is_lack_of_space):
                    self._do(job)
        if jobs and not self._removed:
            with log.logged(self._state, "index"):
                with_cache(self._repo, lambda cache: parsing.keep_warm(cache, self._corpus))
            with log.logged(self._state, "refresh"):
                self._refresh(jobs)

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
                    self._learn([commit])

    def _committed(self, job: Job, commit: commits.Commit) -> None:
        squashed = self._marks().get("squashing onto") in commit.parents
        if squashed:
            self._mark("squashing onto", "")
        own = credit.is_own_work(commit, job.action) and not squashed
        task = self._task(job, commit) if own else None
        judged = credit.judge(Changeset.of_commit(self._corpus, commit), task)
        self._report(learner.note_outcome(judged, job.time))
        if own:
            self._note_cost(job, commit)
        self._taken(job, commit, own=own)
        # A check may have passed only after its fix was committed, when that commit's hook had already run.
        proven = {passed.head for failed, passed in check_log.recoveries(self._state) if failed.head != passed.head}
        earlier = commits.details(self._repo, [parent for parent in commit.parents if parent in proven])
        self._learn([*earlier, commit])

    def _amended(self, job: Job, commit: commits.Commit) -> None:
        """Only what the amend itself changed belongs to today's task."""
        olds = [old for old, new in job.rewritten if new == commit.oid != old]
        edits = [edit for old in olds for edit in between_with_renames(self._repo, old, commit.oid)]
        task = self._task(job, commit) if edits else None
        kept = {edit.path: edit for edit in commit.changes}
        added = Changeset.of_commit(self._corpus, commit, [kept[edit.path] for edit in edits if edit.path in kept])
        judged = credit.judge(added, task)
        self._report(rewrites.carry(self._corpus, {commit.oid: olds}, {commit.oid: judged.outcomes(job.time)}))
        if edits:
            self._note_cost(job, commit)
            self._taken(job, commit, own=True)
        self._learn([commit])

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
        self._learn(made)

    def _note_cost(self, job: Job, commit: commits.Commit) -> None:
        since = self._marks().get("costs since")
        if not isinstance(since, float):
            # The hooks are new here. The parent alone will not do, since a branch may begin at an old commit.
            known = commits.messages(self._repo, [*commit.parents, *commits.reflog(self._repo, "HEAD")])
            since = max((one.time for one in known if one.time < commit.time or one.oid in commit.parents), default=0)
        until = job.time + 0.01  # A file's time may lag the clock by a tick.
        with log.logged(self._state, "cost", unless=log.is_lack_of_space):
            self._report(commit_cost.note(self._corpus, commit, since, until))
        self._mark("costs since", max(float(since), until - commit_cost.WAITING_SECONDS))

    def _task(self, job: Job, commit: commits.Commit) -> TaskRecord | None:
        """The commit's task. None if an earlier commit ended it, which this job's shim may not have seen yet."""
        seen = job.task if job.task and job.time - job.task.asked < tasks.LIFETIME else None
        task = tasks.at_commit(self._repo, job.branch, seen, job.time, next(iter(commit.parents), None))
        ended = task and self._marks().get(f"ended {task.id}", job.head) != job.head
        return None if ended else task

    def _taken(self, job: Job, commit: commits.Commit, *, own: bool) -> None:
        """A commit takes the loops that made its work, and ends the finished task that the work was for."""
        # A file's time may lag the clock by a tick.
        loops, waiting = learner.note_loops(self._repo, commit, job.branch, job.time + 0.05, own=own)
        self._report(waiting)
        task = self._task(job, commit)
        if task and task.finished and (own or any(loop.task_id == task.id for loop in loops)):
            self._mark(f"ended {task.id}", commit.oid)
            tasks.clear(self._state, job.branch, only=task.id)

    def _learn(self, studied: Sequence[commits.Commit]) -> None:
        taught = learner.note_lessons(self._corpus, [Changeset.of_commit(self._corpus, commit) for commit in studied])
        self._report(taught.waiting)
        if taught.new:
            feedback.remember_latest(self._repo, taught.ids)

    def _refresh(self, done: Sequence[Job]) -> None:
        repo = _Rebased(*astuple(self._repo)) if done[-1].arguments == ("rebase",) else self._repo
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

    def _mark(self, name: str, mark: str | float) -> None:
        others = [(key, value) for key, value in self._marks().items() if key not in (name, "v")]
        self._state.write_json(places.HOOK_MARKS, {"v": 1, **dict(others[-10:]), name: mark})

    def _report(self, reason: str) -> None:
        if reason:
            log.record(self._state, "notes", f"{reason}; the records wait in .agentpack/")
