"""The features by which other files are judged for one edit."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from heapq import nlargest

from agentpack_git.code.edits import ADDED, REMOVED, SIGNATURE, Edit
from agentpack_git.impact import by_lines, by_name
from agentpack_git.impact.by_history import Habits
from agentpack_git.impact.by_name import nearness, subject_of
from agentpack_git.impact.by_words import Holders
from agentpack_git.impact.clues import Clues, places, spells
from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog, module_name
from agentpack_git.index.commits import History
from agentpack_git.index.terms import terms
from agentpack_git.rank.scores import Scores, tally

Row = dict[str, float]

_POOL = {"together": 12, "recent": 5, "namesake": 6, "name words": 4, "imported": 8, "uses changed": 6, "uses terms": 6}
_POOL_OF_OTHERS = 3
"""How many files each signal puts forward."""
_IMPORT = re.compile(r"\b(?:import|require|include|use|using|from|mod)\b")


def is_test(catalog: Catalog, file: int) -> bool:
    """Test code, as against a fixture's data."""
    return catalog.kinds[file] == kinds.TEST and kinds.is_code(catalog.paths[file])


class Ties:
    """All that ties other files to one edit."""

    def __init__(
        self, edit: Edit, catalog: Catalog, history: History, text_of: Callable[[str], str], *, blames: bool = True
    ) -> None:
        self._edit, self._catalog, self._history, self._text_of = edit, catalog, history, text_of
        self.path = edit.path
        self.clues = Clues(edit)
        self.habits = Habits(edit.path, history)
        self.holders = Holders(self.clues, catalog)
        self.through: dict[int, str] = {}
        """For a test, the file that it is named after, if that uses what changed."""
        self._signals = self.habits.signals(catalog, self.clues.topic) | by_name.signals(self.clues, catalog)
        self._signals |= self.holders.signals() | by_lines.signals(edit, catalog, blames=blames)
        self._signals["through"] = self._through_users()

    def rows(self, wanted: Callable[[int], bool]) -> dict[int, Row]:
        """The features of those `wanted` files that anything speaks for."""
        pool: set[int] = set()
        best = {}
        for name, scores in self._signals.items():
            files = (file for file in sorted(scores) if scores[file] and wanted(file))
            leading = nlargest(_POOL.get(name, _POOL_OF_OTHERS), files, key=scores.__getitem__)
            pool.update(leading)
            best[name] = scores[leading[0]] if leading else 0.0
        rows = {}
        for file in sorted(pool):
            row = self._of_edit | self._of_file(file) | self._of_text(file)
            for name, scores in self._signals.items():
                score = scores.get(file, 0.0)
                row[name] = math.log1p(score)
                row[f"{name}, of the best"] = score / best[name] if score else 0.0
            # The first evidence of a sort says more than the tenth.
            rows[file] = {name: math.sqrt(value) for name, value in row.items()}
        return rows

    def held(self, file: int, part: str, prefix: str = "") -> list[str]:
        """The words of one part that the file holds as they are spelled, the rarest first."""
        text = self._text_of(self._catalog.paths[file])
        holders = {word: self.holders.of(word, prefix) for word in self.clues.words[part]}
        exact = (word for word in holders if file in holders[word] and spells(word, text))
        return sorted(exact, key=lambda word: len(holders[word]))

    def _through_users(self) -> Scores:
        """The tests that are named after the source files which use what changed."""
        catalog, scores = self._catalog, tally()
        users = self._signals["uses changed"]
        sources = (file for file in sorted(users) if catalog.kinds[file] == kinds.SOURCE)
        for user in nlargest(8, sources, key=users.__getitem__):
            for file in by_name.namesakes(catalog, catalog.paths[user]):
                if is_test(catalog, file):
                    scores[file] += users[user]
                    self.through.setdefault(file, catalog.paths[user].rpartition("/")[2])
        return scores

    @cached_property
    def _of_edit(self) -> Row:
        edit, clues = self._edit, self.clues
        hows = Counter(definition.how for definition in edit.definitions)
        sources = [sum(kinds.by_path(path) == kinds.SOURCE for path in paths) for paths in self.habits.commits[:30]]
        return {
            "constant": 1.0,
            "added lines": math.log1p(len(clues.added)) / 4,
            "removed lines": math.log1p(len(clues.removed)) / 4,
            "hunks": math.log1p(len(edit.hunks)) / 2,
            "only comments": float(not clues.added and not clues.removed),
            "missing names": math.log1p(len(self.holders.missing)),
            "own commits": math.log1p(len(self.habits.commits)) / 4,
            "seldom alone": (sum(count > 1 for count in sources) + 0.5) / (len(sources) + 1),
            **{f"{how} definitions": math.log1p(hows[how]) for how in (ADDED, REMOVED, SIGNATURE)},
        }

    def _of_file(self, file: int) -> Row:
        catalog, own = self._catalog, self._edit.path
        path, kind = catalog.paths[file], catalog.kinds[file]
        changes, together = self._history.changes.get(path, 0), self.habits.together[path]
        mine, theirs = set(terms(subject_of(own))), set(terms(subject_of(path)))
        return {
            "times together": math.log1p(together) / 2,
            "follows": together / (len(self.habits.commits) + 1),
            "leads": min(together / (changes + 1), 1.0),
            "churn": math.log1p(1000 * changes / (len(self._history) + 100)) / 5,
            "size": math.log1p(catalog.lengths[file]) / 10,
            "near": nearness(own, path),
            "same folder": float(os.path.dirname(own) == os.path.dirname(path)),
            "same extension": float(kinds.extension(own) == kinds.extension(path)),
            "same stem": float(own.rpartition(".")[0] == path.rpartition(".")[0]),
            "name likeness": len(mine & theirs) / max(len(mine | theirs), 1),
            "named as a test": float(kinds.has_test_name(path)),
            "is source": float(kind == kinds.SOURCE),
            "is docs": float(kind == kinds.DOCS),
            "is header": float(kinds.extension(path) in ("h", "hpp", "hh", "pyi") or path.endswith(".d.ts")),
            "is an index": float(not path.rpartition("/")[2].startswith(module_name(path))),
        }

    def _of_text(self, file: int) -> Row:
        catalog = self._catalog
        text = self._text_of(catalog.paths[file])
        row = {}
        for part, pieces in self.clues.pieces.items():
            held = [piece for piece in pieces if piece in text]
            row[f"holds {part}"] = math.log1p(sum(map(len, held)) / 30)
            row[f"share of {part}"] = len(held) / (len(pieces) + 1)
        for part in ("changed", "broken", "gone"):
            held = self.held(file, part)
            row[f"spells {part}"] = sum(1 / len(self.holders.of(word)) for word in held) ** 0.5
        row["imports it"] = float(self._imports_it(file))
        row["imports and spells broken"] = row["imports it"] * row["spells broken"]
        return row

    def _imports_it(self, file: int) -> bool:
        text = self._text_of(self._catalog.paths[file])[:8000]
        starts = places(module_name(self._edit.path), text)
        return any(_IMPORT.search(text, text.rfind("\n", 0, start) + 1, start) for start in starts)
