"""Rolling iterations back, and undoing a rollback. Both begin with a snapshot, so neither can lose anything."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from agentpack_git.errors import AgentpackError, StateError, UsageError
from agentpack_git.git import snapshot
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, file_at, restore
from agentpack_git.git.snapshot.restore import RestorePlan, Span
from agentpack_git.loop import journals, run_records, timeline
from agentpack_git.loop.journals import Journal, Reversal, Step
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.state import State
from agentpack_git.text import listed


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
    """Paths that were left alone because the runner did not report them, or they were written after it ended."""
    snapshot: str
    """The id of a tree with the files as they were just before, or "" after a dry run."""
    former_head: str | None
    """Where HEAD was, if it has moved since. It is never moved back."""
    undone: bool = False
    dry_run: bool = False
    moved_back: tuple[str, ...] = ()
    """Ignored files and folders that are where they were again."""
    kept: tuple[str, ...] = ()
    """Paths that were left alone because they were moved in from outside the snapshots, and may be the only copy."""
    not_restored: tuple[str, ...] = ()
    """The submodules and the large ignored files that the runner removed or overwrote."""
    snapshot_objects: str = ""
    """The object directory that holds `snapshot`."""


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
    steps = _steps_from(journal, first)
    fetch = cache(partial(journals.snapshot_of, repo))
    spans = []
    for step in (step for step in steps if step.after):
        before, after, settled = map(fetch, (step.before, step.after, step.settled or step.after))
        spare = () if force else {*step.doubtful, *step.unreported}
        spans.append(Span(before, after, settled, step.moved, spare, ignored=step.overwritten))
    plan = restore.plan_for(repo, spans, force=force)
    gone = {path for step in steps for path in step.vanished if not (repo.root / path).is_file()}
    plan.unsaved |= gone - plan.files.keys() - plan.spared
    # With nothing else to restore, the iterations must not be marked as rolled back while these edits stand.
    if not plan.files and (edited := {path for path in plan.spared if file_at(repo, spans[0].before, path)}):
        raise RollbackError(f"these changes may be your own work: {listed(edited)}", "add `--force` to take them back")
    starts = [fetch(step.before) for step in steps if step.changed]
    _refuse(repo, plan, starts, force, f"iteration {steps[0].number}")
    result = replace(
        _result(repo, plan, tuple(step.number for step in steps), dry_run),
        former_head=spans[0].before.head if any(start.head != plan.now.head for start in starts) else None,
    )
    return (journal if dry_run else _mark(repo, _apply(repo, journal, plan, result.iterations), result)), result


def undo(repo: Repo, journal: Journal, *, force: bool = False, dry_run: bool = False) -> Rollback:
    """Bring back what the latest rollback took away."""
    if not journal.reversals:
        raise RollbackError("there is no rollback to undo", "see the loop's state in .agentpack/progress.md")
    reversal = journal.reversals[-1]
    before = journals.snapshot_of(repo, reversal.before)
    paths = set(reversal.paths).difference(reversal.ignored)
    after = journals.snapshot_of(repo, reversal.after) if reversal.after else snapshot.take(repo, before, paths)
    plan = restore.plan_for(repo, [Span(before, after, after, only=paths, ignored=reversal.ignored)], force=force)
    plan.renames = {source: target for target, source in reversal.renames.items()}
    _refuse(repo, plan, [before], force, "the rollback")
    result = replace(_result(repo, plan, reversal.steps, dry_run), undone=True)
    if not dry_run:
        overwritten = journals.keep_snapshot(repo, plan.now)
        journal = journals.save(repo, replace(journal, overwritten=(*journal.overwritten, overwritten)))
        restore.restore(repo, plan)
        _mark(repo, replace(journal, reversals=journal.reversals[:-1], window=()), result)
    return result


def _steps_from(journal: Journal, first: int | None) -> list[Step]:
    if first is not None and not 1 <= first <= len(journal.steps):
        hint = f"give `--iteration` a number from 1 to {len(journal.steps)}"
        raise UsageError(f"there is no iteration {first}", hint)
    first = first or max((step.number for step in journal.kept if step.changed), default=1)
    if not (steps := [step for step in journal.kept if step.number >= first]):
        raise RollbackError("that is already rolled back", "`git agentpack loop-rollback --undo` brings it back")
    return steps


def _apply(repo: Repo, journal: Journal, plan: RestorePlan, steps: tuple[int, ...]) -> Journal:
    paths = tuple(sorted({*plan.files, *plan.index}))
    reversal = Reversal(
        steps, paths, journals.keep_snapshot(repo, plan.now), renames=plan.renames, ignored=tuple(plan.ignored)
    )
    last = journal.reversals[-1] if journal.reversals else None
    if last and not last.after and last.steps == steps and not plan.conflicts:
        # This ends a rollback that was cut short, and one undo has to bring back both halves.
        overwritten = (*journal.overwritten, reversal.before)
        journal = replace(journal, reversals=journal.reversals[:-1], overwritten=overwritten)
        reversal = replace(
            last, paths=tuple(sorted({*last.paths, *paths})), ignored=tuple({*last.ignored, *plan.ignored})
        )
    journals.save(repo, replace(journal, reversals=(*journal.reversals, reversal)))
    restore.restore(repo, plan)
    reversal = replace(
        reversal, after=journals.keep_snapshot(repo, snapshot.take(repo, plan.now, plan.files.keys() - plan.ignored))
    )
    return replace(journal, reversals=(*journal.reversals, reversal), window=())


def _refuse(repo: Repo, plan: RestorePlan, starts: Sequence[Snapshot], force: bool, since: str) -> None:
    hint = "add `--force` to go ahead; what is there now is kept in a snapshot first"
    moved = {folder for start in starts for folder in snapshot.moved_heads(start, plan.now)}
    if not force and moved:
        where = "" if "" in moved else f" in {listed(moved)}"
        raise RollbackError(f"HEAD has moved{where} since {since}", hint)
    if not force and plan.conflicts:
        raise RollbackError(f"changed since {since}: {listed(plan.conflicts)}", hint)
    if found := restore.obstacles(repo, plan.files):
        raise RollbackError(f"other files are in the way: {listed(found)}", "move them away and run it again")
    if found := restore.lost(repo, plan.files):
        raise RollbackError(f"the saved content is gone: {listed(found)}", "check the repository with `git fsck`")


def _result(repo: Repo, plan: RestorePlan, steps: tuple[int, ...], dry_run: bool) -> Rollback:
    return Rollback(
        iterations=steps,
        restored=tuple(sorted(path for path, file in plan.files.items() if file)),
        deleted=tuple(sorted(path for path, file in plan.files.items() if not file)),
        restaged=tuple(sorted(plan.index)),
        spared=tuple(sorted(plan.spared - plan.files.keys())),
        snapshot="" if dry_run else plan.now.tree,
        snapshot_objects=str(repo.snapshot_objects),
        not_restored=tuple(sorted(plan.unsaved)),
        former_head=None,
        dry_run=dry_run,
        moved_back=tuple(sorted(plan.renames)),
        kept=tuple(sorted(plan.stranded)),
    )


def _mark(repo: Repo, journal: Journal, result: Rollback) -> Journal:
    steps = (replace(s, rolled_back=not result.undone) if s.number in result.iterations else s for s in journal.steps)
    journal = replace(journal, steps=tuple(steps), updated=time.time(), finished=False)
    journal = journals.save(repo, journal)
    state, standing = State(repo.root), {step.loop for step in journal.kept if step.changed}
    with suppress(StateError):
        for run in journal.runs:
            run_records.set_withdrawn(state, run.id, run.id not in standing)
        _mark_drafts(repo, journal, result)
    done = f"{'brought back' if result.undone else 'rolled back'} iteration {', '.join(map(str, result.iterations))}"
    timeline.log(state, journal, "undo" if result.undone else "rollback", done, iterations=result.iterations)
    return journal


def _mark_drafts(repo: Repo, journal: Journal, result: Rollback) -> None:
    from agentpack_git.memory import feedback

    name = short_id(journal.task_id, *result.iterations)
    heads = set(filter(None, (repo.head(), *(run.head for run in journal.runs))))
    if result.undone:
        feedback.reinstate_drafts(repo, name, heads)
    else:
        began = journal.steps[result.iterations[0] - 1].record.time
        feedback.withdraw_drafts(repo, name, heads, {*result.restored, *result.deleted}, began)
