"""Where the task's words stand: in the content of files, in the names that they define, and in their paths."""

import math
import re
from collections import defaultdict
from heapq import nlargest
from itertools import islice
from operator import itemgetter

from agentpack_git.index.catalog import FILE_NAME, FILE_WORD, FOLDER_WORD, Catalog
from agentpack_git.index.postings import DEFINES, NAME_PART
from agentpack_git.index.terms import compound, terms
from agentpack_git.rank.query import FILLER, Query
from agentpack_git.rank.scores import Scores, rarity, scaled, tally

_SEARCHED = 80
"""Terms. A long report's others are too common or too light to move the ranking."""
_MANY_FILES, _CONTENDERS = 4000, 1000
"""Among many files, a common term is counted only in the contenders: those of each kind that match the task best."""
_MESSAGE_TERMS, _IDENTIFIERS = 10, 12
_SMOOTHING = 1000
"""Terms of the whole repository that are mixed into each file, for the title's likelihood."""


class Words:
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
        self._damping = [1.2 * (0.3 + 0.7 * length / catalog.mean_length) for length in catalog.lengths]
        self._held = self._among_contenders()
        self.scores = self._in_content() | self._title_in_content() | self._in_definitions() | self._in_paths()
        self.scores |= self._complaint() | {"message words": self._messages(rarities), "parts": self._parts()}

    def _counts(self, term: str) -> list[tuple[int, int]]:
        if term not in self._counted:
            self._counted[term] = self._catalog.counts(self._entries.get(term, ()))
        return self._counted[term]

    def _among_contenders(self) -> dict[str, list[tuple[int, int]]]:
        """The counts of each searched term. In a large repository, nearly all files hold the common ones."""
        held = {term: self._counts(term) for term in self.worth}
        common = [term for term in held if len(held[term]) > _CONTENDERS]
        if len(self._catalog.paths) <= _MANY_FILES or not common:
            return held
        body, kind_of = self._body(held), self._catalog.kinds
        by_kind = defaultdict(list)
        for file in sorted(body, key=body.__getitem__, reverse=True):
            by_kind[kind_of[file]].append(file)
        contenders = {file for files in by_kind.values() for file in files[:_CONTENDERS]}
        return held | {term: [pair for pair in held[term] if pair[0] in contenders] for term in common}

    def _body(self, held: dict[str, list[tuple[int, int]]]) -> Scores:
        """BM25."""
        body, damping = tally(), self._damping
        for term, worth in self.worth.items():
            for file, count in held[term]:
                body[file] += worth * count / (count + damping[file])
        return body

    def _in_content(self) -> dict[str, Scores]:
        query, catalog = self._query, self._catalog
        damping = self._damping
        body = self._body(self._held)
        title, rarest, names, identifiers = (tally() for _ in range(4))
        for term, rare in self.rarity.items():
            counts, holders = self._held[term], len(self._counts(term))
            if term in query.title_terms or term in query.title_names:
                for file, count in counts:
                    title[file] += rare * count / (count + damping[file])
                    rarest[file] += rare * (count if count < 3 else 3) / holders
            if term in query.identifiers:
                for file, count in counts:
                    identifiers[file] += rare * count / (count + 0.7)
            counts = self._counts(NAME_PART + term)
            weight = query.weights[term] * rarity(catalog.indexed, len(counts))
            for file, count in counts:
                names[file] += weight * count / (count + 0.6 + 0.3 * damping[file])
        return {
            "body": scaled(body),
            "title": scaled(title),
            "names": scaled(names),
            "identifiers": scaled(identifiers),
            "rare words": {file: min(math.sqrt(score) / 3, 1.0) for file, score in rarest.items()},
            "body in kind": self._within_kind(body),
        }

    def _complaint(self) -> dict[str, Scores]:
        """The same without the examples, and for the words that may be parts of a name: "enum" of `TSEnumMember`."""
        query, catalog, damping = self._query, self._catalog, self._damping
        content, marked, in_names, in_file_name = (tally() for _ in range(4))
        for term, rare in self.rarity.items():
            if (weight := query.complaint.get(term)) is None:
                continue
            for file, count in self._held[term]:
                content[file] += weight * rare * count / (count + damping[file])
            if term in query.marked:
                for file, count in self._held[term]:
                    marked[file] += weight * rare * count / (count + damping[file])
            if telling := (term in query.title_terms) + (term in query.marked):
                definers = self._counts(NAME_PART + term)
                for file, _ in definers:
                    in_names[file] += telling * rare / math.sqrt(len(definers))
                named = catalog.path_terms.get(FILE_WORD + term, ())
                for file in named:
                    in_file_name[file] += telling * rare / math.sqrt(len(named))
        return {
            "complaint": self._within_kind(content),
            "marked": self._within_kind(marked),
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
            parts = [term for term in terms(re.split(r"[.:#]", word)[-1])[:-1] if term not in FILLER]
            if len(parts) > 1:
                files = set.intersection(*({file for file, _ in self._counts(part)} for part in parts))
                for file in files:
                    found[file] += weight / math.sqrt(len(files))
        return {file: min(math.sqrt(score), 1.0) for file, score in found.items()}

    def _title_in_content(self) -> dict[str, Scores]:
        """Measures that BM25 flattens: how dense the title's words are in a file, and how much of them it has."""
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
        """Scaled to the best file of the same kind, as the best test or page is not the best source's rival."""
        kind_of = self._catalog.kinds
        best = {kind_of[file]: scores[file] for file in sorted(scores, key=scores.__getitem__)}
        return {file: score / best[kind_of[file]] for file, score in scores.items()}

    def _in_definitions(self) -> dict[str, Scores]:
        anywhere, in_title, as_code = tally(), tally(), tally()
        written = {
            compound(name): weight
            for word, weight in reversed(self._query.written.items())
            for name in re.split(r"[.:#]+", word)
        }
        for name, sure in sorted(self._query.names.items(), key=lambda item: -item[1]):
            counts = self._counts(DEFINES + name)
            for file, _ in counts:
                anywhere[file] += sure / len(counts) ** 0.7
                in_title[file] += (name in self._query.title_names) * sure / len(counts) ** 0.7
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
        # `cacheprovider.py` holds "cache", and `auth.py` begins "authentication".
        for word in sorted(term for term in query.title_terms if len(term) > 3):
            akin = [own for own in self._catalog.name_words if own != word and (word in own or word.startswith(own))]
            files = sorted({file for own in akin for file in index[FILE_WORD + own]})
            for file in files:
                near[file] += (1 + (word in query.scope)) * rarity(total, len(files)) / 10
        return {
            "file words": scaled(words),
            "folder words": scaled(folders),
            "scope": scaled(scope),
            "file name": whole,
            "name near": {file: min(score, 1.0) for file, score in near.items()},
        }
