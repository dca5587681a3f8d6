"""Studying work: ask each kind of lesson what it sees, and keep what is not known already."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from agentpack_git.git import commits
from agentpack_git.git.changes import Change
from agentpack_git.learning import fixes, misses, reverts, stated
from agentpack_git.learning.changeset import Changeset
from agentpack_git.learning.misses import PackedTask
from agentpack_git.memory import drafts, messages, topics
from agentpack_git.memory.index import TASK_WORD, LessonIndex, NotedLine
from agentpack_git.memory.reader import LessonReader
from agentpack_git.store.records.lesson import FACTS, FIX, MISS, LessonLine

_SAME_TASK = 0.45
"""The likeness from which two tasks count as one, worded differently."""
_NEIGHBOURS = 20


class Learner:
    """What it learns goes into `fresh`, and into the index in memory. Noting it is up to the caller."""

    def __init__(self, index: LessonIndex, reader: LessonReader, recoveries: Sequence[fixes.Recovery] = ()) -> None:
        self._index = index
        self._reader = reader
        self._recoveries = recoveries
        self.fresh: dict[str, list[LessonLine]] = {}
        """By commit."""
        self.ids: dict[str, None] = {}
        """Of every lesson that the work taught, known before or not."""

    def study(self, work: Changeset, task: PackedTask | None = None, counted: Iterable[Change] = ()) -> None:
        for line in self._lines(work, task, counted):
            self.ids[line.id] = None
            history = self._index.history(line.id)
            if withdrawn := history.withdrawn.get(line.key):
                # The check passed on the work that was rolled back, and says nothing about other work.
                if line.kind == FIX and line.blobs != withdrawn.blobs:
                    continue
                line = drafts.later(line, withdrawn) if line.draft else line
            if not history.forgotten and not any(_repeats(line, known, work, task) for known in history.lines):
                self.fresh.setdefault(work.commit.oid, []).append(line)
                self._index.add(work.commit.oid, line)

    def _lines(self, work: Changeset, task: PackedTask | None, counted: Iterable[Change]) -> Iterator[LessonLine]:
        yield from stated.lessons(work)
        yield from fixes.lessons(work, self._recoveries, task.text if task else "")
        yield from reverts.lessons(work)
        # A revert only repeats the files of what it undoes.
        if task and not messages.as_revert(work.commit):
            for miss in misses.lessons(work, counted, task):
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
