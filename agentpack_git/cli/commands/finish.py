"""`git agentpack finish`."""

import click

from agentpack_git.cli.commands.work import evidence_lines, show, verify_option
from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Agents"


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
def command(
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
    from agentpack_git.store.records.codec import dump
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
        emit_json(dump(result))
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
