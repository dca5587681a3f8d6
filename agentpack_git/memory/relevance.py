"""Which facts concern an answer: those that cite its code, and those whose rare words its task has."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agentpack_git.memory import rare_words
from agentpack_git.memory.index import LessonHistory, LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.store.records.lesson import ACTIVE, FACTS, Citation, Lesson

_LINES = 30
_WIDE_LINES = 150
_WIDE_DELAY = 4
"""Most places lie in some file or large class, so a fact about one of those waits behind this many times as many."""
_BY_WORDS = 2.5
"""Facts that were found by their words come after those of the three best places."""


def facts(
    index: LessonIndex, reader: LessonReader, places: Sequence[tuple[str, int, int]], text: str, limit: int
) -> list[Lesson]:
    """As `facts.concerning`, for a caller that has the index."""
    by_path: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for rank, (path, first, last) in enumerate(places):
        by_path[path].append((rank, first, last))
    by_words = rare_words.facts_named_in(index, reader.corpus, text) if text else []
    ids = dict.fromkeys((*by_words, *_near(index, reader, set(by_path), 4 * limit)))

    def rank_of(citation: Citation) -> float:
        """That of the best place that it overlaps."""
        if citation.path not in by_path:
            return math.inf
        spans = reader.follower.spans(citation)
        wide = not spans or sum(end - start for start, end in spans) > _WIDE_LINES
        for rank, first, last in by_path[citation.path]:
            if not spans or any(start <= last and first <= end for start, end in spans):
                return (rank + 1) * _WIDE_DELAY if wide else rank
        return math.inf

    def best_rank(history: LessonHistory) -> float:
        by_code = min(map(rank_of, reader.citations(history)), default=math.inf)
        return min(by_code, _BY_WORDS) if history.id in by_words else by_code

    histories = [one for one in index.lessons(ids, _LINES) if one.latest.kind in FACTS and not one.retired]
    ranked = [(best_rank(history), history) for history in reader.in_force(histories)]
    ranked.sort(key=lambda pair: (pair[0], -pair[1].seen, -pair[1].latest.time, pair[1].id))
    found: list[Lesson] = []
    for order, history in ranked:
        if order == math.inf or len(found) == limit:
            break
        if (lesson := reader.lesson(history)) and lesson.status == ACTIVE:
            found.append(lesson)
    return found


def _near(index: LessonIndex, reader: LessonReader, paths: set[str], most: int) -> Iterator[str]:
    """The newest facts about each piece of code in these files, and about code that has gone somewhere else."""
    if not paths:
        return
    cited = index.cited()
    moved = set(reader.follower.missing(cited))
    for address in cited:
        if address in moved or address[0] in paths:
            yield from index.citing(*address)[:most]
