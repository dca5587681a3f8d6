"""What a runner really changed: noted in its step, held against its word, and written as a patch."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agentpack_git.agents.claim import Claim
from agentpack_git.errors import GitError, StateError
from agentpack_git.files import replace_file
from agentpack_git.git import moves, patch, snapshot
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot
from agentpack_git.loop import snapshots
from agentpack_git.loop.journal import Step
from agentpack_git.loop.risk import MEDIUM
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.records.loop import RiskFinding
from agentpack_git.store.state import State
from agentpack_git.text import listed, one_line


def observe(repo: Repo, step: Step, before: Snapshot, after: Snapshot) -> Step:
    record = replace(step.record, after=after.tree, paths=tuple(snapshot.changed_files(repo, before, after)))
    staged = bool(snapshot.changed_index(repo, before, after))
    moved = moves.find(repo, before, after, record.paths)
    # Ignored folders are mostly builds and caches, which come and go.
    vanished = {path for path in moves.vanished(repo, before) if not path.endswith("/")}.difference(moved.values())
    vanished.update(part.folder for part in before.submodules if not after.part(part.folder))
    after_id = snapshots.keep(repo, after)
    return replace(step, record=record, after=after_id, staged=staged, moved=moved, vanished=tuple(sorted(vanished)))


def write_patch(repo: Repo, step: Step, tree: str) -> None:
    """`tree` is the state that the patch applies to. A rollback does not need the patch, so it may fail."""
    with suppress(StateError, GitError, OSError):
        data = patch.build(repo, tree, step.record.before, set(step.record.paths)) if step.record.paths else b""
        # It cannot be masked, so it is for its owner alone.
        replace_file(State(repo.root).prepare(f"{places.PATCHES}iteration-{step.number}-before.patch"), data, 0o600)


def clear_patches(state: State) -> None:
    """They are named by iteration alone, so another task's would pass for this one's."""
    for file in state.path(places.PATCHES).glob("iteration-*-before.patch"):
        state.remove(f"{places.PATCHES}{file.name}")


def irrecoverable(step: Step) -> tuple[RiskFinding, ...]:
    message = f"in iteration {step.number} the runner removed what no rollback brings back: {listed(step.vanished)}"
    return (RiskFinding(MEDIUM, "ignored_deleted", "", one_line(redact(message), 400)),) if step.vanished else ()


def misreported(repo: Repo, claim: Claim | None, step: Step) -> tuple[RiskFinding, ...]:
    if claim is None:
        return ()
    real: Sequence[str] = step.record.paths
    wrong = []
    if claim.status == "no_change" and real:
        wrong.append(f"reported no_change, but changed {listed(real)}")
    elif claim.files is not None:
        named = {
            os.path.relpath(f, repo.root) if f.startswith("/") else posixpath.normpath(f)
            for f in claim.files
            if "\0" not in f
        }
        if invented := named.difference(real, step.moved, step.moved.values()):
            wrong.append(f"listed {listed(invented)} in files_changed, but did not change that")
        if unnamed := set(real) - named:
            wrong.append(f"changed {listed(unnamed)}, but left that out of files_changed")
    if claim.status == "changed" and not real and not wrong:
        wrong.append("reported changed, but changed nothing")
    message = one_line(redact(f"in iteration {step.number} the runner {'; it '.join(wrong)}"), 400)
    return (RiskFinding(MEDIUM, "false_files_changed", "", message),) if wrong else ()
