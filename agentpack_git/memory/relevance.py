"""Which facts concern an answer: those that cite its code, and those whose rare words its task has."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from agentpack_git.memory import rare_words
from agentpack_git.memory.index import LessonHistory, LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.store.records.lesson import ACTIVE, FACTS, Lesson

Places = Sequence[tuple[str, int, int]]
"""Each is a path with a first and a last line. The best comes first."""

_LINES = 30
_WIDE_LINES = 150
_WIDE_DELAY = 4
"""Most places lie in some file or large class, so a fact about one of those waits behind this many times as many."""
_BY_WORDS = 0.5
"""Facts that were found by their words come after those of the best place."""


def facts(index: LessonIndex, reader: LessonReader, places: Places, text: str, limit: int) -> list[Lesson]:
    """As `facts.concerning`, for a caller that has the index."""
    overlaps = _Overlaps(reader, places)
    by_words = rare_words.facts_named_in(index, reader.corpus, text) if text else []

    def rank(history: LessonHistory) -> float:
        ranks = [(number + 1) * _WIDE_DELAY if wide else number for number, wide in overlaps.of(history)]
        if history.id in by_words:
            return -1 if ranks else _BY_WORDS  # Both reasons together beat either.
        return min(ranks, default=math.inf)

    ranked = [(rank(one), one) for one in _in_force(index, reader, (*by_words, *_near(index, reader, places, limit)))]
    ranked.sort(key=lambda pair: (pair[0], -pair[1].seen, -pair[1].latest.time, pair[1].id))
    found: list[Lesson] = []
    for order, history in ranked:
        if order == math.inf or len(found) == limit:
            break
        if (lesson := reader.lesson(history)) and lesson.status == ACTIVE:
            found.append(lesson)
    return found


def first_places(index: LessonIndex, reader: LessonReader, places: Places, limit: int) -> list[int]:
    """For each fact about code in these places, the number of the first one that it concerns. Lowest first."""
    overlaps = _Overlaps(reader, places)
    histories = _in_force(index, reader, _near(index, reader, places, limit))
    numbers = ([number for number, _ in overlaps.of(history)] for history in histories)
    return sorted(min(some) for some in numbers if some)[:limit]


class _Overlaps:
    def __init__(self, reader: LessonReader, places: Places) -> None:
        self._reader = reader
        self._by_path: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
        for number, (path, first, last) in enumerate(places):
            self._by_path[path].append((number, first, last))

    def of(self, history: LessonHistory) -> Iterator[tuple[int, bool]]:
        """For each citation in the places: the number of the first one that it overlaps, and whether it is wide."""
        for citation in self._reader.citations(history):
            spans = self._reader.follower.spans(citation)
            for number, first, last in self._by_path.get(citation.path, ()):
                if not spans or any(start <= last and first <= end for start, end in spans):
                    yield number, not spans or sum(end - start for start, end in spans) > _WIDE_LINES
                    break


def _in_force(index: LessonIndex, reader: LessonReader, ids: Iterable[str]) -> list[LessonHistory]:
    histories = index.lessons(dict.fromkeys(ids), _LINES)
    return reader.in_force([history for history in histories if history.latest.kind in FACTS and not history.retired])


def _near(index: LessonIndex, reader: LessonReader, places: Places, limit: int) -> Iterator[str]:
    """The newest facts about each piece of code in the places' files, and about code that has gone somewhere else."""
    paths = {path for path, _, _ in places}
    cited = index.cited() if paths else []
    moved = set(reader.follower.missing(cited))
    for address in cited:
        if address in moved or address[0] in paths:
            yield from index.citing(*address)[: 4 * limit]  # Some of them may be retired.
