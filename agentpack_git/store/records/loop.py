"""One run of the guarded loop. It goes into notes, so it is masked and holds paths, ids and figures, never content."""

from dataclasses import dataclass, field
from enum import StrEnum

from agentpack_git.text import quote_path


class Stop(StrEnum):
    """Why a loop ended. Only the first is a success."""

    READY_TO_FINISH = "ready_to_finish"
    RUNNER_BLOCKED = "runner_blocked"
    RUNNER_FAILED = "runner_failed"
    RUNNER_TIMEOUT = "runner_timeout"
    NO_DIFF_CHANGE = "no_diff_change"
    OSCILLATION = "oscillation"
    REPEATED_VERIFICATION_FAILURE = "repeated_verification_failure"
    MAX_ITERATIONS_REACHED = "max_iterations_reached"
    MISSING_VERIFICATION = "missing_verification"
    HEAD_MOVED = "head_moved"
    QUOTA_EXCEEDED = "quota_exceeded"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class RiskFinding:
    level: str
    """high or medium."""
    code: str
    path: str
    message: str
    blob: str = ""
    """The file's content when this was found; "" if it was deleted."""

    def __str__(self) -> str:
        return f"{quote_path(self.path)} {self.message}" if self.path else self.message


@dataclass(frozen=True)
class Risk:
    level: str = "low"
    """The worst of the findings: low, medium or high."""
    findings: tuple[RiskFinding, ...] = ()


@dataclass(frozen=True)
class CheckResult:
    command: str
    status: int
    tree: str
    """The fingerprint of the files that it ran on."""
    seconds: float = 0.0
    signature: str = ""

    @property
    def passed(self) -> bool:
        return self.status == 0


@dataclass(frozen=True)
class IterationRecord:
    number: int
    """Iterations are numbered through all the runs of a task."""
    time: float
    outcome: str
    """passed, failed, or the reason for which the loop stopped before a verdict."""
    before: str
    after: str
    """`before` and `after` are the ids of the work tree's snapshots."""
    paths: tuple[str, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    tokens: int = 0
    phases: dict[str, float] = field(default_factory=dict)
    """Seconds in each of pack, snapshot, run and verify."""


@dataclass(frozen=True, kw_only=True)
class LoopRecord:
    v: int = 1
    id: str
    task_id: str
    task: str = ""
    """The task's first line."""
    time: float = 0.0
    """When the run began."""
    seconds: float = 0.0
    branch: str | None = None
    head: str | None = None
    runner: str = ""
    """An adapter's name, or `command`."""
    stop_reason: str
    iterations: int
    """How often this run started the runner."""
    timeline: tuple[IterationRecord, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    """The last verification."""
    risk: Risk = Risk()
    paths: tuple[str, ...] = ()
    """What this run changed and kept."""
    tokens: int = 0
    overrides: tuple[str, ...] = ()
    """The flags that `finish` was given to let this work through."""
