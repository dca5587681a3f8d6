"""Which skill pack a message is for, and which skills."""

from bisect import bisect_left
from collections.abc import Sequence

from agentpack_git.skills import scoring
from agentpack_git.skills.library import SkillPack
from agentpack_git.skills.skill import Skill

_CLEAR_LEAD = 1.5
"""A skill pack wins only with this many times the score of the runner-up."""
_CLEAR_LEAD_ON_CARDS = 3.0
"""The lead with which a pack's own card settles the matter, so that no skill's card need be read."""
_NEAR_THE_BEST = 0.5
"""A skill is mentioned unasked only if it has this share of the best skill's score."""
_NAMED = 2
"""A term of this weight is in a skill's name or triggers, or recurs in its description. More counts no further."""
_CHANCE = (50, 250, 800, 3000)
"""Long texts share words by chance. A match needs one more shared word for each of these numbers that is exceeded by
the message's terms times the card's terms."""
_EVERYDAY_WORDS = """
    add change check code create day file find fix good know list new next question run set show start tell time today
    update way week write
"""
_EVERYDAY = scoring.term_weights((_EVERYDAY_WORDS, 1))


def route(packs: Sequence[SkillPack], message: str) -> tuple[SkillPack | None, list[SkillPack]]:
    """The pack that clearly wins, if one does, and all of them from the likeliest down."""
    words = scoring.asked(message)
    if len(packs) <= 1 or not words:
        return packs[0] if len(packs) == 1 else None, list(packs)
    cards = [_card_terms(pack) for pack in packs]
    best = scoring.rank(cards, words)
    scores = {match.index: match.score for match in best}
    if best and len(best[0].words) >= max(2, len(words) / 2) and _leads(scores, _CLEAR_LEAD_ON_CARDS):
        return packs[best[0].index], list(packs)

    # The packs' cards do not settle it, so their skills' cards get a say. A pack is as good as its best one.
    owned = [*enumerate(cards), *((n, skill.terms) for n, pack in enumerate(packs) for skill in pack.offered())]
    scores, evidence = {}, dict[int, bool]()
    for match in scoring.rank([terms for _, terms in owned], words):
        owner, terms = owned[match.index]
        if owner not in scores:
            scores[owner], evidence[owner] = match.score, _telling(match, terms, words)
        elif match.index < len(packs):
            scores[owner] += match.score / 2
    order = sorted(range(len(packs)), key=lambda index: -scores.get(index, 0.0))
    won = evidence.get(order[0]) and _leads(scores, _CLEAR_LEAD)
    return packs[order[0]] if won else None, [packs[index] for index in order]


def ranked(skills: Sequence[Skill], message: str) -> tuple[list[Skill], int]:
    """All of `skills`, the likeliest first, and how many of them match at all."""
    first = [match.index for match in scoring.rank([skill.terms for skill in skills], scoring.asked(message))]
    return [skills[index] for index in dict.fromkeys((*first, *range(len(skills))))], len(first)


def matching(skills: Sequence[Skill], message: str, most: int = 3) -> list[Skill]:
    """The few that are worth mentioning unasked, the likeliest first."""
    words = scoring.asked(message)
    found = scoring.rank([skill.terms for skill in skills], words)[:most]
    near = [match for match in found if match.score >= _NEAR_THE_BEST * found[0].score]
    return [skills[match.index] for match in near if _telling(match, skills[match.index].terms, words)]


def _telling(match: scoring.ScoredText, terms: scoring.TermWeights, words: Sequence[str]) -> bool:
    """Whether the message and the card share more words than texts of their lengths would by chance."""
    weight = sum(0.5 if word in _EVERYDAY else min(terms[word], _NAMED) for word in match.words)
    return weight >= 1 + bisect_left(_CHANCE, len(words) * len(terms))


def _leads(scores: dict[int, float], factor: float) -> bool:
    first, second, *_ = *sorted(scores.values(), reverse=True), 0.0, 0.0
    return first > factor * second


def _card_terms(pack: SkillPack) -> dict[str, float]:
    declared = pack.manifest
    if not pack.folder:
        return scoring.term_weights((" ".join(skill.name for skill in pack.offered()), 1))
    skills = " ".join(named.text for named in declared.skills or ())
    cues = " ".join((declared.name, *declared.keywords))
    return scoring.term_weights((cues, 3), (f"{declared.display_name} {declared.description} {skills}", 1))
