"""Scoring short texts against a message, by BM25 over the index's terms and a small thesaurus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER
from agentpack_git.rank.scores import damping, rarity
from agentpack_git.text import both_ends

_GROUPS = """
    bug defect crash broken error failure fail exception regression debug troubleshoot
    test spec assertion
    verify check confirm validate prove ensure
    document doc documentation docs manual guide wiki
    write draft author compose
    create build generate scaffold
    edit modify change update
    delete remove drop
    plan roadmap outline steps
    spec specification requirements prd rfc proposal
    ticket issue backlog
    pr pullrequest
    review feedback critique comments
    ci pipeline workflow actions
    deploy release ship publish rollout
    finish done complete wrap
    run execute
    parallel concurrent simultaneous
    separate isolated independent unrelated
    install download setup
    database db sql sqlite postgres mysql
    performance slow latency speed optimize profile
    security vulnerability exploit cve
    auth authentication login signin
    refactor cleanup simplify restructure
    ui interface frontend screen page website web
    style theme look appearance aesthetic
    color colour palette
    font typography typeface
    image picture photo graphic png illustration
    art artwork artistic
    animation animated gif
    slide deck presentation powerpoint pptx
    spreadsheet excel workbook xlsx csv
    chart graph plot visualization
    summary summarize summarise digest recap brief
    email mail newsletter
    meeting call agenda
    search find lookup research
    save record capture store
    cost price pricing
    idea brainstorm ideation
    discussion conversation chat
    translate translation localize i18n
    repo repository
    config configuration settings
    dependency package library
"""
"""The thesaurus. Each line has words that people and skill descriptions use for the same thing."""


@cache
def _kin() -> dict[str, frozenset[str]]:
    """For each term of the thesaurus, its synonyms."""
    kin: dict[str, frozenset[str]] = {}
    for line in _GROUPS.split("\n"):
        group = frozenset(terms(line))
        for term in group:
            kin[term] = kin.get(term, frozenset()) | (group - {term})
    return kin


TermWeights = Mapping[str, float]
"""A text's terms, each with its weighted count."""

READ_CHARACTERS = 4000
"""How much of a message is matched. A longer one is mostly pasted material."""
# "Bug" and "fix" say nothing in a task, but they do tell one skill from another.
_NOISE = (
    FILLER | set(terms("help get give go put take something thing things hello hey ok okay yes user all work"))
) - set(terms("bug issue fix"))
_RELATED_WEIGHT = 0.5
"""What a synonym counts for, as a share of the word itself."""
_LENGTH_EFFECT = 0.5
"""BM25's b, which says how much less a word counts in a long text."""


@dataclass(frozen=True)
class ScoredText:
    index: int
    score: float
    words: frozenset[str]
    """The message's terms that the text holds itself."""


def term_weights(*texts: tuple[str, float]) -> dict[str, float]:
    """The terms of several texts, each given with the weight that its terms get."""
    found: dict[str, float] = {}
    for text, weight in texts:
        for term in terms(text):
            if term not in _NOISE:
                found[term] = found.get(term, 0.0) + weight
    return found


def asked(message: str) -> list[str]:
    """The distinct terms of a message. Of a long one both ends are read."""
    message = both_ends(message, READ_CHARACTERS)
    return list(term_weights((message, 1)))


def rank(texts: Sequence[TermWeights], words: Sequence[str]) -> list[ScoredText]:
    """The texts that match at all, best first."""
    synonyms = {word: _kin().get(word, frozenset()) for word in words}
    wanted = set(words).union(*synonyms.values())
    holders: dict[str, list[int]] = {}
    for index, held in enumerate(texts):
        for term in wanted.intersection(held):
            holders.setdefault(term, []).append(index)
    mean = max(sum(map(len, texts)) / max(len(texts), 1), 1)

    def worth(term: str, index: int) -> float:
        amount, length = texts[index][term], len(texts[index]) / mean
        return rarity(len(texts), len(holders[term])) * amount / (amount + damping(length, _LENGTH_EFFECT))

    scores: dict[int, float] = {}
    for word in words:
        # A word counts once for each text: as itself, or as the best of its synonyms.
        best: dict[int, float] = {}
        for term in (word, *synonyms[word]):
            for index in holders.get(term, ()):
                best[index] = max(best.get(index, 0.0), worth(term, index) * (1 if term == word else _RELATED_WEIGHT))
        for index, score in best.items():
            scores[index] = scores.get(index, 0.0) + score
    order = sorted(scores, key=lambda index: (-scores[index], index))
    own = frozenset(words)
    return [ScoredText(index, scores[index], own.intersection(texts[index])) for index in order]
