"""Finishing the work of the guarded loop, and taking it back."""

import os
from collections.abc import Sequence
from dataclasses import replace

from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git.repo import discover
from agentpack_git.loop import finish as finishing
from agentpack_git.loop import recovery, rollback, run_plan, timeline
from agentpack_git.loop.finish import Finish
from agentpack_git.loop.rollback import Rollback
from agentpack_git.loop.timeline import Listener, unheard
from agentpack_git.store.records.lesson import ACTIVE

Place = str | os.PathLike[str] | None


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
    repo, checks = discover(cwd), tuple(verify)
    run_plan.check_commands("--verify", checks)
    request = finishing.FinishRequest(since, summary, checks, skip_checks, allow_high_risk, allow_old_failures)
    result = finishing.finish(repo, request, listen)
    if not result.ok:
        return result
    from agentpack_git.learning.on_demand import learn

    try:
        lessons = learn(repo, since).lessons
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
