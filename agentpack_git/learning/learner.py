"""Studying work, and noting what it teaches that is not known yet. The hooks and `learn` both come through here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agentpack_git.git import commits
from agentpack_git.git.repo import Repo
from agentpack_git.index.corpus import Corpus
from agentpack_git.learning import lesson_sources
from agentpack_git.learning.changeset import Changeset
from agentpack_git.learning.credit import Credited
from agentpack_git.loop import run_records
from agentpack_git.memory import ledger, remembering
from agentpack_git.memory.index import LessonIndex, NotedLine, with_index
from agentpack_git.memory.reader import LessonReader
from agentpack_git.progress import Progress, silent
from agentpack_git.store import check_log
from agentpack_git.store.records.lesson import FACTS, FIX, STATED, LessonLine
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.state import State

_RECENT_RECOVERIES = 30
"""How many of the latest checks that failed and then passed are held against each commit."""
_RECENT_TRAILERS = 50
"""How many of a run's latest trailers can bring a retired fact back. The limit keeps `learn --since` quick."""


class Learner:
    """Collects new lines in `fresh` and in the index in memory. Writing them to the notes is up to the caller."""

    def __init__(
        self, index: LessonIndex, reader: LessonReader, recoveries: Sequence[lesson_sources.Recovery] = ()
    ) -> None:
        self._index = index
        self._reader = reader
        self._recoveries = recoveries
        self.fresh: dict[str, list[LessonLine]] = {}
        """The new lines for each commit."""
        self.ids: dict[str, None] = {}
        """The id of every lesson that the work taught, whether or not it was known before."""

    def study(self, work: Changeset) -> None:
        for line in self._lines(work):
            self.ids[line.id] = None
            history = self._index.history(line.id)
            if withdrawn := history.withdrawn.get(line.key):
                # The check passed on the work that was rolled back, and says nothing about other work.
                if line.kind == FIX and line.blobs != withdrawn.blobs:
                    continue
                line = replace(line, time=ledger.time_after([withdrawn.time])) if line.draft else line
            if not history.forgotten and not any(_repeats(line, known, work) for known in history.lines):
                self.fresh.setdefault(work.commit.oid, []).append(line)
                self._index.add(work.commit.oid, line)

    def _lines(self, work: Changeset) -> Iterator[LessonLine]:
        yield from lesson_sources.from_trailers(work)
        yield from lesson_sources.from_fixes(work, self._recoveries)
        yield from lesson_sources.from_revert(work)


def _repeats(new: LessonLine, noted: NotedLine, work: Changeset) -> bool:
    """Whether a line of the same lesson already records this occasion."""
    known, same_commit = noted.line, work.commit.oid in noted.commits
    if known.draft and not new.draft:
        return False
    if new.kind in FACTS:
        return same_commit or known.key == new.key or _is_copy(new, known, work)
    return known.key == new.key


def _is_copy(new: LessonLine, known: LessonLine, work: Changeset) -> bool:
    """Whether `work` is a cherry-pick or a squash of the commit that taught `known`."""
    if (
        new.blobs
        and known.blobs
        and (new.blobs.items() <= known.blobs.items() or known.blobs.items() <= new.blobs.items())
    ):
        return True
    if (new.paths or known.paths) and set(new.paths).isdisjoint(known.paths):
        return False
    if (new.subject, new.time) == (known.subject, known.time):
        return True
    # Git indents the messages that it squashes; forges list them, or add the request's number to a lone one.
    subject = re.escape(known.subject)
    quoted = rf"\A{subject} \([#!]\d+\)|\n(?: +|[*-] ){subject}$"
    return bool(known.subject and re.search(quoted, work.commit.message, re.MULTILINE))


@dataclass(frozen=True)
class Taught:
    ids: tuple[str, ...]
    new: tuple[str, ...]
    """The ids under which something was noted just now."""
    waiting: str


def note_outcome(judged: Credited, time: float) -> str:
    lines = [ledger.encode(outcome) for outcome in judged.outcomes(time)]
    return ledger.write(judged.work.corpus.repo, ledger.PACKS, {judged.work.commit.oid: lines})


def note_loops(
    repo: Repo, commit: commits.Commit, branch: str | None, before: float, *, own: bool = True
) -> tuple[list[LoopRecord], str]:
    """Note the loops whose work the commit takes. Returns them, and the reason if their records have to wait."""
    taken = run_records.taken_by(repo, commit, branch, before, own=own)
    reason = ledger.write(repo, ledger.LOOPS, {commit.oid: list(map(ledger.encode, taken))})
    run_records.mark_noted(State(repo.root), (loop.id for loop in taken))
    return taken, reason


def note_lessons(corpus: Corpus, studied: Sequence[Changeset], progress: Progress = silent) -> Taught:
    """Study the work, which comes oldest first, and note its new lessons."""
    repo, reader = corpus.repo, LessonReader(corpus)
    recoveries = check_log.recoveries(State(repo.root))[-_RECENT_RECOVERIES:]

    def learn(index: LessonIndex) -> Learner:
        learner = Learner(index, reader, recoveries)
        for done, work in enumerate(studied):
            progress("Learning", done, len(studied))
            learner.study(work)
        return learner

    learner = with_index(repo, learn)
    lines = {commit: list(map(ledger.encode, found)) for commit, found in learner.fresh.items()}
    new = dict.fromkeys(line.id for found in learner.fresh.values() for line in found)
    waiting = ledger.write(repo, ledger.LESSONS, lines)
    stated = [(commit, line) for commit, found in learner.fresh.items() for line in found if line.kind == STATED]
    for commit, line in stated[-_RECENT_TRAILERS:]:
        remembering.revive(repo, commit, line)
    return Taught(tuple(learner.ids), tuple(new), waiting)
