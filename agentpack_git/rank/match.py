"""How far a ranking can be trusted."""

from agentpack_git.index.terms import terms
from agentpack_git.rank.query import INTENT_TERMS
from agentpack_git.rank.scores import rarity
from agentpack_git.rank.survey import Survey
from agentpack_git.store.records.pack import FAIR, STRONG, WEAK

STRONG_CHANCE, _WEAK_CHANCE = 0.5, 0.2
"""Of the leading file. `fit_ranking.py fit` prints how often a strong one is right on repositories left out."""
_STRONG_GROUNDS, _WEAK_GROUNDS = 0.5, 0.25
_REPORT_MARGIN = 0.13
"""How much more of both a long report needs: its frames and examples can make a bystander look sure."""


def grounds(survey: Survey, file: int, *, has_hints: bool) -> float:
    """How much of the task a file accounts for, from 0 to 1. Words that no file has count against it."""
    signals, reading = survey.signals, survey.readings.get(file)
    unknown = rarity(survey.catalog.indexed, 1)
    subject = signals.query.title_terms - INTENT_TERMS or signals.query.title_terms
    worth = {term: signals.rarity.get(term, unknown) for term in subject}
    in_path = set(terms(survey.catalog.paths[file]))
    held = sum(worth[term] for term in worth if term in in_path or (reading and reading.source.holds(term)))
    direct = [signals.scores[name].get(file, 0.0) for name in ("named", "module", "same subject")]
    quoted = reading.literal.message.values() if reading else ()
    return min(max(held / (sum(worth.values()) or 1), *direct, *quoted, _STRONG_GROUNDS * has_hints), 1.0)


def judge(chance: float, grounds: float, report: float) -> str:
    """Chances add up to 1 whatever the task, so a file that alone shares a stray word with it has them all."""
    if chance < _WEAK_CHANCE or grounds <= _WEAK_GROUNDS:
        return WEAK
    margin = _REPORT_MARGIN * report
    return STRONG if chance >= STRONG_CHANCE + margin and grounds >= _STRONG_GROUNDS + margin else FAIR
