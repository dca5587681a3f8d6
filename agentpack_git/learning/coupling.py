"""Files that keep changing together, where nothing in their names would tell you so."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from agentpack_git.git import commits, history, renames
from agentpack_git.git.repo import Repo
from agentpack_git.index import kinds
from agentpack_git.index.catalog import module_name
from agentpack_git.learning.work import Work
from agentpack_git.memory import topics
from agentpack_git.store.records.lesson import COUPLING, Sighting
from agentpack_git.text import quote_path

WINDOW = 1000
"""Commits that are looked back on."""

_FOCUSED = 12
"""In a commit with more files, two of them may meet by chance."""
_LEAST_TOGETHER = 3
_MOST_LESSONS = 3
_IDLE_KINDS = (kinds.LAST - {kinds.GENERATED}) | {kinds.CHANGELOG}
# Bots and release tools keep these in step.
_PINS = re.compile(r"^\.github/|(?:^|/)(?:requirements[^/]*(?:/.*)?|\.pre-commit-config\.yaml|go\.mod|package\.json)$")


class Couplings:
    """Counts for `span` commits up to `tip`, each from its own past alone."""

    def __init__(self, repo: Repo, tip: str, span: int = 1) -> None:
        self._repo, self._tip, self._span = repo, tip, span

    def lessons(self, work: Work) -> Iterator[Sighting]:
        edits = [edit for edit in work.edits if edit.old and edit.new and _may_couple(edit.path)]
        pairs = [pair for pair in combinations(edits, 2) if not _is_obvious(pair[0].path, pair[1].path)]
        if not pairs or work.draft or work.is_sweeping or len(work.edits) > _FOCUSED:
            return
        found = []
        for pair in pairs:
            one, other = (self._ages(work.commit.oid, edit.path) for edit in pair)
            together = len(one & other)
            # The lesson leads from the file that is changed less. A test only ever follows its code.
            if (_is_test(pair[0].path), len(one)) > (_is_test(pair[1].path), len(other)):
                pair, one, other = (pair[1], pair[0]), other, one
            if _is_strong(together, len(one), len(other)):
                found.append((together, len(one), len(other), pair))
            elif _is_test(pair[1].path) and _is_its_suite(together, len(one), len(other)):
                found.append((together, len(other), len(one), (pair[1], pair[0])))
        for together, ones, others, pair in sorted(found, key=lambda row: -row[0] / (row[1] + row[2]))[:_MOST_LESSONS]:
            first, second = (quote_path(edit.path) for edit in pair)
            yield work.sighting(
                COUPLING,
                sorted(edit.path for edit in pair),
                f"{first} usually changes together with {second}: in {together} of its {ones} recent commits.",
                pair,
                evidence=[f"{together} commits changed both, of {ones} to {first} and {others} to {second}"],
                key=f"{together} together",
                words=topics.telling_words(" ".join(module_name(edit.path) for edit in pair)),
            )

    def _ages(self, commit: str, path: str) -> set[int]:
        """The focused commits that changed `path`, from `commit` back."""
        places, changes = self._history
        age, files = places.get(commit, (0, {}))
        ages = changes.get(files.get(path, ""), [])
        return set(ages[bisect_left(ages, age) : bisect_left(ages, age + WINDOW)])

    @cached_property
    def _history(self) -> tuple[dict[str, tuple[int, dict[str, str]]], dict[str, list[int]]]:
        """Each commit's age with the newest names of its files, and the ages at which each of those changed."""
        places, trail = {}, renames.Trail()
        changes: defaultdict[str, list[int]] = defaultdict(list)
        oids = history.recent(self._repo, self._tip, WINDOW + self._span)
        for age, commit in enumerate(commits.skim(self._repo, oids)):
            files = {path: trail.latest(path) for path in commit.edited}
            places[commit.oid] = age, files
            for name in files.values() if len(files) <= _FOCUSED else ():
                changes[name].append(age)
            trail.step_back(renames.among(commit.changes))
        return places, changes


def _is_strong(together: int, leading: int, following: int) -> bool:
    """A few meetings count only if the two are hardly ever apart. A file that changes all the time meets any other."""
    if together == leading > _LEAST_TOGETHER:
        return together >= 0.2 * following
    if together < 2 * _LEAST_TOGETHER:
        return together >= _LEAST_TOGETHER and together >= 0.75 * leading and together >= 0.5 * following
    return together >= 0.65 * leading and together >= 0.25 * following


def _is_its_suite(together: int, source: int, test: int) -> bool:
    """A large module has several test files, so none follows most of its changes. Each changes for it alone, though."""
    return together >= 2 * _LEAST_TOGETHER and together >= 0.7 * test and together >= 0.2 * source


def _may_couple(path: str) -> bool:
    return kinds.by_path(path) not in _IDLE_KINDS and kinds.extension(path) != "svg" and not _PINS.search(path)


def _is_test(path: str) -> bool:
    return kinds.by_path(path) == kinds.TEST


def _is_obvious(one: str, other: str) -> bool:
    """A test and its subject, or a header and its source. Tests meet docs and each other only through some code."""
    one, other = sorted((one, other), key=_is_test)
    first, second = module_name(one).lower().strip("_"), module_name(other).lower()
    if _is_test(other):
        return kinds.by_path(one) in (kinds.TEST, kinds.DOCS) or first == kinds.tested_name(module_name(other)).lower()
    return first == second and not {"h", "hh", "hpp"}.isdisjoint(map(kinds.extension, (one, other)))
