"""What a task says in so many words about where to look. No benchmark has enough of it to fit a weight."""

import re
from heapq import nlargest

from agentpack_git.index import kinds
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import compound
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.rank.query import Query
from agentpack_git.rank.scores import Scores
from agentpack_git.rank.survey import Survey

_NAMED_SHARE, _DEFINED_SHARE = 0.5, 0.25
"""Of all chance, in a short task."""
_BESIDE_CODE = 0.5
"""The value of a page or settings file that does not lead: often edited with the code, it seldom explains it."""
_BESIDE_A_QUESTION = 0.02
"""The same for a question, where what was edited says nothing: the answer is in the code."""
_MOST_DEFINERS = 2
_AND = re.compile(r"(?<![\w.])(?=([\w.]+)[`()]*(?:,? and |, )`?([\w.]*\w))")


def code_first(survey: Survey, chances: Scores) -> dict[str, float]:
    """The chances by path, with less for what is not code."""
    query, catalog = survey.signals.query, survey.catalog
    best = max(chances, key=chances.__getitem__, default=None)

    def value(file: int) -> float:
        is_named = survey.signals.scores["named"].get(file, 0.0) >= 0.5
        if (
            query.is_question
            and not is_named
            and catalog.kinds[file] not in (kinds.SOURCE, query.about, *query.intents)
        ):
            return _BESIDE_CODE / 2 if catalog.kinds[file] in (kinds.TEST, kinds.DOCS) else _BESIDE_A_QUESTION
        return 1.0 if file == best or kinds.is_code(catalog.paths[file]) else _BESIDE_CODE

    odds = {catalog.paths[file]: chance * value(file) for file, chance in chances.items()}
    total = sum(odds.values())
    return {path: chance / total for path, chance in odds.items()}


def groups(survey: Survey, chances: dict[str, float]) -> list[HintGroup]:
    return [_named(survey), _defined(survey), _about(survey, chances)]


def _named(survey: Survey) -> HintGroup:
    query, named = survey.signals.query, survey.signals.scores["named in complaint"]
    files = [file for file, sure in named.items() if sure >= 0.5]
    return _group(query, _NAMED_SHARE, [Hint(survey.catalog.paths[file], "", named[file]) for file in files])


def _defined(survey: Survey) -> HintGroup:
    """Each name that the title lists gets its turn: in "add a realm to X and Y", the better match must not take all."""
    query, catalog = survey.signals.query, survey.catalog
    listed = {word for pair in _AND.findall(query.title) for word in pair if word in query.written}
    names = sorted(re.split(r"[.:#]+", word)[-1] for word in listed)
    entries = catalog.lookup(DEFINES + compound(name) for name in names)
    hints = []
    for name in names:
        definers = catalog.counts(entries.get(DEFINES + compound(name), ()))
        files = [file for file, _ in definers if catalog.kinds[file] == kinds.SOURCE]
        if len(files) <= _MOST_DEFINERS:
            hints += [Hint(catalog.paths[file], "", 1 / len(files), symbols=(name,)) for file in files]
    return _group(query, _DEFINED_SHARE, hints if len(names) > 1 and "tests" not in query.intents else [])


def _about(survey: Survey, chances: dict[str, float]) -> HintGroup:
    query, catalog = survey.signals.query, survey.catalog
    odds = {path: chance for path, chance in chances.items() if catalog.kinds[catalog.numbers[path]] == query.about}
    if query.about == kinds.CHANGELOG:  # An entry that is yet to be written shares no word with it.
        for path, kind in zip(catalog.paths, catalog.kinds, strict=True):
            if kind == query.about and "/" not in path:
                odds[path] = 1.0
    best = nlargest(3, odds, key=odds.__getitem__)
    hints = [Hint(path, f"the task is about the {query.about}", odds[path] / odds[best[0]]) for path in best]
    return _group(query, _NAMED_SHARE, hints)


def _group(query: Query, share: float, hints: list[Hint]) -> HintGroup:
    """A short task means what it names; a long report names much in passing."""
    return HintGroup(share * (1 - 0.9 * query.report), hints)
