"""Setting a repository up, undoing that, and freeing space."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.progress import Progress, silent

if TYPE_CHECKING:
    from agentpack_git.install.setup import Consent, Report


def init(
    *,
    agents: str | Sequence[str] = (),
    prompt_hook: bool = True,
    fresh_starts: bool = False,
    yes: "bool | Consent" = False,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> "Report":
    """Install the hooks, fetch the tokenizer's vocabulary and warm the cache. A second run changes nothing.

    Each of `agents` gets the MCP server, instructions and, with `prompt_hook`, our hooks, as far as it can take
    them. Tracked files and shared hook folders are changed only with `yes`, or a function that asks.
    """
    from agentpack_git.install import agent_setup, setup

    repo = discover(cwd)
    more = agent_setup.addition(repo, agents, with_hooks=prompt_hook, fresh_starts=fresh_starts)
    report = setup.install(repo, _consent(yes), more, dry_run=dry_run)
    return report if dry_run else replace(report, notices=report.notices + _prepare(repo, progress))


def uninstall(
    *,
    agents: str | Sequence[str] = (),
    purge: bool = False,
    yes: "bool | Consent" = False,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> "Report":
    """Restore every file that `init` changed. The notes, snapshots, trust and `.agentpack/` stay unless `purge`.

    With `agents`, only their set-up goes. One that came with the clone, in tracked files, goes only with `yes`.
    """
    from agentpack_git.install import setup

    if agents and purge:
        raise UsageError("`--purge` is for the whole install, not for one agent", "leave out `--purge` or `--agent`")
    if agents:
        return setup.remove_agents(discover(cwd), _consent(yes), agents, dry_run=dry_run)
    return setup.uninstall(discover(cwd), _consent(yes), purge=purge, dry_run=dry_run)


def _consent(yes: "bool | Consent") -> "Consent":
    return yes if callable(yes) else lambda _: yes


def _prepare(repo: Repo, progress: Progress) -> tuple[str, ...]:
    """None of these steps is needed for the hooks to work, so a failure is only a notice."""
    from agentpack_git import tokens
    from agentpack_git.code import parsing
    from agentpack_git.git import snapshot, worktree
    from agentpack_git.index import corpus
    from agentpack_git.index.cache import with_cache
    from agentpack_git.install import man_page
    from agentpack_git.rank import query, ranking

    notices = []
    if page := man_page.link():
        notices.append(f"`git agentpack --help` now finds the manual, through the link {page}")
    try:
        tokens.fetch_vocabulary()
    except AgentpackError as error:
        notices.append(f"tokens will be estimated, not counted: {error.message}; {error.hint}")
    try:
        snapshot.migrate(repo)
        files = corpus.of_work_tree(repo)
        with_cache(repo, lambda cache: parsing.warm(cache, files, progress))
        with_cache(repo, lambda cache: ranking.rank(cache, files, query.parse("readme"), progress=progress))
        worktree.refresh_index(repo)
    except AgentpackError as error:
        notices.append(f"the first pack will build the index: {error.message}")
    return tuple(notices)


@dataclass(frozen=True)
class Collected:
    loops: int
    snapshots: int
    cache_bytes_before: int
    cache_bytes: int
    dry_run: bool


def gc(*, days: float = 14, dry_run: bool = False, cwd: str | os.PathLike[str] | None = None) -> Collected:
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
