"""What a task or a lesson is about, and how alike two such things are."""

import re
from collections import Counter
from functools import lru_cache

from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER, INTENTS
from agentpack_git.store.records.lesson import COUPLING, MISS, Sighting

Topic = frozenset[str]

_ROUTINE = "update change remove improve correct properly ensure refactor revert redacted always never some all get set"
_IDLE = FILLER | INTENTS["fix"] | INTENTS["feature"] | frozenset(terms(_ROUTINE))
_MOST_WORDS = 16
_READ_CHARACTERS = 5000
_USUAL_LENGTH = 10


@lru_cache(maxsize=1024)
def of_text(text: str) -> Topic:
    # Numbers are mostly those of tickets.
    return frozenset(term for term in terms(text[:_READ_CHARACTERS]) if term not in _IDLE and not term.isdigit())


def telling_words(task: str) -> str:
    """The words of a task's first line. Where those are few, also the most frequent of the rest."""
    title, _, body = task[:_READ_CHARACTERS].partition("\n")
    words = [word for word in dict.fromkeys(re.findall(r"\w{2,40}", title)) if of_text(word)]
    if len(words) < _MOST_WORDS // 4:
        frequent = Counter(word for word in re.findall(r"\w{3,40}", body) if of_text(word))
        words += [word for word, _ in frequent.most_common(_MOST_WORDS // 2) if word not in words]
    return " ".join(words[:_MOST_WORDS])


def of_sighting(sighting: Sighting) -> list[Topic]:
    """A task that is like any of these is one that the lesson bears on."""
    # The wording of a miss or a coupling is ours, and says nothing of the subject.
    own = "" if sighting.kind in (MISS, COUPLING) else sighting.text
    return [topic for text in (sighting.words, own) if (topic := of_text(text))]


def likeness(one: Topic, other: Topic) -> float:
    """From 0 to 1. One shared word is chance, unless there is hardly another."""
    shared, (least, most) = len(one & other), sorted((len(one), len(other)))
    if not shared or (shared == 1 and least * most > 3) or shared < 0.4 * min(least, _USUAL_LENGTH):
        return 0.0
    return min(shared / (min(least, _USUAL_LENGTH) * min(most, _USUAL_LENGTH)) ** 0.5, 1.0)
