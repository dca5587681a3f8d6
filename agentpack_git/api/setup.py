"""Setting a repository up, and undoing that."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.progress import Progress, silent

if TYPE_CHECKING:
    from agentpack_git.install.setup import Consent, Report
    from agentpack_git.install.wiring import HookStatus


def init(
    *,
    yes: "bool | Consent" = False,
    dry_run: bool = False,
    cwd: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> "Report":
    """Install the hooks, fetch the tokenizer's vocabulary and warm the cache. A second run changes nothing.

    Tracked files and shared hook folders are changed only with `yes`, or a function that asks.
    """
    from agentpack_git.install import setup

    repo = discover(cwd)
    report = setup.install(repo, yes if callable(yes) else lambda _: yes, dry_run=dry_run)
    return report if dry_run else replace(report, notices=report.notices + _prepare(repo, progress))


def uninstall(*, purge: bool = False, dry_run: bool = False, cwd: str | os.PathLike[str] | None = None) -> "Report":
    """Restore every file that `init` changed. The notes, snapshots and `.agentpack/` stay unless `purge`."""
    from agentpack_git.install import setup

    return setup.uninstall(discover(cwd), purge=purge, dry_run=dry_run)


def hook_status(*, cwd: str | os.PathLike[str] | None = None) -> "HookStatus":
    """Who calls each hook, and their recent failures. Changes nothing."""
    from agentpack_git.install import wiring

    return wiring.status(discover(cwd))


def _prepare(repo: Repo, progress: Progress) -> tuple[str, ...]:
    """Neither step is needed for the hooks to work, so a failure is only a notice."""
    from agentpack_git import tokens
    from agentpack_git.index import corpus
    from agentpack_git.index.cache import with_cache
    from agentpack_git.rank import query, ranking

    notices = []
    try:
        tokens.fetch_vocabulary()
    except AgentpackError as error:
        notices.append(f"tokens will be estimated, not counted: {error.message}; {error.hint}")
    try:
        files = corpus.of_work_tree(repo)
        with_cache(repo, lambda cache: ranking.rank(cache, files, query.parse("readme"), progress=progress))
    except AgentpackError as error:
        notices.append(f"the first pack will build the index: {error.message}")
    return tuple(notices)
