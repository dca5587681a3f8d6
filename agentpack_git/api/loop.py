"""The guarded loop: starting work, running it, finishing it and taking it back."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agentpack_git import config, process, tasks
from agentpack_git.api.tasks import current_task
from agentpack_git.errors import AgentpackError, NoTaskError, UsageError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.loop import finish as finishing
from agentpack_git.loop import gate, metrics, orders, prompt, recovery, rollback
from agentpack_git.loop import journal as journals
from agentpack_git.loop.finish import Finish
from agentpack_git.loop.metrics import LoopMetrics
from agentpack_git.loop.rollback import Rollback
from agentpack_git.loop.stopping import LoopResult
from agentpack_git.loop.timeline import Listener, LoopEvent, unheard
from agentpack_git.progress import Progress, silent
from agentpack_git.redact import redact
from agentpack_git.store.records.lesson import ACTIVE
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State

Place = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Work:
    """A task that is ready to be worked on."""

    task: TaskRecord
    checks: tuple[str, ...]
    acceptance: tuple[str, ...]
    pack: PackRecord | None = None
    """None after a dry run."""
    runner: str = ""
    prompt: str = ""
    """The command line and the prompt that a run would begin with. Only `plan_loop` gives them."""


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
) -> Work:
    """Save the task and pack for it, running nothing. The other arguments are kept for `run_loop` and `finish`."""
    from agentpack_git.pack import packing

    repo, flags = discover(cwd), _flags(runner, adapter, verify, acceptance, timeout, mode)
    settings, chosen = config.load(repo), _task(repo, task)
    settings.budget(None, mode)
    if flags or reset:
        with recovery.taking_over(repo, listen):
            journals.save(repo, _journal(repo, tasks.store(State(repo.root), chosen), flags, reset))
    else:
        recovery.notice(repo, listen)
        tasks.store(State(repo.root), chosen)  # A pack alone would not save a task that is worded as a question.
    pack = packing.make(repo, chosen.text, mode=mode, progress=progress)
    for warning in pack.warnings:
        listen(LoopEvent("warning", 0, warning))
    saved = pack.task or chosen
    journal = journals.of_task(repo, saved)
    checks = _checks(repo, settings, journal, listen)[0]
    return Work(saved, tuple(map(redact, checks)), journal.acceptance, pack.record)


def plan_loop(
    task: str | None = None,
    *,
    runner: str | None = None,
    adapter: str | None = None,
    verify: Sequence[str] = (),
    acceptance: Sequence[str] = (),
    cwd: Place = None,
    listen: Listener = unheard,
) -> Work:
    """What `run_loop` would start. Nothing is run or saved."""
    from agentpack_git.pack.packing import CONTEXT

    repo, flags = discover(cwd), _flags(runner, adapter, verify, acceptance)
    settings, state, chosen = config.load(repo), State(repo.root), _task(repo, task)
    journal = flags.into(journals.of_task(repo, chosen))
    checks, line = _checks(repo, settings, journal, listen)[0], ""
    if journal.runner or journal.adapter or settings.runner:
        command = orders.runner(repo, settings, journal).command_for(
            repo.root, state.path(prompt.FILE), state.path(CONTEXT), checks
        )
        line = redact(process.command_line(command))
    text = prompt.build(journal, checks, settings.history_window)
    return Work(chosen, tuple(map(redact, checks)), journal.acceptance, None, line, text)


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
    from agentpack_git.loop import driver

    if max_iterations is not None and max_iterations < 1:
        raise UsageError("the iteration limit must be above 0", "give a larger one, or leave it out")
    repo, flags = discover(cwd), _flags(runner, adapter, verify, acceptance, timeout, mode)
    settings, chosen = config.load(repo), _task(repo, task)
    settings.budget(None, mode)
    with recovery.taking_over(repo, listen):
        # A refusal must come before the saved task is replaced.
        agent = orders.runner(repo, settings, _journal(repo, chosen, flags, reset))
        chosen = tasks.store(State(repo.root), chosen)
        tasks.update(State(repo.root), chosen, lambda task: replace(task, finished=False))
        journal = _journal(repo, chosen, flags, reset)
        checks, untrusted = _checks(repo, settings, journal, listen)
        for warning in (*settings.warnings, *["no check is set, so the runner gets one try"] * (not checks)):
            listen(LoopEvent("warning", 0, warning))
        limit = journal.timeout or settings.timeout
        given = driver.Orders(chosen, agent, checks, untrusted, max_iterations, limit, settings, journal.mode or None)
        return driver.run(repo, journal, given, listen)


def finish(
    *,
    since: str | None = None,
    summary: str = "",
    verify: Sequence[str] = (),
    skip_checks: bool = False,
    allow_high_risk: bool = False,
    cwd: Place = None,
    listen: Listener = unheard,
) -> Finish:
    """List what keeps the work from being committed, running the checks if need be. If nothing does, learn from it."""
    repo, checks = discover(cwd), _several(verify)
    orders.check_commands("--verify", checks)
    result = finishing.finish(repo, finishing.Request(since, summary, checks, skip_checks, allow_high_risk), listen)
    if not result.ok:
        return result
    from agentpack_git.api.memory import learn

    try:
        lessons = learn(since=since, cwd=repo.root).lessons
        return replace(result, lessons=tuple(lesson.text for lesson in lessons if lesson.status == ACTIVE))
    except AgentpackError as error:
        listen(LoopEvent("warning", 0, f"nothing was learned: {error.message}"))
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
    return metrics.summarise(State(repo.root))


def _task(repo: Repo, text: str | None) -> TaskRecord:
    """The saved task if it has this text, else a new one that is not saved yet."""
    if text is None and (saved := current_task(cwd=repo.root)):
        return saved
    if text is None or not tasks.clean(text):
        raise NoTaskError(
            "no task was given, and none is saved", 'name one: `git agentpack work "fix the login timeout"`'
        )
    return tasks.named(repo, text)


def _journal(repo: Repo, task: TaskRecord, flags: orders.Flags, reset: bool) -> journals.Journal:
    journal = flags.into(journals.of_task(repo, task))
    return replace(journal, window=(), used=0) if reset else journal


def _checks(
    repo: Repo, settings: config.Settings, journal: journals.Journal, listen: Listener
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that a run verifies with, and those that it skips as untrusted."""
    checks, untrusted = (journal.verify, ()) if journal.verify else gate.configured(repo, settings)
    for warning in gate.distrust(untrusted):
        listen(LoopEvent("warning", 0, warning))
    return checks, untrusted


def _flags(
    runner: str | None,
    adapter: str | None,
    verify: Sequence[str],
    acceptance: Sequence[str],
    timeout: float | None = None,
    mode: str | None = None,
) -> orders.Flags:
    return orders.Flags(runner, adapter, _several(verify), _several(acceptance), timeout, mode)


def _several(texts: Sequence[str]) -> tuple[str, ...]:
    """One string is one item, not a command for each letter."""
    return (texts,) if isinstance(texts, str) else tuple(texts)
