"""`git agentpack learn`."""

from pathlib import Path

import click

from agentpack_git.cli.commands._memory import lesson_lines, warn_if_waiting
from agentpack_git.cli.terminal import emit, emit_json, json_option, note, output_option, progress_line
from agentpack_git.text import counted

GROUP = "Memory"


@click.group("learn", invoke_without_command=True)
@click.option("--since", metavar="REV", help="Learn from every commit after REV, as when seeding a repository.")
@json_option
@output_option
@click.pass_context
def command(ctx: click.Context, since: str | None, as_json: bool, output: Path | None) -> None:
    """Learn from the work in progress, or from past commits.

    The hooks do this at each commit. Most work teaches nothing, and a second run notes nothing more.
    """
    if ctx.invoked_subcommand is not None:
        return
    from agentpack_git.api.memory import learn
    from agentpack_git.store.records.codec import dump

    with progress_line() as progress:
        learned = learn(since, progress=progress)
    if as_json:
        emit_json(dump(learned), output)
    else:
        emit("\n".join(line for lesson in learned.lessons for line in lesson_lines(lesson)), output, page=True)
    warn_if_waiting(learned.waiting)
    source = counted(learned.commits, "commit") if since else "this work"
    if learned.lessons:
        note(f"{counted(len(learned.lessons), 'lesson')} from {source}, {len(learned.new)} new.")
    else:
        note(f"Nothing to learn from {source}. To state a lesson, end a commit message with `Lesson: TEXT`.")


@command.command("feedback")
@click.argument("verdict", type=click.Choice(["helpful", "not-helpful"]))
@click.option("--target", "targets", metavar="ID", multiple=True, help="The lesson. Default: the latest `learn`'s.")
@click.option("--note", "reason", metavar="TEXT", default="", help="Why. It is noted, and shared by `sync`.")
@json_option
def feedback(verdict: str, targets: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Raise a lesson in future packs, or retire it from them."""
    from agentpack_git.api.memory import lesson_feedback
    from agentpack_git.store.records.codec import dump

    receipt = lesson_feedback(verdict == "helpful", targets, note=reason)
    if as_json:
        emit_json(dump(receipt))
    else:
        done = "Raised" if verdict == "helpful" else "Retired"
        emit("\n".join(f"{done} {lesson.id}: {lesson.text}" for lesson in receipt.lessons))
    warn_if_waiting(receipt.waiting)
    if verdict != "helpful":
        note("To bring one back: `git agentpack learn feedback helpful --target ID`.")
