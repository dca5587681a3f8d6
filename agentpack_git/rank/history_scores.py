"""What history says: which files were changed for similar tasks, which changed lately, and which change together."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import nlargest

from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.commits import History
from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER, Query
from agentpack_git.rank.scores import Scores, rarity, scaled, tally

_SIMILAR, _RECENT, _OF_ONE_FILE = 60, 300, 150
"""The most commits that are read: of those with a similar subject, of the latest, and of one file's."""
_COMMON = 400
"""A word in this many commit subjects says nothing about which files those commits changed."""
_Match = tuple[int, set[str], int]
"""A commit's age (0 for the latest), the task's terms that its subject has, and how many terms the subject has."""


class HistoryScores:
    def __init__(self, query: Query, catalog: Catalog, history: History, worth: Mapping[str, float]) -> None:
        self._catalog, self._history = catalog, history
        self._commits: dict[int, tuple[list[int], int]] = {}
        self._touching: dict[int, list[int]] = {}
        self.test_habit = 0.0
        """How often a change to the source comes with one to the tests."""
        self.folders: defaultdict[str, float] = defaultdict(float)
        """How the recent changes divide among the folders."""
        self._echoes: dict[int, float] = {}
        """For each commit's age, how much of the task's title its subject repeats, from 0 to 1."""
        self.scores = self._by_subject(query, worth) | self._lately()

    def churn(self, file: int) -> float:
        changes = self._history.changes(self._catalog.paths[file])
        return math.log1p(1000 * changes / (len(self._history) + 100)) / 5

    def together(self, file: int, most: int = _OF_ONE_FILE) -> tuple[Counter[int], int]:
        """How often each file changed with `file`, and how many commits were read."""
        ages = self._changing(file)[:most]
        return Counter(other for age in ages for other in self._commit(age)[0]), len(ages)

    def together_for_the_task(self, file: int) -> Scores:
        """The chance of each file to change with `file`, going by its latest commits and those like the task."""
        ages = self._changing(file)[:_OF_ONE_FILE]
        weights = [(0.05 + self._echoes.get(age, 0.0)) / (1 + place / 20) for place, age in enumerate(ages)]
        chances, total = tally(), sum(weights) + 0.1
        for weight, (files, size) in zip(weights, map(self._commit, ages), strict=True):
            for other in files:
                chances[other] += weight / total * min(1.0, 4 / size)
        return chances

    def _changing(self, file: int) -> list[int]:
        if file not in self._touching:
            self._touching[file] = self._history.touching(self._catalog.paths[file])
        return self._touching[file]

    def _commit(self, age: int) -> tuple[list[int], int]:
        """Those of a commit's files that still exist, and how many it changed."""
        if age not in self._commits:
            paths, numbers = self._history.paths(age), self._catalog.numbers
            self._commits[age] = [numbers[path] for path in paths if path in numbers], len(paths)
        return self._commits[age]

    def _by_subject(self, query: Query, rare: Mapping[str, float]) -> dict[str, Scores]:
        history = self._history
        weights = {term: 0.3 * min(query.weights[term], 2) for term in nlargest(25, rare, key=rare.__getitem__)}
        weights |= {term: 0.3 if term in FILLER else 1.0 for term in terms(query.title)}
        matches = history.saying(set(weights))
        holders = Counter(term for _, shared, _ in matches for term in shared)
        worth = {term: weights[term] * rarity(len(history), count) for term, count in holders.items()}
        matches = [match for match in matches if not FILLER.issuperset(match[1])]

        likeness = {
            age: math.fsum(map(worth.__getitem__, shared)) / (0.6 + length / 16) / (1 + age / 3000)
            for age, shared, length in matches
        }
        similar = self._shared_out({age: value**2 for age, value in likeness.items()}, _SIMILAR)
        return {
            "similar": {file: math.sqrt(score) for file, score in scaled(similar).items()},
            "history words": self._by_word(matches, worth, holders),
            "same subject": self._by_title(query, matches, holders),
            "same scope": self._by_scope([age for age, shared, _ in matches if query.scope and query.scope <= shared]),
        }

    def _by_word(self, matches: list[_Match], worth: Mapping[str, float], holders: Counter[str]) -> Scores:
        catalog, history = self._catalog, self._history
        changed: defaultdict[str, list[int]] = defaultdict(list)
        for age, shared, _ in matches:
            for term in shared - FILLER:
                if holders[term] < _COMMON:
                    changed[term] += self._commit(age)[0]
        linked = tally()
        for term in sorted(changed):
            for file, count in Counter(changed[term]).items():
                linked[file] += worth[term] * count / (count + 1 + history.changes(catalog.paths[file]) / 30)
        return scaled(linked)

    def _by_title(self, query: Query, matches: list[_Match], holders: Counter[str]) -> Scores:
        """These scores are not scaled, so that the model can tell a task that was done before from a faint echo."""
        worth = {
            term: rarity(len(self._history), holders[term]) * (1.0 if term in query.title_terms else 0.3)
            for term in terms(query.title)
            if holders[term] or term in query.title_terms
        }
        whole, closeness = sum(worth.values()), {}
        for age, shared, length in matches:
            if shared := shared & worth.keys():
                self._echoes[age] = math.fsum(map(worth.__getitem__, shared)) / whole
                closeness[age] = self._echoes[age] ** 3 * len(shared) / length / (1 + age / 500)
        return {file: min(math.sqrt(score), 1.5) for file, score in self._shared_out(closeness, 2 * _SIMILAR).items()}

    def _shared_out(self, by_age: Scores, most: int) -> Scores:
        """The best commits pass their scores on to their files. Each file of a large commit gets less."""
        scores = tally()
        for age in nlargest(most, by_age, key=by_age.__getitem__):
            files, size = self._commit(age)
            for file in files:
                scores[file] += by_age[age] / math.sqrt(size)
        return scores

    def _by_scope(self, ages: list[int]) -> Scores:
        changed, total = tally(), 1.0
        for age in ages[:_OF_ONE_FILE]:
            total += (weight := 1 / (1 + age / 300))
            for file in self._commit(age)[0]:
                changed[file] += weight
        return {file: math.sqrt(score / total) for file, score in changed.items()}

    def _lately(self) -> dict[str, Scores]:
        recent, changed, habits, count = tally(), tally(), Counter[str](), min(len(self._history), _RECENT)
        last: Scores = {}
        for age in range(count):
            files = self._commit(age)[0]
            for file in files:
                last.setdefault(file, 1 / (1 + age))
                changed[file] += 1 / len(files) / count
                recent[file] += 1 / (2 + age) / math.sqrt(len(files))
            if kinds.SOURCE in (touched := {self._catalog.kinds[file] for file in files}):
                habits.update(touched)
        self.test_habit = (habits[kinds.TEST] + 2) / (habits[kinds.SOURCE] + 5)
        for file, share in changed.items():
            self.folders[self._catalog.paths[file].rpartition("/")[0]] += share
        return {"recent": {file: min(math.sqrt(2 * score), 1.0) for file, score in recent.items()}, "last": last}
