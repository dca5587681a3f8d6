"""Memory in a pack: the facts about its code, and how its latest failure was fixed before."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from agentpack_git.compiler import Layer, Trim
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import facts, relevance
from agentpack_git.memory.facts import Consult, Place
from agentpack_git.memory.reader import LessonReader
from agentpack_git.pack import blocks
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.sections import Sections
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.rank.ranking import RankedFile
from agentpack_git.store.records.lesson import Lesson
from agentpack_git.store.records.pack import Pointer

_MOST_QUOTED, _BUDGET_SHARE = 10, 0.1
"""A pack quotes at most so many facts, in at most this share of its budget."""
_MOST_READ = 20
"""More facts are read than can be quoted, so that a short one can take the place of one that is too long."""
_MOST_RUNNERS_UP = 4
"""The most places that a pack points at only because a fact is noted on them."""
_FIX_SHARE = 0.15
"""The share of all chance that goes to the code that was changed when the latest failure was fixed before."""
_MOST_CHANGED_FILES = 30
"""Facts about the work in progress are sought in this many files, each of which has to be compared."""


class Lessons:
    def __init__(self, brief: Brief, consult: Consult) -> None:
        self._brief, self._consult = brief, consult
        self._reader = reader = LessonReader(brief.corpus)
        signature = brief.failure.signature if brief.failure else ""
        self._fixes = consult(lambda index: relevance.fixes(index, reader, signature)) if signature else []
        self._changed = tuple(_changed_places(brief.corpus))
        # A pack is planned several times, mostly with the same places.
        self._relevant = cache(self._read_relevant)

    def hints(self) -> HintGroup:
        corpus = self._brief.corpus
        hints = [
            Hint(path, f"fact {fix.id} ({fix.kind})", 1 / len(fix.paths), (), fix.symbols)
            for fix in self._fixes
            for path in fix.paths
            if path in corpus.blobs and path not in corpus.changes
        ]
        return HintGroup(_FIX_SHARE, hints)

    def layer(self, s: Sections, reached: Sequence[Pointer], ranked: Sequence[RankedFile]) -> Layer:
        """The facts about the task, its work in progress, and the code that the pack shows or points at."""
        relevant = self._relevant((*self._changed, *_likeliest_first(reached, ranked)))
        # Two tokens are left for the heading's markup. A share that holds no fact still gets the first.
        limit = int(self._brief.budget * _BUDGET_SHARE) - 2
        lines = list(map(facts.quote, facts.fitting(relevant, limit, s.count)[:_MOST_QUOTED] or relevant[:1]))
        forms = [s.style.section(facts.TITLE, *lines[:shown]) for shown in range(len(lines), 0, -1)]
        return Layer("lessons", [*forms, ""], Trim.LESSONS)

    @staticmethod
    def quoted(parts: dict[str, str]) -> tuple[str, ...]:
        """The ids of the lessons that are left in a compiled pack."""
        return tuple(re.findall(r"(?m)^> \[(.+?)\] ", parts.get("lessons", "")))

    def with_facts(self, reached: Sequence[Pointer], runners_up: Sequence[Pointer]) -> list[Pointer]:
        """The runners-up that bring a further fact. A missed warning costs more than a needless pointer."""
        known = (*self._changed, *_places(reached))
        places = (*known, *_places(runners_up))
        firsts = self._consult(lambda index: relevance.first_places(index, self._reader, places, _MOST_READ))
        later = dict.fromkeys(first - len(known) for first in firsts if first >= len(known))
        return [runners_up[number] for number in later][:_MOST_RUNNERS_UP]

    def _read_relevant(self, places: tuple[Place, ...]) -> list[Lesson]:
        task = self._brief.task
        known = self._consult(lambda index: relevance.facts(index, self._reader, places, task, _MOST_READ))
        return self._fixes + known


def _places(pointers: Sequence[Pointer]) -> list[Place]:
    return [(pointer.path, pointer.start, pointer.end) for pointer in pointers]


def _likeliest_first(reached: Sequence[Pointer], ranked: Sequence[RankedFile]) -> list[Place]:
    """The places chunk by chunk, in the order of their chances, so that the facts about filler are the first to go."""
    files, places = {file.path: file for file in ranked}, _places(reached)
    chances: dict[Place, float] = {}
    for path, start, end in places:
        if (file := files.get(path)) and file.source:
            for chunk, share in zip(file.source.chunks, file.chunk_shares, strict=False):
                if chunk.start <= end and start <= chunk.end:
                    chances[path, max(start, chunk.start), min(end, chunk.end)] = file.chance * share
    return [*sorted(chances, key=lambda place: -chances[place]), *places]


def _changed_places(corpus: Corpus) -> Iterator[Place]:
    from agentpack_git.git import diff

    for path in [path for path in corpus.changes if path in corpus.blobs][:_MOST_CHANGED_FILES]:
        for hunk in diff.hunks(corpus.old_text(path) or "", corpus.text(path) or "", context=0):
            yield path, *blocks.new_span(hunk)
