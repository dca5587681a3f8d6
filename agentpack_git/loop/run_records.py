"""The record of each run. It is logged for `loop-metrics`, and waits until a commit takes its work into a note."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from agentpack_git.git import commits
from agentpack_git.git.changes import between_with_renames
from agentpack_git.git.repo import Repo
from agentpack_git.loop import attribution
from agentpack_git.store import places
from agentpack_git.store.records.codec import load
from agentpack_git.store.records.loop import LoopRecord, Stop
from agentpack_git.store.state import State


def waiting(state: State) -> list[LoopRecord]:
    """The runs whose work no commit has taken yet, oldest first."""
    found = (
        load(LoopRecord, state.read_json(f"{places.WAITING_LOOPS}{file.name}"))
        for file in state.path(places.WAITING_LOOPS).glob("*.json")
    )
    return sorted(filter(None, found), key=lambda loop: loop.time)


def taken_by(
    repo: Repo, commit: commits.Commit, branch: str | None, before: float, *, own: bool = True
) -> list[LoopRecord]:
    """The waiting loops that began `before` the commit, and whose work it takes.

    A commit that is not our `own`, such as a merge or a cherry-pick, has a loop's work if that resolved its conflicts.
    """
    if not (loops := [loop for loop in waiting(State(repo.root)) if loop.time <= before]):
        return []
    sides = commit.parents if len(commit.parents) > 1 else ()
    edits = [*commit.changes, *(edit for side in sides for edit in between_with_renames(repo, side, commit.oid))]
    paths = {path for edit in edits for path in (edit.path, edit.old_path)}

    def is_taken(loop: LoopRecord) -> bool:
        # A commit's time is in whole seconds, so it may seem later than a loop that began from it.
        if paths.isdisjoint(loop.paths) or (loop.head and commits.reachable(repo, [commit.oid], loop.head)):
            return False
        kept = [iteration for iteration in loop.timeline if iteration.outcome != Stop.OSCILLATION]
        return (own and not sides and loop.branch == branch) or attribution.survives(repo, kept, commit.oid, paths)

    return list(filter(is_taken, loops))


def mark_noted(state: State, ids: Iterable[str]) -> None:
    for id in ids:
        state.remove(f"{places.WAITING_LOOPS}{id}.json")


def offer(state: State, loop: LoopRecord) -> None:
    state.write_json(f"{places.WAITING_LOOPS}{loop.id}.json", loop)


def set_withdrawn(state: State, id: str, withdrawn: bool) -> None:
    """Set aside the record of a run that was rolled back, or bring it back once that rollback is undone."""
    folders = (places.WAITING_LOOPS, places.WITHDRAWN_LOOPS)
    source, target = folders if withdrawn else reversed(folders)
    if loop := load(LoopRecord, state.read_json(f"{source}{id}.json")):
        state.write_json(f"{target}{id}.json", loop)
        state.remove(f"{source}{id}.json")


def add_overrides(repo: Repo, ids: Collection[str], overrides: Collection[str]) -> None:
    """Add flags of `finish` to these runs' records. In a note, the new line stands for the record's earlier one."""
    from agentpack_git.memory import ledger

    state = State(repo.root)
    for loop in waiting(state):
        if loop.id in ids:
            offer(state, _overridden(loop, overrides))
    lines = {}
    for commit, note in ledger.read(repo, ledger.LOOPS).items():
        latest = {loop.id: loop for loop in ledger.decode(LoopRecord, note) if loop.id in ids}
        lines[commit] = [ledger.encode(_overridden(loop, overrides)) for loop in latest.values()]
    ledger.write(repo, ledger.LOOPS, {commit: note for commit, note in lines.items() if note})


def _overridden(loop: LoopRecord, overrides: Iterable[str]) -> LoopRecord:
    return replace(loop, overrides=tuple(sorted({*loop.overrides, *overrides})))


def forget(state: State, id: str) -> None:
    for folder in (places.WAITING_LOOPS, places.WITHDRAWN_LOOPS):
        state.remove(f"{folder}{id}.json")


@dataclass(frozen=True)
class LoopMetrics:
    runs: int
    tasks: int
    ready: int
    """Runs that ended in `ready_to_finish`."""
    success_rate: float
    iterations: int
    iterations_per_success: float
    """The mean over the runs that succeeded."""
    tokens: int
    seconds: float
    stop_reasons: dict[str, int]
    risk: dict[str, int]
    phases: dict[str, float]
    """The seconds that were spent in each phase."""


def every(state: State) -> list[LoopRecord]:
    """The logged runs, oldest first."""
    found = (load(LoopRecord, entry) for entry in state.read_log(places.LOOP_METRICS))
    return list({loop.id: loop for loop in found if loop}.values())


def metrics(state: State) -> LoopMetrics:
    loops = every(state)
    ready = [loop.iterations for loop in loops if loop.stop_reason == Stop.READY_TO_FINISH]
    phases: dict[str, float] = {}
    for phase, seconds in (spent for loop in loops for step in loop.timeline for spent in step.phases.items()):
        phases[phase] = round(phases.get(phase, 0) + seconds, 3)
    return LoopMetrics(
        runs=len(loops),
        tasks=len({loop.task_id for loop in loops}),
        ready=len(ready),
        success_rate=round(len(ready) / max(len(loops), 1), 3),
        iterations=sum(loop.iterations for loop in loops),
        iterations_per_success=round(sum(ready) / max(len(ready), 1), 2),
        tokens=sum(loop.tokens for loop in loops),
        seconds=round(sum(loop.seconds for loop in loops), 3),
        stop_reasons=dict(Counter(loop.stop_reason for loop in loops).most_common()),
        risk=dict(Counter(loop.risk.level for loop in loops).most_common()),
        phases=phases,
    )
