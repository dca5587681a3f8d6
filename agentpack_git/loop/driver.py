"""The loop itself: refresh the pack, snapshot, run, snapshot, verify, decide."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from agentpack_git import process, tasks, tokens
from agentpack_git.agents import headless, launch
from agentpack_git.agents.headless import Attempt, Runner
from agentpack_git.config import Settings
from agentpack_git.errors import AgentpackError, GitError, SettingsError, StateError
from agentpack_git.git import snapshot, snapshot_tree, trees
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot
from agentpack_git.loop import changes, evidence, prompt, recovery, rollback, store, timeline, watchdog
from agentpack_git.loop import journal as journals
from agentpack_git.loop.convergence import IterationBudget, OscillationDetector
from agentpack_git.loop.journal import FAILED, PASSED, Journal, Step
from agentpack_git.loop.stopping import Ending, LoopResult, conclude
from agentpack_git.loop.timeline import Listener
from agentpack_git.loop.watchdog import Watch
from agentpack_git.loop.wording import LET_THEM_REST, described, listed, rechecking, restless
from agentpack_git.pack import packing
from agentpack_git.skills import quota
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.loop import IterationRecord, LoopRecord, Stop
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import one_line

_INTERRUPTED = Ending(Stop.INTERRUPTED, "The loop was interrupted.")


@dataclass(frozen=True)
class Orders:
    """What one run is to do."""

    task: TaskRecord
    runner: Runner
    checks: tuple[str, ...]
    untrusted: tuple[str, ...]
    """Checks from the committed settings that were left out."""
    max_iterations: int | None
    timeout: float
    settings: Settings
    mode: str | None = None


def run(repo: Repo, journal: Journal, orders: Orders, listen: Listener) -> LoopResult:
    """The caller holds the lock."""
    with watchdog.watching(repo) as watch, process.caught_signals() as signals:
        return _Run(repo, journal, orders, listen, watch, signals).to_its_end()


class _Run:
    def __init__(
        self, repo: Repo, journal: Journal, orders: Orders, listen: Listener, watch: Watch, signals: Sequence[int]
    ) -> None:
        self.repo, self.state, self.orders, self.task = repo, State(repo.root), orders, orders.task
        self.listen, self.watch, self.signals = listen, watch, signals
        self.detector, self.budget = OscillationDetector(), IterationBudget(orders.settings.max_iterations)
        for tree in journal.window:
            self.detector.check_and_record(tree)
        for _ in range(journal.used):
            self.budget.try_consume()
        now, title = round(time.time(), 3), one_line(self.task.text.partition("\n")[0])
        self.loop = LoopRecord(
            id=short_id(self.task.id, now, os.getpid()),
            task_id=self.task.id,
            task=title,
            time=now,
            branch=self.task.branch,
            head=repo.head(),
            runner=orders.runner.name,
            stop_reason=Stop.INTERRUPTED.value,
            iterations=0,
        )
        self.journal = replace(journal, running=self.loop, checks=orders.checks, finished=False)
        self.number = 0
        self.milliseconds: Counter[str] = Counter()
        self.failures: Counter[tuple[str, ...]] = Counter()
        self.latest: Snapshot | None = None

    def to_its_end(self) -> LoopResult:
        if not self.journal.steps:
            changes.clear_patches(self.state)
        self._save()
        self._say("start", f"loop {self.loop.id} with {self.loop.runner}")
        ending, done = None, 0
        try:
            while not ending:
                ending = self._may_not_start(done) or self._iterate()
                done += 1
        except BaseException as error:
            # Ctrl-C also reaches the git that we may be waiting for.
            asked = isinstance(error, KeyboardInterrupt) or bool(self.signals)
            why = error.message if isinstance(error, AgentpackError) else str(error)
            ending = _INTERRUPTED if asked else Ending(Stop.INTERRUPTED, f"The loop could not go on: {why}")
            # If this fails too, the run stays open and the next command closes it.
            self.journal = recovery.close_step(self.repo, self.journal)
            if not asked:
                conclude(self.repo, self.journal, ending)
                raise
        with suppress(StateError):
            self._hold_task()
        return conclude(self.repo, self.journal, ending)

    def _may_not_start(self, done: int) -> Ending | None:
        if self.signals:
            return _INTERRUPTED
        if not self.budget.remaining():
            why = f"This task has used all {self.budget.max_iterations} of its iterations."
            return Ending(
                Stop.MAX_ITERATIONS_REACHED, why, "start its budget afresh: `git agentpack work --run --reset`"
            )
        if done == self.orders.max_iterations:
            return Ending(Stop.MAX_ITERATIONS_REACHED, f"The checks still fail at this run's limit of {done}.")
        try:
            quota.check(self.repo, self.orders.settings, self.task.id)
        except quota.QuotaExceededError as error:
            return Ending(Stop.QUOTA_EXCEEDED, f"No runner was started: {error.message}.")
        return None

    def _iterate(self) -> Ending | None:
        self.number, self.milliseconds = len(self.journal.steps) + 1, Counter()
        with self._phase("pack", "refreshing the context"):
            text = self._prompt()
        with self._phase("snapshot", "before the runner"):
            # The one after the last checks serves, since only the pack has been written since.
            before = self.latest or snapshot.take(self.repo)
            if self.latest is None:
                self._begin(before)
            start = self._identity(before)
            self.detector.check_and_record(start)
            record = IterationRecord(self.number, round(time.time(), 3), Stop.INTERRUPTED.value, before.tree, "")
            step = Step(record, self.loop.id, store.keep(self.repo, before))
        if self.signals:
            return _INTERRUPTED
        self.budget.try_consume()
        self._save(step)

        with self._phase("run", self.loop.runner):
            attempt = self._attempt()
        with self._phase("snapshot", "after the runner"):
            self.latest = after = snapshot.take(self.repo, before)
            step = self._account(changes.observe(self.repo, step, before, after), before, attempt, text)

        end = self._identity(after)
        ending = _head_moved(before, after) or self._failed(attempt)
        if attempt.outcome.interrupted or self.signals:
            ending = _INTERRUPTED
        if end == start:
            self.budget.refund()
        elif not self.detector.check_and_record(end) and not ending:
            return self._take_back(step)
        ending = ending or self._nothing_to_verify(attempt, unchanged=end == start)
        if ending:
            self._save(_ended(step, ending.reason.value))
            return ending
        return self._verify(step, after)

    def _begin(self, first: Snapshot) -> None:
        if not self.journal.steps:
            held = trees.entries(self.repo, first.tree)
            older = evidence.predating(self.repo, first, self.task.created, [self.journal])
            packed = tuple(file.path for file in self.task.first_pack.files) if self.task.first_pack else ()
            self.journal = replace(self.journal, untracked={p: str(held[p]) for p in older if p in held}, packed=packed)
        if first.too_large:
            self._say("warning", f"too large for a snapshot, so no rollback covers: {listed(first.too_large)}")

    def _prompt(self) -> str:
        def cancellable(step: str, done: int, total: int) -> None:
            if self.signals:
                raise KeyboardInterrupt

        self._hold_task()
        budget = launch.budget(self.orders.runner.agent, self.orders.settings, self.orders.mode)
        try:
            pack = packing.make(
                self.repo, self.task.text, mode=self.orders.mode, budget=budget, progress=cancellable
            ).text
        except SettingsError as error:  # The runner broke them, and may yet mend them.
            pack = self.state.read(packing.CONTEXT) or ""
            self._say("warning", f"the context was not refreshed: {error.message}")
        self.task = tasks.of_branch(self.repo, self.task.branch) or self.task
        agent, window = self.orders.runner.agent, self.orders.settings.history_window
        text = prompt.build(self.journal, self.orders.checks, window, pack if agent and agent.attaches_mentions else "")
        self.state.write(prompt.FILE, text)
        return text

    def _hold_task(self) -> None:
        """A runner that packs for other words, or cleans the work tree, has replaced or deleted the saved task."""
        saved = tasks.of_branch(self.repo, self.task.branch)
        if not saved or saved.id != self.task.id:
            tasks.clear(self.state, self.task.branch)
            tasks.store(self.state, self.task)

    def _attempt(self) -> Attempt:
        runner, pack = self.orders.runner, self.state.path(packing.CONTEXT)
        env = launch.environment(self.repo.root, self.task.text, pack) | {"AGENTPACK_ITERATION": str(self.number)}
        attempt = headless.run(
            runner,
            self.repo.root,
            self.state.path(prompt.FILE),
            pack,
            self.orders.checks,
            env=env,
            timeout=self.orders.timeout,
            on_start=self.watch,
        )
        self.watch(0)
        return attempt

    def _account(self, step: Step, before: Snapshot, attempt: Attempt, text: str) -> Step:
        """Save the step with what the runner said and cost."""
        spent, claim = attempt.tokens, attempt.claim
        if spent is None and attempt.outcome.status not in (process.NOT_FOUND, process.NOT_RUNNABLE):
            pack = self.state.read(packing.CONTEXT) or ""
            spent = tokens.counter().count(text if pack in text else text + pack)
        step = replace(
            step,
            record=replace(step.record, tokens=spent or 0),
            said=claim.summary if claim else "",
            log=attempt.log,
            flags=changes.misreported(self.repo, claim, step) + changes.irrecoverable(self.repo, step, before),
        )
        self._save(step)
        changes.write_patch(self.repo, step, step.record.after)
        quota.record(self.repo, self.task.id, min(spent or 0, quota.MAX_TOKENS))
        for flag in step.flags:
            self._say("warning", described(flag))
        return step

    def _failed(self, attempt: Attempt) -> Ending | None:
        if attempt.outcome.timed_out:
            return Ending(Stop.RUNNER_TIMEOUT, f"The runner was ended after {self.orders.timeout:g} seconds.")
        if (claim := attempt.claim) and claim.status == "blocked":
            return Ending(
                Stop.RUNNER_BLOCKED, f"The runner is blocked: {claim.blocker or claim.summary or 'no reason given'}"
            )
        return (
            Ending(Stop.RUNNER_FAILED, f"The runner failed: {attempt.error}", attempt.advice) if attempt.error else None
        )

    def _nothing_to_verify(self, attempt: Attempt, *, unchanged: bool) -> Ending | None:
        # Work that an earlier run left without a verdict gets one now, even if the runner finds no more to do.
        earlier = [step for step in self.journal.kept[:-1] if step.record.paths or step.record.checks]
        if unchanged and not (earlier and not earlier[-1].record.checks and self.orders.checks):
            said = f" It said: {attempt.claim.summary}" if attempt.claim and attempt.claim.summary else ""
            return Ending(Stop.NO_DIFF_CHANGE, f"The runner changed nothing.{said}")
        if self.orders.checks:
            return None
        if self.orders.untrusted:
            why = "The work is unverified: the checks in agentpack.yml are not trusted yet."
            return Ending(Stop.MISSING_VERIFICATION, why, "run `git agentpack trust`, then `git agentpack finish`")
        return Ending(Stop.MISSING_VERIFICATION, "The work is unverified: no check is set.")

    def _take_back(self, step: Step) -> Ending:
        self._say("decide", "the work tree is back in an earlier state")
        self._save(_ended(step, Stop.OSCILLATION.value))
        why = f"Iteration {step.number} went back to an earlier state"
        try:
            self.journal, _ = rollback.roll_back(self.repo, self.journal, step.number)
        except (rollback.RollbackError, GitError) as error:
            return Ending(Stop.OSCILLATION, f"{why}, and could not be rolled back: {error.message}.")
        self.budget.refund()
        self._save()
        return Ending(Stop.OSCILLATION, f"{why}, so it was rolled back: {listed(step.record.paths, 50)}.")

    def _check(self, step: Step, tested: Snapshot) -> tuple[Step, evidence.Verification, Snapshot, tuple[str, ...]]:
        """Run every check. Also returns the work tree as they left it, and the files that they edited."""
        with self._phase("verify"):
            orders = self.orders
            done = evidence.verify(
                self.repo,
                orders.checks,
                tested.tree,
                orders.timeout,
                self.watch,
                lambda line: self._say("verify", line),
            )
        with self._phase("snapshot"):
            self.latest = settled = snapshot.take(self.repo, tested)
            older = evidence.predating(self.repo, tested, self.task.created, [self.journal])
            edited = evidence.record(self.repo, done.evidence, tested, settled, older)
            step = replace(step, settled=store.keep(self.repo, settled))
            if settled.tree != tested.tree:
                changes.write_patch(self.repo, step, settled.tree)
        return step, done, settled, edited

    def _verify(self, step: Step, after: Snapshot) -> Ending | None:
        step, done, settled, edited = self._check(step, after)
        if edited and not done.interrupted:  # A formatter among the checks, say.
            self._save(step)
            self._say("verify", rechecking(edited))
            step, done, settled, edited = self._check(step, settled)
        if done.interrupted:
            self._save(step)
            return _INTERRUPTED

        failed = [proof for proof in done.evidence if not proof.result.passed]
        if edited and not failed:
            why, advice = (
                f"The work is unverified: {restless(edited)}.",
                f"{LET_THEM_REST}; then `git agentpack finish`",
            )
            ending = _head_moved(after, settled) or Ending(Stop.MISSING_VERIFICATION, why, advice)
            self._save(_ended(step, ending.reason.value))
            return ending
        record = replace(step.record, checks=tuple(proof.result for proof in done.evidence))
        step = replace(step, record=record, headline=failed[0].headline if failed else "", failure=done.failure)
        self._save(_ended(step, FAILED if failed else PASSED))
        self._say("decide", f"failed: {step.headline}" if failed else "the checks pass")
        if moved := _head_moved(after, settled):
            return moved
        if not failed:
            return Ending(Stop.READY_TO_FINISH, "Every check passed.")
        signature = tuple(f"{proof.key} {proof.result.signature}" for proof in failed)
        self.failures[signature] += 1
        if (times := self.failures[signature]) >= self.orders.settings.max_repeated_failures:
            return Ending(Stop.REPEATED_VERIFICATION_FAILURE, f"The same failure came {times} times: {step.headline}")
        return None

    def _identity(self, seen: Snapshot) -> str:
        """The tree, less the checks' own reports, which would make every state look new."""
        return snapshot_tree.without(self.repo, seen.tree, evidence.byproducts(self.repo) & set(seen.untracked))

    def _save(self, step: Step | None = None) -> None:
        if step:
            phases = {phase: milliseconds / 1000 for phase, milliseconds in self.milliseconds.items()}
            self.journal = self.journal.with_step(replace(step, record=replace(step.record, phases=phases)))
        window = tuple(map(str, self.detector.history()))
        self.journal = replace(self.journal, window=window, used=self.budget.used(), updated=time.time())
        journals.save(self.repo, self.journal)

    @contextmanager
    def _phase(self, phase: str, message: str = "") -> Iterator[None]:
        if message:
            self._say(phase, message)
        started = time.monotonic()
        yield
        self.milliseconds[phase] += round((time.monotonic() - started) * 1000)

    def _say(self, phase: str, message: str) -> None:
        event = timeline.log(self.state, self.journal, phase, message, self.number)
        with suppress(OSError):  # A closed terminal or pipe is no reason to leave an iteration half done.
            self.listen(event)


def _ended(step: Step, outcome: str) -> Step:
    return replace(step, record=replace(step.record, outcome=outcome))


def _head_moved(before: Snapshot, after: Snapshot) -> Ending | None:
    if (before.head, before.branch) == (after.head, after.branch):
        return None
    was, now = (f"{(side.head or 'no commit')[:12]} ({side.branch or 'detached'})" for side in (before, after))
    back = f"git switch {shlex.quote(before.branch)}" if before.branch and before.branch != after.branch else ""
    back = back or (f"git reset --soft {before.head[:12]}" if before.head else "git update-ref -d HEAD")
    advice = f"to keep that, `git agentpack finish`; to move HEAD back, `{back}`"
    return Ending(Stop.HEAD_MOVED, f"HEAD moved from {was} to {now}. It was left there.", advice)
