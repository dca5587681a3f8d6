"""The baseline: how the checks ended before a task began."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agentpack_git import config, tasks
from agentpack_git.checks import evidence, selection
from agentpack_git.checks.evidence import Evidence
from agentpack_git.checks.failures import Baseline, CheckFailure, failures_in
from agentpack_git.checks.verdict import Checker, Verdict
from agentpack_git.errors import GitError, StateError
from agentpack_git.git import snapshot_tree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import View
from agentpack_git.git.trees import EMPTY_TREE, differing, entries
from agentpack_git.store import check_log, loop_folder
from agentpack_git.store.records.loop import CheckResult
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State


def of_verdict(commands: Sequence[str], verdict: Verdict) -> Baseline:
    return {evidence.key_of(command): verdict.failed.get(command) for command in commands}


def completed(
    checker: Checker, verdict: Verdict, known: Baseline, task: TaskRecord | None, base: str | None, began: float = 0
) -> Baseline:
    """`known`, and the start of every other check that fails: as `run` saw it, or else by running it on that start."""
    repo = checker.repo
    known = (_seen_by_run(repo, list(verdict.failed), task) if task else {}) | known
    unknown = [command for command, now in verdict.failed.items() if now.key not in known]
    if unknown and base:
        once = replace(
            checker, rerun_failures=False, tell=lambda line: checker.tell(f"{line}, as it was before the work")
        )
        with suppress(GitError):  # Then nothing is known to be old.
            tree = _tree_at_start(repo, verdict.view, task.created if task else began, base)
            known |= of_verdict(unknown, once.of_tree(unknown, tree, base, verdict.view, in_place=False))
    return known


def new_failures(repo: Repo, began_on: str | None = None, began: float = 0) -> list[CheckFailure]:
    """The trusted checks that the work in progress newly fails. This is for an agent's stop hook.

    Nothing runs without a check or an edit, where this very tree has evidence, or while a loop runs here. Without
    a saved task, the work is what differs from the commit `began_on`, or from HEAD, and was written since `began`.
    """
    settings = config.load(repo, needed=("verify",))
    if not (commands := selection.of_settings(settings).runnable(repo)):
        return []
    with suppress(loop_folder.LoopRunningError, StateError), loop_folder.exclusive(repo):
        view = snapshot_tree.view(repo)
        task = tasks.of_branch(repo, view.branch)
        base = task.base if task else began_on or view.head
        start = _tree_at_start(repo, view, task.created if task else began, base or EMPTY_TREE)
        if start != evidence.fingerprint(repo, view):
            checker = Checker(repo, settings.timeout, rerun_failures=False)
            verdict = checker.of_work_tree(commands, view)
            found = failures_in(verdict.results, completed(checker, verdict, {}, task, base, began))
            return [failure for failure in found if failure.new_names]
    return []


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
