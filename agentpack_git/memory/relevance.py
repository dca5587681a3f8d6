"""Which lessons bear on an answer.

A fact does if it cites the answer's code, or if the task has its rare words. A fix does if its check has failed in
the same way again.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import terms
from agentpack_git.memory import topics
from agentpack_git.memory.index import FACT_WORD, SIGNATURE, LessonHistory, LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.progress import silent
from agentpack_git.store.records.lesson import ACTIVE, FACTS, Lesson

Places = Sequence[tuple[str, int, int]]
"""Each place is a path with a first and a last line, and the best comes first."""

_NEWEST_LINES = 30
"""How many of a lesson's lines are read, since one that is confirmed every day has hundreds."""
_WIDE_LINES, _WIDE_DELAY = 150, 4
"""A citation of more lines than the first figure is wide, as is a whole file. Most places lie inside something wide,
so the rank of such a fact is multiplied by the second figure."""
_BY_WORDS = 0.5
"""The rank of a fact that was found by its words alone: after those of the best place, which has rank 0."""

_EVERYDAY_WORDS = """
    able accept access account across actual add address affect allow along alone already alternative amount answer
    api app appear apply approach argument around ask assume attempt attribute automatic available avoid away back bad
    base basic become begin behavior behaviour behind best better big bit block body break bring broken build built
    cache call caller care careful case catch cause certain change check choose class clean clear client close code
    come command comment commit common compare compatible complete condition config consider consistent constraint
    contain content context continue control convert copy correct cost count cover create current custom data date day
    deal debug decide default define delete depend dependency describe design detail detect differ different direct
    directory disable display doc documentation done double down drop duplicate early easy edit effect either else
    empty enable end enough entry environment error event ever every everything exact example except exception exist
    exit expect explain explicit extra fact fail failure fall false fast feature field file final find fine first flag
    folder follow force form format found full function general generate give given global go good group guard half
    hand handle happen hard head help helper hidden high hit hold idea ignore implement import important include
    incorrect index info information initial input inside install instance intend interface internal invalid item job
    keep key kind know known large last late later lead least leave left less level library limit line link list live
    load local lock log logic long look loop lose lost lot low made main manual many mark match matter mean memory
    message method mind minor miss mode model modify module move multiple name necessary nest new next non none normal
    note nothing null number object obvious often okay old open operation option order original output outside
    override package page parameter parse part pass past path pattern people perform place plain point possible prefer
    present preserve prevent previous print private probably problem process produce project proper property provide
    public purpose put question quick raise range reach read ready real reason receive record reduce refer reference
    regression relate release rely remain remember rename repeat replace report request require reset resolve response
    rest result retry return reuse right rule run safe save say script second section see send separate server service
    setting setup several share short show side silent similar simple simplify single size skip slow small something
    sometimes soon source special specific split stable standard start state status stay step stop store strict string
    structure style subtle support sure switch system take target task tell temporary test text thing three throw time
    today together tool top total touch track trap treat true try turn twice two type typo unless unused upgrade usage
    user usual valid validate value variable version view wait warn warning watch way whole word work workaround wrap
    write written wrong year yet
"""
_EVERYDAY = frozenset(terms(_EVERYDAY_WORDS))
_MOST_FACTS = 4
"""A word that more facts than this have is not rare."""
_FEW_FILES = 2
"""A word that no more files than this hold is rare, however small the repository is."""
_ENOUGH = 4
"""A fact is shown once the weights of the rare words that it shares with the task add up to this."""

# The share of the files that may hold a word, for it to be rare or very rare.
_RARE_IDENTIFIER, _RARE, _VERY_RARE = 0.1, 0.03, 0.005

_MOST_FIXES = 3
"""A failure that was fixed in more ways than this is too general for the older ones to help."""


def facts(index: LessonIndex, reader: LessonReader, places: Places, text: str, limit: int) -> list[Lesson]:
    """As `facts.concerning`, for a caller that has the index."""
    overlaps = _Overlaps(reader, places)
    by_words = _facts_named_in(index, reader.corpus, text) if text else []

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
    histories = index.lessons(dict.fromkeys(ids), _NEWEST_LINES)
    return reader.in_force([history for history in histories if history.latest.kind in FACTS and not history.retired])


def _near(index: LessonIndex, reader: LessonReader, places: Places, limit: int) -> Iterator[str]:
    """The newest facts about each piece of code in the places' files, and about code that has gone somewhere else."""
    paths = {path for path, _, _ in places}
    cited = index.cited() if paths else []
    moved = set(reader.follower.missing(cited))
    for address in cited:
        if address in moved or address[0] in paths:
            yield from index.citing(*address)[: 4 * limit]  # Some of them may be retired.


def _facts_named_in(index: LessonIndex, corpus: Corpus, text: str) -> list[str]:
    """The ids of the facts whose rare words `text` has, best first.

    A word is rare if it is no everyday word, and few files and facts hold it. One identifier is enough, and so is one
    very rare word of the first line. Other rare words add up.
    """
    holders = {term: index.having(FACT_WORD + term) for term in sorted(topics.of_text(text) - _EVERYDAY)}
    holders = {term: ids for term, ids in holders.items() if 0 < len(ids) <= _MOST_FACTS}
    if not holders:
        return []
    title = topics.of_text(text.partition("\n")[0])
    identifiers = {parts[-1] for word in topics.identifiers(text) if (parts := terms(word))}
    scores: Counter[str] = Counter()
    for term, share in _shares(corpus, holders).items():
        for id in holders[term]:
            scores[id] += _weight(share, term in identifiers, term in title)
    return [id for id, score in scores.most_common() if score >= _ENOUGH]


def _weight(share: float, is_identifier: bool, in_title: bool) -> int:
    if share > (_RARE_IDENTIFIER if is_identifier else _RARE):
        return 0
    if in_title:
        return 4 if is_identifier or share <= _VERY_RARE else 2
    if is_identifier:
        return 4 if share <= _RARE else 2
    return 1


def _shares(corpus: Corpus, wanted: Collection[str]) -> dict[str, float]:
    """The share of the files that hold each term."""

    def look_up(cache: Cache) -> dict[str, float]:
        catalog = Catalog(cache, corpus, silent)
        entries = catalog.lookup(wanted)
        files = {term: catalog.holders(entries.get(term, ())) for term in wanted}
        shares = {term: count / catalog.indexed for term, count in files.items()}
        return {term: min(share, _RARE) if files[term] <= _FEW_FILES else share for term, share in shares.items()}

    return with_cache(corpus.repo, look_up)


def fixes(index: LessonIndex, reader: LessonReader, signature: str) -> list[Lesson]:
    """How the failure with this signature was fixed before, the newest first."""
    histories = [one for one in index.lessons(index.having(SIGNATURE + signature), _NEWEST_LINES) if not one.retired]
    lessons = map(reader.lesson, reader.in_force(histories)[:_MOST_FIXES])
    return [lesson for lesson in lessons if lesson and lesson.status == ACTIVE]
