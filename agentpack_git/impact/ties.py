"""What ties other files to one edit: shared history, names and words. These are the features of impact's two models.

The numbers inside the formulas only shape the features, and the weights were fitted to that shape. After changing
one, fit them again with tests/benchmarks/fit_impact.py.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from heapq import nlargest

from agentpack_git.code.edits import ADDED, REMOVED, SIGNATURE, Edit
from agentpack_git.git import commits, line_history
from agentpack_git.git.history import depth_mark
from agentpack_git.git.line_history import Span
from agentpack_git.git.repo import Repo
from agentpack_git.index import kinds
from agentpack_git.index.cache import with_cache
from agentpack_git.index.catalog import FILE_WORD, FOLDER_WORD, Catalog, module_name
from agentpack_git.index.commits import SWEEP, History
from agentpack_git.index.postings import DEFINES, NAME_PART
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.scores import Scores, damping, rarity, tally
from agentpack_git.store.records.codec import short_id
from agentpack_git.text import split_lines

Row = dict[str, float]
"""One file's features, by their names."""
_Writer = tuple[tuple[str, ...], float, list[Span]]
"""A commit that last wrote some lines: its files, its age in seconds, and its runs of those lines."""

_PUT_FORWARD = {"together": 12, "recent": 5, "namesake": 6, "name words": 4, "uses changed": 6, "uses terms": 6}
_PUT_FORWARD_BY_OTHERS = 3
"""How many of its best files each signal makes candidates of. Only those are read and judged."""
_OWN_COMMITS, _RECENT_COMMITS = 120, 300
"""How many of the edited file's commits are read, and how many of the whole repository's."""
_COMMON = 400
"""A word that stands in more files than this ties none of them to the edit."""
_MOST_WORDS, _MOST_PHRASES, _MOST_HUNKS = 60, 24, 20
"""A larger edit is judged by this many of each kind, so that the time stays bounded."""
_LONGEST_LINE = 300
"""Characters. The rest of a line is data rather than code."""
_NEAR_LINES = 25
"""How many lines above and below a hunk are blamed with it."""
_YEAR = 365 * 86400
_BLAMED_YEARS = 8
"""How far back blame looks. In a long history, the oldest lines would take it seconds."""
_KEPT_BLAMES = 100
"""How many of blame's answers the cache keeps. They serve only until the next commit."""
_WORD = re.compile(r"[A-Za-z_]\w{2,59}")
_LAYOUT_FOLDERS = frozenset(("src", "lib", "main", "test", "tests", "testing", "spec", "__tests__"))
"""Folders whose names say nothing about what the code in them is for."""


class Ties:
    """All that ties other files to one edit. Without `blames`, the history of its lines is not read, which is slow."""

    def __init__(
        self, edit: Edit, catalog: Catalog, history: History, text_of: Callable[[str], str], *, blames: bool = True
    ) -> None:
        self.edit, self._catalog, self._history, self._text_of = edit, catalog, history, text_of
        self._ages = history.touching(edit.path)[:_OWN_COMMITS]
        self.commits = [history.paths(age) for age in self._ages]
        """The files of each of the latest commits to the edited file."""
        self.together = Counter(other for paths in self.commits for other in paths)
        self._words = _words_by_part(edit)
        self._terms = _terms_by_part(edit, self._words)
        self._holders = self._look_up()
        self._signals = self._by_history() | self._by_lines(blames) | self._by_name() | self._by_words()

    def rows(self, wanted: Callable[[int], bool]) -> dict[int, Row]:
        """The features of those `wanted` files that any signal puts forward."""
        candidates: set[int] = set()
        best = {}
        for name, scores in self._signals.items():
            files = (file for file in sorted(scores) if scores[file] and wanted(file))
            leading = nlargest(_PUT_FORWARD.get(name, _PUT_FORWARD_BY_OTHERS), files, key=scores.__getitem__)
            candidates.update(leading)
            best[name] = scores[leading[0]] if leading else 0.0
        rows = {}
        for file in sorted(candidates):
            row = self._of_file(file)
            for name, scores in self._signals.items():
                score = scores.get(file, 0.0)
                row[name] = math.log1p(score)
                row[f"{name}, of the best"] = score / best[name] if score else 0.0
            # The root is taken because the first evidence of a sort says more than the tenth.
            rows[file] = {name: math.sqrt(value) for name, value in row.items()}
        return rows

    def held(self, file: int, part: str, prefix: str = "") -> list[str]:
        """The words of one part of the edit that the file holds exactly as they are spelled, the rarest first."""
        text = self._text_of(self._catalog.paths[file])
        holders = {word: self._holders.get(prefix + compound(word), {}) for word in self._words[part]}
        exact = (word for word in holders if file in holders[word] and _spells(word, text))
        return sorted(exact, key=lambda word: len(holders[word]))

    def _of_file(self, file: int) -> Row:
        catalog, own = self._catalog, self.edit.path
        path, kind = catalog.paths[file], catalog.kinds[file]
        changes, together = self._history.changes(path), self.together[path]
        phrases = [phrase for phrase in self._old_phrases if phrase in self._text_of(path)]
        row = {
            "constant": 1.0,
            "times together": math.log1p(together) / 2,
            "follows": together / (len(self.commits) + 1),
            "leads": min(together / (changes + 1), 1.0),
            "churn": math.log1p(1000 * changes / (len(self._history) + 100)) / 5,
            "size": math.log1p(catalog.lengths[file]) / 10,
            "near": _nearness(own, path),
            "same folder": float(os.path.dirname(own) == os.path.dirname(path)),
            "same extension": float(kinds.extension(own) == kinds.extension(path)),
            "is source": float(kind == kinds.SOURCE),
            "is docs": float(kind == kinds.DOCS),
            "holds old phrases": math.log1p(sum(map(len, phrases)) / 30),
            "share of old phrases": len(phrases) / (len(self._old_phrases) + 1),
        }
        for part in ("changed", "broken", "gone"):
            row[f"spells {part}"] = sum(1 / len(self._holders[compound(word)]) for word in self.held(file, part)) ** 0.5
        return row

    @cached_property
    def _old_phrases(self) -> list[str]:
        """Runs of four tokens that the edit replaced. A file that holds them too may need the same edit."""
        phrases = []
        for line in _spread(_code(self.edit.removed.values()), 100):
            tokens = list(re.finditer(r"\w+|\S", line))
            phrases += [line[first.start() : last.end()] for first, last in zip(tokens, tokens[3:], strict=False)]
        gone = (phrase for phrase in _spread(phrases, 400) if len(phrase) >= 12 and phrase not in self.edit.new)
        return _spread(list(dict.fromkeys(gone)), _MOST_PHRASES)

    def _by_history(self) -> dict[str, Scores]:
        """The files that changed with the edited one, lately at all, and lately with others of its folder."""
        history, together, topic, recent, folder = self._history, tally(), tally(), tally(), tally()
        # A commit whose subject names what changed now was probably about the same code.
        alike = {age: len(shared) for age, shared, _ in history.saying(set(self._terms["topic"]))}
        weights = [1 / (1 + place / 15) / (1 + age / 1500) for place, age in enumerate(self._ages)]
        whole = sum(weights) + 0.7
        for weight, age, paths in zip(weights, self._ages, self.commits, strict=True):
            for file in self._numbers(paths):
                together[file] += 3 * weight * min(1, 6 / len(paths)) / whole
                topic[file] += weight * alike.get(age, 0) ** 2 / len(paths)
        home = self.edit.path.rpartition("/")[0]
        for age in range(min(len(history), _RECENT_COMMITS)):
            paths = history.paths(age)
            is_near = any(path.rpartition("/")[0] == home for path in paths)
            for file in self._numbers(paths):
                recent[file] += 3 / (3 + age)
                folder[file] += 1 / len(paths) if is_near else 0
        return {"together": together, "topic": topic, "recent": recent, "folder": folder}

    def _by_lines(self, blames: bool) -> dict[str, Scores]:
        """The other files of the commits that last wrote the edited lines, or the lines near them."""
        corpus, length, same, near = self._catalog.corpus, len(split_lines(self.edit.old)), tally(), tally()
        if blames and length and (tip := corpus.base or corpus.head):
            hunks = [(hunk.old_start, hunk.old_start + hunk.old_count - 1) for hunk in self.edit.hunks[:_MOST_HUNKS]]
            around = [(max(first - _NEAR_LINES, 1), min(last + _NEAR_LINES, length)) for first, last in hunks]
            for edited, age, runs in _last_writers(corpus.repo, tip, corpus.changes[self.edit.path].old_path, around):
                distance = min(max(first - end, start - last, 0) for first, last in hunks for start, end in runs)
                for file in self._numbers(edited):
                    weight = min(1, 6 / len(edited))
                    same[file] += 0 if distance else weight
                    near[file] += weight / (1 + age / _YEAR) / (1 + distance / 10)
        return {"same lines": same, "near lines": near}

    def _numbers(self, paths: Iterable[str]) -> list[int]:
        """Of those files that still exist and are not hidden."""
        numbers = self._catalog.numbers
        return [numbers[path] for path in paths if path in numbers]

    def _by_name(self) -> dict[str, Scores]:
        catalog, path = self._catalog, self.edit.path
        subject, folder = _subject_of(path), os.path.basename(os.path.dirname(path))
        spellings = (subject, f"test{subject}", f"{subject}test", f"{subject}spec", f"unittest{subject}")
        namesakes = (file for spelling in spellings if subject for file in catalog.named(spelling))
        return {
            "namesake": {file: 1 + 2 * _nearness(path, catalog.paths[file]) for file in namesakes},
            "name words": self._in_paths(terms(subject) + terms(folder), FILE_WORD),
            "folder words": self._in_paths(terms(subject), FOLDER_WORD),
            "named after": self._in_paths(self._terms["topic"], FILE_WORD),
            "path has its terms": self._in_paths(self._terms["terms"], FILE_WORD, FOLDER_WORD),
        }

    def _in_paths(self, wanted: Iterable[str], *prefixes: str) -> Scores:
        catalog, scores = self._catalog, tally()
        for term in sorted(set(wanted)):
            files = {file for prefix in prefixes for file in catalog.path_terms.get(prefix + term, ())}
            for file in files if len(files) <= _COMMON else ():
                scores[file] += rarity(len(catalog.paths), len(files)) / 5
        return scores

    def _look_up(self) -> dict[str, dict[int, int]]:
        """For each term of the inverted index that is needed, how often each other file holds it."""
        wanted = {term for found in self._terms.values() for term in found}
        wanted |= {NAME_PART + term for term in (*self._terms["topic"], *self._terms["terms"])}
        wanted |= {DEFINES + term for term in self._terms["changed"]}
        entries, own = self._catalog.lookup(wanted), self._catalog.numbers.get(self.edit.path)
        counts = {term: self._catalog.counts(entries.get(term, ())) for term in wanted}
        return {term: {file: count for file, count in counts[term] if file != own} for term in wanted}

    def _by_words(self) -> dict[str, Scores]:
        """BM25, in which rare terms count far more than usual. A term may be rare among tests and common elsewhere."""
        catalog = self._catalog
        tests = {file for file, kind in enumerate(catalog.kinds) if kind == kinds.TEST}
        parts = {f"uses {part}": found for part, found in self._terms.items()}
        parts |= {f"names {part}": [NAME_PART + term for term in self._terms[part]] for part in ("topic", "terms")}
        signals = {name: tally() for name in parts}
        for term, counts in sorted(self._holders.items()):
            into = [signals[name] for name in parts if term in parts[name]]
            sides = ((counts.keys() & tests, len(tests)), (counts.keys() - tests, len(catalog.paths) - len(tests)))
            for files, total in (side for side in sides if 0 < len(side[0]) <= _COMMON):
                worth = 3 * (rarity(total, len(files)) / rarity(total, 0)) ** 2
                for file in files:
                    share = counts[file] / (counts[file] + damping(catalog.lengths[file] / catalog.mean_length, 0.5, 1))
                    for scores in into:
                        scores[file] += worth * share
        return dict(signals)


def _last_writers(repo: Repo, tip: str, path: str, spans: list[Span]) -> list[_Writer]:
    """The answer is cached, since blame is slow and the same lines are mostly edited again."""

    def blame() -> list[_Writer] | None:
        now = commits.messages(repo, [tip])[0].time
        if (writers := line_history.last_writers(repo, tip, path, spans, now - _BLAMED_YEARS * _YEAR)) is None:
            return None
        return [(one.edited, max(now - one.time, 0), writers[one]) for one in writers if len(one.edited) <= SWEEP]

    key = short_id(tip, path, spans, depth_mark(repo), length=20)
    return with_cache(repo, lambda cache: cache.memo("last writers", key, blame, _KEPT_BLAMES)) or []


def _words_by_part(edit: Edit) -> dict[str, list[str]]:
    """The identifiers of an edit, by the part that they play in it."""
    changed = [definition for definition in edit.definitions if definition.kind != "test"]
    old, new = set(_WORD.findall(edit.old)), set(_WORD.findall(edit.new))
    added, removed = _words_of(_code(edit.added.values())), _words_of(_code(edit.removed.values()))
    parts = {
        "changed": [one.word for one in changed if one.how != ADDED],
        "broken": [one.word for one in changed if one.how in (REMOVED, SIGNATURE)],
        "defined": [one.word for one in changed if one.how == ADDED],
        "owner": [part for one in changed for part in one.name.split(".")[:-1]],
        "gone": [word for word in removed if word not in new],
        "new": [word for word in added if word not in old],
        "nearby": _words_of(line for hunk in edit.hunks for line in hunk.lines),
    }
    return {part: _spread([*filter(_WORD.fullmatch, dict.fromkeys(parts[part]))], _MOST_WORDS) for part in parts}


def _terms_by_part(edit: Edit, words: dict[str, list[str]]) -> dict[str, list[str]]:
    """The same as terms of the inverted index, with the single words of the changed names and of the changed lines."""
    names = (*words["changed"], *words["defined"], *words["gone"][:9], *words["new"][:9])
    # Comments count here, since they often say what the change is about.
    lines = _spread([*edit.added.values(), *edit.removed.values()], 200)
    counts = Counter(terms(" ".join(line[:_LONGEST_LINE] for line in lines)))
    return {
        **{part: list(map(compound, found)) for part, found in words.items()},
        "module": [compound(_subject_of(edit.path))],
        "topic": sorted(set(terms(" ".join(names)))),
        "terms": [term for term, _ in counts.most_common(2 * _MOST_WORDS)],
    }


def _spells(word: str, text: str) -> bool:
    """Whether `word` stands whole in `text`. Compiling a pattern for each word would take longer than this search."""
    start = text.find(word) if word else -1
    while start >= 0 and re.search(r"\w", text[start - 1 : start] + text[start + len(word) : start + len(word) + 1]):
        start = text.find(word, start + len(word))
    return start >= 0


def _subject_of(path: str) -> str:
    """A file's module name, less what marks it as a test."""
    return kinds.tested_name(module_name(path)).strip("_")


def _nearness(one: str, other: str) -> float:
    """The share of their folders' names that two paths have in common."""
    mine, theirs = (set(path.split("/")[:-1]) - _LAYOUT_FOLDERS for path in (one, other))
    return (len(mine & theirs) + 0.5) / (len(mine | theirs) + 0.5)


def _words_of(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(word for line in lines for word in _WORD.findall(line[:_LONGEST_LINE])))


def _code(lines: Iterable[str]) -> list[str]:
    """Without blank lines and comments. `#define` and `#[test]` are code."""
    stripped = (line.strip()[:_LONGEST_LINE] for line in lines)
    return [line for line in stripped if line and not re.match(r"#(?![a-z\[])|//|/?\*|--", line)]


def _spread(items: list[str], most: int) -> list[str]:
    """At most `most` of them, taken evenly from the first to the last."""
    return items if len(items) <= most else [items[n * len(items) // most] for n in range(most)]
