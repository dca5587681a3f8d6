"""Taking iterations back, and taking that back. Each begins with a snapshot, so neither can lose anything."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import PurePosixPath

from agentpack_git.errors import AgentpackError, StateError, UsageError
from agentpack_git.git import restore, snapshot, snapshot_refs
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import File, Snapshot, file_at, index_at, same
from agentpack_git.git.snapshot_tree import INTENT
from agentpack_git.loop import journal as journals
from agentpack_git.loop import noting, store, timeline
from agentpack_git.loop.journal import Journal, Reversal
from agentpack_git.loop.wording import listed
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.state import State


class RollbackError(AgentpackError):
    """There is nothing to take back, or doing so would overwrite later work."""


@dataclass(frozen=True)
class Rollback:
    iterations: tuple[int, ...]
    restored: tuple[str, ...]
    deleted: tuple[str, ...]
    restaged: tuple[str, ...]
    """Paths whose entry in the index was put back."""
    spared: tuple[str, ...]
    """Left alone, because they were written after the loop had been killed."""
    snapshot: str
    """The ref of the work tree as it was just before; "" after a dry run."""
    former_head: str | None
    """Where HEAD was, if it has moved since. It is never moved back."""
    undone: bool = False
    dry_run: bool = False


@dataclass(frozen=True, eq=False)
class _Move:
    """A change to take back."""

    before: Snapshot
    after: Snapshot
    settled: Snapshot
    spare: Collection[str] = ()
    only: Collection[str] | None = None


@dataclass
class _Plan:
    now: Snapshot
    files: dict[str, File | None] = field(default_factory=dict)
    index: dict[str, tuple[str, ...]] = field(default_factory=dict)
    make: set[str] = field(default_factory=set)
    drop: set[str] = field(default_factory=set)
    conflicts: set[str] = field(default_factory=set)


def subject(repo: Repo, *, undo: bool) -> Journal:
    """The latest task that ran a loop, or that has a rollback to `undo`: on this branch if there is one."""
    found, branch = [journal for journal in journals.every(repo) if journal.steps], repo.branch()
    if not found:
        raise RollbackError("no loop has run in this work tree", 'start one with `git agentpack work "TASK" --run`')
    found = [journal for journal in found if undo and journal.reversals] or found
    return next((journal for journal in found if journal.branch == branch), found[0])


def roll_back(
    repo: Repo, journal: Journal, first: int | None, *, force: bool = False, dry_run: bool = False
) -> tuple[Journal, Rollback]:
    """Go back to before iteration `first`, by default the last that changed something."""
    if first is not None and not 1 <= first <= len(journal.steps):
        raise UsageError(
            f"there is no iteration {first}", f"give `--iteration` a number from 1 to {len(journal.steps)}"
        )
    first = first or max((step.number for step in journal.kept if step.changed), default=1)
    steps = [step for step in journal.kept if step.number >= first]
    if not steps:
        raise RollbackError("that is already rolled back", "`git agentpack loop-rollback --undo` brings it back")
    spared = set() if force else {path for step in steps for path in step.doubtful}
    fetch = cache(partial(store.fetch, repo))
    moves = [
        _Move(fetch(step.before), fetch(step.after), fetch(step.settled or step.after), spared)
        for step in steps
        if step.after
    ]
    plan = _plan(repo, moves)
    if not plan.files:  # The runner may have changed those too, so there is no telling that all is back.
        plan.conflicts |= {path for path in spared if file_at(repo, moves[0].before, path)}
    heads = {fetch(step.before).head for step in steps if step.changed}
    _refuse(repo, plan, heads, force, f"iteration {first}")
    former = moves[0].before.head if heads - {plan.now.head} else None
    result = _result(repo, plan, tuple(step.number for step in steps), spared, former, dry_run)
    if dry_run:
        return journal, result

    reversal = Reversal(result.iterations, tuple(sorted({*plan.files, *plan.index})), store.keep(repo, plan.now))
    last = journal.reversals[-1] if journal.reversals else None
    if last and not last.after and last.steps == reversal.steps and not plan.conflicts:
        # This ends a rollback that was cut short, and one undo has to bring back both halves.
        journal = replace(
            journal, reversals=journal.reversals[:-1], overwritten=(*journal.overwritten, reversal.before)
        )
        reversal = replace(last, paths=tuple(sorted({*last.paths, *reversal.paths})))
    journals.save(repo, replace(journal, reversals=(*journal.reversals, reversal)))
    restore.restore(repo, plan.files, plan.index, plan.make, plan.drop)
    reversal = replace(reversal, after=store.keep(repo, snapshot.take(repo, plan.now, plan.files)))
    journal = replace(journal, reversals=(*journal.reversals, reversal), window=())
    return _mark(repo, journal, result), result


def undo(repo: Repo, journal: Journal, *, force: bool = False, dry_run: bool = False) -> Rollback:
    """Bring back what the latest rollback took away."""
    if not journal.reversals:
        raise RollbackError("there is no rollback to undo", "see the loop's state in .agentpack/progress.md")
    reversal = journal.reversals[-1]
    before = store.fetch(repo, reversal.before)
    after = store.fetch(repo, reversal.after) if reversal.after else snapshot.take(repo, before, reversal.paths)
    plan = _plan(repo, [_Move(before, after, after, only=set(reversal.paths))])
    _refuse(repo, plan, {before.head}, force, "the rollback")
    result = replace(_result(repo, plan, reversal.steps, (), None, dry_run), undone=True)
    if not dry_run:
        overwritten = store.keep(repo, plan.now)
        journal = journals.save(repo, replace(journal, overwritten=(*journal.overwritten, overwritten)))
        restore.restore(repo, plan.files, plan.index, plan.make, plan.drop)
        _mark(repo, replace(journal, reversals=journal.reversals[:-1], window=()), result)
    return result


def _plan(repo: Repo, moves: Sequence[_Move]) -> _Plan:
    """Each path goes back to what it was before the first move that changed it."""
    written: dict[str, list[_Move]] = {}
    staged: dict[str, list[_Move]] = {}
    for move in moves:
        for found, changed in ((written, snapshot.changed_files), (staged, snapshot.changed_index)):
            for path in changed(repo, move.before, move.after):
                if path not in move.spare and (move.only is None or path in move.only):
                    found.setdefault(path, []).append(move)
    plan = _Plan(snapshot.take(repo, moves[-1].settled if moves else None, written))

    for path, own in written.items():
        target, current = file_at(repo, own[0].before, path), file_at(repo, plan.now, path)
        if not same(current, target):
            plan.files[path] = target
            found_next = [*(file_at(repo, move.before, path) for move in own[1:]), current]
            if not all(same(file_at(repo, m.settled, path), file) for m, file in zip(own, found_next, strict=True)):
                plan.conflicts.add(path)
        if not target:
            plan.drop.update(str(f) for f in PurePosixPath(path).parents[:-1] if str(f) not in own[0].before.folders)

    for path in {*written, *staged}:
        own = [move for move in moves if move in (*written.get(path, ()), *staged.get(path, ()))]
        entry, present = index_at(repo, own[0].before, path), index_at(repo, plan.now, path)
        if present != entry:
            plan.index[path] = entry
            # An intent to add is put back in two steps, and a kill between them leaves no entry.
            halfway = entry == INTENT and not present
            if not halfway and not any(
                _came_from(repo, side, path, present) for move in own for side in (move.after, move.settled)
            ):
                plan.conflicts.add(path)

    for move in reversed(moves):
        plan.make = plan.make - set(move.after.folders).difference(move.before.folders)
        plan.make |= set(move.before.folders).difference(move.after.folders)
        plan.drop |= set(move.after.folders).difference(move.before.folders)
    plan.drop -= plan.make | {str(f) for path, file in plan.files.items() if file for f in PurePosixPath(path).parents}
    return plan


def _came_from(repo: Repo, side: Snapshot, path: str, entry: tuple[str, ...]) -> bool:
    """Whether an index entry holds nothing of the user's own: it is as it was left, or that very file."""
    file = file_at(repo, side, path)
    if entry in (index_at(repo, side, path), INTENT):
        return True
    return [stage[7:] for stage in entry] == ([f"{file.blob} 0"] if file else [])


def _refuse(repo: Repo, plan: _Plan, heads: set[str | None], force: bool, since: str) -> None:
    hint = "add `--force` to go ahead; what is there now is kept in a snapshot first"
    if not force and heads - {plan.now.head}:
        raise RollbackError(f"HEAD has moved since {since}", hint)
    if not force and plan.conflicts:
        raise RollbackError(f"changed since {since}: {listed(plan.conflicts)}", hint)
    if found := restore.obstacles(repo, plan.files):
        raise RollbackError(f"other files are in the way: {listed(found)}", "move them away and run it again")
    if found := restore.lost(repo, plan.files):
        raise RollbackError(f"the saved content is gone: {listed(found)}", "check the repository with `git fsck`")


def _result(
    repo: Repo, plan: _Plan, steps: tuple[int, ...], spared: Collection[str], former: str | None, dry_run: bool
) -> Rollback:
    restored = tuple(sorted(path for path, file in plan.files.items() if file))
    deleted = tuple(sorted(path for path, file in plan.files.items() if not file))
    ref = "" if dry_run else snapshot_refs.name(repo, plan.now.tree)
    return Rollback(
        steps, restored, deleted, tuple(sorted(plan.index)), tuple(sorted(spared)), ref, former, False, dry_run
    )


def _mark(repo: Repo, journal: Journal, result: Rollback) -> Journal:
    steps = (replace(s, rolled_back=not result.undone) if s.number in result.iterations else s for s in journal.steps)
    journal = journals.save(repo, replace(journal, steps=tuple(steps), updated=time.time(), finished=False))
    state, standing = State(repo.root), {step.loop for step in journal.kept if step.changed}
    with suppress(StateError):
        for run in journal.runs:
            (noting.reinstate if run.id in standing else noting.withdraw)(state, run.id)
        _mark_drafts(repo, journal, result)
    done = f"{'brought back' if result.undone else 'rolled back'} iteration {', '.join(map(str, result.iterations))}"
    timeline.log(state, journal, "undo" if result.undone else "rollback", done, iterations=result.iterations)
    return journal


def _mark_drafts(repo: Repo, journal: Journal, result: Rollback) -> None:
    from agentpack_git.memory import drafts

    name = short_id(journal.task_id, *result.iterations)
    heads = set(filter(None, (repo.head(), *(run.head for run in journal.runs))))
    if result.undone:
        drafts.reinstate(repo, name, heads)
    else:
        began = journal.steps[result.iterations[0] - 1].record.time
        drafts.withdraw(repo, name, heads, {*result.restored, *result.deleted}, began)
