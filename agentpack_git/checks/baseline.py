"""The baseline: how the checks ended before a task began."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agentpack_git.checks import evidence
from agentpack_git.checks.evidence import Evidence
from agentpack_git.checks.failures import Baseline, CheckFailure
from agentpack_git.checks.relocation import WayBackError
from agentpack_git.checks.verdict import Checker, Verdict
from agentpack_git.errors import GitError
from agentpack_git.git import snapshot_ignored, snapshot_tree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import View
from agentpack_git.git.trees import differing, entries
from agentpack_git.store import check_log
from agentpack_git.store.records.loop import CheckResult
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State


def of_verdict(commands: Sequence[str], verdict: Verdict) -> Baseline:
    return {evidence.key_of(command): verdict.failed.get(command) for command in commands}


def completed(
    checker: Checker, verdict: Verdict, known: Baseline, task: TaskRecord | None, base: str | None
) -> Baseline:
    """`known`, and the start of every other check that fails: as `run` saw it, or else by running it on that start."""
    repo = checker.repo
    known = (_seen_by_run(repo, list(verdict.failed), task) if task else {}) | known
    unknown = [command for command, now in verdict.failed.items() if now.key not in known]
    if unknown and base:
        once = replace(
            checker, rerun_failures=False, tell=lambda line: checker.tell(f"{line}, as it was before the work")
        )
        with suppress(GitError, WayBackError):  # Then nothing is known to be old.
            tree = _tree_at_start(repo, verdict.view, task.created if task else 0, base)
            start = once.of_tree(unknown, tree, base, verdict.view, in_place=False)
            known |= of_verdict([command for command in start.results if _is_sure(command, start, verdict)], start)
    return known


def _is_sure(command: str, start: Verdict, now: Verdict) -> bool:
    """Whether a run on the start says something about the code, and not only about the ignored files that it lacked.

    Otherwise a check that needs `node_modules` would always seem to have failed before, and excuse any failure now.
    """
    before = start.results[command]
    if before.passed or before.ignored or not snapshot_ignored.listed(now.view):
        return True
    return bool(before.failures) and CheckFailure(command, now.results[command], before).is_as_before


def _tree_at_start(repo: Repo, view: View, began: float, base: str) -> str:
    """The commit `base`, with the uncommitted files that no one has written since the work `began`."""
    held = entries(repo, view.tree)
    paths = differing(repo, base, view.tree).intersection(held) - evidence.byproducts(repo, view)
    older = {p: held[p] for p in paths if os.path.lexists(repo.root / p) and os.lstat(repo.root / p).st_ctime < began}
    return snapshot_tree.altered(repo, repo.object_id(f"{base}^{{tree}}") or base, older)


def _seen_by_run(repo: Repo, commands: Sequence[str], task: TaskRecord) -> Baseline:
    """The last run of each command before the task began, if that was on the commit that it began at."""
    found: Baseline = {}
    for record in check_log.newest_first(State(repo.root)):
        before = task.created - check_log.FRESH_SECONDS < record.time < task.created
        key = evidence.key_of(record.command)
        if (
            before
            and record.command in commands
            and record.head == task.base
            and not record.folder
            and key not in found
        ):
            result = CheckResult(record.command, record.status, "", record.seconds, record.signature)
            found[key] = None if record.passed else Evidence(result, key, record.time, record.headline, record.failures)
    return found
