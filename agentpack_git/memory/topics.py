"""What a task or a lesson is about, and how alike two such things are."""

import re
from functools import lru_cache

from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER, INTENTS
from agentpack_git.store.records.lesson import REVERT, LessonLine

Topic = frozenset[str]

_ROUTINE = "update change remove improve correct properly ensure refactor revert redacted always never some all get set"
_IDLE = FILLER | INTENTS["fix"] | INTENTS["feature"] | frozenset(terms(_ROUTINE))
"""The terms that any task may have, and that therefore say nothing about its topic."""
_MOST_WORDS = 16
"""How many of a subject's key words a lesson keeps."""
READ_CHARACTERS = 5000
"""How much of a text decides its topic."""
_USUAL_LENGTH = 10
"""A longer topic counts as having this many terms, so that a long task can still resemble a short one."""
_IDENTIFIER = re.compile(r"\b(?=\w{0,60}(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]|\w_\w))\w+")


@lru_cache(maxsize=1024)
def of_text(text: str) -> Topic:
    """The terms that say what a text is about. Numbers are left out, since most are those of tickets."""
    return frozenset(term for term in terms(text[:READ_CHARACTERS]) if term not in _IDLE and not term.isdigit())


def key_words(subject: str) -> str:
    words = [word for word in dict.fromkeys(re.findall(r"\w{2,40}", subject[:READ_CHARACTERS])) if of_text(word)]
    return " ".join(words[:_MOST_WORDS])


def identifiers(text: str) -> set[str]:
    """The words that only code would write, such as `send_file` and `ExceptionGroup`, and those in backticks."""
    text = text[:READ_CHARACTERS]
    marked = (word for span in re.findall(r"`([^`\n]{1,80})`", text) for word in re.findall(r"\w+", span))
    return {*_IDENTIFIER.findall(text), *marked}


def own_words(fact: LessonLine) -> str:
    """The wording of a revert's lesson is ours, so it is found by the words of what was reverted."""
    return fact.words if fact.kind == REVERT else fact.text


def likeness(one: Topic, other: Topic) -> float:
    """How alike two topics are, from 0 to 1. A single shared word is taken for chance unless both are very short."""
    shared = len(one & other)
    least, most = sorted((len(one), len(other)))
    if not shared or (shared == 1 and least * most > 3) or shared < 0.4 * min(least, _USUAL_LENGTH):
        return 0.0
    return min(shared / (min(least, _USUAL_LENGTH) * min(most, _USUAL_LENGTH)) ** 0.5, 1.0)
