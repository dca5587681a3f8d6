"""Installing into a repository, and taking it all out again."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git import system, trust
from agentpack_git.errors import AgentpackError
from agentpack_git.git import hooks, notes, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.install import agent_setup, file_edits, shims, wiring
from agentpack_git.install.file_edits import EditPlan, FileEdit, content_of
from agentpack_git.memory import ledger
from agentpack_git.store import places, queue
from agentpack_git.store.state import FOLDER
from agentpack_git.text import quote_path

Consent = Callable[[Sequence[FileEdit]], bool]
"""A question to the user. It is asked once, about all the edits of tracked or shared files."""


@dataclass(frozen=True)
class Report:
    steps: tuple[str, ...]
    """What was done, or in a dry run would be. It is empty if nothing needed doing."""
    changes: tuple[FileEdit, ...] = ()
    """The edits of files other than our own."""
    manual: tuple[str, ...] = ()
    """What is left for the user to add."""
    notices: tuple[str, ...] = ()


def install(repo: Repo, consent: Consent, more: EditPlan | None = None, *, dry_run: bool = False) -> Report:
    """Install the hooks, and make the changes in `more` with them."""
    wired, was_shared = wiring.plan(repo), wiring.shared_folder(repo) is not None
    plan = _agreed(wired.files + (more or EditPlan()), consent, dry_run=dry_run)
    agreed = plan.changes
    wired_in = not wired.files.manual and all(change in agreed for change in wired.files.changes)
    superseded = wired.unconfigure if wired_in else ()

    ours = [change for change in agreed if change.path.is_relative_to(shims.home(repo))]
    others = tuple(change for change in agreed if change not in ours)
    steps = [f"copy the hook scripts to {_shown(repo, shims.home(repo))}"] if ours else []
    steps += _steps(repo, others)
    steps += [f"add the config hook for {hook}" for hook in wired.configure]
    steps += [f"remove the config hook for {hook}, which this git ignores" for hook in superseded]
    needs_alias = not hooks.has_alias(repo)
    steps += ["add the alias that finds git agentpack where PATH lacks it"] if needs_alias else []
    if steps and not dry_run:
        _require_writable(repo, "init")
        file_edits.apply_journalled(repo, agreed)
        for hook in wired.configure:
            hooks.configure(repo, hook, shims.config_command(hook))
        for hook in superseded:
            hooks.unconfigure(repo, hook)
        if needs_alias:
            repo.add_local_config(hooks.ALIAS, shims.ALIAS)
    if not dry_run:
        shims.note_path(repo)
        wiring.join_shared_folder(repo, is_first=not was_shared)
    return Report(tuple(steps), others, plan.manual, plan.notices)


def remove_agents(repo: Repo, consent: Consent, names: Sequence[str], *, dry_run: bool = False) -> Report:
    plan = _agreed(agent_setup.removal(repo, names, file_edits.journalled(repo))[0], consent, dry_run=dry_run)
    if not dry_run:
        _take_back(repo, plan.changes)
        file_edits.remove_made_folders(repo)
    return Report(tuple(_steps(repo, plan.changes)), plan.changes, plan.manual, plan.notices)


def uninstall(repo: Repo, consent: Consent, *, purge: bool = False, dry_run: bool = False) -> Report:
    trees = worktree.work_trees(repo)
    if not dry_run:
        _require_writable(repo, "uninstall")
        # What the last commits taught is noted first, and no worker is left to bring files back.
        for tree in trees:
            queue.wait(tree)
            ledger.flush(tree)
    agents, seen_to = agent_setup.removal(repo, (), file_edits.journalled(repo))
    agents = _agreed(agents, consent, dry_run=dry_run)
    shared = wiring.shared_folder(repo)
    kept = shared if shared and wiring.may_serve_others(repo, shared) else None
    undo, notices = file_edits.journal_reversal(repo, {*seen_to, *(kept.iterdir() if kept else ())})
    if kept:
        notices.append(f"our lines stay in {kept}, since other repositories may use them; here they now do nothing")
    undo += agents.changes
    notices += agents.notices
    handled = {path for change in undo for path in (change.path, change.moved_to) if path}
    for folder in (repo.common_dir / "hooks", *([shared] if shared and not kept else [])):
        undo += wiring.stray_lines(folder, handled)
    configured = wiring.configured(repo)
    steps = _steps(repo, undo) + [f"remove the config hook for {hook}" for hook in configured]
    has_alias = repo.local_config(hooks.ALIAS) == [shims.ALIAS]
    steps += ["remove the alias"] if has_alias else []
    if not dry_run:
        _take_back(repo, undo)
        if shared:
            wiring.leave_shared_folder(repo, shared)
        for hook in configured:
            hooks.unconfigure(repo, hook)
        if has_alias:
            repo.unset_local_config(hooks.ALIAS)
        file_edits.remove_made_folders(repo)
    notices += _what_stays(repo, trees, purge)
    steps += _remove_own_files(repo, trees, purge=purge, dry_run=dry_run)
    if purge:
        steps += _purge_refs_and_trust(repo, dry_run=dry_run)
    return Report(tuple(steps), tuple(undo), agents.manual, tuple(notices))


def _what_stays(repo: Repo, trees: Sequence[Repo], purge: bool) -> list[str]:
    if purge and _own_refs(repo):
        return ["notes that were published are still on their remotes, and `sync` would fetch them again"]
    if not purge and (notes.tips(repo, ledger.PREFIX) or any((tree.root / FOLDER).exists() for tree in trees)):
        return [f"the notes and {FOLDER}/ are kept; `git agentpack uninstall --purge` deletes them"]
    return []


def _remove_own_files(repo: Repo, trees: Sequence[Repo], *, purge: bool, dry_run: bool) -> list[str]:
    own = [path for path in _own_files(repo, trees, purge) if os.path.lexists(path)]
    if not dry_run:
        for path in own:
            _delete(path)
        with suppress(OSError):
            (repo.common_dir / places.SHARED).rmdir()
    return [f"remove {_shown(repo, path)}" for path in own]


def _purge_refs_and_trust(repo: Repo, *, dry_run: bool) -> list[str]:
    refs = _own_refs(repo)
    steps = [f"delete {ref}" for ref in refs]
    if trust.any_granted(repo):
        steps.append("withdraw the trust in committed commands")
    if not dry_run:
        notes.delete_refs(repo, refs)
        trust.revoke(repo)
    return steps


def _own_refs(repo: Repo) -> list[str]:
    prefixes = (places.NOTES, places.FETCHED_NOTES, places.SNAPSHOT_REFS)
    return [prefix + name for prefix in prefixes for name in notes.tips(repo, prefix)]


def _agreed(plan: EditPlan, consent: Consent, *, dry_run: bool) -> EditPlan:
    """What is declined is left to the user. A dry run shows it all, since that is how one decides."""
    asked = [change for change in plan.changes if change.consent]
    agreed = not asked or consent(asked)
    # The question may have stood for hours. Of several changes to one file, the first saw it as it was.
    for path, before in {change.path: change.before for change in reversed(plan.changes) if asked}.items():
        if content_of(path) != before:
            raise AgentpackError(f"{path} has just been edited, so nothing was changed", "run the command again")
    if agreed:
        return plan
    notice = "tracked and shared files are not changed without consent: `--yes` gives it"
    if dry_run:
        return plan + EditPlan(notices=(notice,))
    rest = tuple(change for change in plan.changes if not change.consent)
    return EditPlan(
        rest, (*plan.manual, *(change.manual for change in asked if change.manual)), (*plan.notices, notice)
    )


def _take_back(repo: Repo, undo: Iterable[FileEdit]) -> None:
    for change in undo:
        change.apply()
        # A file that came by checkout brought its folders with it, and Git too would remove them.
        if change.consent:
            with suppress(OSError):
                for folder in change.path.relative_to(repo.root).parents[:-1]:
                    (repo.root / folder).rmdir()


def _own_files(repo: Repo, trees: Sequence[Repo], purge: bool) -> list[Path]:
    git_dirs = [repo.common_dir, *repo.common_dir.glob("worktrees/*")]
    if purge:
        stored = [*(git_dir / places.SHARED for git_dir in git_dirs), *(tree.root / FOLDER for tree in trees)]
    else:  # Quota counters lie beside the cache, and are not ours to reset.
        stored = [*repo.common_dir.glob(f"{places.CACHES}*"), repo.common_dir / places.PACKFILES]
    return [
        *(git_dir / places.QUEUE for git_dir in git_dirs),
        repo.common_dir / places.SPARES,
        *stored,
        shims.home(repo),
    ]


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        system.remove_folder(path)
    else:
        system.remove_file(path)


def _steps(repo: Repo, changes: Iterable[FileEdit]) -> list[str]:
    return [
        f"{change.summary} {_shown(repo, change.path)}"
        + (f" as {_shown(repo, change.moved_to)}" if change.moved_to else "")
        for change in changes
    ]


def _shown(repo: Repo, path: Path) -> str:
    return quote_path((path.relative_to(repo.root) if path.is_relative_to(repo.root) else path).as_posix())


def _require_writable(repo: Repo, command: str) -> None:
    if not repo.is_writable():
        raise AgentpackError("the git directory is read-only", f"run `git agentpack {command}` where it is not")
