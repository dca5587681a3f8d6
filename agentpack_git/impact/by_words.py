"""What the inverted index ties to an edit: the files that use or define its words."""

import re
from collections.abc import Iterable
from functools import cached_property

from agentpack_git.impact.by_name import subject_of
from agentpack_git.impact.clues import Clues, words_of
from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.postings import DEFINES, NAME_PART
from agentpack_git.index.terms import compound
from agentpack_git.rank.scores import Scores, rarity, tally

_COMMON = 400
"""A word in more files than this ties none of them to the edit."""
_DEFINED_ELSEWHERE = ("changed", "broken", "gone", "new", "swapped", "owner", "neighbour")
_MOST_MISSING = 10
_IMPORTS_END = 4000
"""Characters into a file."""


class Holders:
    """The other files that hold each of an edit's terms."""

    def __init__(self, clues: Clues, catalog: Catalog) -> None:
        self._clues, self._catalog = clues, catalog
        self._module = compound(subject_of(clues.edit.path))
        whole = {compound(word) for words in clues.words.values() for word in words} | {self._module}
        wanted = {prefix + term for term in whole for prefix in ("", DEFINES)}
        wanted |= {prefix + term for term in (*clues.topic, *clues.terms) for prefix in ("", NAME_PART)}
        entries, own = catalog.lookup(wanted), catalog.numbers.get(clues.edit.path)
        self._counts = {term: dict(catalog.counts(entries.get(term, ()))) for term in wanted}
        for counts in self._counts.values():
            counts.pop(own if own is not None else -1, None)
        self._tests = {file for file, kind in enumerate(catalog.kinds) if kind == kinds.TEST}
        self._scores: dict[str, Scores] = {}

    def of(self, word: str, prefix: str = "") -> dict[int, int]:
        """How often each file holds a word, in any spelling."""
        return self._counts.get(prefix + compound(word), {})

    def signals(self) -> dict[str, Scores]:
        clues = self._clues
        words = {part: list(map(compound, words)) for part, words in clues.words.items()}
        words |= {"module": [self._module], "topic": clues.topic, "terms": clues.terms}
        return {
            **{f"uses {part}": self._holding(words[part]) for part in words},
            **{f"defines {part}": self._holding(words[part], DEFINES) for part in _DEFINED_ELSEWHERE},
            **{f"names {part}": self._holding(words[part], NAME_PART) for part in ("topic", "terms")},
            "should define": self._homes_of_missing(),
        }

    @cached_property
    def missing(self) -> list[str]:
        """Names that the edit begins to call or import, and that no source file has."""
        code, kind_of = "\n".join(self._clues.added), self._catalog.kinds
        words = (word for word in self._clues.words["new"] if word not in self._clues.words["defined"])
        return [
            word
            for word in words
            if all(kind_of[file] != kinds.SOURCE for file in self.of(word))
            and re.search(rf"(?m)(?:\.|::|->|import .*){word}\b|\b{word}\(|^{word},?$", code)
            and not re.search(rf"\b{word} ?(?::?=(?!=)|:)", code)
        ][:_MOST_MISSING]

    def _homes_of_missing(self) -> Scores:
        """The files that a missing name is imported from, or that are named beside it."""
        scores, imports = tally(), self._clues.edit.new[:_IMPORTS_END]
        for word in self.missing:
            beside = words_of(line for line in self._clues.added if word in line)
            modules = re.findall(rf"([\w.]+) import \([^()]*\b{word}\b|\b{word}\b[^{{}}]*}} from (\S+)", imports)
            for name in beside + words_of(map("".join, modules))[-1:]:
                files = self._catalog.named(name) or self.of(name, DEFINES)
                for file in files:
                    scores[file] += 1 / len(files)
        return scores

    def _holding(self, wanted: Iterable[str], prefix: str = "") -> Scores:
        scores = tally()
        for term in sorted({prefix + term for term in wanted}):
            if term not in self._scores:
                self._scores[term] = self._weighed(self._counts[term])
            for file, score in self._scores[term].items():
                scores[file] += score
        return scores

    def _weighed(self, counts: dict[int, int]) -> Scores:
        """BM25, with rare terms counting far more. A term can be rare among the tests and common in the rest."""
        catalog, scores = self._catalog, {}
        tests = counts.keys() & self._tests
        for files, total in ((tests, len(self._tests)), (counts.keys() - tests, len(catalog.paths) - len(self._tests))):
            if 0 < len(files) <= _COMMON:
                worth = 3 * (rarity(total, len(files)) / rarity(total, 0)) ** 2
                for file in files:
                    length = catalog.lengths[file] / catalog.mean_length
                    scores[file] = worth * counts[file] / (counts[file] + 0.5 + 0.5 * length)
        return scores
