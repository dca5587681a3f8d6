"""The tests and the companions of a change, each with its chance and its reasons."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from agentpack_git.code.edits import Edit
from agentpack_git.impact.dependents import Dependents
from agentpack_git.impact.runners import is_collected, language_of, only_sounds_like_tests
from agentpack_git.impact.ties import Row, Ties
from agentpack_git.index import kinds
from agentpack_git.index.catalog import FILE_WORD, Catalog
from agentpack_git.index.commits import History
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.scores import softmax
from agentpack_git.text import one_line, quote_path

WEIGHTS = Path(__file__).with_name("weights.json")
"""Each feature's weight for tests and for companions, fitted by tests/benchmarks/fit_impact.py."""
LIKELY = 0.5
"""A companion with at least this chance is marked likely."""
LISTED = 12
"""How many tests and how many companions are listed, beside those that are likely."""

_BLAMED = 4
"""How many of the leading edits have their lines' history read, which is slow."""
_RESOLVED = 3
"""How many of a model's best files have their imports resolved for a reason, which may take parsing them."""
_MOST_NAMES = 12
"""How many of an edit's definitions are looked for in the names of tests."""
_TRUST_BEYOND_SOURCE = 0.3
"""The model was fitted on edits of source, so its chances for a fixture or a setting are multiplied by this."""
_CHANCE_IF_NAMED_AFTER_IT, _CHANCE_IF_IT_LOADS_IT = 0.2, 0.6
"""These are set by hand, since commits show such tests too seldom for a model to learn from."""
_CHANGELOG_WINDOW = 100
"""How many commits to source the habit of writing a changelog is judged by."""


@dataclass(frozen=True)
class Related:
    path: str
    chance: float
    reasons: tuple[str, ...]


def candidates(catalog: Catalog, ties: Ties, model: str) -> Callable[[int], bool]:
    """Which files the model for `tests` or for `companions` judges."""
    language = language_of(ties.edit.path)

    def may_be_forgotten(file: int) -> bool:
        is_written = catalog.kinds[file] not in (*kinds.LAST, kinds.CHANGELOG) and file not in catalog.doubts
        return is_written and not _is_test_code(catalog, file) and catalog.paths[file] not in catalog.corpus.changes

    def may_be_run(file: int) -> bool:
        path = catalog.paths[file]
        if not _is_test_code(catalog, file) or path == ties.edit.path or path.endswith("/__init__.py"):
            return False
        # A test in another language shares words with an edit by chance, so only history can speak for it.
        is_tied = not language or language_of(path) == language or ties.together[path] > 1
        return is_tied and not only_sounds_like_tests(catalog.corpus, path)

    return cache(may_be_run if model == "tests" else may_be_forgotten)  # Each signal asks about the same files.


def chances(scores: Sequence[float], model: str) -> list[float]:
    """Some test is always the one to run. Most edits have no companion, so there "none" competes, with the score 0."""
    return softmax(scores) if model == "tests" else softmax([*scores, 0.0])[:-1]


class Relations:
    """What each of several edits says of the other files."""

    def __init__(self, edits: Sequence[Edit], catalog: Catalog, history: History, dependents: Dependents) -> None:
        self._catalog, self._history, self._dependents = catalog, history, dependents
        text_of = cache(lambda path: catalog.corpus.text(path) or "")
        self._ties = [Ties(edit, catalog, history, text_of, blames=n < _BLAMED) for n, edit in enumerate(edits)]

    def tests(self) -> Iterator[Related]:
        for ties in self._ties:
            is_source = kinds.role(ties.edit.path) == kinds.SOURCE
            trust = 1.0 if is_source else _TRUST_BEYOND_SOURCE
            found = [*self._judged(ties, "tests", trust), *self._named_after_definitions(ties, trust)]
            yield from found
            if not (is_source and found):
                yield from self._loading(ties.edit.path)

    def companions(self) -> Iterator[Related]:
        for ties in self._ties:
            kind = kinds.by_path(ties.edit.path)
            # The model was fitted on edits of programs. A test or a page follows its code, and never leads.
            if kind == kinds.SOURCE and kinds.is_program(ties.edit.path):
                yield from self._judged(ties, "companions")
            if kind in (kinds.SOURCE, kinds.SETTINGS, kinds.DATA):
                yield from self._by_habit(ties)
        yield from self._changelog()

    def _judged(self, ties: Ties, model: str, trust: float = 1.0) -> Iterator[Related]:
        """The model's best files, less those for which no reason can be given."""
        rows, weights = ties.rows(candidates(self._catalog, ties, model)), _weights()[model].items()
        scores = [sum(row[name] * weight for name, weight in weights) for row in rows.values()]
        ranked = sorted(zip(chances(scores, model), rows, strict=True), key=lambda pair: -pair[0])
        explained = (
            Related(self._catalog.paths[file], chance * trust, reasons)
            for place, (chance, file) in enumerate(ranked)
            if (reasons := tuple(islice(self._reasons(ties, file, rows[file], is_leading=place < _RESOLVED), 2)))
        )
        return islice(explained, LISTED + 1)

    def _named_after_definitions(self, ties: Ties, trust: float) -> Iterator[Related]:
        """Some projects have a test file for each function, as `app.param.js` or `test_param.py` for `app.param`."""
        catalog, may_be_run = self._catalog, candidates(self._catalog, ties, "tests")
        for name in [changed.name for changed in ties.edit.definitions if changed.kind != "test"][:_MOST_NAMES]:
            last = name.rpartition(".")[2]
            files = (file for term in terms(last)[:1] for file in catalog.path_terms.get(FILE_WORD + term, ()))
            paths = [catalog.paths[file] for file in files if may_be_run(file)]
            paths = [path for path in paths if _plain(kinds.tested_name(Path(path).stem)) in map(_plain, (name, last))]
            for path in paths:
                yield Related(
                    path, trust * _CHANCE_IF_NAMED_AFTER_IT / len(paths), (f"named after {one_line(name, 60)}",)
                )

    def _loading(self, path: str) -> Iterator[Related]:
        """Data, a mock or a helper of tests shares few words with the tests that depend on it."""
        tests = [found for found in self._dependents.tests_of(path) if is_collected(self._catalog.corpus, found[0])]
        for test, loaded, distance in tests:
            reason = f"{'imports' if kinds.is_program(loaded) else 'names'} {_file_name(loaded)}"
            if loaded != path:
                relation = "is mocked by" if loaded == path.replace("__mocks__/", "") else "depends on"
                reason += f", which {relation} {_file_name(path)}"
            yield Related(test, _CHANCE_IF_IT_LOADS_IT / (distance * len(tests)) ** 0.5, (reason,))

    def _by_habit(self, ties: Ties) -> Iterator[Related]:
        """What has nearly always changed with the file, such as a schema and the code made from it."""
        catalog = self._catalog
        for path, count in ties.together.items():
            file = catalog.numbers.get(path)
            if file is None or count < 3 or path in catalog.corpus.changes or _is_test_code(catalog, file):
                continue
            # A lock file follows its manifest only when a dependency changes, which history cannot tell.
            if catalog.kinds[file] not in (kinds.CHANGELOG, kinds.LOCK):
                yield Related(path, ((count - 1) / len(ties.commits)) ** 2, (_changed_together(ties, path),))

    def _changelog(self) -> Iterator[Related]:
        """The changelog, or the folder of its entries, if commits to source tend to write there."""
        changed = [kinds.by_path(path) for path in self._catalog.corpus.changes]
        if kinds.SOURCE not in changed or kinds.CHANGELOG in changed:
            return
        latest = map(self._history.paths, range(min(len(self._history), 5 * _CHANGELOG_WINDOW)))
        commits = list(islice((paths for paths in latest if kinds.SOURCE in map(kinds.role, paths)), _CHANGELOG_WINDOW))
        written = (
            {_place_of_entry(path) for path in paths if kinds.role(path) == kinds.CHANGELOG} for paths in commits
        )
        if places := [place for found in written for place in found]:
            place = max(sorted(set(places)), key=places.count)
            is_there = any(path.startswith(place) for path in self._catalog.paths)
            if is_there or (place.endswith("/") and self._catalog.corpus.visible([f"{place}entry"])):
                reason = f"{places.count(place)} of the last {len(commits)} commits to source wrote an entry"
                yield Related(place, (places.count(place) - 1) / (len(commits) + 1), (reason,))

    def _reasons(self, ties: Ties, file: int, row: Row, *, is_leading: bool) -> Iterator[str]:
        """The most telling first. The later ones are worked out only if they are asked for."""
        path, name = self._catalog.paths[file], _file_name(ties.edit.path)
        defined = [] if _is_test_code(self._catalog, file) else ties.held(file, "changed", DEFINES)
        if row["namesake"]:
            yield f"namesake of {name}"
        if defined:
            yield f"also defines {_first_two(defined)}"
        if used := [word for word in ties.held(file, "changed") + ties.held(file, "defined") if word not in defined]:
            yield f"uses {_first_two(used)}"
        if row["same lines"]:
            yield f"changed with these lines of {name}"
        if ties.together[path] > 1:
            yield _changed_together(ties, path)
        if gone := _distinctive(ties.held(file, "gone")):
            yield f"still has {_first_two(gone)}"
        if row["holds old phrases"]:
            yield "holds code like the lines that were replaced"
        if owners := ties.held(file, "owner"):
            yield f"uses {owners[0]}"
        if is_leading and row["uses module"] and self._dependents.imports(path, ties.edit.path):
            yield f"imports {name}"
        if ties.together[path] == 1:
            yield _changed_together(ties, path)
        if shared := _distinctive(ties.held(file, "nearby")):
            yield f"also has {_first_two(shared)}"
        if row["name words"] or row["named after"] or row["folder words"]:
            yield "has a related name"
        elif row["folder"] and not (ties.together[path] or used):
            yield "changes with files of the same folder"


def _is_test_code(catalog: Catalog, file: int) -> bool:
    """A fixture's data is among the tests too, but is no code."""
    return catalog.kinds[file] == kinds.TEST and kinds.is_code(catalog.paths[file])


def _changed_together(ties: Ties, path: str) -> str:
    return f"changed with {_file_name(ties.edit.path)} in {ties.together[path]} of {len(ties.commits)} commits"


def _file_name(path: str) -> str:
    return quote_path(posixpath.basename(path))


def _plain(name: str) -> str:
    """One spelling for `appParam`, `app_param` and `app.param`."""
    return compound(re.sub(r"\W", "_", name))


def _distinctive(words: list[str]) -> list[str]:
    """Without the keywords and short plain words that any file has."""
    return [word for word in words if len(word) > 8 or re.search(r"[a-z][_A-Z]|[A-Z]_", word)]


def _first_two(words: Sequence[str]) -> str:
    return one_line(", ".join(words[:2]))


def _place_of_entry(path: str) -> str:
    """A changelog is one file, or a folder with a file for each entry."""
    folder, _, name = path.rpartition("/")
    return path if kinds.role(name) == kinds.CHANGELOG else f"{folder}/"


@cache
def _weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads(WEIGHTS.read_bytes())
    return weights
