"""`finish`: is the work tree fit to commit? It works the same for work that no loop did."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

from agentpack_git import config, tasks
from agentpack_git.checks import configured, evidence
from agentpack_git.checks.configured import Checks
from agentpack_git.checks.failures import Baseline, CheckFailure, failures_in
from agentpack_git.checks.verdict import Checker, Verdict, completed_baseline
from agentpack_git.errors import StateError
from agentpack_git.git import history
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import tree_state
from agentpack_git.git.snapshot.tree_state import TreeState
from agentpack_git.git.trees import EMPTY_TREE, differing, entries
from agentpack_git.impact.report import reminders
from agentpack_git.loop import attribution, documents, gate, journals, recovery, risk, run_records, timeline
from agentpack_git.loop.documents import Criterion
from agentpack_git.loop.gate import ALLOW_HIGH_RISK, ALLOW_OLD_FAILURES, SKIP_CHECKS, Blocker
from agentpack_git.loop.journals import Journal
from agentpack_git.loop.timeline import Listener
from agentpack_git.redact import redact
from agentpack_git.store.loop_folder import LoopRunningError
from agentpack_git.store.records.loop import CheckResult, Risk
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import listed, one_line


@dataclass(frozen=True)
class Finish:
    ok: bool
    blockers: tuple[Blocker, ...]
    risk: Risk
    tree: str = ""
    checks: tuple[CheckResult, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    new_files: tuple[str, ...] = ()
    """The task's untracked files, which still need `git add`."""
    overrides: tuple[str, ...] = ()
    summary: str = ""
    lessons: tuple[str, ...] = ()
    """The text of each lesson that was learned."""
    old_failures: tuple[str, ...] = ()
    new_failures: tuple[str, ...] = ()
    """What failed before the task and still does, and what fails since: tests by name, or else whole checks."""
    reminders: tuple[str, ...] = ()
    """What a commit would leave behind, likely companions, and affected tests that no check ran. None blocks."""


@dataclass(frozen=True)
class FinishRequest:
    since: str | None = None
    summary: str = ""
    verify: tuple[str, ...] = ()
    skip_checks: bool = False
    allow_high_risk: bool = False
    allow_old_failures: bool = False

    @property
    def overrides(self) -> tuple[str, ...]:
        given = (self.skip_checks, self.allow_high_risk, self.allow_old_failures)
        return tuple(compress((SKIP_CHECKS, ALLOW_HIGH_RISK, ALLOW_OLD_FAILURES), given))


@dataclass(frozen=True)
class _Work:
    """What is being finished."""

    task: TaskRecord | None
    loops: Sequence[Journal]
    """The journals of the loops that did the work. The task's own comes first."""
    base: str | None
    """The commit at which the work began."""
    committed: frozenset[str]
    """The paths of its commits so far. What was pulled meanwhile is no part of it."""
    since: str | None


def finish(repo: Repo, request: FinishRequest, listen: Listener) -> Finish:
    since = None if request.since is None else repo.resolve(request.since)
    try:
        with recovery.taking_over(repo, listen):
            return _finish(repo, request, since, listen)
    except LoopRunningError as error:
        return Finish(False, (Blocker("loop_running", error.message, error.hint),), Risk())


def _finish(repo: Repo, request: FinishRequest, since: str | None, listen: Listener) -> Finish:
    settings, seen = config.load(repo), tree_state.read(repo)
    work = _find_work(repo, seen, since, request.verify)
    seen = attribution.with_hidden_work(repo, seen, work.loops)
    older = attribution.predating(repo, seen, work.loops)

    checks = Checks(request.verify) + configured.of_settings(settings)
    # Accepting a runner's change to the settings lets go of the checks that it took out.
    loops = [replace(journal, guarded=None) for journal in work.loops] if request.allow_high_risk else work.loops
    commands = gate.commands_for(repo, checks, loops, timeline.teller(listen, "warning"))
    checker = Checker(repo, gate.time_limit(settings, loops), timeline.teller(listen, "verify"))
    if request.skip_checks:
        verdict = Verdict(seen.tree, evidence.lookup(repo, commands, evidence.fingerprint(repo, seen)), seen)
        verified = bool(commands) and len(verdict.results) == len(commands) and not verdict.failed
        failures, found = [], [] if verified else list(gate.stopped(loops, waived=True))
    else:
        verdict = checker.of_work_tree(commands, seen)
        failures = _failures(checker, verdict, work)
        found = _unverified(verdict, failures, work, request) if commands else [gate.missing(repo, checks)]
        found += gate.stopped(loops) if found else ()

    seen, foreign = verdict.seen, older | evidence.byproducts(repo, verdict.seen)
    assessed = _review(repo, seen, work, foreign, commands)
    found += () if request.allow_high_risk else gate.risky(repo, assessed.findings)
    result = Finish(
        ok=not found,
        blockers=tuple(found),
        tree=verdict.tree,
        checks=tuple(one.result for one in verdict.results.values()),
        risk=assessed,
        new_files=tuple(path for path in seen.untracked if path not in foreign),
        overrides=request.overrides,
        summary=one_line(redact(request.summary), 1000),
        old_failures=tuple(name for failure in failures for name in failure.old_names),
        new_failures=tuple(name for failure in failures for name in failure.new_names),
    )
    chief = loops[0] if loops else Journal("", "", seen.branch, seen.head, 0, 0)
    with suppress(StateError):
        criteria = documents.write_evidence(repo, chief, verdict.tree, commands, verdict.results, assessed)
        result = replace(result, criteria=criteria)
    if result.ok:
        gate.allow_failures(repo, failures, seen.head)
        _accept(repo, result, work)
        paths, ran = _paths(repo, seen, work) - foreign, [one.result.command for one in verdict.results.values()]
        result = replace(result, reminders=(*_left_behind(repo, seen), *reminders(repo, work.base, paths, ran)))
    _log(repo, result, chief)
    return result


def _find_work(repo: Repo, seen: TreeState, since: str | None, verify: tuple[str, ...]) -> _Work:
    task = tasks.of_branch(repo, seen.branch)
    work = _Work(task, (), since or seen.head, frozenset(), since)
    if seen.head and not since:
        start = history.merge_base(repo, task.base, seen.head) if task and task.base else None
        commits = history.unpublished(repo, seen.head, *filter(None, [start]))
        # With neither a task nor a remote, nothing says where committed work began.
        if commits.base:
            work = replace(work, base=commits.base, committed=commits.paths)
    own = [journals.of_task(repo, task)] if task else []
    if own and verify:
        own = [journals.save(repo, replace(own[0], verify=verify, updated=time.time()))]
    paths = _paths(repo, seen, work) | tree_state.uncommitted(repo, seen.submodules)
    others = [
        journal
        for journal in journals.every(repo)
        if journal.is_recent
        and not (task and (journal.finished or journal.task_id == task.id))
        and (journal.weakened or attribution.holds_work_of(repo, journal, seen.branch, work.base, seen.tree, paths))
    ]
    return replace(work, loops=own + others)


def _paths(repo: Repo, seen: TreeState, work: _Work) -> set[str]:
    return differing(repo, work.since or seen.head or EMPTY_TREE, seen.tree) | work.committed


def _failures(checker: Checker, verdict: Verdict, work: _Work) -> list[CheckFailure]:
    known: Baseline = {}
    for journal in sorted(work.loops, key=lambda journal: -journal.created):  # The earliest start wins.
        known |= journal.baseline
    return failures_in(verdict.results, completed_baseline(checker, verdict, known, work.task, work.base))


def _unverified(
    verdict: Verdict, failures: Sequence[CheckFailure], work: _Work, request: FinishRequest
) -> list[Blocker]:
    found = []
    for failure in failures:
        if not failure.is_old:
            found.append(gate.failed(failure))
        elif any(journal.must_fix(failure) for journal in work.loops):
            found.append(gate.failed(failure, ", as that is what the task asks for"))
        elif not request.allow_old_failures:
            found.append(gate.failed(failure, f", or accept it with `git agentpack finish {ALLOW_OLD_FAILURES}`"))
    if verdict.edited:
        found.append(gate.kept_editing(verdict.edited))
    return found


def _review(repo: Repo, seen: TreeState, work: _Work, foreign: set[str], commands: Sequence[str]) -> Risk:
    task = work.task
    packed = task.first_pack.located if task and task.first_pack else ()
    paths = _paths(repo, seen, work) - foreign
    findings = risk.review(repo, work.base or EMPTY_TREE, seen.tree, paths, commands, packed)
    # Without a task or `--since`, the commits are only our guess. As at a push, they may change the checks' settings.
    if seen.head and not (task or work.since):
        dirty = differing(repo, seen.head, seen.tree)
        findings = [finding for finding in findings if finding.code != risk.CHECK_SETTINGS or finding.path in dirty]
    for journal in work.loops:
        findings += risk.of_loop(repo, journal, seen.tree)
    return risk.assess(findings)


def _left_behind(repo: Repo, seen: TreeState) -> Iterator[str]:
    """What the checks ran on, but a commit made now would not take."""
    held = entries(repo, seen.tree)
    staged = {path: stages for path, stages in seen.staged.items() if stages != tree_state.INTENT}
    if older := [path for path, stages in staged.items() if stages != ((f"{held[path]} 0",) if path in held else ())]:
        yield f"staged in another version than the one that was checked, so `git add` again: {listed(older)}"
    hidden = tree_state.uncommitted(repo, [seen]).intersection(seen.unwatched)
    if hidden := hidden | tree_state.uncommitted(repo, seen.submodules):
        yield f"checked with changes that `git add -A` will not stage here: {listed(hidden)}"


def _accept(repo: Repo, result: Finish, work: _Work) -> None:
    if ALLOW_HIGH_RISK in result.overrides:
        gate.allow_risks(repo, result.risk.findings)
    for journal in work.loops:
        journals.save(repo, replace(journal, finished=True, guarded=None, weakened="", updated=time.time()))
    if result.overrides and (ids := {run.id for journal in work.loops for run in journal.runs}):
        run_records.add_overrides(repo, ids, result.overrides)
    if work.task:
        tasks.update(State(repo.root), work.task, lambda task: replace(task, finished=True))


def _log(repo: Repo, result: Finish, journal: Journal) -> None:
    state, codes = State(repo.root), [blocker.code for blocker in result.blockers]
    verdict = f"blocked by {', '.join(dict.fromkeys(codes))}" if codes else " with ".join(("passed", *result.overrides))
    facts = {"ok": result.ok, "blockers": codes, "overrides": result.overrides, "summary": result.summary}
    timeline.log(state, journal, "finish", verdict, 0, tree=result.tree, old_failures=result.old_failures, **facts)
    if result.ok:
        with suppress(StateError):
            documents.write_finish(repo, journal, f"It {verdict} on tree `{result.tree}`.", result.summary)
