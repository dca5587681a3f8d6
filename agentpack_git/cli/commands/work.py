"""`git agentpack work`."""

from typing import TYPE_CHECKING

import click

from agentpack_git.cli.task_text import read_task
from agentpack_git.cli.terminal import emit, emit_json, json_option, mode_option, note, progress_line

if TYPE_CHECKING:
    from collections.abc import Sequence

    from agentpack_git.loop.documents import Criterion
    from agentpack_git.loop.endings import LoopResult
    from agentpack_git.loop.run_plan import ReadyTask
    from agentpack_git.loop.timeline import LoopEvent
    from agentpack_git.store.records.loop import CheckResult, Risk

GROUP = "Agents"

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
def command(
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
    from agentpack_git.api import loop
    from agentpack_git.store.records.codec import dump

    task = read_task(words)
    if run and not dry_run:
        result = loop.run_loop(
            task,
            runner=runner,
            adapter=adapter,
            verify=verify,
            acceptance=acceptance,
            max_iterations=max_iterations,
            timeout=timeout,
            reset=reset,
            mode=mode,
            listen=show,
        )
        for warning in result.warnings:
            note(f"warning: {warning}")
        if as_json:
            more = {"ok": result.ok, "why": result.why, "next": result.next_steps, "criteria": dump(result.criteria)}
            emit_json(dump(result.record) | more)
        else:
            emit(_outcome(result))
        return 0 if result.ok else 1

    if dry_run:
        work = loop.plan_loop(task, runner=runner, adapter=adapter, verify=verify, acceptance=acceptance, listen=show)
    else:
        with progress_line() as progress:
            work = loop.work(
                task,
                runner=runner,
                adapter=adapter,
                verify=verify,
                acceptance=acceptance,
                timeout=timeout,
                reset=reset,
                mode=mode,
                listen=show,
                progress=progress,
            )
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
