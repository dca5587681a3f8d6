"""What the loop is doing, as it happens: `loop_events.jsonl` for programs and `progress.md` for people."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.errors import StateError
from agentpack_git.loop.journals import Journal
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.state import State
from agentpack_git.text import listed, one_line


@dataclass(frozen=True)
class LoopEvent:
    phase: str
    """One of pack, snapshot, run, verify and decide, or else start, warning, stop, rollback, undo or finish."""
    iteration: int
    """The iteration's number, or 0 outside an iteration."""
    message: str


Listener = Callable[[LoopEvent], object]


def unheard(event: LoopEvent) -> None:
    """A listener for when no one watches."""


def teller(listen: Listener, phase: str) -> Callable[[str], None]:
    """Passes messages on as events outside an iteration. A closed terminal or pipe changes no outcome."""

    def tell(message: str) -> None:
        with suppress(OSError):
            listen(LoopEvent(phase, 0, message))

    return tell


def log(state: State, journal: Journal, phase: str, message: str, iteration: int = 0, **facts: object) -> LoopEvent:
    """Record an event and update `progress.md`. On a full disk the entry is lost, but the loop goes on."""
    event = LoopEvent(phase, iteration, one_line(redact(message), 500))
    loop = journal.running or (journal.runs[-1] if journal.runs else None)
    entry = {"v": 1, "time": round(time.time(), 3), "loop": loop.id if loop else None, "task_id": journal.task_id}
    with suppress(StateError):
        state.append_log(places.LOOP_EVENTS, entry | vars(event) | facts)
        state.write(places.PROGRESS, _progress(journal, event))
    return event


def steps(journal: Journal) -> list[str]:
    """A line for each iteration."""
    lines = []
    for step in journal.steps:
        record = step.record
        outcome = record.outcome if step.after else "running"
        parts = [f"{outcome} (rolled back)" if step.rolled_back else outcome, step.headline, listed(record.paths)]
        parts.append(", ".join(f"{phase} {seconds:.1f}s" for phase, seconds in record.phases.items()))
        lines.append(f"{step.number}. {'; '.join(filter(None, parts))}")
    return lines


def _progress(journal: Journal, event: LoopEvent) -> str:
    where = f" (iteration {event.iteration})" if event.iteration else ""
    lines = [
        "# Loop progress",
        "",
        f"- Task: {one_line(journal.task)}",
        f"- Phase: {event.phase}{where}: {event.message}",
        f"- Updated: {time.strftime('%Y-%m-%d %H:%M:%S')}",
        *(["", "## Iterations", "", *steps(journal)] if journal.steps else []),
    ]
    return "\n".join(lines) + "\n"
