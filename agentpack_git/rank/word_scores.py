"""Where the task's words stand: in the content of files, in the names that they define, and in their paths."""

import math
from collections import defaultdict
from collections.abc import Mapping
from heapq import nlargest
from itertools import islice
from operator import itemgetter
from os.path import commonprefix

from agentpack_git.index.catalog import FILE_NAME, FILE_WORD, FOLDER_WORD, Catalog
from agentpack_git.index.postings import DEFINES, NAME_PART
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.query import FILLER, Query, name_parts
from agentpack_git.rank.scores import Scores, damping, rarity, scaled, tally

_SEARCHED = 80
"""The most terms that are searched for. A long report's others are too common or too light to move the ranking."""
_MANY_FILES, _CONTENDERS = 4000, 1000
"""In a repository of more files than the first number, a common term is counted only in the contenders: so many files
of each kind, those that match the task best. Nearly all files hold such a term, and visiting them all is slow."""
_MESSAGE_TERMS, _IDENTIFIERS = 10, 12
"""The most terms of one message, and the most identifiers of a task, that are looked for together."""
_SMOOTHING = 1000
"""For the title's likelihood, each file is read as if it had this many more terms, drawn from the whole repository."""
_SHORTEST_STEM, _LONGEST_ENDING = 5, 3
"""Two words are forms of each other if they begin with so many letters in common, and differ in at most so many."""
_MOST_FORMS = 3
"""The most forms of one word that are searched for, so that a common stem does not swamp the other words."""


class WordScores:
    """`scores` has a score for each file under the name of each feature that the models know."""

    def __init__(self, query: Query, catalog: Catalog) -> None:
        self._query, self._catalog = query, catalog
        entries = catalog.lookup(query.weights)
        rarities = {term: rarity(catalog.indexed, n) for term in entries if (n := catalog.holders(entries[term]))}
        searched = nlargest(_SEARCHED, sorted(rarities), key=lambda term: query.weights[term] * rarities[term])
        self.rarity = {term: rarities[term] for term in searched}
        self.worth = {term: query.weights[term] * rarities[term] for term in searched}
        """Each searched term's weight in the task times its rarity in the repository, the highest first."""
        self.defined: defaultdict[int, list[str]] = defaultdict(list)
        """For a file: the names in the task that it defines."""
        names = catalog.lookup((*(NAME_PART + term for term in searched), *(DEFINES + name for name in query.names)))
        self._entries = entries | names
        self._counted: dict[str, list[tuple[int, int]]] = {}
        self._damping = [damping(length / catalog.mean_length, 0.7) for length in catalog.lengths]
        self._held = self._among_contenders()
        self.scores = self._in_content() | self._title_in_content() | self._in_definitions() | self._in_paths()
        self.scores |= self._complaint() | {"message words": self._messages(rarities), "parts": self._parts()}

    def _counts(self, term: str) -> list[tuple[int, int]]:
        if term not in self._counted:
            self._counted[term] = self._catalog.counts(self._entries.get(term, ()))
        return self._counted[term]

    def _among_contenders(self) -> dict[str, list[tuple[int, int]]]:
        """For each searched term, the files that hold it and how often. See `_MANY_FILES` for the exception."""
        held = {term: self._counts(term) for term in self.worth}
        common = [term for term in held if len(held[term]) > _CONTENDERS]
        if len(self._catalog.paths) <= _MANY_FILES or not common:
            return held
        body, kind_of = self._bm25(self.worth, held), self._catalog.kinds
        by_kind = defaultdict(list)
        for file in sorted(body, key=body.__getitem__, reverse=True):
            by_kind[kind_of[file]].append(file)
        contenders = {file for files in by_kind.values() for file in files[:_CONTENDERS]}
        return held | {term: [pair for pair in held[term] if pair[0] in contenders] for term in common}

    def _bm25(self, worth: Mapping[str, float], held: Mapping[str, list[tuple[int, int]]]) -> Scores:
        scores = tally()
        for term, value in worth.items():
            for file, count in held[term]:
                scores[file] += value * count / (count + self._damping[file])
        return scores

    def _in_content(self) -> dict[str, Scores]:
        query, catalog = self._query, self._catalog
        title_words = query.title_terms | query.title_names
        in_title = {term: rare for term, rare in self.rarity.items() if term in title_words}
        body = self._bm25(self.worth, self._held)
        rarest, names, identifiers = (tally() for _ in range(3))
        for term, rare in self.rarity.items():
            counts, holders = self._held[term], len(self._counts(term))
            if term in in_title:
                for file, count in counts:
                    rarest[file] += rare * min(count, 3) / holders
            if term in query.identifiers:
                for file, count in counts:
                    identifiers[file] += rare * count / (count + 0.7)
            counts = self._counts(NAME_PART + term)
            weight = query.weights[term] * rarity(catalog.indexed, len(counts))
            for file, count in counts:
                names[file] += weight * count / (count + 0.6 + 0.3 * self._damping[file])
        return {
            "body": scaled(body),
            "title": scaled(self._bm25(in_title, self._held)),
            "names": scaled(names),
            "identifiers": scaled(identifiers),
            "rare words": {file: min(math.sqrt(score) / 3, 1.0) for file, score in rarest.items()},
            "body in kind": self._within_kind(body),
        }

    def _complaint(self) -> dict[str, Scores]:
        """Scores for the task without its examples, and for words that are part of a name: "enum" of `TSEnumMember`."""
        query = self._query
        worth = {term: query.complaint[term] * rare for term, rare in self.rarity.items() if term in query.complaint}
        marked = {term: value for term, value in worth.items() if term in query.marked}
        in_names, in_file_name = tally(), tally()
        for term in worth:
            if times_stressed := sum(term in stressed for stressed in (query.title_terms, query.marked)):
                definers = [file for file, _ in self._counts(NAME_PART + term)]
                named = self._catalog.path_terms.get(FILE_WORD + term, [])
                for scores, files in ((in_names, definers), (in_file_name, named)):
                    for file in files:
                        scores[file] += times_stressed * self.rarity[term] / math.sqrt(len(files))
        return {
            "complaint": self._within_kind(self._bm25(worth, self._held)),
            "marked": self._within_kind(self._bm25(marked, self._held)),
            "name part": {file: min(math.sqrt(score) / 4, 1.0) for file, score in in_names.items()},
            "file name part": {file: min(math.sqrt(score) / 4, 1.0) for file, score in in_file_name.items()},
        }

    def _messages(self, rarities: dict[str, float]) -> Scores:
        """How much of one quoted message a file has. Only opening it tells whether the words stand together."""
        best = tally()
        for message in self._query.messages:
            wanted = [term for term in dict.fromkeys(terms(message)) if term in rarities][:_MESSAGE_TERMS]
            held = tally()
            for term in wanted:
                for file, _ in self._held.get(term, ()):
                    held[file] += rarities[term]
            whole = sum(map(rarities.__getitem__, wanted)) + 3
            for file, score in held.items():
                best[file] = max(best[file], (score / whole) ** 3 / (1 + self._damping[file] / 20))
        return best

    def _parts(self) -> Scores:
        """The files with every word of an identifier, which they may spell otherwise: `PopCk` and `KEY_POP_CK`."""
        found = tally()
        for word, weight in islice(self._query.written.items(), _IDENTIFIERS):
            parts = [term for term in terms(name_parts(word)[-1])[:-1] if term not in FILLER]
            if len(parts) > 1:
                files = set.intersection(*({file for file, _ in self._counts(part)} for part in parts))
                for file in files:
                    found[file] += weight / math.sqrt(len(files))
        return {file: min(math.sqrt(score), 1.0) for file, score in found.items()}

    def _title_in_content(self) -> dict[str, Scores]:
        """Two things that BM25 hides: how dense the title's words are in a file, and what share of them it has."""
        lengths, wanted = self._catalog.lengths, [term for term in self.rarity if term in self._query.title_terms]
        everything, whole = sum(lengths), sum(map(self.rarity.__getitem__, wanted))
        likelihood, share = tally(), tally()
        for term in wanted:
            part = self.rarity[term] / whole
            expected = _SMOOTHING * sum(map(itemgetter(1), self._counts(term))) / everything
            for file, count in self._held[term]:
                likelihood[file] += math.log1p(count / expected)
                share[file] += part
        for file in likelihood:
            likelihood[file] -= len(wanted) * math.log1p(lengths[file] / _SMOOTHING)
        best = max(likelihood.values(), default=0.0)
        return {
            "likelihood": {file: max(0.0, 1 + (score - best) / 10) for file, score in likelihood.items()},
            "title share": share,
        }

    def _within_kind(self, scores: Scores) -> Scores:
        """Each score as a share of the best of its kind, so that wordy tests and docs do not dwarf the source."""
        kind_of = self._catalog.kinds
        best = {kind_of[file]: scores[file] for file in sorted(scores, key=scores.__getitem__)}
        return {file: score / best[kind_of[file]] for file, score in scores.items()}

    def _in_definitions(self) -> dict[str, Scores]:
        anywhere, in_title, as_code = tally(), tally(), tally()
        written = {
            compound(name): weight
            for word, weight in reversed(self._query.written.items())
            for name in name_parts(word)
        }
        for name, sure in sorted(self._query.names.items(), key=lambda item: -item[1]):
            counts = self._counts(DEFINES + name)
            for file, _ in counts:
                anywhere[file] += sure / len(counts) ** 0.7
                in_title[file] += sure / len(counts) ** 0.7 if name in self._query.title_names else 0.0
                as_code[file] += written.get(name, 0.0) / len(counts)
                if sure >= 0.5 and len(counts) <= 8:
                    self.defined[file].append(name)
        return {
            "defines": scaled(anywhere),
            "title defines": {file: min(score / 3, 1.0) for file, score in in_title.items()},
            "defines as written": {file: min(math.sqrt(score / 2), 1.0) for file, score in as_code.items()},
        }

    def _in_paths(self) -> dict[str, Scores]:
        query, index, total = self._query, self._catalog.path_terms, len(self._catalog.paths)
        words, folders, whole, scope, near = (tally() for _ in range(5))
        for term, weight in query.weights.items():
            for prefix, scores in ((FILE_WORD, words), (FOLDER_WORD, folders)):
                files = index.get(prefix + term, [])
                rare = rarity(total, len(files))
                for file in files:
                    scores[file] += weight * rare
                    if term in query.scope:
                        scope[file] += rare * (1.0 if scores is words else 0.6)
            for file in index.get(FILE_NAME + term, ()):
                whole[file] = max(whole[file], min(weight / 4, 1.0))
        # A name is near a word if one holds the other: `cacheprovider.py` for "cache", `auth.py` for "authentication".
        for word in sorted(term for term in query.title_terms if len(term) > 3):
            akin = [own for own in self._catalog.name_words if own != word and (word in own or word.startswith(own))]
            files = sorted({file for own in akin for file in index[FILE_WORD + own]})
            for file in files:
                near[file] += (2 if word in query.scope else 1) * rarity(total, len(files)) / 10
        return {
            "file words": scaled(words),
            "folder words": scaled(folders),
            "scope": scaled(scope),
            "file name": whole,
            "name near": {file: min(score, 1.0) for file, score in near.items()},
        }


def with_known_forms(query: Query, catalog: Catalog) -> Query:
    """For each plain word of the title that no file holds, also search for the forms of it that files do hold.

    This serves languages that the English stemmer misses. Most inflect by a short ending: Rechnung, Rechnungen.
    """
    words = [term for term in dict.fromkeys(terms(query.title)) if term in query.weights and _is_plain(term, query)]
    held = {term for term, entries in catalog.lookup(words).items() if catalog.holders(entries)}
    forms = {form: word for word in words if word not in held for form in _forms(word, catalog)}
    if not forms:
        return query
    weights = {form: query.weights[word] for form, word in forms.items()}
    return query._replace(
        weights=weights | query.weights,
        complaint=weights | query.complaint,
        title_terms=query.title_terms | frozenset(forms),
        spelling={form: query.spelling.get(word, word) for form, word in forms.items()} | query.spelling,
    )


def _is_plain(term: str, query: Query) -> bool:
    """Only an ordinary word has other forms. A name from the code is meant letter for letter."""
    return len(term) >= _SHORTEST_STEM and term.isascii() and term.isalpha() and term not in query.marked


def _forms(word: str, catalog: Catalog) -> list[str]:
    stem = word[: max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM)]
    shared = {term: len(commonprefix([term, word])) for term in catalog.terms_from(stem)}  # noqa: RUF071 - words, not paths
    forms = [term for term in shared if term.isalpha() and len(term) - shared[term] <= _LONGEST_ENDING]
    return sorted(forms, key=lambda term: (-shared[term], term))[:_MOST_FORMS]
