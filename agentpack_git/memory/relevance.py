"""Which lessons bear on an answer.

A fact does if it cites the answer's code, or if the task has its rare words. A fix does if its check has failed in
the same way again.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice

from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import terms
from agentpack_git.memory import topics
from agentpack_git.memory.index import CITES_LINES, FACT_WORD, SIGNATURE, LessonHistory, LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.progress import silent
from agentpack_git.store.records.lesson import ACTIVE, FACTS, Citation, Lesson

Places = Sequence[tuple[str, int, int]]
"""Each place is a path with a first and a last line, and the best comes first."""
_Order = tuple[float, float, float, str]
"""What facts are sorted by: the rank, then how often and how lately each was stated, and last its id."""

_NEWEST_LINES = 30
"""How many of a lesson's lines are read, since one that is confirmed every day has hundreds."""
_WIDE_LINES, _WIDE_DELAY = 150, 4
"""A citation of more lines than the first figure is wide, as is a whole file. Most places lie inside something wide,
so the rank of such a fact is multiplied by the second figure."""
_BY_WORDS, _BY_BOTH = 0.5, -1
"""The rank of a fact that was found by its words alone, and by its code as well. The best place has rank 0."""
_BATCH = 10
"""How many facts are read at a time, since asking whether they are in force may take a git command."""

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
    by_words = _facts_named_in(index, reader.corpus, text) if text else []
    ranked = _Search(index, reader, places, limit, delays_wide=True).best_first(by_words)
    lessons = (reader.lesson(history) for _, history in ranked)
    return list(islice((lesson for lesson in lessons if lesson and lesson.status == ACTIVE), limit))


def first_places(index: LessonIndex, reader: LessonReader, places: Places, limit: int) -> list[int]:
    """For each fact about code in these places, the number of the first one that it concerns. Lowest first."""
    return [int(rank) for rank, _ in islice(_Search(index, reader, places, limit).best_first(), limit)]


class _Search:
    """There may be thousands of facts on some places, so a fact is read only once it might be the next best."""

    def __init__(
        self, index: LessonIndex, reader: LessonReader, places: Places, limit: int, *, delays_wide: bool = False
    ) -> None:
        self._index, self._reader, self._limit, self._delays_wide = index, reader, limit, delays_wide
        self._by_path: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
        for number, (path, first, last) in enumerate(places):
            self._by_path[path].append((number, first, last))

    def best_first(self, by_words: Collection[str] = ()) -> Iterator[tuple[float, LessonHistory]]:
        """The facts in force that cite code in the places or were found `by_words`, each with its rank."""
        unread = self._at_best(by_words)
        read: list[tuple[_Order, LessonHistory]] = []
        batch = list(islice(unread, _BATCH))
        while batch:
            histories = self._index.lessons((id for *_, id in batch), _NEWEST_LINES)
            for one in self._reader.in_force([h for h in histories if h.latest.kind in FACTS and not h.retired]):
                rank = min(map(self._rank, self._reader.citations(one)), default=math.inf)
                if one.id in by_words:
                    rank = _BY_BOTH if rank < math.inf else _BY_WORDS
                if rank < math.inf:
                    heappush(read, ((rank, -one.seen, -one.latest.time, one.id), one))
            batch = list(islice(unread, _BATCH))
            while read and (not batch or read[0][0] < batch[0]):
                order, history = heappop(read)
                yield order[0], history

    def _at_best(self, by_words: Collection[str]) -> Iterator[_Order]:
        """The best order that each fact could have by what the index says of it, lowest first."""
        cited = self._index.cited() if self._by_path else []
        moved = set(self._reader.follower.missing(cited))
        # The facts by the best rank that one of their citations allows.
        at_best: dict[float, list[str]] = defaultdict(list, {_BY_BOTH: list(by_words)})
        wanted = set(by_words)
        for path, name in (address for address in cited if address in moved or address[0] in self._by_path):
            citing = self._index.citing(path, name)
            wanted.update(citing[: 4 * self._limit])  # Of the newest facts about a piece of code, some may be retired.
            if (path, name) in moved:  # Its code may have gone to any of the places.
                at_best[_BY_BOTH] += citing
                continue
            at_best[self._rank(Citation(path, name))] += citing
            if not name:  # A citation of lines has no name either, but it need not be wide.
                at_best[self._by_path[path][0][0]] += self._index.having(CITES_LINES + path)
        for rank in sorted(at_best.keys() - {math.inf}):
            ids = wanted.intersection(at_best[rank])
            wanted -= ids
            yield from sorted((rank, -lines, -time, id) for id, lines, time in self._index.sizes(ids))

    def _rank(self, citation: Citation) -> float:
        """A citation's rank follows from the first place that it overlaps. It is infinite if it overlaps none."""
        spans = self._reader.follower.spans(citation)
        for number, first, last in self._by_path.get(citation.path, ()):
            if not spans or any(start <= last and first <= end for start, end in spans):
                is_wide = not spans or sum(end - start for start, end in spans) > _WIDE_LINES
                return (number + 1) * _WIDE_DELAY if is_wide and self._delays_wide else number
        return math.inf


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
