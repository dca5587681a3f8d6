"""`git agentpack loop-rollback`."""

import shlex

import click

from agentpack_git.cli.commands.work import show
from agentpack_git.cli.terminal import emit, emit_json, json_option
from agentpack_git.text import quote_path

GROUP = "Agents"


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
def command(iteration: int | None, dry_run: bool, force: bool, undo: bool, as_json: bool) -> None:
    """Take back the loop's edits, and nothing else.

    Only the paths that those iterations changed are touched, and HEAD never moves. A snapshot is made first, so --undo
    brings everything back.
    """
    from agentpack_git.api.loop import loop_rollback
    from agentpack_git.store.records.codec import dump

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
