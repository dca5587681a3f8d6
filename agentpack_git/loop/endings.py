"""How a run ends: the reason in the words that the user reads, the run's record, and what to do next."""

import os
import shlex
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agentpack_git.checks import evidence
from agentpack_git.checks.configured import as_code
from agentpack_git.checks.evidence import Evidence
from agentpack_git.errors import GitError, StateError
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot
from agentpack_git.git.snapshot.tree_state import TreeState
from agentpack_git.loop import documents, gate, journals, risk, run_records, timeline
from agentpack_git.loop.documents import Criterion
from agentpack_git.loop.gate import ALLOW_OLD_FAILURES, kept_editing
from agentpack_git.loop.journals import Journal, Step
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump
from agentpack_git.store.records.loop import LoopRecord, Stop
from agentpack_git.store.state import State
from agentpack_git.text import listed

if TYPE_CHECKING:
    from agentpack_git.agents.headless import Attempt


@dataclass(frozen=True)
class Ending:
    reason: Stop
    why: str
    advice: str = ""
    """What to do next, if the usual step for this reason would not help."""


INTERRUPTED = Ending(Stop.INTERRUPTED, "The loop was interrupted.")
PASSED = Ending(Stop.READY_TO_FINISH, "Every check passed.")
RUNNER_UNTRUSTED = Ending(Stop.RUNNER_BLOCKED, "Trust in the runner was revoked.", "run `git agentpack trust`")
NO_CHECK = Ending(Stop.MISSING_VERIFICATION, "The work is unverified: no check is set.")
CHECKS_UNTRUSTED = Ending(
    Stop.MISSING_VERIFICATION,
    "The work is unverified: the checks in agentpack.yml are not trusted yet.",
    "run `git agentpack trust`, then `git agentpack finish`",
)


def runner_failed(attempt: "Attempt", timeout: float) -> Ending | None:
    if attempt.outcome.timed_out:
        return Ending(Stop.RUNNER_TIMEOUT, f"The runner was ended after {timeout:g} seconds.")
    if (claim := attempt.claim) and claim.status == "blocked":
        reason = claim.blocker or claim.summary or "no reason given"
        return Ending(Stop.RUNNER_BLOCKED, f"The runner is blocked: {reason}")
    return Ending(Stop.RUNNER_FAILED, f"The runner failed: {attempt.error}", attempt.advice) if attempt.error else None


def no_change(repo: Repo, after: TreeState, said: str) -> Ending:
    why = "The runner changed nothing."
    if nested := [path for path in after.ignored if os.path.exists(repo.root / path / ".git")]:
        why = f"Nothing changed outside {listed(nested)}, which no snapshot holds."
    return Ending(Stop.NO_DIFF_CHANGE, f"{why} It said: {said}" if said else why)


def head_moved(before: TreeState, after: TreeState) -> Ending | None:
    if (before.head, before.branch) == (after.head, after.branch):
        return None
    if before.branch and before.branch != after.branch:
        back = f"git switch {shlex.quote(before.branch)}"
    else:
        back = f"git reset --soft {before.head[:12]}" if before.head else "git update-ref -d HEAD"
    was, now = (f"{(side.head or 'no commit')[:12]} ({side.branch or 'detached'})" for side in (before, after))
    advice = f"to keep that, `git agentpack finish`; to move HEAD back, `{back}`"
    return Ending(Stop.HEAD_MOVED, f"HEAD moved from {was} to {now}. It was left there.", advice)


def check_cannot_run(command: str, headline: str) -> Ending:
    advice = "install what it needs, or give another check with `--verify`; then `git agentpack work --run`"
    return Ending(Stop.MISSING_VERIFICATION, f"The check {as_code(command)} cannot run: {headline}", advice)


def checks_keep_editing(edited: Iterable[str]) -> Ending:
    blocker = kept_editing(edited)
    why = f"The work is unverified: {blocker.message}."
    return Ending(Stop.MISSING_VERIFICATION, why, f"{blocker.hint}; then `git agentpack finish`")


_MOST_NOTED = 200
"""How many paths or findings a run's record lists, since it goes into a note."""
_AGAIN = "`git agentpack work --run"
_NEXT = {
    Stop.READY_TO_FINISH: "review the diff, then `git agentpack finish`",
    Stop.RUNNER_BLOCKED: f"remove what blocks the runner, then {_AGAIN}`",
    Stop.RUNNER_FAILED: f"see that the runner is installed and logged in, then {_AGAIN}`",
    Stop.RUNNER_TIMEOUT: f"give it longer: {_AGAIN} --timeout SECONDS`",
    Stop.NO_DIFF_CHANGE: f'if the work is done, `git agentpack finish`; else say more: {_AGAIN} "TASK"`',
    Stop.OSCILLATION: f'the checks may pull two ways; decide between them, then {_AGAIN} "TASK"`',
    Stop.REPEATED_VERIFICATION_FAILURE: "fix the failure by hand, then `git agentpack finish`",
    Stop.MAX_ITERATIONS_REACHED: f"go on: {_AGAIN}`",
    Stop.MISSING_VERIFICATION: "name a check: `git agentpack finish --verify COMMAND`",
    Stop.QUOTA_EXCEEDED: f"see `git agentpack quota`; wait or raise the cap, then {_AGAIN}`",
    Stop.INTERRUPTED: f"resume: {_AGAIN}`",
}


@dataclass(frozen=True)
class LoopResult:
    record: LoopRecord
    why: str
    next_steps: tuple[str, ...]
    criteria: tuple[Criterion, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.record.stop_reason == Stop.READY_TO_FINISH

    @property
    def stop_reason(self) -> str:
        return self.record.stop_reason


def conclude(repo: Repo, journal: Journal, ending: Ending, now: float | None = None) -> LoopResult:
    """End the journal's run."""
    journal = gate.release_settings(repo, journal)
    assert journal.running
    state, steps = State(repo.root), [step for step in journal.steps if step.loop == journal.running.id]
    seen = _last_seen(repo, journal)
    tree, found, findings = seen.tree if seen else "", {}, []
    with suppress(GitError):  # Whatever broke the run must not keep it from ending; `finish` reviews again.
        found = _evidence(repo, journal, seen) if seen else {}
        findings = risk.of_loop(repo, journal, tree)
    assessed = risk.assess(findings)
    loop = replace(
        journal.running,
        stop_reason=ending.reason.value,
        seconds=round((now or time.time()) - journal.running.time, 3),
        iterations=len(steps),
        timeline=tuple(replace(step.record, paths=step.record.paths[:_MOST_NOTED]) for step in steps),
        checks=tuple(proof.result for proof in found.values()),
        risk=replace(assessed, findings=assessed.findings[:_MOST_NOTED]),
        paths=tuple(sorted({p for step in steps if not step.rolled_back for p in step.record.paths}))[:_MOST_NOTED],
        tokens=sum(step.record.tokens for step in steps),
    )
    journal = journals.save(repo, replace(journal, running=None, runs=(*journal.runs, loop), updated=time.time()))

    result = LoopResult(loop, redact(ending.why), tuple(_next_steps(journal, loop, ending)))
    try:
        if loop.paths:
            run_records.offer(state, loop)
        state.append_log(places.LOOP_METRICS, dump(loop))
        state.append_log(places.LOOP_FAILURES, _failures_entry(loop, steps, result.why))
        documents.write_stop(repo, journal, loop, result.why, result.next_steps)
        result = replace(
            result, criteria=documents.write_evidence(repo, journal, tree, journal.checks, found, loop.risk)
        )
    except StateError as error:
        result = replace(result, warnings=(error.message,))
    timeline.log(state, journal, "stop", f"{loop.stop_reason}: {result.why}", stop_reason=loop.stop_reason)
    return result


def _last_seen(repo: Repo, journal: Journal) -> Snapshot | None:
    if not journal.steps:
        return None
    step = journal.steps[-1]
    return journals.find_snapshot(repo, step.before if step.rolled_back else step.settled or step.after or step.before)


def _evidence(repo: Repo, journal: Journal, seen: Snapshot) -> dict[str, Evidence]:
    """The evidence of the last iteration's checks, or else whatever is known about the work tree."""
    if journal.kept and (results := journal.kept[-1].record.checks):
        latest = {one.key: one for one in reversed(evidence.newest_first(repo)) if one.result in results}
        return {line: latest[key] for line in journal.checks if (key := evidence.key_of(line)) in latest}
    return evidence.lookup(repo, journal.checks, evidence.fingerprint(repo, seen))


def _failures_entry(loop: LoopRecord, steps: list[Step], why: str) -> dict[str, object]:
    failures = [
        {"iteration": step.number, "headline": step.headline, **dump(check)}
        for step in steps
        for check in step.record.checks
        if not check.passed
    ]
    facts = {"v": 1, "time": round(time.time(), 3), "loop": loop.id, "task_id": loop.task_id}
    return {**facts, "stop_reason": loop.stop_reason, "why": why, "failures": failures}


def _next_steps(journal: Journal, loop: LoopRecord, ending: Ending) -> Iterator[str]:
    ready = ending.reason is Stop.READY_TO_FINISH
    if ready and loop.risk.level == risk.HIGH:
        yield "read .agentpack/loop_risk_review.md; to accept that risk, `git agentpack finish --allow-high-risk`"
    else:
        yield ending.advice or _NEXT[ending.reason]
    judged = [step for step in journal.kept if step.record.checks]
    if judged and judged[-1].only_old_failures:
        yield f"all that fails also failed before the task; to accept that, `git agentpack finish {ALLOW_OLD_FAILURES}`"
    if ending.reason is Stop.OSCILLATION and journal.steps[-1].rolled_back:
        yield "to bring that iteration back: `git agentpack loop-rollback --undo`"
    changed = [step.number for step in journal.kept if step.changed]
    if changed and (not ready or loop.risk.level == risk.HIGH):
        force = " --force" if ending.reason is Stop.HEAD_MOVED else ""
        yield f"to take the loop's edits back: `git agentpack loop-rollback --iteration {changed[0]}{force}`"
