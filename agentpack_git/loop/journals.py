"""A task's journal, with its snapshots. It is saved after each step, so that a kill at any point loses nothing."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from agentpack_git.checks.configured import Checks
from agentpack_git.checks.failures import Baseline, CheckFailure, is_asked_for
from agentpack_git.errors import StateError
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot import Snapshot, hold
from agentpack_git.store import loop_folder, places
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.records.loop import IterationRecord, LoopRecord, RiskFinding, Stop
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State

PASSED, FAILED = "passed", "failed"
LIFETIME = 14 * 24 * 3600
"""Seconds after its last use at which a journal no longer counts, and `gc` prunes it."""


@dataclass(frozen=True)
class Step:
    """One iteration."""

    record: IterationRecord
    """It lists every changed path, while the copy in a run's record has only the first few."""
    loop: str
    before: str
    after: str = ""
    settled: str = ""
    """Snapshot ids: before the runner, after it, and after the checks."""
    staged: bool = False
    """Whether the runner changed the index."""
    doubtful: tuple[str, ...] = ()
    """Paths that were last written after the loop had been killed, so its runner did not write them."""
    unreported: tuple[str, ...] = ()
    """Changed paths that the runner left out of its report. Someone else may have written them meanwhile."""
    moved: dict[str, str] = field(default_factory=dict)
    """Each file that the runner moved in from outside the snapshots, with its old path, or "" if that is unsure."""
    vanished: tuple[str, ...] = ()
    """The ignored files and the submodules that it removed."""
    overwritten: tuple[str, ...] = ()
    """The ignored files, also inside ignored folders, that it overwrote or removed."""
    said: str = ""
    headline: str = ""
    failure: str = ""
    """The failing checks' output, compressed."""
    origins: tuple[str, ...] = ()
    """For each failing check, whether it failed before the task."""
    only_old_failures: bool = False
    log: str = ""
    flags: tuple[RiskFinding, ...] = ()
    rolled_back: bool = False

    @property
    def number(self) -> int:
        return self.record.number

    @property
    def changed(self) -> bool:
        return bool(self.record.paths or self.doubtful or self.moved or self.overwritten) or self.staged


@dataclass(frozen=True)
class Reversal:
    """A rollback that can be undone."""

    steps: tuple[int, ...]
    paths: tuple[str, ...]
    before: str
    after: str = ""
    """The ids of the snapshots around the rollback. `after` is "" if the rollback was cut short."""
    renames: dict[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    """Those of `paths` that Git ignores."""


@dataclass(frozen=True)
class GateSettings:
    checks: Checks
    pre_push: str
    unmasked: tuple[str, ...] = ()


@dataclass(frozen=True)
class Journal:
    task_id: str
    task: str
    branch: str | None
    head: str | None
    """The commit at which the task began."""
    created: float
    updated: float
    runner: str = ""
    adapter: str = ""
    verify: tuple[str, ...] = ()
    acceptance: tuple[str, ...] = ()
    timeout: float = 0.0
    mode: str = ""
    """The fields from `runner` to here hold the flags that were last given, so that `work --run` can resume."""
    checks: tuple[str, ...] = ()
    """The checks of the last run, whether they came from flags or from the settings."""
    untracked: dict[str, str] = field(default_factory=dict)
    """The tree entry of each file that was untracked before the task."""
    packed: tuple[str, ...] = ()
    """The files of the task's first pack."""
    window: tuple[str, ...] = ()
    used: int = 0
    """With `window`, the state of the iteration budget and of the oscillation detector."""
    steps: tuple[Step, ...] = ()
    runs: tuple[LoopRecord, ...] = ()
    running: LoopRecord | None = None
    """The run that is under way. If it is set while the work tree's lock is free, that run was killed."""
    reversals: tuple[Reversal, ...] = ()
    overwritten: tuple[str, ...] = ()
    """The snapshots that were made before each undo, and before the second half of a rollback that was cut short."""
    finished: bool = False
    """Whether `finish` has passed since the last run."""
    baseline: Baseline = field(default_factory=dict)
    guarded: GateSettings | None = None
    """The settings from before the runner. They stay after a run that weakened them, and `weakened` says how."""
    weakened: str = ""
    v: int = 1

    @property
    def is_recent(self) -> bool:
        return time.time() - self.updated <= LIFETIME

    @property
    def kept(self) -> list[Step]:
        return [step for step in self.steps if not step.rolled_back]

    @property
    def paths(self) -> set[str]:
        """What the kept iterations changed."""
        return {path for step in self.kept for path in step.record.paths}

    @property
    def iterations(self) -> list[IterationRecord]:
        """The records of the iterations that were not rolled back."""
        return [step.record for step in self.kept]

    @property
    def unproven(self) -> list[Step]:
        """The kept iterations since the last that passed, if the loop stopped badly and nothing has settled that."""
        if self.finished or not self.runs or self.runs[-1].stop_reason == Stop.READY_TO_FINISH:
            return []
        proven = max((step.number for step in self.kept if step.record.outcome == PASSED), default=0)
        return [step for step in self.kept if step.number > proven]

    @property
    def wishes(self) -> str:
        return "\n".join((self.task, *self.acceptance))

    def must_fix(self, failure: CheckFailure) -> bool:
        """Whether the task asks for a fix, or this is its only check, so that nothing else could prove the work."""
        is_only_proof = self.checks == self.verify == (failure.command,) and not failure.evidence.failures
        return is_only_proof or is_asked_for(failure, self.wishes)

    def share_of(self, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that the kept iterations changed. A submodule counts for the files in it."""
        own = self.paths
        own |= {path[:place] for path in own for place, letter in enumerate(path) if letter == "/"}
        return own.intersection(paths)

    def with_step(self, step: Step) -> "Journal":
        others = (other for other in self.steps if other.number != step.number)
        return replace(self, steps=tuple(sorted((*others, step), key=lambda step: step.number)))


def of_task(repo: Repo, task: TaskRecord) -> Journal:
    """The task's journal, or a blank one."""
    found = load(Journal, loop_folder.own(repo).read_json(name(task.id)))
    return found or Journal(task.id, task.text, task.branch, task.base, task.created, task.created)


def every(repo: Repo) -> list[Journal]:
    """This work tree's journals, the latest first. Damaged ones and those of later releases are passed over."""
    return _stored_in(loop_folder.own(repo))


def elsewhere(repo: Repo) -> list[Journal]:
    """The journals of the other work trees, whose branches can be pushed from here. Their runs block nothing here."""
    return [replace(journal, running=None) for folder in loop_folder.others(repo) for journal in _stored_in(folder)]


def _stored_in(folder: State) -> list[Journal]:
    found = (load(Journal, folder.read_json(name(file.stem))) for file in folder.path(places.JOURNALS).glob("*.json"))
    return sorted(filter(None, found), key=lambda journal: -journal.updated)


def save(repo: Repo, journal: Journal) -> Journal:
    loop_folder.own(repo).write_json(name(journal.task_id), journal)
    return journal


def name(task_id: str) -> str:
    return f"{places.JOURNALS}{task_id}.json"


def keep_snapshot(repo: Repo, snapshot: Snapshot) -> str:
    """Make a snapshot last, and return its id."""
    text = json.dumps(dump(snapshot), sort_keys=True)
    id = short_id(text, length=16)
    if not loop_folder.own(repo).path(f"{places.SNAPSHOTS}{id}.json").exists():
        hold(repo, snapshot)
        loop_folder.own(repo).write(f"{places.SNAPSHOTS}{id}.json", text)
    return id


def find_snapshot(repo: Repo, id: str) -> Snapshot | None:
    return load(Snapshot, loop_folder.own(repo).read_json(f"{places.SNAPSHOTS}{id}.json"))


def snapshot_of(repo: Repo, id: str) -> Snapshot:
    if snapshot := find_snapshot(repo, id):
        return snapshot
    raise StateError(f"snapshot {id} is gone or damaged", "apply a patch from .agentpack/loop_rollback/ instead")
