"""The facts whose rare words a task has. A word is rare if it is no everyday word, and few files and facts hold it."""

from collections import Counter
from collections.abc import Collection

from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import terms
from agentpack_git.memory import topics
from agentpack_git.memory.index import FACT_WORD, LessonIndex
from agentpack_git.progress import silent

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
"""That share a rare word."""
_FEW_FILES = 2
_ENOUGH = 4
"""What the weights of a fact's words must add up to."""

# The share of the files that may hold a word, for it to be rare or very rare.
_RARE_IDENTIFIER, _RARE, _VERY_RARE = 0.1, 0.03, 0.005


def facts_named_in(index: LessonIndex, corpus: Corpus, text: str) -> list[str]:
    """Ids, best first. One identifier or very rare word of the first line is enough; other rare words add up."""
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
    """The share of the files that hold each term. What only a file or two hold is rare in any repository."""

    def look_up(cache: Cache) -> dict[str, float]:
        catalog = Catalog(cache, corpus, silent)
        entries = catalog.lookup(wanted)
        files = {term: catalog.holders(entries.get(term, ())) for term in wanted}
        shares = {term: count / catalog.indexed for term, count in files.items()}
        return {term: min(share, _RARE) if files[term] <= _FEW_FILES else share for term, share in shares.items()}

    return with_cache(corpus.repo, look_up)
