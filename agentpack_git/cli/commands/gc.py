"""`git agentpack gc`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Set-up"


@click.command("gc")
@click.option(
    "--days",
    type=click.FloatRange(min=0),
    default=14,
    show_default=True,
    metavar="N",
    help="Keep the snapshots of tasks that were worked on in the last N days.",
)
@click.option("--dry-run", is_flag=True, help="Only count what would go.")
@json_option
def command(days: float, dry_run: bool, as_json: bool) -> None:
    """Prune old snapshots and shrink the cache.

    The snapshots of a task that has not ended always stay, as do notes and quota counts. Git's own `git gc` frees the
    objects later.
    """
    from agentpack_git.api.upkeep import gc
    from agentpack_git.store.records.codec import dump

    done = gc(days=days, dry_run=dry_run)
    if as_json:
        emit_json(dump(done))
        return
    pruned = f"{'Would prune' if dry_run else 'Pruned'} {done.snapshots} snapshot{'s' * (done.snapshots != 1)}."
    was = "" if dry_run else f" (it was {done.cache_bytes_before / 1e6:.1f} MB)"
    emit(f"{pruned} The cache is {done.cache_bytes / 1e6:.1f} MB{was}.")
