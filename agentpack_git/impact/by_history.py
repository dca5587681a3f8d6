"""What history ties to an edited file."""

from collections import Counter
from collections.abc import Collection, Mapping

from agentpack_git.index.catalog import Catalog
from agentpack_git.index.commits import History
from agentpack_git.rank.scores import Scores

_OF_ONE_FILE, _RECENT = 120, 300
"""How many commits of each sort are read."""


class Habits:
    def __init__(self, path: str, history: History) -> None:
        self._path, self._history = path, history
        self._ages = history.touching(path)[:_OF_ONE_FILE]
        self.commits = [history.paths(age) for age in self._ages]
        """The files of the latest commits to the edited file."""
        self.together = Counter(other for paths in self.commits for other in paths)

    def signals(self, catalog: Catalog, topic: Collection[str]) -> dict[str, Scores]:
        """`topic` is the terms of the names that changed."""
        found = self._of_own_commits(topic) | self._of_recent_commits()
        numbers = catalog.numbers
        return {
            name: {numbers[path]: score for path, score in scores.items() if path in numbers}
            for name, scores in found.items()
        }

    def _of_own_commits(self, topic: Collection[str]) -> dict[str, Mapping[str, float]]:
        # A commit whose subject names what changed now was probably about the same code.
        alike = {age: len(shared) for age, shared, _ in self._history.saying(set(topic))}
        weights = [1 / (1 + place / 15) / (1 + age / 1500) for place, age in enumerate(self._ages)]
        whole = sum(weights) + 0.7
        together: dict[str, float] = dict.fromkeys(self.together, 0.0)
        lately, same_topic = dict(together), dict(together)
        for place, (age, paths) in enumerate(zip(self._ages, self.commits, strict=True)):
            for path in paths:
                together[path] += 3 * weights[place] * min(1, 6 / len(paths)) / whole
                lately[path] += 0.6**place / (1 + age / 50)
                same_topic[path] += weights[place] * alike.get(age, 0) ** 2 / len(paths)
        # A file that changes all the time meets any other.
        mutual = {
            path: 5 * count / (self._history.changes[path] + len(self.commits) - count + 2)
            for path, count in self.together.items()
        }
        return {"together": together, "lately": lately, "topic": same_topic, "mutual": mutual}

    def _of_recent_commits(self) -> dict[str, Mapping[str, float]]:
        recent: dict[str, float] = {}
        folder: dict[str, float] = {}
        home = self._path.rpartition("/")[0]
        for age in range(min(len(self._history), _RECENT)):
            paths = self._history.paths(age)
            is_near = any(path.rpartition("/")[0] == home for path in paths)
            for path in paths:
                recent[path] = recent.get(path, 0.0) + 3 / (3 + age)
                if is_near:
                    folder[path] = folder.get(path, 0.0) + 1 / len(paths)
        return {"recent": recent, "folder": folder}
