"""The loop itself: check the start, then refresh the pack, snapshot, run, snapshot, verify and decide."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from agentpack_git import process, tasks, tokens, trust
from agentpack_git.agents import headless, launch
from agentpack_git.agents.headless import Attempt, Runner
from agentpack_git.chat import quota
from agentpack_git.checks import evidence
from agentpack_git.checks.configured import Checks, as_code
from agentpack_git.checks.failures import CheckFailure, cannot_run, failures_in, may_be_supplied
from agentpack_git.checks.verdict import Checker, Verdict, completed_baseline
from agentpack_git.config import Settings
from agentpack_git.errors import AgentpackError, GitError, SettingsError, StateError
from agentpack_git.git import snapshot, trees
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, tree_state
from agentpack_git.git.worktree import PendingStatus
from agentpack_git.impact.report import reminders
from agentpack_git.loop import (
    attribution,
    documents,
    endings,
    gate,
    journals,
    recovery,
    rollback,
    runner_edits,
    timeline,
)
from agentpack_git.loop.convergence import IterationBudget, OscillationDetector
from agentpack_git.loop.endings import Ending, LoopResult, conclude
from agentpack_git.loop.journals import FAILED, PASSED, Journal, Step
from agentpack_git.loop.timeline import Listener
from agentpack_git.pack import packing
from agentpack_git.process import Watch
from agentpack_git.store import places
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.loop import IterationRecord, LoopRecord, Stop
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import listed, one_line


@dataclass(frozen=True)
class RunPlan:
    """What one run is to do."""

    task: TaskRecord
    runner: Runner
    checks: Checks
    max_iterations: int | None
    settings: Settings


def run(repo: Repo, journal: Journal, plan: RunPlan, listen: Listener) -> LoopResult:
    """Iterate until the checks pass or a guard stops the run. The caller must hold the work tree's lock."""
    with recovery.watching(repo) as watch, process.caught_signals() as signals:
        return _Run(repo, journal, plan, listen, watch, signals).to_its_end()


class _Run:
    def __init__(
        self, repo: Repo, journal: Journal, plan: RunPlan, listen: Listener, watch: Watch, signals: Sequence[int]
    ) -> None:
        self.repo = repo
        self.state = State(repo.root)
        self.plan = plan
        self.task = plan.task
        self.listen = listen
        self.watch = watch
        self.signals = signals
        self.mode = journal.mode or None
        self.timeout = journal.timeout or plan.settings.timeout
        self.checker = Checker(repo, self.timeout, lambda line: self._say("verify", line))
        self.detector = OscillationDetector()
        self.budget = IterationBudget(plan.settings.max_iterations)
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
            runner=plan.runner.name,
            stop_reason=Stop.INTERRUPTED.value,
            iterations=0,
        )
        journal = replace(journal, running=self.loop, checks=plan.checks.runnable(repo), finished=False)
        self.journal = gate.guard_settings(repo, journal)
        self.number = 0
        self.milliseconds: Counter[str] = Counter()
        self.failures: Counter[tuple[str, ...]] = Counter()
        self.latest: Snapshot | None = None
        self.status: PendingStatus | None = None
        """A look at the work tree as the latest checks left it. Git takes it while we make the snapshot."""

    def to_its_end(self) -> LoopResult:
        if not self.journal.steps:
            runner_edits.clear_patches(self.state)
        self._save()
        self._say("start", runner_edits.opening_line(self.loop.id, self.loop.runner))
        ending, done = None, 0
        try:
            while not ending:
                ending = self._may_not_start(done) or self._begin() or self._iterate()
                done += 1
        except BaseException as error:
            # Ctrl-C also reaches the git that we may be waiting for.
            asked = isinstance(error, KeyboardInterrupt) or bool(self.signals)
            why = error.message if isinstance(error, AgentpackError) else str(error)
            ending = endings.INTERRUPTED if asked else Ending(Stop.INTERRUPTED, f"The loop could not go on: {why}")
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
            return endings.INTERRUPTED
        if not self.budget.remaining():
            why = f"This task has used all {self.budget.max_iterations} of its iterations."
            return Ending(
                Stop.MAX_ITERATIONS_REACHED, why, "start its budget afresh: `git agentpack work --run --reset`"
            )
        if done == self.plan.max_iterations:
            return Ending(Stop.MAX_ITERATIONS_REACHED, f"The checks still fail at this run's limit of {done}.")
        runs_settings_line = self.plan.runner.command and not self.journal.runner
        if runs_settings_line and trust.untrusted(self.repo, self.plan.settings, "runner"):
            return endings.RUNNER_UNTRUSTED
        try:
            quota.check(self.repo, self.plan.settings, self.task.id)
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
            if before.too_large and self.number == 1:
                self._say("warning", f"too large for a snapshot, so no rollback covers: {listed(before.too_large)}")
            record = IterationRecord(self.number, round(time.time(), 3), Stop.INTERRUPTED.value, before.tree, "")
            step = Step(record, self.loop.id, journals.keep_snapshot(self.repo, before))
        if self.signals:
            return endings.INTERRUPTED
        self.budget.try_consume()
        self._save(step)

        with self._phase("run", self.loop.runner):
            attempt = self._attempt()
        with self._phase("snapshot", "after the runner"):
            step, before, after = runner_edits.observe(self.repo, step, before, snapshot.take(self.repo, before))
            self.latest = after
            step = self._account(step, attempt, text)

        start, end = self._identity(before), self._identity(after)
        self.detector.check_and_record(start)
        ending = endings.head_moved(before, after) or endings.runner_failed(attempt, self.timeout)
        if attempt.outcome.interrupted or self.signals:
            ending = endings.INTERRUPTED
        if end == start:
            self.budget.refund()
        elif not self.detector.check_and_record(end) and not ending:
            return self._take_back(step)
        # Trust may have been revoked meanwhile.
        self.journal = replace(self.journal, checks=self.plan.checks.runnable(self.repo))
        ending = ending or self._nothing_to_verify(step, after, unchanged=end == start)
        if ending:
            self._save(_ended(step, ending.reason.value))
            return ending
        return self._verify(step, after)

    def _begin(self) -> Ending | None:
        """Before a task's first iteration: note what is the user's own, and what already fails."""
        if self.journal.steps:
            return None
        first = snapshot.take(self.repo)
        journals.keep_snapshot(self.repo, first)
        held, older = trees.entries(self.repo, first.tree), attribution.predating(self.repo, first, [self.journal])
        checker = replace(
            self.checker, remember=False, tell=lambda line: self._say("verify", f"before any edit: {line}")
        )
        verdict = checker.of_work_tree(self.journal.checks, first)
        self.journal = replace(
            self.journal,
            untracked={path: str(held[path]) for path in older if path in held},
            baseline={evidence.key_of(command): verdict.failed.get(command) for command in self.journal.checks},
        )
        # What a formatter among the checks has edited goes with the first iteration, so that a rollback covers it.
        edited = tree_state.changed(self.repo, first, verdict.seen) - tree_state.untracked(verdict.seen)
        self.latest = first if edited else snapshot.of_state(self.repo, verdict.seen)
        for command, found in verdict.failed.items():
            if cannot_run(found) and not may_be_supplied(command, found, self.journal.wishes):
                return endings.check_cannot_run(command, found.headline)
            self._say("verify", f"{as_code(command)} already fails: {found.headline}")
        return None

    def _prompt(self) -> str:
        def cancellable(step: str, done: int, total: int) -> None:
            if self.signals:
                raise KeyboardInterrupt

        self._hold_task()
        budget = launch.budget(self.plan.runner.agent, self.plan.settings, self.mode)
        status, self.status = self.status or PendingStatus(self.repo), None
        try:
            pack = packing.make(
                self.repo, self.task.text, mode=self.mode, budget=budget, progress=cancellable, pending=status
            ).text
        except SettingsError as error:  # The runner broke them, and may yet mend them.
            pack = self.state.read(places.CONTEXT) or ""
            self._say("warning", f"the context was not refreshed: {error.message}")
        self.task = tasks.of_branch(self.repo, self.task.branch) or self.task
        if not self.journal.steps and self.task.first_pack:
            self.journal = replace(self.journal, packed=self.task.first_pack.located)
        agent, window = self.plan.runner.agent, self.plan.settings.history_window
        journal, edited = self.journal, {path for step in self.journal.kept for path in step.record.paths}
        missed = reminders(self.repo, journal.head, edited, journal.checks, status)
        text = documents.runner_prompt(
            journal, journal.checks, window, pack if agent and agent.needs_attachment else "", missed
        )
        self.state.write(places.RUNNER_PROMPT, text)
        return text

    def _hold_task(self) -> None:
        """Save the task again if the runner has replaced it by packing for other words, or has deleted it."""
        saved = tasks.of_branch(self.repo, self.task.branch)
        if not saved or saved.id != self.task.id:
            tasks.clear(self.state, self.task.branch)
            tasks.store(self.state, self.task)

    def _attempt(self) -> Attempt:
        runner, pack = self.plan.runner, self.state.path(places.CONTEXT)
        env = launch.environment(self.repo.root, self.task.text, pack) | {"AGENTPACK_ITERATION": str(self.number)}
        attempt = headless.run(
            runner,
            self.repo.root,
            self.state.path(places.RUNNER_PROMPT),
            pack,
            self.journal.checks,
            env=env,
            timeout=self.timeout,
            on_start=self.watch,
        )
        self.watch(0)
        return attempt

    def _account(self, step: Step, attempt: Attempt, text: str) -> Step:
        """Save the step with what the runner said and cost."""
        spent, claim = attempt.tokens, attempt.claim
        if spent is None and attempt.outcome.status not in (process.NOT_FOUND, process.NOT_RUNNABLE):
            pack = self.state.read(places.CONTEXT) or ""
            spent = tokens.counter().count(text if pack in text else text + pack)
        step = replace(
            step,
            record=replace(step.record, tokens=spent or 0),
            said=claim.summary if claim else "",
            log=attempt.log,
            flags=runner_edits.misreported(self.repo, claim, step) + runner_edits.ignored_damage(step),
            unreported=runner_edits.unreported(self.repo, claim, step),
        )
        self._save(step)
        runner_edits.write_patch(self.repo, step, step.record.after)
        quota.record(self.repo, self.task.id, min(spent or 0, quota.MAX_TOKENS))
        for flag in step.flags:
            self._say("warning", str(flag))
        return step

    def _nothing_to_verify(self, step: Step, after: Snapshot, *, unchanged: bool) -> Ending | None:
        # Work that an earlier run left without a verdict gets one now, even if the runner finds no more to do.
        earlier = [step for step in self.journal.kept[:-1] if step.record.paths or step.record.checks]
        unjudged = bool(earlier) and not earlier[-1].record.checks
        if unchanged and not (unjudged and self.journal.checks):
            return endings.no_change(self.repo, after, step.said)
        if self.journal.checks:
            return None
        return endings.CHECKS_UNTRUSTED if self.plan.checks.commands else endings.NO_CHECK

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

    def _verify(self, step: Step, after: Snapshot) -> Ending | None:
        try:
            with self._phase("verify"):
                verdict = self.checker.of_work_tree(self.journal.checks, after)
        except KeyboardInterrupt:
            self._settle(step, snapshot.take(self.repo, after))
            raise
        self.status = PendingStatus(self.repo)
        with self._phase("snapshot"):
            step = self._settle(step, snapshot.of_state(self.repo, verdict.seen))
        moved = endings.head_moved(after, verdict.seen)
        if verdict.edited and not verdict.failed:
            ending = moved or endings.checks_keep_editing(verdict.edited)
            self._save(_ended(step, ending.reason.value))
            return ending
        known = completed_baseline(self.checker, verdict, self.journal.baseline, self.task, self.journal.head)
        self.journal = replace(self.journal, baseline=known)
        failures = failures_in(verdict.results, known)
        self._save(self._judged(step, verdict, failures))
        return moved or self._decide(failures)

    def _settle(self, step: Step, settled: Snapshot) -> Step:
        """Save the step with the work tree as the checks left it."""
        self.latest = settled
        step = replace(step, settled=journals.keep_snapshot(self.repo, settled))
        self._save(step)
        if settled.tree != step.record.after:
            runner_edits.write_patch(self.repo, step, settled.tree)
        return step

    def _judged(self, step: Step, verdict: Verdict, failures: Sequence[CheckFailure]) -> Step:
        failed = [failure.evidence for failure in failures]
        results = tuple(found.result for found in verdict.results.values())
        return replace(
            step,
            record=replace(step.record, checks=results, outcome=FAILED if failed else PASSED),
            headline=failed[0].headline if failed else "",
            failure="\n\n".join(f"$ {found.result.command}\n{found.summary}" for found in failed),
            origins=tuple(f"{as_code(one.command)}: {one.origin}" for one in failures if one.origin),
            only_old_failures=bool(failed) and all(one.is_old and not self.journal.must_fix(one) for one in failures),
        )

    def _decide(self, failures: Sequence[CheckFailure]) -> Ending | None:
        if not failures:
            self._say("decide", "the checks pass")
            return endings.PASSED
        # The new failures are the ones to hear of.
        headline = min(failures, key=lambda failure: failure.is_old).headline
        self._say("decide", f"failed: {headline}")
        for failure in failures:
            if failure.before and cannot_run(failure.before) and cannot_run(failure.evidence):
                return endings.check_cannot_run(failure.command, failure.evidence.headline)
        signature = tuple(f"{failure.evidence.key} {failure.evidence.result.signature}" for failure in failures)
        self.failures[signature] += 1
        times, counting = self.failures[signature], ""
        if self.journal.steps[-1].only_old_failures and all(failure.is_as_before for failure in failures):
            times, counting = times + 1, ", counting the start"
        if times >= self.plan.settings.max_repeated_failures:
            why = f"The same failure came {times} times{counting}: {headline}"
            return Ending(Stop.REPEATED_VERIFICATION_FAILURE, why)
        return None

    def _identity(self, seen: Snapshot) -> str:
        """An id for a state of the work tree. The checks' by-products are left out, or every state would look new."""
        return evidence.fingerprint(self.repo, seen, evidence.known_byproducts(self.repo).keys() & set(seen.untracked))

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
