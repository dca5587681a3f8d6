"""The tests and the companions of a change, each with its chance and its reasons."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from agentpack_git.code.edits import Edit
from agentpack_git.impact import by_lines
from agentpack_git.impact.by_name import named_after
from agentpack_git.impact.dependents import Dependents
from agentpack_git.impact.runners import is_collected, language_of, only_sounds_like_tests
from agentpack_git.impact.signals import Row, Ties, is_test
from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.commits import History
from agentpack_git.index.postings import DEFINES
from agentpack_git.text import one_line, quote_path

WEIGHTS = Path(__file__).with_name("weights.json")
"""Each feature's weight for tests and for companions, fitted by tests/benchmarks/fit_impact.py."""
ODDS_OF_NONE = {"tests": 0.0, "companions": 1.0}
"""Most edits have no companion, so "none" competes with the files. Some test is always the one to run."""
LIKELY = 0.5
"""A companion with this chance is marked likely."""

_BLAMED = 4
"""How many of the leading edits have their lines' history read, which is slow."""
_OF_OTHER_KINDS = 0.3
_NAMED_AFTER_IT = 0.2
_LOADS_IT = 0.6
_EXPLAINED = 14
_CHANGELOG_WINDOW = 100
"""Commits to source by which the habit of writing a changelog is judged."""


@dataclass(frozen=True)
class Related:
    path: str
    chance: float
    reasons: tuple[str, ...]


def candidates(catalog: Catalog) -> dict[str, Callable[[int], bool]]:
    """Which files each model judges."""

    def may_be_forgotten(file: int) -> bool:
        is_written = catalog.kinds[file] not in (*kinds.LAST, kinds.CHANGELOG) and file not in catalog.doubts
        return is_written and not is_test(catalog, file) and catalog.paths[file] not in catalog.corpus.changes

    def may_be_run(file: int) -> bool:
        path = catalog.paths[file]
        is_package = path.endswith("/__init__.py")
        return is_test(catalog, file) and not is_package and not only_sounds_like_tests(catalog.corpus, path)

    return {"tests": may_be_run, "companions": may_be_forgotten}


def shares(scores: Iterable[float], model: str) -> list[float]:
    odds = [math.exp(min(score, 100)) for score in scores]
    total = sum(odds) + ODDS_OF_NONE[model]
    return [value / total for value in odds]


class Relations:
    """What each of several edits says of the other files."""

    def __init__(self, edits: Sequence[Edit], catalog: Catalog, history: History, dependents: Dependents) -> None:
        self._catalog, self._history, self._dependents = catalog, history, dependents
        text_of = cache(lambda path: catalog.corpus.text(path) or "")
        self._ties = [Ties(edit, catalog, history, text_of, blames=n < _BLAMED) for n, edit in enumerate(edits)]

    def tests(self) -> Iterator[Related]:
        for ties in self._ties:
            # The model knows the edits of source. What it makes of a fixture or a setting counts for less.
            worth = 1.0 if kinds.role(ties.path) == kinds.SOURCE else _OF_OTHER_KINDS
            found = [*self._judged(ties, "tests", worth), *self._named_after_definitions(ties, worth)]
            yield from found
            if worth < 1 or not found:
                yield from self._loading(ties.path)

    def _loading(self, path: str) -> Iterator[Related]:
        """Data, a mock or a helper of tests shares few words with the tests that depend on it."""
        tests = [found for found in self._dependents.tests_of(path) if is_collected(self._catalog.corpus, found[0])]
        for test, loaded, distance in tests:
            reason = f"{'imports' if kinds.is_program(loaded) else 'names'} {_file_name(loaded)}"
            if loaded != path:
                relation = "is mocked by" if loaded == path.replace("__mocks__/", "") else "depends on"
                reason += f", which {relation} {_file_name(path)}"
            yield Related(test, _LOADS_IT / (distance * len(tests)) ** 0.5, (reason,))

    def companions(self) -> Iterator[Related]:
        for ties in self._ties:
            kind = kinds.by_path(ties.path)
            # The model knows the edits of programs. A test or a page follows its code, and never leads.
            if kind == kinds.SOURCE and kinds.is_program(ties.path):
                yield from self._judged(ties, "companions")
            if kind in (kinds.SOURCE, kinds.SETTINGS, kinds.DATA):
                yield from self._by_habit(ties)
        yield from self._changelog()

    def _candidates(self, ties: Ties, model: str) -> Callable[[int], bool]:
        """A test in another language shares words with an edit by chance, so only history can speak for it."""
        wanted, language = candidates(self._catalog)[model], language_of(ties.path)

        def is_tied(path: str) -> bool:
            return not language or language_of(path) == language or ties.habits.together[path] > 1

        paths = self._catalog.paths
        return lambda file: wanted(file) and paths[file] != ties.path and (model != "tests" or is_tied(paths[file]))

    def _judged(self, ties: Ties, model: str, worth: float = 1.0) -> Iterator[Related]:
        rows = ties.rows(self._candidates(ties, model))
        weights = _weights()[model].items()
        chances = shares([sum(row[name] * weight for name, weight in weights) for row in rows.values()], model)
        ranked = sorted(zip(chances, rows, strict=True), key=lambda pair: -pair[0])
        explained = ((file, chance, self._reasons(ties, file, rows[file])) for chance, file in ranked)
        for file, chance, reasons in islice((one for one in explained if one[2]), _EXPLAINED):
            yield Related(self._catalog.paths[file], chance * worth, reasons)

    def _named_after_definitions(self, ties: Ties, worth: float) -> Iterator[Related]:
        """Some projects have a test file for each function: too few for the model to learn from."""
        may_be_run = self._candidates(ties, "tests")
        for name in ties.clues.names_in_full:
            files = [file for file in named_after(self._catalog, name) if may_be_run(file)]
            for file in files:
                chance = worth * _NAMED_AFTER_IT / len(files)
                yield Related(self._catalog.paths[file], chance, (f"named after {one_line(name, 60)}",))

    def _by_habit(self, ties: Ties) -> Iterator[Related]:
        """What has nearly always changed with the file, such as a schema and the code made from it."""
        catalog = self._catalog
        for path, count in ties.habits.together.items():
            file = catalog.numbers.get(path)
            if file is None or count < 3 or path in catalog.corpus.changes or is_test(catalog, file):
                continue
            # A lock file follows its manifest only when a dependency changes, which history cannot tell.
            if catalog.kinds[file] not in (kinds.CHANGELOG, kinds.LOCK):
                yield Related(path, ((count - 1) / len(ties.habits.commits)) ** 2, (self._together(ties, path),))

    def _changelog(self) -> Iterator[Related]:
        """The changelog, or the folder of its entries, if commits to source tend to write there."""
        changed = [kinds.by_path(path) for path in self._catalog.corpus.changes]
        if kinds.SOURCE not in changed or kinds.CHANGELOG in changed:
            return
        places: list[str] = []
        commits = 0
        for age in range(min(len(self._history), 5 * _CHANGELOG_WINDOW)):
            paths = self._history.paths(age)
            if commits < _CHANGELOG_WINDOW and kinds.SOURCE in map(kinds.role, paths):
                commits += 1
                places += {_place_of_entry(path) for path in paths if kinds.role(path) == kinds.CHANGELOG}
        if places:
            place = max(sorted(set(places)), key=places.count)
            is_there = any(path.startswith(place) for path in self._catalog.paths)
            if is_there or (place.endswith("/") and self._catalog.corpus.visible([f"{place}entry"])):
                reason = f"{places.count(place)} of the last {commits} commits to source wrote an entry"
                yield Related(place, (places.count(place) - 1) / (commits + 1), (reason,))

    def _reasons(self, ties: Ties, file: int, row: Row) -> tuple[str, ...]:
        """The two most telling."""
        path = self._catalog.paths[file]
        name = quote_path(ties.path.rpartition("/")[2])
        defined = [] if is_test(self._catalog, file) else ties.held(file, "changed", DEFINES)
        used = [word for word in ties.held(file, "changed") + ties.held(file, "defined") if word not in defined]
        through = ties.through.get(file)
        possible = (
            (row["should define"], f"may have to define {_listed(ties.holders.missing)}"),
            (row["holds old lines"], "holds a line that was replaced"),
            (row["namesake"], f"namesake of {name}"),
            (defined, f"also defines {_listed(defined)}"),
            (used, f"uses {_listed(used)}"),
            (row[by_lines.SAME_LINES], f"changed with these lines of {name}"),
            (ties.habits.together[path] > 1, self._together(ties, path)),
            (callers := ties.held(file, "caller"), f"uses the caller {_listed(callers, 1)}"),
            (through, f"tests {quote_path(through or '')}, which uses what changed"),
            (gone := _telling(ties.held(file, "gone")), f"still has {_listed(gone)}"),
            (row["holds old phrases"] or row["holds context"], "holds code like the edited lines"),
            (owners := ties.held(file, "owner"), f"uses {_listed(owners, 1)}"),
        )
        strong = list(dict.fromkeys(reason for holds, reason in possible if holds))
        if len(strong) >= 2:
            return tuple(strong[:2])
        # The model's features guess at imports by names alone. A reason has to be true.
        weak = (
            (row["imports it"] and self._dependents.imports(path, ties.path), f"imports {name}"),
            (row["imported"] and self._dependents.imports(ties.path, path), f"imported by {name}"),
            (ties.habits.together[path], self._together(ties, path)),
            (shared := _telling(ties.held(file, "swapped") + ties.held(file, "nearby")), f"also has {_listed(shared)}"),
            (row["name words"] or row["named after"] or row["folder words"], "has a related name"),
        )
        reasons = tuple(dict.fromkeys((*strong, *(reason for holds, reason in weak if holds))))[:2]
        return reasons or (("changes with files of the same folder",) if row["folder"] else ())

    def _together(self, ties: Ties, path: str) -> str:
        name = quote_path(ties.path.rpartition("/")[2])
        return f"changed with {name} in {ties.habits.together[path]} of {len(ties.habits.commits)} commits"


def _file_name(path: str) -> str:
    return quote_path(path.rpartition("/")[2])


def _telling(words: list[str]) -> list[str]:
    """Without the keywords and plain words that any file has."""
    return [word for word in dict.fromkeys(words) if len(word) > 8 or re.search(r"[a-z][_A-Z]|[A-Z]_", word)]


def _listed(words: Sequence[str], most: int = 2) -> str:
    return one_line(", ".join(words[:most]))


def _place_of_entry(path: str) -> str:
    """A changelog is one file, or a folder with a file for each entry."""
    folder, _, name = path.rpartition("/")
    return path if kinds.role(name) == kinds.CHANGELOG else f"{folder}/"


@cache
def _weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads(WEIGHTS.read_bytes())
    return weights
