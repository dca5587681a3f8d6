"""Studying work, and noting what it teaches that is not known yet. The hooks and `learn` both come through here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agentpack_git.git import commits
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import Repo
from agentpack_git.index.corpus import Corpus
from agentpack_git.learning import lesson_sources
from agentpack_git.learning.changeset import Changeset
from agentpack_git.learning.credit import Credited, PackedTask
from agentpack_git.loop import run_records
from agentpack_git.memory import ledger, messages, remembering, topics
from agentpack_git.memory.index import TASK_WORD, LessonIndex, NotedLine, with_index
from agentpack_git.memory.reader import LessonReader
from agentpack_git.progress import Progress, silent
from agentpack_git.store import check_log
from agentpack_git.store.records.lesson import FACTS, FIX, MISS, STATED, LessonLine
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.state import State

_SAME_TASK = 0.45
"""The likeness, from 0 to 1, at which two tasks count as one that is worded differently."""
_NEIGHBOURS = 20
"""How many lessons with similar words are searched for a miss that a new one repeats."""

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

    def study(self, work: Changeset, task: PackedTask | None = None, counted: Iterable[Change] = ()) -> None:
        for line in self._lines(work, task, counted):
            self.ids[line.id] = None
            history = self._index.history(line.id)
            if withdrawn := history.withdrawn.get(line.key):
                # The check passed on the work that was rolled back, and says nothing about other work.
                if line.kind == FIX and line.blobs != withdrawn.blobs:
                    continue
                line = replace(line, time=ledger.time_after([withdrawn.time])) if line.draft else line
            if not history.forgotten and not any(_repeats(line, known, work, task) for known in history.lines):
                self.fresh.setdefault(work.commit.oid, []).append(line)
                self._index.add(work.commit.oid, line)

    def _lines(self, work: Changeset, task: PackedTask | None, counted: Iterable[Change]) -> Iterator[LessonLine]:
        yield from lesson_sources.from_trailers(work)
        yield from lesson_sources.from_fixes(work, self._recoveries, task.text if task else "")
        yield from lesson_sources.from_revert(work)
        # A revert only repeats the files of what it undoes.
        if task and not messages.as_revert(work.commit):
            for miss in lesson_sources.from_misses(work, counted, task):
                yield replace(miss, id=self._known_as(miss))

    def _known_as(self, miss: LessonLine) -> str:
        """The id of the miss that this one repeats, though its file was renamed or its task is worded otherwise."""
        topic = topics.of_text(miss.words)
        for history in self._index.lessons(self._index.matching((TASK_WORD + term for term in topic), _NEIGHBOURS)):
            known = history.latest
            if known.kind == MISS and topics.likeness(topic, topics.of_text(known.words)) >= _SAME_TASK:
                paths = {*known.paths, *(citation.path for citation in self._reader.citations(history))}
                if paths.issuperset(miss.paths):
                    return history.id
        return miss.id


def _repeats(new: LessonLine, noted: NotedLine, work: Changeset, task: PackedTask | None) -> bool:
    """Whether a line of the same lesson already records this occasion."""
    known, same_commit = noted.line, work.commit.oid in noted.commits
    if known.draft and not new.draft:
        return False
    if new.kind in FACTS:
        return same_commit or known.key == new.key or _is_copy(new, known, work)
    if known.key != new.key:
        return same_commit and new.kind == MISS and not new.draft
    if same_commit or new.draft or task is None:
        return True
    # After `git reset --soft` the same work is committed again, and the first commit is left behind.
    return bool(commits.reachable(work.corpus.repo, noted.commits, "HEAD", "--branches", "--remotes"))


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


def note_lessons(corpus: Corpus, studied: Sequence[Credited], progress: Progress = silent) -> Taught:
    """Study the work, which comes oldest first, and note its new lessons."""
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
