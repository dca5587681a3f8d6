"""The guarded loop: starting work, running it, finishing it and taking it back."""

import os
from collections.abc import Sequence
from dataclasses import replace

from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git.repo import discover
from agentpack_git.loop import finish as finishing
from agentpack_git.loop import recovery, rollback, run_plan, run_records, timeline
from agentpack_git.loop.endings import LoopResult
from agentpack_git.loop.finish import Finish
from agentpack_git.loop.rollback import Rollback
from agentpack_git.loop.run_plan import Flags, ReadyTask
from agentpack_git.loop.run_records import LoopMetrics
from agentpack_git.loop.timeline import Listener, unheard
from agentpack_git.progress import Progress, silent
from agentpack_git.store.records.lesson import ACTIVE
from agentpack_git.store.state import State

Place = str | os.PathLike[str] | None


def work(
    task: str | None = None,
    *,
    runner: str | None = None,
    adapter: str | None = None,
    verify: Sequence[str] = (),
    acceptance: Sequence[str] = (),
    timeout: float | None = None,
    reset: bool = False,
    mode: str | None = None,
    cwd: Place = None,
    listen: Listener = unheard,
    progress: Progress = silent,
) -> ReadyTask:
    """Save the task and pack for it, running nothing. The other arguments are kept for `run_loop` and `finish`."""
    flags = Flags(runner, adapter, _several(verify), _several(acceptance), timeout, mode, reset)
    return run_plan.prepare(discover(cwd), task, flags, listen, progress)


def plan_loop(
    task: str | None = None,
    *,
    runner: str | None = None,
    adapter: str | None = None,
    verify: Sequence[str] = (),
    acceptance: Sequence[str] = (),
    cwd: Place = None,
    listen: Listener = unheard,
) -> ReadyTask:
    """What `run_loop` would start. Nothing is run or saved."""
    return run_plan.plan(discover(cwd), task, Flags(runner, adapter, _several(verify), _several(acceptance)), listen)


def run_loop(
    task: str | None = None,
    *,
    runner: str | None = None,
    adapter: str | None = None,
    verify: Sequence[str] = (),
    acceptance: Sequence[str] = (),
    max_iterations: int | None = None,
    timeout: float | None = None,
    reset: bool = False,
    mode: str | None = None,
    cwd: Place = None,
    listen: Listener = unheard,
) -> LoopResult:
    """Run the loop until the checks pass or a guard stops it. A bad stop is a result, not an exception.

    `runner` is a shell line and `adapter` an agent's name. What is left out is taken from the task's last run, and else
    from the settings, so a call with no arguments resumes. Only `max_iterations` is for this run alone.
    """
    flags = Flags(runner, adapter, _several(verify), _several(acceptance), timeout, mode, reset)
    return run_plan.run(discover(cwd), task, flags, max_iterations, listen)


def finish(
    *,
    since: str | None = None,
    summary: str = "",
    verify: Sequence[str] = (),
    skip_checks: bool = False,
    allow_high_risk: bool = False,
    allow_old_failures: bool = False,
    cwd: Place = None,
    listen: Listener = unheard,
) -> Finish:
    """List what keeps the work from being committed, running the checks if need be. If nothing does, learn from it."""
    repo, checks = discover(cwd), _several(verify)
    run_plan.check_commands("--verify", checks)
    request = finishing.FinishRequest(since, summary, checks, skip_checks, allow_high_risk, allow_old_failures)
    result = finishing.finish(repo, request, listen)
    if not result.ok:
        return result
    from agentpack_git.api.memory import learn

    try:
        lessons = learn(since=since, cwd=repo.root).lessons
        return replace(result, lessons=tuple(lesson.text for lesson in lessons if lesson.status == ACTIVE))
    except AgentpackError as error:
        timeline.teller(listen, "warning")(f"nothing was learned: {error.message}")
        return result


def loop_rollback(
    iteration: int | None = None,
    *,
    undo: bool = False,
    force: bool = False,
    dry_run: bool = False,
    cwd: Place = None,
    listen: Listener = unheard,
) -> Rollback:
    """Put back what the iterations from `iteration` on changed, by default the last. `undo` reverses that."""
    if undo and iteration is not None:
        raise UsageError("--undo reverses the whole of the last rollback", "leave out `--iteration`")
    repo = discover(cwd)
    with recovery.taking_over(repo, listen):
        journal = rollback.subject(repo, undo=undo)
        if undo:
            return rollback.undo(repo, journal, force=force, dry_run=dry_run)
        return rollback.roll_back(repo, journal, iteration, force=force, dry_run=dry_run)[1]


def loop_metrics(*, cwd: Place = None, listen: Listener = unheard) -> LoopMetrics:
    """How this work tree's loops have ended, summed up."""
    repo = discover(cwd)
    recovery.notice(repo, listen)
    return run_records.metrics(State(repo.root))


def _several(texts: Sequence[str]) -> tuple[str, ...]:
    """One string is one item, not a command for each letter."""
    return (texts,) if isinstance(texts, str) else tuple(texts)
