"""Installing into a repository, and taking it all out again."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.errors import AgentpackError
from agentpack_git.git import notes
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import shared_path
from agentpack_git.install import journal, scripts, shims, wiring
from agentpack_git.install.changes import Change, Plan
from agentpack_git.memory import ledger, queue, sharing
from agentpack_git.state import FOLDER
from agentpack_git.text import quote_path

Consent = Callable[[Sequence[Change]], bool]
"""Asked once, about all the changes to files that are tracked or shared."""


@dataclass(frozen=True)
class Report:
    steps: tuple[str, ...]
    """What was done, or in a dry run would be. Empty where all was as it should be."""
    changes: tuple[Change, ...] = ()
    """Those to files other than our own."""
    manual: tuple[str, ...] = ()
    """What is left for the user to add."""
    notices: tuple[str, ...] = ()


def install(repo: Repo, consent: Consent, more: Plan | None = None, *, dry_run: bool = False) -> Report:
    """Install the hooks, and make the changes in `more` with them."""
    wired = wiring.plan(repo)
    plan = wired.files + (more or Plan())
    asked = [change for change in plan.changes if change.consent]
    declined = asked if asked and not consent(asked) else []
    agreed = [change for change in plan.changes if change not in declined]
    manual = (*plan.manual, *(change.manual for change in declined if change.manual))
    notices = list(plan.notices)
    if declined:
        notices.append("tracked and shared files are not changed without consent: `git agentpack init --yes` gives it")
    superseded = () if manual else wired.unconfigure

    ours = [change for change in agreed if change.path.is_relative_to(shims.home(repo))]
    others = tuple(change for change in agreed if change not in ours)
    steps = [f"copy the hook shims to {_shown(repo, shims.home(repo))}"] * bool(ours) + _steps(repo, others)
    steps += [f"add the config hook for {hook}" for hook in wired.configure]
    steps += [f"remove the config hook for {hook}, which this git ignores" for hook in superseded]
    if steps and not dry_run:
        _require_writable(repo, "init")
        journal.apply(repo, agreed)
        for hook in wired.configure:
            wiring.configure(repo, hook)
        for hook in superseded:
            wiring.unconfigure(repo, hook)
    return Report(tuple(steps), others, manual, tuple(notices))


def uninstall(repo: Repo, *, purge: bool = False, dry_run: bool = False) -> Report:
    if not dry_run:
        _require_writable(repo, "uninstall")
        # What the last commits taught is noted first, and no worker is left to bring files back.
        queue.wait(repo)
        ledger.flush(repo)
    undo, notices = journal.reversal(repo)
    undo += scripts.strays(repo, {path for change in undo for path in (change.path, change.moved_to) if path})
    configured = wiring.configured(repo)
    prefixes = (ledger.PREFIX, sharing.TRACKING, "refs/agentpack/") if purge else ()
    refs = [prefix + name for prefix in prefixes for name in notes.tips(repo, prefix)]
    own = [path for path in _own_files(repo, purge) if os.path.lexists(path)]

    steps = _steps(repo, undo) + [f"remove the config hook for {hook}" for hook in configured]
    steps += [f"remove {_shown(repo, path)}" for path in own] + [f"delete {ref}" for ref in refs]
    if not dry_run:
        for change in undo:
            change.apply()
        for hook in configured:
            wiring.unconfigure(repo, hook)
        journal.remove_folders(repo)
        notes.delete_refs(repo, refs)
        for path in own:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        with suppress(OSError):
            shared_path(repo).parent.rmdir()
    if purge and refs:
        notices.append("notes that were published are still on their remotes, and `sync` would fetch them again")
    elif notes.tips(repo, ledger.PREFIX) or (not purge and (repo.root / FOLDER).exists()):
        notices.append(f"the notes and {FOLDER}/ are kept; `git agentpack uninstall --purge` deletes them")
    return Report(tuple(steps), tuple(undo), (), tuple(notices))


def _own_files(repo: Repo, purge: bool) -> list[Path]:
    queues = [repo.common_dir / queue.FOLDER, *repo.common_dir.glob(f"worktrees/*/{queue.FOLDER}")]
    shared = shared_path(repo).parent
    # Quota counters lie beside the cache, and are not ours to reset.
    return [*queues, *([shared, repo.root / FOLDER] if purge else shared.glob("cache-*")), shims.home(repo)]


def _steps(repo: Repo, changes: Iterable[Change]) -> list[str]:
    return [
        f"{change.summary} {_shown(repo, change.path)}"
        + (f" as {_shown(repo, change.moved_to)}" if change.moved_to else "")
        for change in changes
    ]


def _shown(repo: Repo, path: Path) -> str:
    return quote_path(str(path.relative_to(repo.root) if path.is_relative_to(repo.root) else path))


def _require_writable(repo: Repo, command: str) -> None:
    if not ledger.is_writable(repo):
        raise AgentpackError("the git directory is read-only", f"run `git agentpack {command}` where it is not")
