"""What history says: which files like tasks changed, which changed lately, and which change together."""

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
"""How many commits of each sort are read."""
_COMMON = 400
"""A word in this many subjects says nothing of their files."""


class Past:
    def __init__(self, query: Query, catalog: Catalog, history: History, worth: Mapping[str, float]) -> None:
        self._catalog, self._history = catalog, history
        self._commits: dict[int, tuple[list[int], int]] = {}
        self._touching: dict[int, list[int]] = {}
        self.usual_kinds: dict[str, float] = {}
        """How the files of the similar commits divide among the kinds."""
        self.test_habit = 0.0
        """How often a change to the source comes with one to the tests."""
        self.scores = self._by_subject(query, worth) | self._lately()

    def churn(self, file: int) -> float:
        changes = self._history.changes.get(self._catalog.paths[file], 0)
        return math.log1p(1000 * changes / (len(self._history) + 100)) / 5

    def together(self, file: int, most: int = _OF_ONE_FILE) -> tuple[dict[int, list[int]], int]:
        """For each file that changed with `file`, the sizes of those commits; and how many commits were read."""
        if file not in self._touching:
            self._touching[file] = self._history.touching(self._catalog.paths[file])
        ages, sizes = self._touching[file][:most], defaultdict[int, list[int]](list)
        for files, size in map(self._commit, ages):
            for other in files:
                sizes[other].append(size)
        return sizes, len(ages)

    def _commit(self, age: int) -> tuple[list[int], int]:
        """Those of a commit's files that still exist, and how many it changed."""
        if age not in self._commits:
            paths, numbers = self._history.paths(age), self._catalog.numbers
            self._commits[age] = [numbers[path] for path in paths if path in numbers], len(paths)
        return self._commits[age]

    def _by_subject(self, query: Query, rare: Mapping[str, float]) -> dict[str, Scores]:
        catalog, history = self._catalog, self._history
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
        similar, shares = tally(), defaultdict[str, float](float)
        for age in nlargest(_SIMILAR, likeness, key=likeness.__getitem__):
            files, size = self._commit(age)
            for file in files:
                similar[file] += likeness[age] ** 2 / math.sqrt(size)
                shares[catalog.kinds[file]] += likeness[age] ** 2 / size
        self.usual_kinds = {kind: share / sum(shares.values()) for kind, share in shares.items()}

        changed: defaultdict[str, list[int]] = defaultdict(list)
        for age, shared, _ in matches:
            for term in shared - FILLER:
                if holders[term] < _COMMON:
                    changed[term] += self._commit(age)[0]
        linked = tally()
        for term in sorted(changed):
            for file, count in Counter(changed[term]).items():
                linked[file] += worth[term] * count / (count + 1 + history.changes[catalog.paths[file]] / 30)
        return {"similar": {f: math.sqrt(s) for f, s in scaled(similar).items()}, "history words": scaled(linked)}

    def _lately(self) -> dict[str, Scores]:
        recent, habits = tally(), Counter[str]()
        for age in range(min(len(self._history), _RECENT)):
            files = self._commit(age)[0]
            for file in files:
                recent[file] += 1 / (2 + age) / math.sqrt(len(files))
            if kinds.SOURCE in (touched := {self._catalog.kinds[file] for file in files}):
                habits.update(touched)
        self.test_habit = (habits[kinds.TEST] + 2) / (habits[kinds.SOURCE] + 5)
        return {"recent": {file: min(math.sqrt(2 * score), 1.0) for file, score in recent.items()}}
