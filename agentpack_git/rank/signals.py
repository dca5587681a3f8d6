"""The first look: what the index and the history say of every file, without opening any."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import nlargest

from agentpack_git.index import kinds
from agentpack_git.index.catalog import FILE_NAME, FILE_WORD, FOLDER_WORD, Catalog, module_name
from agentpack_git.index.commits import History
from agentpack_git.index.postings import DEFINES, NAME_PART
from agentpack_git.index.terms import terms
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.query import FILLER, Query

Scores = dict[int, float]

_SEARCHED = 80
"""Terms. A long report's others are too common or too light to move the ranking."""
# A rough blend that only has to find the few files whose companions are worth a look.
_ROUGH = {"body": 2.5, "title": 1.5, "names": 1.2, "defines": 1.0, "file words": 1.5, "similar": 1.4, "named": 1.5}
_POOL = {"body": 40, "title": 20, "names": 15, "defines": 15, "file words": 15, "similar": 15, "named": 30}
_POOL |= {
    "frame": 15,
    "module": 10,
    "scope": 10,
    "folder words": 5,
    "name near": 6,
    "coupled": 12,
    "bridged": 8,
    "history words": 10,
    "paired": 10,
}
_KINDS = (kinds.TEST, kinds.DOCS, kinds.CHANGELOG, kinds.SETTINGS, kinds.DATA)
_TEST_AFFIX = re.compile(r"^(?:unit)?tests?_?|_?(?:[tT]ests?|[sS]pec|IT)$")
_EXAMPLES = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|playground|docs?|bench\w*|scripts|templates?[^/]*)/")


def rarity(total: int, holders: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def scaled(scores: Mapping[int, float]) -> Scores:
    best = max(scores.values(), default=0.0)
    return {file: score / best for file, score in scores.items()} if best > 0 else {}


class Signals:
    def __init__(self, query: Query, catalog: Catalog, history: History, mentions: list[Mention]) -> None:
        self.query, self.catalog, self.history = query, catalog, history
        self.scores: dict[str, Scores] = {}
        self.worth: dict[str, float] = {}
        """Each searched term's weight in the task times its rarity in the repository."""
        self.rarity: dict[str, float] = {}
        self.defined: defaultdict[int, list[str]] = defaultdict(list)
        self.companions: dict[int, tuple[int, int]] = {}
        """For a file: a leading file that it changed together with, and how often."""
        self.pairs: dict[int, int] = {}
        self._kind_shares: dict[str, float] = {}
        self._match_content()
        self._match_paths()
        self._match_mentions(mentions)
        self._match_history()
        self._match_bridges()

    def _match_content(self) -> None:
        query, catalog = self.query, self.catalog
        packed = catalog.lookup(query.weights)
        rarities = {term: rarity(catalog.indexed, n) for term in packed if (n := catalog.holders(packed[term]))}
        searched = nlargest(_SEARCHED, sorted(rarities), key=lambda term: query.weights[term] * rarities[term])
        self.rarity = {term: rarities[term] for term in searched}
        self.worth = {term: query.weights[term] * rarities[term] for term in searched}
        named = catalog.lookup((*(NAME_PART + term for term in searched), *(DEFINES + name for name in query.names)))
        found = {term: catalog.counts(entries) for term, entries in (named | {t: packed[t] for t in searched}).items()}

        damping = [1.2 * (0.3 + 0.7 * length / catalog.mean_length) for length in catalog.lengths]
        body, title, cover, names, defines, title_defines = (defaultdict[int, float](float) for _ in range(6))
        rarest = defaultdict[int, float](float)
        for term, worth in self.worth.items():
            for file, count in found[term]:
                body[file] += worth * count / (count + damping[file])
            if term in query.title_terms or term in query.title_names:
                rare = self.rarity[term]
                for file, count in found[term]:
                    title[file] += rare * count / (count + damping[file])
                    cover[file] += rare
                    rarest[file] += rare * min(count, 3) / len(found[term])
            entries = found.get(NAME_PART + term, [])
            weight = query.weights[term] * rarity(catalog.indexed, len(entries))
            for file, count in entries:
                names[file] += weight * count / (count + 0.6 + 0.3 * damping[file])
        for name, sure in sorted(query.names.items(), key=lambda item: -item[1]):
            entries = found.get(DEFINES + name, [])
            for file, _ in entries:
                defines[file] += sure / len(entries) ** 0.7
                title_defines[file] += (name in query.title_names) * sure / len(entries) ** 0.7
                if sure >= 0.5 and len(entries) <= 8:
                    self.defined[file].append(name)
        self.scores |= {"body": scaled(body), "title": scaled(title), "title cover": scaled(cover)}
        self.scores |= {"names": scaled(names), "defines": scaled(defines)}
        self.scores["rare words"] = {file: min(math.sqrt(score) / 3, 1.0) for file, score in rarest.items()}
        self.scores |= {f"{name} in kind": self._within_kind(self.scores[name]) for name in ("body", "title")}
        self.scores["title defines"] = {file: min(score / 3, 1.0) for file, score in title_defines.items()}

    def _within_kind(self, scores: Scores) -> Scores:
        """Scaled to the best file of the same kind, as the best test or page is not the best source's rival."""
        kind_of, best = self.catalog.kinds, defaultdict[str, float](float)
        for file, score in scores.items():
            best[kind_of[file]] = max(best[kind_of[file]], score)
        return {file: score / best[kind_of[file]] for file, score in scores.items()}

    def _match_paths(self) -> None:
        query, index, total = self.query, self.catalog.path_terms, len(self.catalog.paths)
        words, folders, whole, scope = (defaultdict[int, float](float) for _ in range(4))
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
        self.scores |= {"file words": scaled(words), "folder words": scaled(folders), "scope": scaled(scope)}
        self.scores["file name"] = whole
        # `cacheprovider.py` holds "cache", and `auth.py` begins "authentication".
        near = defaultdict[int, float](float)
        for word in sorted(term for term in query.title_terms if len(term) > 3):
            akin = [own for own in self.catalog.name_words if own != word and (word in own or word.startswith(own))]
            files = sorted({file for own in akin for file in index[FILE_WORD + own]})
            for file in files:
                near[file] += (1 + (word in query.scope)) * rarity(total, len(files)) / 10
        self.scores["name near"] = {file: min(score, 1.0) for file, score in near.items()}

    def _match_mentions(self, mentions: list[Mention]) -> None:
        named, frame, module = (defaultdict[int, float](float) for _ in range(3))
        for mention in mentions:
            scores = module if mention.module else named
            scores[mention.file] = max(scores[mention.file], mention.sure)
            if mention.depth is not None:
                frame[mention.file] = max(frame[mention.file], mention.sure / (1 + mention.depth / 2))
        self.scores |= {"named": named, "frame": frame, "module": module}

    def _match_history(self) -> None:
        query, history, numbers = self.query, self.history, self.catalog.numbers
        heavy = nlargest(25, self.worth, key=self.worth.__getitem__)
        weights = {term: 0.3 * min(query.weights[term], 2) for term in heavy}
        weights |= {term: 0.3 if term in FILLER else 1.0 for term in terms(query.title)}
        matches = history.saying(set(weights))
        holders: defaultdict[str, int] = defaultdict(int)
        for _, shared, _ in matches:
            for term in shared:
                holders[term] += 1
        worth = {term: weights[term] * rarity(len(history), count) for term, count in holders.items()}
        likeness = {
            age: math.fsum(worth[term] for term in shared) / (0.6 + length / 16) / (1 + age / 3000)
            for age, shared, length in matches
            if not FILLER.issuperset(shared)
        }
        similar, shares = defaultdict[int, float](float), defaultdict[str, float](float)
        for age in nlargest(60, likeness, key=likeness.__getitem__):
            paths = history.paths(age)
            for file in (numbers[path] for path in paths if path in numbers):
                similar[file] += likeness[age] ** 2 / math.sqrt(len(paths))
                shares[self.catalog.kinds[file]] += likeness[age] ** 2 / len(paths)
        self._kind_shares = {kind: share / sum(shares.values()) for kind, share in shares.items()}
        self.scores["similar"] = {file: math.sqrt(score) for file, score in scaled(similar).items()}

        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for age, shared, _ in matches:
            for term in shared - FILLER:
                if holders[term] < 400:
                    counts[term].update(history.paths(age))
        linked = defaultdict[int, float](float)
        for term in sorted(counts):
            for path, count in counts[term].items():
                if path in numbers:
                    linked[numbers[path]] += worth[term] * count / (count + 1 + history.changes[path] / 30)
        self.scores["history words"] = scaled(linked)

        recent, habits = defaultdict[int, float](float), Counter[str]()
        for age in range(min(len(history), 300)):
            files = [numbers[path] for path in history.paths(age) if path in numbers]
            for file in files:
                recent[file] += 1 / (2 + age) / math.sqrt(len(files))
            if kinds.SOURCE in (touched := {self.catalog.kinds[file] for file in files}):
                habits.update(touched)
        self.scores["recent"] = {file: min(math.sqrt(2 * score), 1.0) for file, score in recent.items()}
        self._test_habit = (habits[kinds.TEST] + 2) / (habits[kinds.SOURCE] + 5)

    def _match_bridges(self) -> None:
        """Tests and docs speak the words of users, and lead to code that does not."""
        catalog, history, numbers = self.catalog, self.history, self.catalog.numbers
        bridged = defaultdict[int, float](float)
        for kind in (kinds.TEST, kinds.DOCS):
            for place, bridge in enumerate(self._best("body", 3, kind)):
                weight, ages = (
                    self.scores["body"][bridge] ** 2 / (1 + place),
                    history.touching(catalog.paths[bridge])[:80],
                )
                for path, count in Counter(path for age in ages for path in history.paths(age)).items():
                    if path in numbers and catalog.kinds[numbers[path]] == kinds.SOURCE:
                        bridged[numbers[path]] += weight * count / (len(ages) + 2)
                for file in self._partners(bridge):
                    bridged[file] += weight / 2
        self.scores["bridged"] = {file: min(math.sqrt(score), 1.0) for file, score in bridged.items()}

    def follow(self, leads: Mapping[int, float]) -> None:
        """Add the signals that spread from the leading files, given with weights that sum to 1."""
        catalog, history, numbers = self.catalog, self.history, self.catalog.numbers
        self.companions, self.pairs = {}, {}
        coupled, paired = defaultdict[int, float](float), defaultdict[int, float](float)
        for lead, weight in leads.items():
            ages = history.touching(catalog.paths[lead])[:150]
            together: defaultdict[int, list[float]] = defaultdict(list)
            for age in ages:
                paths = history.paths(age)
                for file in (numbers[path] for path in paths if path in numbers):
                    together[file].append(min(1.0, 4 / len(paths)))
            for file, shares in together.items():
                if file != lead and len(shares) > 1:
                    coupled[file] += weight * sum(shares) / (len(ages) + 2)
                    if len(shares) > self.companions.get(file, (0, 0))[1]:
                        self.companions[file] = lead, len(shares)
            partners = self._partners(lead)
            for file in partners:
                paired[file] += weight / math.sqrt(len(partners))
                self.pairs.setdefault(file, lead)
        self.scores |= {"coupled": {file: min(math.sqrt(2 * s), 1.0) for file, s in coupled.items()}, "paired": paired}

    def _partners(self, lead: int) -> list[int]:
        """A test's subject, a subject's tests, or a C file's header."""
        catalog = self.catalog
        path, name = catalog.paths[lead], module_name(catalog.paths[lead])
        subject = _TEST_AFFIX.sub("", name)
        spellings = (subject, f"test{subject}", f"{subject}test", f"{subject}spec", f"unittest{subject}")
        files = {file for spelling in spellings for file in catalog.named(spelling) if file != lead}
        near = {
            file: len(set(path.split("/")[:-1]) & set(catalog.paths[file].split("/")[:-1]))
            for file in sorted(files)
            if kinds.is_code(catalog.paths[file])
            and (
                {catalog.kinds[file], catalog.kinds[lead]} == {kinds.SOURCE, kinds.TEST}
                or catalog.paths[file].rpartition(".")[0] == path.rpartition(".")[0]
            )
        }
        closest = max(near.values(), default=0)
        return [file for file in near if near[file] == closest][:6] if subject else []

    def rough_leads(self, count: int = 6) -> Scores:
        blend: defaultdict[int, float] = defaultdict(float)
        for name, weight in _ROUGH.items():
            for file in self._best(name, 100):
                blend[file] += weight * self.scores[name][file]
        for file in blend:
            kind = self.catalog.kinds[file]
            asked = (kind == kinds.TEST and "tests" in self.query.intents) or kind in self.query.intents
            blend[file] -= 0.0 if kind == kinds.SOURCE or asked else 1.5 + self.query.report
        odds = {file: math.exp(blend[file]) for file in nlargest(count, blend, key=blend.__getitem__)}
        return {file: value / sum(odds.values()) for file, value in odds.items()}

    def pool(self) -> list[int]:
        """The files that anything speaks for. Source gets places of its own, since tests and docs are wordier."""
        files = {file for name, count in _POOL.items() for file in self._best(name, count)}
        files.update(self._best("body", 25, kinds.SOURCE), self._best("title", 15, kinds.SOURCE))
        return sorted(files)

    def _best(self, signal: str, count: int, kind: str | None = None) -> list[int]:
        scores, kind_of = self.scores[signal], self.catalog.kinds
        if kind:
            files = [file for file in scores if kind_of[file] == kind]
        else:
            files = [file for file in scores if kind_of[file] not in kinds.LAST]
        return nlargest(count, sorted(files), key=scores.__getitem__)

    def features(self, file: int) -> dict[str, float]:
        query, catalog = self.query, self.catalog
        path, kind = catalog.paths[file], catalog.kinds[file]
        row = {name: scores.get(file, 0.0) for name, scores in self.scores.items()}
        own = set(terms(_TEST_AFFIX.sub("", module_name(path)).replace("_", " ")))
        row["name covered"] = sum(min(query.weights.get(term, 0) / 3, 1) for term in own) / max(len(own), 1)
        row["size"] = math.log1p(catalog.lengths[file]) / 10
        row["churn"] = math.log1p(1000 * self.history.changes.get(path, 0) / (len(self.history) + 100)) / 5
        row["usual kind"] = self._kind_shares.get(kind, 0.0)
        row["example"] = float(kind == kinds.SOURCE and bool(_EXAMPLES.search(path)))
        row["fixture"] = float(kind == kinds.TEST and kinds.by_path(path.rpartition("/")[2]) != kinds.TEST)
        row |= {f"is {name}": float(kind == name) for name in _KINDS}
        for name, intent in ((kinds.TEST, "tests"), (kinds.DOCS, "docs"), (kinds.SETTINGS, "settings")):
            # A bug report that speaks of tests or a build is still about the code.
            asked = (kind == name) * (1 - query.report / 2)
            row[f"{name} asked"] = asked * (intent in query.intents)
            row[f"{name} asked first"] = asked * (f"{intent} first" in query.intents)
        row["test for a change"] = (kind == kinds.TEST) * (1 - query.report) * bool(query.intents & {"fix", "feature"})
        row["test by habit"] = (kind == kinds.TEST) * (1 - query.report) * (self._test_habit - 0.5)
        row["test for tidying"] = (kind == kinds.TEST) * ("tidy" in query.intents) * ("tests" not in query.intents)
        row["other for a change"] = (kind not in (kinds.SOURCE, kinds.TEST)) * bool(
            query.intents & {"fix first", "feature first"} and not query.intents & {"docs", "settings"}
        )
        row["test for a report"] = (kind == kinds.TEST) * query.report
        row["other for a report"] = (kind not in (kinds.SOURCE, kinds.TEST)) * query.report
        row["report"] = query.report
        return row
