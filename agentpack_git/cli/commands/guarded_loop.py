"""The commands of the guarded loop: `work`, `finish`, `loop-rollback` and `loop-metrics`."""

import shlex
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, mode_option, note, progress_line, read_task
from agentpack_git.git.repo import discover
from agentpack_git.store.records.codec import dump
from agentpack_git.text import quote_path

if TYPE_CHECKING:
    from collections.abc import Sequence

    from agentpack_git.loop.documents import Criterion
    from agentpack_git.loop.endings import LoopResult
    from agentpack_git.loop.run_plan import ReadyTask
    from agentpack_git.loop.timeline import LoopEvent
    from agentpack_git.store.records.loop import CheckResult, Risk

verify_option = click.option("--verify", multiple=True, metavar="CMD", help="A check that must pass. May be repeated.")


@click.command("work")
@click.argument("words", metavar="[TASK]", nargs=-1)
@click.option("--run", is_flag=True, help="Run the loop. Without it, only save the task and pack.")
@click.option("--runner", metavar="CMD", help="A shell command that edits the code; it gets the prompt on stdin.")
@click.option("--runner-adapter", "adapter", metavar="NAME", help="claude, codex, gemini, aider or opencode.")
@verify_option
@click.option("--acceptance", multiple=True, metavar="TEXT", help="What must hold in the end. May be repeated.")
@click.option("--max-iterations", type=click.IntRange(min=1), metavar="N", help="Stop this run after N iterations.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="For each start of the runner, and for each check.",
)
@click.option("--reset", is_flag=True, help="Start the task's iteration budget and oscillation history afresh.")
@mode_option
@click.option("--dry-run", is_flag=True, help="Show the runner, the checks and the prompt; run and save nothing.")
@json_option
def work_command(
    words: tuple[str, ...],
    run: bool,
    runner: str | None,
    adapter: str | None,
    verify: tuple[str, ...],
    acceptance: tuple[str, ...],
    max_iterations: int | None,
    timeout: float | None,
    reset: bool,
    mode: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Start a task, and with --run let an agent work until the checks pass.

    Each iteration refreshes the pack, snapshots the work tree, runs the agent and verifies. Exits 0 only when the work
    is ready to finish. With no TASK, the saved task goes on with its last runner, checks, timeout and mode.

    \b
      git agentpack work "fix the rounding bug" --run --runner-adapter claude --verify "pytest -q"
    """
    from agentpack_git.loop import run_plan

    task, repo = read_task(words), discover()
    flags = run_plan.Flags(runner, adapter, verify, acceptance, timeout, mode, reset)
    if run and not dry_run:
        result = run_plan.run(repo, task, flags, max_iterations, show)
        for warning in result.warnings:
            note(f"warning: {warning}")
        if as_json:
            more = {"ok": result.ok, "why": result.why, "next": result.next_steps, "criteria": result.criteria}
            emit_json(dump(result.record) | more)
        else:
            emit(_outcome(result))
        return 0 if result.ok else 1

    if dry_run:
        work = run_plan.plan(repo, task, run_plan.Flags(runner, adapter, verify, acceptance), show)
    else:
        with progress_line() as progress:
            work = run_plan.prepare(repo, task, flags, show, progress)
    if as_json:
        idle = {"stop_reason": None, "iterations": 0, "risk": {"level": "low", "findings": []}, "dry_run": dry_run}
        emit_json({"id": work.task.id, **idle, **dump(work), "task": work.task.text})
    else:
        emit(_plan(work))
    return 0


def show(event: "LoopEvent") -> None:
    """One line for each phase, as it begins."""
    number = f"[{event.iteration}] " if event.iteration else ""
    note(f"{number}{event.phase}: {event.message}")


def evidence_lines(checks: "Sequence[CheckResult]", criteria: "Sequence[Criterion]", risk: "Risk") -> list[str]:
    from agentpack_git.text import one_line

    lines = [f"check {'passed' if check.passed else 'FAILED'}: {one_line(check.command)}" for check in checks]
    lines += [f"criterion {'met' if criterion.proven else 'unproven'}: {criterion.text}" for criterion in criteria]
    lines += [f"{finding.level} risk: {finding}" for finding in risk.findings[:10]]
    if len(risk.findings) > 10:
        lines.append(f"{len(risk.findings) - 10} more findings are in .agentpack/loop_risk_review.md")
    return lines


def _outcome(result: "LoopResult") -> str:
    from agentpack_git.text import counted, listed

    loop = result.record
    lines = [f"{loop.stop_reason} after {counted(loop.iterations, 'iteration')}. {result.why}"]
    if loop.paths:
        lines.append(f"changed: {listed(loop.paths)}")
    lines += evidence_lines(loop.checks, result.criteria, loop.risk)
    if not result.ok:
        lines.append("details: .agentpack/loop_diagnosis.md")
    return "\n".join((*lines, *(f"next: {step}" for step in result.next_steps)))


def _plan(work: "ReadyTask") -> str:
    from agentpack_git.text import counted

    lines = [f"check: {check}" for check in work.checks] or ["check: none yet; add `--verify COMMAND`"]
    if work.pack is None:
        runner = work.runner or "none yet; add `--runner-adapter NAME` or `--runner COMMAND`"
        return "\n".join((f"runner: {runner}", *lines, "", work.prompt))
    packed = f"{counted(len(work.pack.files), 'file')}, {work.pack.tokens:,} tokens"
    return "\n".join(
        (
            f"Saved task {work.task.id}, and packed {packed} in .agentpack/context.md.",
            *lines,
            "next: work with an agent by `git agentpack wrap`, or leave it to one by `git agentpack work --run`",
            "next: when it is done, `git agentpack finish`",
        )
    )


@click.command("finish")
@click.option("--since", metavar="REV", help="Review and learn from all the work after REV.")
@click.option("--summary", default="", metavar="TEXT", help="What was done, for the handoff.")
@verify_option
@click.option("--skip-checks", is_flag=True, help="Finish without verification. This is recorded.")
@click.option("--allow-high-risk", is_flag=True, help="Accept the high-risk findings. This is recorded.")
@click.option(
    "--allow-old-failures",
    is_flag=True,
    help="Accept failures from before the task, unless it is meant to fix them. This is recorded.",
)
@json_option
def finish_command(
    since: str | None,
    summary: str,
    verify: tuple[str, ...],
    skip_checks: bool,
    allow_high_risk: bool,
    allow_old_failures: bool,
    as_json: bool,
) -> int:
    """Check that the work is fit to commit, and learn from it.

    Runs the checks unless they have passed on this very tree, and reviews the diff. Exits 1 with a list of blockers.
    It stages and commits nothing.
    """
    from agentpack_git.api.loop import finish
    from agentpack_git.text import listed

    result = finish(
        since=since,
        summary=summary,
        verify=verify,
        skip_checks=skip_checks,
        allow_high_risk=allow_high_risk,
        allow_old_failures=allow_old_failures,
        listen=show,
    )
    if as_json:
        emit_json(result)
        return 0 if result.ok else 1
    lines = evidence_lines(result.checks, result.criteria, result.risk)
    for blocker in result.blockers:
        lines += [f"blocked: {blocker.code}: {blocker.message}", f"  hint: {blocker.hint}"]
    if result.ok:
        lines += [f"override recorded: {flag}" for flag in result.overrides]
        lines += [f"learned: {lesson}" for lesson in result.lessons]
        if result.old_failures:
            lines.append(f"still failing, as before the task: {listed(result.old_failures)}")
        if result.new_files:
            lines.append(f"new files that still need `git add`: {listed(result.new_files, 50)}")
        lines += result.reminders
        lines.append("Ready to commit.")
    emit("\n".join(lines))
    return 0 if result.ok else 1


@click.command("loop-rollback")
@click.option(
    "--iteration",
    type=click.IntRange(min=1),
    metavar="N",
    help="Go back to before iteration N. The default is the last that changed something.",
)
@click.option("--dry-run", is_flag=True, help="List what would change.")
@click.option(
    "--force",
    is_flag=True,
    help="Go ahead even if HEAD or those paths have changed since, and take back unreported files too.",
)
@click.option("--undo", is_flag=True, help="Bring back what the last rollback took away.")
@json_option
def loop_rollback_command(iteration: int | None, dry_run: bool, force: bool, undo: bool, as_json: bool) -> None:
    """Take back the loop's edits, and nothing else.

    Only the paths that those iterations changed are touched, and HEAD never moves. A snapshot is made first, so --undo
    brings everything back.
    """
    from agentpack_git.api.loop import loop_rollback

    done = loop_rollback(iteration, undo=undo, force=force, dry_run=dry_run, listen=show)
    if as_json:
        emit_json(dump(done) | {"paths": sorted({*done.restored, *done.deleted, *done.restaged})})
        return
    actions = (
        ("would restore" if dry_run else "restored", done.restored),
        ("would delete" if dry_run else "deleted", done.deleted),
        ("would restore the index entry of" if dry_run else "restored the index entry of", done.restaged),
        ("left alone, as it may be your own work:", done.spared),
        ("would move back" if dry_run else "moved back", done.moved_back),
        ("left alone, as it was moved here and may be the only copy:", done.kept),
        ("cannot restore, as no snapshot holds it:", done.not_restored),
    )
    lines = [f"{action} {quote_path(path)}" for action, paths in actions for path in paths] or ["No file differs."]
    noun = "iteration" if len(done.iterations) == 1 else "iterations"
    which = f"{noun} {', '.join(map(str, done.iterations))}"
    if done.spared or done.kept or done.not_restored:
        which += " in part"
    if undo and not dry_run:
        reading = f"GIT_ALTERNATE_OBJECT_DIRECTORIES={shlex.quote(done.snapshot_objects)} git show {done.snapshot}:PATH"
        lines.append(f"Brought back {which}. To see a file as it just was: `{reading}`")
    elif not dry_run:
        lines.append(f"Rolled back {which}. To bring that back: `git agentpack loop-rollback --undo`")
    if done.spared and not undo:
        first = "" if dry_run else "undo this, then "
        lines.append(f"To take back what was left alone as well, {first}add `--force`.")
    if done.former_head:
        lines.append(f"HEAD stays where it is; before those iterations it was at {done.former_head[:12]}.")
    emit("\n".join(lines))


@click.command("loop-metrics")
@json_option
def loop_metrics_command(as_json: bool) -> None:
    """Sum up how this work tree's loops have ended."""
    from agentpack_git.loop import recovery, run_records
    from agentpack_git.store.state import State

    recovery.notice(repo := discover(), show)
    sums = run_records.metrics(State(repo.root))
    if as_json:
        emit_json(sums)
    elif not sums.runs:
        emit('No loop has run here yet. Start one with `git agentpack work "TASK" --run`.')
    else:
        per_success = f" ({sums.iterations_per_success:g} for a success)" if sums.ready else ""
        rows = {
            "runs": sums.runs,
            "tasks": sums.tasks,
            "ready to finish": f"{sums.ready} ({sums.success_rate:.0%})",
            "iterations": f"{sums.iterations}{per_success}",
            "tokens": f"{sums.tokens:,}",
            "time": ", ".join(
                f"{name} {spent:.1f}s" for name, spent in {"in all": sums.seconds, **sums.phases}.items()
            ),
            "risk": ", ".join(f"{count} {level}" for level, count in sums.risk.items()),
        }
        stops = (f"{count:5}  {reason}" for reason, count in sums.stop_reasons.items())
        emit("\n".join((*(f"{name:17}{value}" for name, value in rows.items()), "", "Stop reasons", *stops)))
