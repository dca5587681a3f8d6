"""`loop_metrics.jsonl`, a record for each run, and its sums."""

from collections import Counter
from dataclasses import dataclass

from agentpack_git.store import places
from agentpack_git.store.records.codec import load
from agentpack_git.store.records.loop import LoopRecord, Stop
from agentpack_git.store.state import State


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
    """Seconds."""


def records(state: State) -> list[LoopRecord]:
    """Oldest first."""
    found = (load(LoopRecord, entry) for entry in state.read_log(places.LOOP_METRICS))
    return list({loop.id: loop for loop in found if loop}.values())


def summarise(state: State) -> LoopMetrics:
    loops = records(state)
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
