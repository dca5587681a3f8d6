"""`finish`: is the work tree fit to commit? It works the same for work that no loop did."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from agentpack_git import config, tasks
from agentpack_git.errors import StateError
from agentpack_git.git import history, snapshot_tree, trees
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import View
from agentpack_git.git.trees import EMPTY_TREE
from agentpack_git.loop import evidence, gate, noting, papers, recovery, risk, store, timeline
from agentpack_git.loop import journal as journals
from agentpack_git.loop.acceptance import Criterion
from agentpack_git.loop.gate import Blocker
from agentpack_git.loop.journal import Journal
from agentpack_git.loop.timeline import Listener, LoopEvent
from agentpack_git.loop.wording import LET_THEM_REST, rechecking, restless
from agentpack_git.redact import redact
from agentpack_git.store.records.loop import CheckResult, Risk
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import one_line


@dataclass(frozen=True)
class Finish:
    ok: bool
    blockers: tuple[Blocker, ...]
    risk: Risk
    tree: str = ""
    checks: tuple[CheckResult, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    new_files: tuple[str, ...] = ()
    """They still need `git add`."""
    overrides: tuple[str, ...] = ()
    summary: str = ""
    lessons: tuple[str, ...] = ()
    """The text of each that was learned."""


@dataclass(frozen=True)
class Request:
    since: str | None = None
    summary: str = ""
    verify: Sequence[str] = ()
    skip_checks: bool = False
    allow_high_risk: bool = False


def finish(repo: Repo, request: Request, listen: Listener) -> Finish:
    since = None if request.since is None else repo.resolve(request.since)
    try:
        with recovery.taking_over(repo, listen):
            return _finish(repo, request, since, listen)
    except store.LoopRunningError as error:
        return Finish(False, (Blocker("loop_running", error.message, error.hint),), Risk())


def _finish(repo: Repo, request: Request, since: str | None, listen: Listener) -> Finish:
    settings, view = config.load(repo), snapshot_tree.view(repo)
    task = tasks.of_branch(repo, view.branch)
    base, paths = _work(repo, view, task, since)
    own = journals.of_task(repo, task) if task else None
    if own and request.verify:
        own = journals.save(repo, replace(own, verify=tuple(request.verify), updated=time.time()))
    loops = [own] if own else []
    loops += [
        journal
        for journal in journals.every(repo)
        if not (task and (journal.finished or journal.task_id == task.id))
        and gate.holds_work_of(repo, journal, view.branch, base, view.tree, paths)
    ]
    began = min((journal.created for journal in loops), default=None)
    older = None if began is None else evidence.predating(repo, view, began, loops)

    trusted, untrusted = gate.configured(repo, settings)
    for warning in gate.distrust(untrusted):
        listen(LoopEvent("warning", 0, warning))
    commands = gate.checks_for([*request.verify, *trusted], loops)
    found = evidence.lookup(repo, commands, view.tree)
    edited: tuple[str, ...] = ()
    if not request.skip_checks and (wanting := evidence.wanting(commands, found)):
        limit = gate.time_limit(settings, loops)
        checked = gate.run_checks(repo, wanting, view, older, limit, listen)
        if checked.edited:
            listen(LoopEvent("warning", 0, rechecking(checked.edited)))
            view, found = checked.settled, {}
            base, paths = _work(repo, view, task, since)
            checked = gate.run_checks(repo, commands, view, older, limit, listen)
        found, edited = found | checked.found, checked.edited

    blockers: list[Blocker] = []
    verified = bool(commands) and not evidence.wanting(commands, found)
    if not verified:
        if not request.skip_checks:
            blockers += gate.failed(found) if commands else [_missing(untrusted)]
            blockers += [Blocker("unverified", restless(edited), LET_THEM_REST)] if edited else []
        blockers += gate.stopped(loops, waived=request.skip_checks)

    foreign = evidence.byproducts(repo).union(older or ())
    assessed = _review(repo, view, base, paths - foreign, commands, task, loops, asked=bool(task or since))
    dangers = list(gate.risky(repo, assessed.findings))
    blockers += [] if request.allow_high_risk else dangers

    used = {gate.SKIP_CHECKS: request.skip_checks, gate.ALLOW_HIGH_RISK: request.allow_high_risk}
    result = Finish(
        ok=not blockers,
        blockers=tuple(blockers),
        tree=view.tree,
        checks=tuple(proof.result for proof in found.values()),
        risk=assessed,
        new_files=tuple(path for path in view.untracked if path not in foreign),
        overrides=tuple(flag for flag, given in used.items() if given),
        summary=one_line(redact(request.summary), 1000),
    )
    chief = loops[0] if loops else None
    with suppress(StateError):
        result = replace(result, criteria=papers.write_evidence(repo, chief, view.tree, commands, found, assessed))
    if result.ok:
        _accept(repo, result, task, loops)
    _log(repo, result, chief or Journal("", "", view.branch, view.head, 0, 0))
    return result


def _work(repo: Repo, view: View, task: TaskRecord | None, since: str | None) -> tuple[str | None, set[str]]:
    """The commit that the work began at, and its paths. What was pulled meanwhile is no part of it."""
    if since or not view.head:
        return since, trees.differing(repo, since or EMPTY_TREE, view.tree)
    start = history.merge_base(repo, task.base, view.head) if task and task.base else None
    commits = gate.unpublished(repo, view.head, *filter(None, [start]))
    dirty = trees.differing(repo, view.head, view.tree)
    # With neither a task nor a remote, nothing says where committed work began.
    return (commits.base, dirty | commits.paths) if commits.base else (view.head, dirty)


def _review(
    repo: Repo,
    view: View,
    base: str | None,
    paths: set[str],
    commands: Sequence[str],
    task: TaskRecord | None,
    loops: Sequence[Journal],
    *,
    asked: bool,
) -> Risk:
    """`asked` says that a task or `--since` takes in the commits after `base`, and not just our guess."""
    packed = [file.path for file in task.first_pack.files] if task and task.first_pack else []
    findings = risk.review(repo, base or EMPTY_TREE, view.tree, paths, commands, packed)
    if not asked and view.head:  # As at a push, people's own commits may change the checks' settings.
        dirty = trees.differing(repo, view.head, view.tree)
        findings = [finding for finding in findings if finding.code != risk.CHECK_SETTINGS or finding.path in dirty]
    return risk.assess([*findings, *(found for journal in loops for found in risk.of_loop(repo, journal, view.tree))])


def _missing(untrusted: Sequence[str]) -> Blocker:
    if untrusted:
        return Blocker(
            "verification_missing", "the checks in agentpack.yml are not trusted", "run `git agentpack trust`"
        )
    hint = (
        "add `--verify COMMAND`, set one for good with `git config --add agentpack.verify COMMAND`, or `--skip-checks`"
    )
    return Blocker("verification_missing", "no check is set, so nothing shows that the work is right", hint)


def _accept(repo: Repo, result: Finish, task: TaskRecord | None, loops: Sequence[Journal]) -> None:
    state = State(repo.root)
    if gate.ALLOW_HIGH_RISK in result.overrides:
        gate.allow(repo, result.risk.findings)
    for journal in loops:
        journals.save(repo, replace(journal, finished=True, updated=time.time()))
        for run in journal.runs if result.overrides else ():
            noting.add_overrides(state, run.id, result.overrides)
    if result.overrides and (ids := {run.id for journal in loops for run in journal.runs}):
        noting.add_noted_overrides(repo, ids, result.overrides)
    if task:
        tasks.update(state, task, lambda task: replace(task, finished=True))


def _log(repo: Repo, result: Finish, journal: Journal) -> None:
    state, codes = State(repo.root), [blocker.code for blocker in result.blockers]
    verdict = f"blocked by {', '.join(dict.fromkeys(codes))}" if codes else " with ".join(("passed", *result.overrides))
    facts = {"ok": result.ok, "blockers": codes, "overrides": result.overrides, "summary": result.summary}
    timeline.log(state, journal, "finish", verdict, 0, tree=result.tree, **facts)
    if result.ok:
        with suppress(StateError):
            papers.write_finish(state, journal, f"It {verdict} on tree `{result.tree}`.", result.summary)
