"""Learning from work and noting the result. The hooks and `learn` both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git.git import commits
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import Repo
from agentpack_git.git_hooks import origin
from agentpack_git.index.corpus import Corpus
from agentpack_git.learning import misses
from agentpack_git.learning.changeset import Changeset
from agentpack_git.learning.learner import Learner
from agentpack_git.learning.misses import PackedTask
from agentpack_git.loop import noting as loops
from agentpack_git.memory import ledger, remembering
from agentpack_git.memory.index import LessonIndex, with_index
from agentpack_git.memory.reader import LessonReader
from agentpack_git.progress import Progress, silent
from agentpack_git.store import check_log, events
from agentpack_git.store.records.lesson import STATED
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.records.outcome import Outcome
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State

_RECENT_RECOVERIES = 30
_RECENT_TRAILERS = 50
"""So many of one run are held against the other facts, which keeps `learn --since` quick."""


@dataclass(frozen=True)
class Credited:
    """Work, with the task that it belongs to and the edits that count for or against that task's pack."""

    work: Changeset
    task: PackedTask | None = None
    counted: Sequence[Change] = ()

    def outcomes(self, time: float) -> list[Outcome]:
        return [misses.outcome(self.work, self.counted, self.task, time)] if self.task else []


@dataclass(frozen=True)
class Taught:
    ids: tuple[str, ...]
    new: tuple[str, ...]
    """Those for which something was noted just now."""
    waiting: str


def judge(work: Changeset, task: TaskRecord | None) -> Credited:
    if task is None or task.first_pack is None or not origin.is_for_task(work, task.text):
        return Credited(work)
    repo, pack = work.corpus.repo, task.first_pack
    since = pack.head if pack.head and commits.present(repo, [pack.head]) else None
    earlier = [oid for parent in work.commit.parents[:1] for oid in commits.between(repo, since, parent)]
    noted = (
        one for lines in ledger.read(repo, ledger.PACKS, earlier).values() for one in ledger.decode(Outcome, lines)
    )
    judged = {path for one in noted if one.id == pack.id for path in (*one.held, *one.missed)}
    retrievals = events.read(State(repo.root), events.Retrieved)
    retrieved = {block.path for event in retrievals if event.task == task.id for block in event.blocks}
    packed = PackedTask(task.id, task.text, pack, judged, retrieved)
    return Credited(work, packed, misses.counted(work, packed))


def note_outcome(judged: Credited, time: float) -> str:
    lines = [ledger.encode(outcome) for outcome in judged.outcomes(time)]
    return ledger.write(judged.work.corpus.repo, ledger.PACKS, {judged.work.commit.oid: lines})


def note_loops(
    repo: Repo, commit: commits.Commit, branch: str | None, before: float, *, own: bool = True
) -> tuple[list[LoopRecord], str]:
    """The loops that the commit takes, and why their notes have to wait, or ""."""
    taken = loops.taken_by(repo, commit, branch, before, own=own)
    reason = ledger.write(repo, ledger.LOOPS, {commit.oid: list(map(ledger.encode, taken))})
    loops.mark_noted(State(repo.root), (loop.id for loop in taken))
    return taken, reason


def note_lessons(corpus: Corpus, studied: Sequence[Credited], progress: Progress = silent) -> Taught:
    """`studied` comes oldest first."""
    repo, reader = corpus.repo, LessonReader(corpus)
    recoveries = check_log.recoveries(State(repo.root))[-_RECENT_RECOVERIES:]

    def learn(index: LessonIndex) -> Learner:
        learner = Learner(index, reader, recoveries)
        for done, one in enumerate(studied):
            progress("Learning", done, len(studied))
            learner.study(one.work, one.task, one.counted)
        return learner

    learner = with_index(repo, learn)
    lines = {commit: list(map(ledger.encode, found)) for commit, found in learner.fresh.items()}
    new = dict.fromkeys(line.id for found in learner.fresh.values() for line in found)
    waiting = ledger.write(repo, ledger.LESSONS, lines)
    stated = [(commit, line) for commit, found in learner.fresh.items() for line in found if line.kind == STATED]
    for commit, line in stated[-_RECENT_TRAILERS:]:
        remembering.revive(repo, commit, line)
    return Taught(tuple(learner.ids), tuple(new), waiting)
