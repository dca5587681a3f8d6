"""Trusting the team's commands, and freeing space."""

import os
from dataclasses import dataclass

from agentpack_git.checks.configured import TeamCommand, set_trust
from agentpack_git.errors import UsageError
from agentpack_git.git.repo import discover

DAYS = 14


@dataclass(frozen=True)
class Collected:
    loops: int
    snapshots: int
    cache_bytes_before: int
    cache_bytes: int
    dry_run: bool


def trust(
    *, revoke: bool = False, dry_run: bool = False, cwd: str | os.PathLike[str] | None = None
) -> tuple[TeamCommand, ...]:
    """Let the commands that are now in `agentpack.yml` run in this clone. A changed command needs this again."""
    return set_trust(discover(cwd), revoke=revoke, dry_run=dry_run)


def gc(*, days: float = DAYS, dry_run: bool = False, cwd: str | os.PathLike[str] | None = None) -> Collected:
    """Prune the snapshots of tasks that ended `days` ago and of removed work trees, and shrink the cache."""
    from agentpack_git.index import cache, postings
    from agentpack_git.loop import pruning, recovery, timeline

    if not days >= 0:
        raise UsageError("the number of days cannot be negative", "use `--days 0` for every task that has ended")
    repo = discover(cwd)
    with recovery.taking_over(repo, timeline.unheard):
        pruned = pruning.prune(repo, days * 24 * 3600, dry_run=dry_run)
    before = cache.size(repo)
    if not dry_run:
        postings.shrink(repo)
    return Collected(pruned.loops, pruned.refs, before, cache.size(repo), dry_run)
