"""What a runner really changed: it is recorded in the step, compared with its report, and written as a patch."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agentpack_git import system
from agentpack_git.agents.replies import Claim
from agentpack_git.errors import GitError, StateError
from agentpack_git.files import replace_file
from agentpack_git.git import diff, snapshot, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, moves
from agentpack_git.git.snapshot.tree_state import covering, leaving_out
from agentpack_git.loop import journals
from agentpack_git.loop.journals import Step
from agentpack_git.loop.risk import MEDIUM
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.records.loop import RiskFinding
from agentpack_git.store.state import State
from agentpack_git.system import folded
from agentpack_git.text import listed, one_line

_MOST_LOG_BYTES = 1 << 20
"""How much of a file's end is searched for the loop's first line."""


def opening_line(loop: str, runner: str = "") -> str:
    """What a run says first. Its id is in no other text, so the file that holds this line is a log of the run."""
    return f"loop {loop} with {runner}"


def observe(repo: Repo, step: Step, before: Snapshot, after: Snapshot) -> tuple[Step, Snapshot, Snapshot]:
    """The step with what happened between two snapshots, and those two without any log of the loop's own output."""
    paths = snapshot.changed_files(repo, before, after)
    if logs := {path for path in set(paths).intersection(after.untracked) if _is_log_of(repo, step.loop, path)}:
        before, after = leaving_out(repo, before, logs), leaving_out(repo, after, logs)
        paths = [path for path in paths if path not in logs]
    moved = moves.find(repo, before, after, paths)
    origins = set(moved.values())
    # Ignored folders are mostly builds and caches, which come and go.
    vanished = {path for path in moves.vanished(repo, before) if not path.endswith("/")} - origins
    vanished.update(part.folder for part in before.submodules if not after.part(part.folder))
    overwritten = (path for path in snapshot.changed_ignored(repo, before, after) if not covering(origins, path))
    step = replace(
        step,
        record=replace(step.record, before=before.tree, after=after.tree, paths=tuple(paths)),
        before=journals.keep_snapshot(repo, before) if logs else step.before,
        after=journals.keep_snapshot(repo, after),
        staged=bool(snapshot.changed_index(repo, before, after)),
        moved=moved,
        vanished=tuple(sorted(vanished)),
        overwritten=tuple(path for path in overwritten if not _is_log_of(repo, step.loop, path)),
    )
    return step, before, after


def _is_log_of(repo: Repo, loop: str, path: str) -> bool:
    if (file := worktree.open_file(repo, path)) is None:
        return False
    with file:
        file.seek(max(os.fstat(file.fileno()).st_size - _MOST_LOG_BYTES, 0))
        return opening_line(loop).encode() in file.read(_MOST_LOG_BYTES)


def write_patch(repo: Repo, step: Step, tree: str) -> None:
    """Write the patch that takes `tree` back to before a step. A failure is ignored, as no rollback needs it."""
    with suppress(StateError, GitError, OSError):
        data = diff.patch_between(repo, tree, step.record.before, set(step.record.paths)) if step.record.paths else b""
        # It cannot be masked, so it is for its owner alone.
        replace_file(State(repo.root).prepare(f"{places.PATCHES}iteration-{step.number}-before.patch"), data, 0o600)


def clear_patches(state: State) -> None:
    """Delete the patches. They are named by iteration alone, so an earlier task's would pass for this one's."""
    for file in state.path(places.PATCHES).glob("iteration-*-before.patch"):
        state.remove(f"{places.PATCHES}{file.name}")


def ignored_damage(step: Step) -> tuple[RiskFinding, ...]:
    """No diff shows what a runner did to ignored files and submodules, so the review has to say it."""
    overwritten = set(step.overwritten).difference(step.vanished)
    found = []
    for code, verb, paths in (
        ("ignored_deleted", "removed", step.vanished),
        ("ignored_changed", "changed", overwritten),
    ):
        if paths:
            message = f"in iteration {step.number} the runner {verb} what no diff shows: {listed(paths)}"
            found.append(RiskFinding(MEDIUM, code, "", one_line(redact(message), 400)))
    return tuple(found)


def unreported(repo: Repo, claim: Claim | None, step: Step) -> tuple[str, ...]:
    """The changed files that a runner's report leaves out. Without a report, every change counts as the runner's.

    A deleted file is never among them: a runner may report only a file's new name, and restoring loses nothing.
    """
    if claim is None or (claim.files is None and claim.status != "no_change"):
        return ()
    named = {folded(path) + ending for path in _named(repo, claim) for ending in ("", "/")}
    paths = (path for path in (*step.record.paths, *step.overwritten) if os.path.lexists(repo.root / path))
    return tuple(path for path in paths if not covering(named, folded(path)) and not step.moved.get(path))


def _named(repo: Repo, claim: Claim) -> set[str]:
    """The paths in a report, from the root. An absolute one may reach the work tree through a linked folder."""
    named = set()
    for file in (file for file in claim.files or () if "\0" not in file):
        folder, name = posixpath.split(posixpath.normpath(file))
        place = system.real_path(folder) if posixpath.isabs(folder) else repo.root / folder
        named.add(system.relative_path(os.path.join(place, name), repo.root))
    return named


def misreported(repo: Repo, claim: Claim | None, step: Step) -> tuple[RiskFinding, ...]:
    if claim is None:
        return ()
    real: Sequence[str] = step.record.paths
    wrong = []
    if claim.status == "no_change" and real:
        wrong.append(f"reported no_change, but changed {listed(real)}")
    elif claim.files is not None:
        named = _named(repo, claim)
        if invented := named.difference(real, step.moved, step.moved.values(), step.overwritten):
            wrong.append(f"listed {listed(invented)} in files_changed, but did not change that")
        if unnamed := set(real) - named:
            wrong.append(f"changed {listed(unnamed)}, but left that out of files_changed")
    if claim.status == "changed" and not real and not wrong:
        wrong.append("reported changed, but changed nothing")
    message = one_line(redact(f"in iteration {step.number} the runner {'; it '.join(wrong)}"), 400)
    return (RiskFinding(MEDIUM, "false_files_changed", "", message),) if wrong else ()
