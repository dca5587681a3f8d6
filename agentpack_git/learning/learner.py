"""Studying work: ask each kind of lesson what it sees, and keep what is not known already."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from agentpack_git.git import commits
from agentpack_git.git.changes import Change
from agentpack_git.learning import fixes, misses, reverts, stated
from agentpack_git.learning.coupling import Couplings
from agentpack_git.learning.misses import Assignment
from agentpack_git.learning.work import Work
from agentpack_git.memory import drafts, topics
from agentpack_git.memory.library import PATH, Entry, Library
from agentpack_git.memory.renames import Renames
from agentpack_git.store.records.lesson import COUPLING, FIX, MISS, Sighting

_SAME_TASK = 0.45
_NEIGHBOURS = 100


class Learner:
    """What it learns goes into `fresh`, and into the library in memory. Noting it is up to the caller."""

    def __init__(
        self, library: Library, renames: Renames, couplings: Couplings, recoveries: Sequence[fixes.Recovery] = ()
    ) -> None:
        self._library, self._renames, self._couplings, self._recoveries = library, renames, couplings, recoveries
        self.fresh: dict[str, list[Sighting]] = {}
        """By commit."""
        self.ids: dict[str, None] = {}
        """Of every lesson that the work taught, known before or not."""

    def study(self, work: Work, task: Assignment | None = None, counted: Iterable[Change] = ()) -> None:
        for sighting in self._sightings(work, task, counted):
            sighting = replace(sighting, id=self._known_as(sighting))
            self.ids[sighting.id] = None
            entry = self._library.entry(sighting.id)
            if gone := entry.withdrawn.get(sighting.key):
                # The check passed on the work that was rolled back, and says nothing about other work.
                if sighting.kind == FIX and sighting.blobs != gone.blobs:
                    continue
                sighting = drafts.later(sighting, gone) if sighting.draft else sighting
            if self._is_news(sighting, entry, work, task):
                self.fresh.setdefault(work.commit.oid, []).append(sighting)
                self._library.add(work.commit.oid, sighting)

    def _sightings(self, work: Work, task: Assignment | None, counted: Iterable[Change]) -> Iterator[Sighting]:
        text = task.text if task else ""
        yield from stated.lessons(work, text)
        yield from fixes.lessons(work, self._recoveries, text)
        # A revert only repeats the files of what it undoes.
        if reverts.is_revert(work):
            yield from reverts.lessons(work)
        else:
            yield from misses.lessons(work, counted, task) if task else ()
            yield from self._couplings.lessons(work)

    def _known_as(self, new: Sighting) -> str:
        """The id of the lesson that this repeats, though its files were renamed or its task is worded otherwise."""
        if new.kind not in (MISS, COUPLING):
            return new.id
        names, topic = [set(self._renames.names(path)) for path in new.paths], topics.of_text(new.words)
        for id in self._library.matching((PATH + name for some in names for name in some), _NEIGHBOURS):
            for known, _ in self._library.entry(id).sightings:
                same_files = known.kind == new.kind and all(some.intersection(known.paths) for some in names)
                if same_files and (
                    new.kind == COUPLING or topics.likeness(topic, topics.of_text(known.words)) >= _SAME_TASK
                ):
                    return id
        return new.id

    def _is_news(self, new: Sighting, entry: Entry, work: Work, task: Assignment | None) -> bool:
        if entry.forgotten:
            return False
        for known, carriers in entry.sightings:
            if known.draft and not new.draft:
                continue
            if work.commit.oid in carriers and (known.key == new.key or not (new.draft or new.kind == FIX)):
                return False
            if known.key == new.key and new.kind in (MISS, FIX):
                # After `git reset --soft` the same work is committed again, and the first commit is left behind.
                repo = work.corpus.repo
                if new.draft or not task or commits.reachable(repo, carriers, "HEAD", "--branches", "--remotes"):
                    return False
            elif known.key == new.key or (new.kind not in (MISS, FIX) and _is_copy(new, known, work)):
                return False
        return True


def _is_copy(new: Sighting, known: Sighting, work: Work) -> bool:
    """Whether `work` is a cherry-pick or a squash of the commit that taught `known`."""
    if (new.blobs and new.blobs.items() <= known.blobs.items()) or (
        known.blobs and known.blobs.items() <= new.blobs.items()
    ):
        return True
    if not set(new.paths) & set(known.paths) and (new.paths or known.paths):
        return False
    if (new.subject, new.time) == (known.subject, known.time):
        return new.kind != COUPLING
    # Git indents the messages that it squashes; forges list them, or add the request's number to a lone one.
    subject = re.escape(known.subject)
    return bool(
        known.subject and re.search(rf"\A{subject} \([#!]\d+\)|\n(?: +|[*-] ){subject}$", work.commit.message, re.M)
    )
