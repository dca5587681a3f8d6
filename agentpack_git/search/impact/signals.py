"""What ties other files to one edit: history, names, shared words and shared code."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from heapq import nlargest

from agentpack_git.index import kinds
from agentpack_git.index.catalog import FILE_WORD, Catalog, module_name
from agentpack_git.index.commits import History
from agentpack_git.index.postings import DEFINES, NAME_PART
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.scores import Scores, rarity, tally
from agentpack_git.search.impact.clues import Clues, places, spells, words_of
from agentpack_git.search.impact.edits import ADDED, REMOVED, SIGNATURE, Edit

Row = dict[str, float]

_OF_ONE_FILE, _RECENT = 120, 300
"""How many commits of each sort are read."""
_COMMON = 400
"""A word in more files than this ties none of them to the edit."""
_POOL = {"together": 10, "folder": 3, "recent": 3, "namesake": 6, "name words": 4, "imported": 8, "uses changed": 6}
_POOL_OF_OTHERS = 3
"""How many files each signal puts forward."""
_IMPORT = re.compile(r"\b(?:import|require|include|use|using|from|mod)\b")


def subject_of(path: str) -> str:
    """A file's module name, less what marks it as a test."""
    return kinds.tested_name(module_name(path)).strip("_")


def is_test(catalog: Catalog, file: int) -> bool:
    """Test code, as against a fixture's data."""
    return catalog.kinds[file] == kinds.TEST and kinds.is_code(catalog.paths[file])


class Ties:
    def __init__(self, edit: Edit, catalog: Catalog, history: History, text_of: Callable[[str], str]) -> None:
        self.path = edit.path
        self.clues = Clues(edit)
        self.through: dict[int, str] = {}
        """For a test, the user of what changed that it is the namesake of."""
        self._edit, self._catalog, self._history, self._text_of = edit, catalog, history, text_of
        self._own = catalog.numbers.get(edit.path, -1)
        self.commits = [history.paths(age) for age in history.touching(edit.path)[:_OF_ONE_FILE]]
        """The files of the latest commits to the edited file."""
        self.together = Counter(path for paths in self.commits for path in paths)
        self._holders: dict[str, list[tuple[int, int]]] = {}
        self._look_up()
        self.signals = self._by_history() | self._by_name() | self._by_words()
        self.signals["through"] = self._through_users()

    def rows(self, wanted: Callable[[int], bool]) -> dict[int, Row]:
        """The features of those `wanted` files that anything speaks for."""
        pool: set[int] = set()
        best = {}
        for name, scores in self.signals.items():
            leading = nlargest(_POOL.get(name, _POOL_OF_OTHERS), filter(wanted, sorted(scores)), key=scores.__getitem__)
            pool.update(leading)
            best[name] = scores[leading[0]] if leading else 0.0
        rows = {}
        for file in sorted(pool):
            row = self._of_edit | self._of_file(file) | self._of_text(file)
            for name, scores in self.signals.items():
                row[name] = math.log1p(score := scores.get(file, 0.0))
                row[f"{name}, of the best"] = score / best[name] if score else 0.0
            rows[file] = row
        return rows

    def held(self, file: int, part: str, prefix: str = "") -> list[str]:
        """The words of one part that the file holds as they are spelled, the rarest first."""
        text = self._text_of(self._catalog.paths[file])
        holders = {word: self._holders[prefix + compound(word)] for word in self.clues.words[part]}
        indexed = (word for word in holders if any(holder == file for holder, _ in holders[word]))
        exact = (word for word in indexed if spells(word, text))
        return sorted(exact, key=lambda word: len(holders[word]))

    def _look_up(self) -> None:
        words = {word for words in self.clues.words.values() for word in words}
        wanted = {prefix + compound(word) for word in (*words, subject_of(self._edit.path)) for prefix in ("", DEFINES)}
        wanted |= {prefix + term for term in self._name_parts for prefix in ("", NAME_PART)}
        found = self._catalog.lookup(wanted)
        for term in wanted:
            holders = self._catalog.counts(found.get(term, ()))
            self._holders[term] = [(file, count) for file, count in holders if file != self._own]

    @cached_property
    def _name_parts(self) -> list[str]:
        words = self.clues.words
        return sorted(
            set(terms(" ".join((*words["changed"], *words["defined"], *words["gone"][:9], *words["new"][:9]))))
        )

    def _holding(self, wanted: Iterable[str]) -> Scores:
        """BM25, with rare terms counting far more."""
        catalog, scores = self._catalog, tally()
        for term in sorted(set(wanted)):
            if len(holders := self._holders[term]) <= _COMMON:
                worth = (rarity(catalog.indexed, len(holders)) / rarity(catalog.indexed, 0)) ** 2 * 3
                for file, count in holders:
                    scores[file] += worth * count / (count + 0.5 + 0.5 * catalog.lengths[file] / catalog.mean_length)
        return scores

    def _by_words(self) -> dict[str, Scores]:
        words = {part: list(map(compound, words)) for part, words in self.clues.words.items()}
        found = {f"uses {part}": self._holding(words[part]) for part in words}
        for part in ("changed", "broken", "gone", "new", "swapped", "owner"):
            found[f"defines {part}"] = self._holding(DEFINES + word for word in words[part])
        found["uses module"] = self._holding([compound(subject_of(self._edit.path))])
        found["uses parts"] = self._holding(self._name_parts)
        found["names parts"] = self._holding(NAME_PART + term for term in self._name_parts)
        found["should define"] = self._where_missing_names_belong()
        return found

    @cached_property
    def missing(self) -> list[str]:
        """Names that the edit begins to use, and that neither it nor any other file has."""
        code = "\n".join(self.clues.added)
        unknown = (word for word in self.clues.words["new"] if not self._holders[compound(word)])
        return [
            word
            for word in unknown
            if word not in self.clues.words["defined"]
            and re.search(rf"(?m)(?:\.|::|->|import .*){word}\b|\b{word}\(|^{word},?$", code)
            and not re.search(rf"\b{word} ?(?::?=(?!=)|:)", code)
        ]

    def _where_missing_names_belong(self) -> Scores:
        """The files that are named, or define what is named, beside a missing name."""
        scores = tally()
        for word in self.missing[:10]:
            beside = words_of(line for line in self.clues.added if word in line)
            importing = re.findall(
                rf"([\w.]+) import \([^()]*\b{word}\b|\b{word}\b[^{{}}]*}} from (\S+)", self._imports
            )
            for name in beside + words_of(map("".join, importing))[-1:]:
                files = self._catalog.named(name) or [f for f, _ in self._holders.get(DEFINES + compound(name), ())]
                for file in files:
                    scores[file] += 1 / len(files)
        return scores

    @cached_property
    def _imports(self) -> str:
        return self._edit.new[:4000]

    def _by_name(self) -> dict[str, Scores]:
        catalog, path = self._catalog, self._edit.path
        subject = subject_of(path)
        spellings = (subject, f"test{subject}", f"{subject}test", f"{subject}spec", f"unittest{subject}")
        namesakes = {file for spelling in spellings for file in catalog.named(spelling)} if subject else set()
        name_words, named_after = tally(), tally()
        own_terms = terms(f"{subject} {path.rpartition('/')[0].rpartition('/')[2]}")
        for scores, wanted in ((name_words, own_terms), (named_after, self._name_parts)):
            for term in sorted(set(wanted)):
                files = catalog.path_terms.get(FILE_WORD + term, ())
                for file in files if len(files) <= _COMMON else ():
                    scores[file] += rarity(len(catalog.paths), len(files)) / 5
        imported = tally()
        touched = "\n".join((*self.clues.added, *self.clues.removed))
        for written in self._edit.outline.imports:
            parts = [part for part in re.split(r"[./:\\]+", written) if part not in ("", "js", "ts", "h", "hpp")]
            for file in (files := catalog.named(parts[-1]) if parts else []):
                imported[file] += (3 if parts[-1] in touched else 1) / len(files)
        return {
            "namesake": {file: 1 + 2 * _nearness(path, catalog.paths[file]) for file in namesakes},
            "name words": name_words,
            "named after": named_after,
            "imported": imported,
        }

    def _through_users(self) -> Scores:
        """The namesakes of the source files that use what changed."""
        catalog, scores = self._catalog, tally()
        users = self.signals["uses changed"]
        sources = (file for file in sorted(users) if catalog.kinds[file] == kinds.SOURCE)
        for user in nlargest(8, sources, key=users.__getitem__):
            name = module_name(catalog.paths[user])
            for file in {file for spelling in (name, f"test{name}", f"{name}test") for file in catalog.named(spelling)}:
                if is_test(catalog, file):
                    scores[file] += users[user]
                    self.through.setdefault(file, catalog.paths[user].rpartition("/")[2])
        return scores

    def _by_history(self) -> dict[str, Scores]:
        history, numbers = self._history, self._catalog.numbers
        ages = history.touching(self._edit.path)[:_OF_ONE_FILE]
        # A subject that names what changed now was probably a change to the same code.
        alike = {age: len(shared) for age, shared, _ in history.saying(set(self._name_parts))}
        together, lately, same_topic = tally(), tally(), tally()
        weights = [1 / (1 + place / 15) / (1 + age / 1500) for place, age in enumerate(ages)]
        for place, (age, paths) in enumerate(zip(ages, self.commits, strict=True)):
            for path in paths:
                together[numbers.get(path, -1)] += 3 * weights[place] * min(1, 6 / len(paths)) / (sum(weights) + 0.7)
                lately[numbers.get(path, -1)] += 0.6**place / (1 + age / 50)
                if age in alike:
                    same_topic[numbers.get(path, -1)] += weights[place] * alike[age] ** 2 / len(paths)
        recent, folder = tally(), tally()
        home = self._edit.path.rpartition("/")[0]
        for age in range(min(len(history), _RECENT)):
            paths = history.paths(age)
            is_near = any(path.rpartition("/")[0] == home for path in paths)
            for path in paths:
                recent[numbers.get(path, -1)] += 3 / (3 + age)
                if is_near:
                    folder[numbers.get(path, -1)] += 1 / len(paths)
        # A file that changes all the time meets any other.
        mutual = {
            numbers[path]: 5 * count / (history.changes[path] + len(self.commits) - count + 2)
            for path, count in self.together.items()
            if path in numbers
        }
        found = {"together": together, "lately": lately, "topic": same_topic, "recent": recent, "folder": folder}
        for scores in found.values():
            scores.pop(-1, None)
        return {**found, "mutual": mutual}

    @cached_property
    def _of_edit(self) -> Row:
        edit, clues = self._edit, self.clues
        hows = Counter(definition.how for definition in edit.definitions)
        sources = [sum(kinds.by_path(path) == kinds.SOURCE for path in paths) for paths in self.commits[:30]]
        return {
            "constant": 1.0,
            "added lines": math.log1p(len(clues.added)) / 4,
            "removed lines": math.log1p(len(clues.removed)) / 4,
            "hunks": math.log1p(len(edit.hunks)) / 2,
            "only comments": float(not clues.added and not clues.removed),
            "missing names": math.log1p(len(self.missing)),
            "own commits": math.log1p(len(self.commits)) / 4,
            "seldom alone": (sum(count > 1 for count in sources) + 0.5) / (len(sources) + 1),
            **{f"{how} definitions": math.log1p(hows[how]) for how in (ADDED, REMOVED, SIGNATURE)},
        }

    def _of_file(self, file: int) -> Row:
        catalog, own = self._catalog, self._edit.path
        path, kind = catalog.paths[file], catalog.kinds[file]
        changes, together = self._history.changes.get(path, 0), self.together[path]
        mine, theirs = set(terms(subject_of(own))), set(terms(subject_of(path)))
        return {
            "times together": math.log1p(together) / 2,
            "follows": together / (len(self.commits) + 1),
            "leads": min(together / (changes + 1), 1.0),
            "churn": math.log1p(1000 * changes / (len(self._history) + 100)) / 5,
            "size": math.log1p(catalog.lengths[file]) / 10,
            "near": _nearness(own, path),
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
            row[f"spells {part}"] = sum(1 / len(self._holders[compound(word)]) for word in held) ** 0.5
        row["imports it"] = float(self.imports_it(file))
        row["imports and spells broken"] = row["imports it"] * row["spells broken"]
        return row

    def imports_it(self, file: int) -> bool:
        text = self._text_of(self._catalog.paths[file])[:8000]
        starts = places(module_name(self._edit.path), text)
        return any(_IMPORT.search(text, text.rfind("\n", 0, start) + 1, start) for start in starts)


def _nearness(one: str, other: str) -> float:
    """The share of their folders' names that two paths have in common."""
    layout = {"src", "lib", "main", "test", "tests", "testing", "spec", "__tests__"}
    mine, theirs = (set(path.split("/")[:-1]) - layout for path in (one, other))
    return (len(mine & theirs) + 0.5) / (len(mine | theirs) + 0.5)
