"""The first look: what the index and the history say of every file, without opening any."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from heapq import nlargest
from itertools import islice

from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog, module_name
from agentpack_git.index.commits import History
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import terms
from agentpack_git.rank.history_scores import HistoryScores
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.query import Query
from agentpack_git.rank.scores import Scores, softmax, tally
from agentpack_git.rank.word_scores import WordScores

_ROUGH = {"body": 2.5, "title": 1.5, "names": 1.2, "defines": 1.0, "file words": 1.5, "similar": 1.4, "named": 1.5}
"""The weights of a rough blend of scores. It only has to find the few files whose companions are worth a look."""
_POOL = {
    40: ("body",),
    30: ("named",),
    20: ("title", "complaint"),
    15: ("names", "defines", "file words", "similar", "frame"),
    12: ("coupled",),
    10: ("module", "scope", "history words", "paired"),
    8: ("bridged", "identifiers", "likelihood", "same subject", "same scope"),
    6: ("name near", "message words", "name part", "file name part"),
    5: ("folder words", "parts"),
}
"""How many of its best files each score adds to the pool of candidates."""
_VAGUE_POOL = 30
"""Where the task's words fit this many files they settle little, and what changed lately is as good a guess."""
_DOUBTED_WEIGHT = 0.4
"""What is left of the scores of a file in doubt, so that a vendored folder does not crowd others out of the pool."""
_MOST_DOUBTED_DEFINERS = 3
"""A name that more files than this define does not single any of them out."""
_FOLLOWING = ("coupled", "paired")
"""The scores that spread from the leading files, and so change when those do."""
_KINDS = (kinds.TEST, kinds.DOCS, kinds.CHANGELOG, kinds.SETTINGS, kinds.DATA)
_ASIDE = re.compile(r"(?i)(?:^|/)(?:examples?|demos?|samples?|scripts|tools|bench(?:marks)?|docs?|site)/")
"""Folders whose code accompanies the product and is not part of it."""
_OTHERWISE_IN_A_REPORT = ("size", "title", "similar", "recent", "aside", "file words")
"""Features that mean something else in a long bug report, and so get a second weight for that case."""


class FirstLook:
    def __init__(self, query: Query, catalog: Catalog, history: History, mentions: list[Mention]) -> None:
        self.query, self.catalog = query, catalog
        words = WordScores(query, catalog)
        self.worth, self.rarity, self.defined = words.worth, words.rarity, words.defined
        self._history = HistoryScores(query, catalog, history, words.worth)
        self.scores = words.scores | self._history.scores | _mentioned(mentions)
        self.exact = _exact_matches(query, catalog, mentions)
        self.doubted = catalog.doubts.keys() - self.exact
        """The files that may be generated, vendored or minified, unless the task means that very file."""
        for scores in self.scores.values():
            for file in self.doubted & scores.keys():
                scores[file] *= _DOUBTED_WEIGHT
        self.companions: dict[int, tuple[int, int]] = {}
        """For a file: a leading file that it changed together with, and how often."""
        self.pairs: dict[int, int] = {}
        """For a file: the leading file whose test, subject or header it is."""
        self._orders: dict[str, list[int]] = {}
        self.scores["bridged"] = self._bridged()
        self._said = set(re.findall(r"\w+", query.said))

    def _bridged(self) -> Scores:
        """Tests and docs speak the words of users, and lead to code that does not."""
        bridged = tally()
        for kind in (kinds.TEST, kinds.DOCS):
            for place, bridge in enumerate(self._best("body", 3, kind)):
                weight = self.scores["body"][bridge] ** 2 / (1 + place)
                together, commits = self._history.together(bridge, 80)
                for file, times in together.items():
                    if self.catalog.kinds[file] == kinds.SOURCE:
                        bridged[file] += weight * times / (commits + 2)
                for file in self._partners(bridge):
                    bridged[file] += weight / 2
        return {file: min(math.sqrt(score), 1.0) for file, score in bridged.items()}

    def follow(self, leads: Mapping[int, float]) -> None:
        """Set the signals that spread from the leading files, given with their weights."""
        self.companions, self.pairs = {}, {}
        coupled, paired = tally(), tally()
        for lead, weight in leads.items():
            together = self._history.together(lead)[0]
            for file, chance in self._history.together_for_the_task(lead).items():
                if file != lead and together[file] > 1:  # One commit in common may be an accident.
                    coupled[file] += weight * chance
                    if together[file] > self.companions.get(file, (0, 0))[1]:
                        self.companions[file] = lead, together[file]
            partners = self._partners(lead)
            for file in partners:
                paired[file] += weight / math.sqrt(len(partners))
                self.pairs.setdefault(file, lead)
        self.scores |= {"coupled": {file: min(math.sqrt(2 * s), 1.0) for file, s in coupled.items()}, "paired": paired}
        for name in _FOLLOWING:
            self._orders.pop(name, None)

    def followers(self) -> list[int]:
        """The files that are most closely tied to the leading ones."""
        return [file for name in _FOLLOWING for file in self._best(name, 6)]

    def _partners(self, lead: int) -> list[int]:
        """A test's subject, a subject's tests, or a C file's header."""
        catalog = self.catalog
        path, name = catalog.paths[lead], module_name(catalog.paths[lead])
        subject = kinds.tested_name(name)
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
        blend = tally()
        for name, weight in _ROUGH.items():
            for file in self._best(name, 100):
                blend[file] += weight * self.scores[name][file]
        for file in blend:
            kind = self.catalog.kinds[file]
            asked = (kind == kinds.TEST and "tests" in self.query.intents) or kind in self.query.intents
            blend[file] -= 0.0 if kind == kinds.SOURCE or asked else 1.5 + self.query.report
        leads = nlargest(count, blend, key=blend.__getitem__)
        return dict(zip(leads, softmax([blend[file] for file in leads]), strict=True))

    def pool(self) -> list[int]:
        """The best files by each score. Source gets places of its own, since tests and docs are wordier."""
        files = {file for count, names in _POOL.items() for name in names for file in self._best(name, count)}
        files.update(self._best("body", 25, kinds.SOURCE), self._best("title", 15, kinds.SOURCE))
        files.update(self._best("complaint", 20, kinds.SOURCE), self._best("marked", 8, kinds.SOURCE))
        if len(files) >= _VAGUE_POOL:
            files.update(self._best("recent", 8))
        return sorted(files)

    def _best(self, signal: str, count: int, kind: str | None = None) -> list[int]:
        if signal not in self._orders:
            scores = self.scores[signal]
            self._orders[signal] = sorted(sorted(scores), key=scores.__getitem__, reverse=True)
        kind_of = self.catalog.kinds
        fitting = (f for f in self._orders[signal] if (kind_of[f] == kind if kind else kind_of[f] not in kinds.LAST))
        return list(islice(fitting, count))

    def features(self, file: int) -> dict[str, float]:
        query, catalog = self.query, self.catalog
        path, kind = catalog.paths[file], catalog.kinds[file]
        row = {name: scores.get(file, 0.0) for name, scores in self.scores.items()}
        name = module_name(path)
        own = _own_terms(name)
        row["name covered"] = sum(min(query.weights.get(term, 0) / 3, 1) for term in own) / max(len(own), 1)
        row["size"] = math.log1p(catalog.lengths[file]) / 10
        row["churn"] = self._history.churn(file)
        row["folder churn"] = math.sqrt(self._history.folders[path.rpartition("/")[0]])
        row["program"] = float(kinds.is_program(path))
        row |= {f"is {name}": float(kind == name) for name in _KINDS}
        for asked, intent in ((kinds.TEST, "tests"), (kinds.DOCS, "docs"), (kinds.SETTINGS, "settings")):
            # A bug report that speaks of tests or a build is still about the code.
            row[f"{asked} asked"] = 1 - query.report / 2 if kind == asked and intent in query.intents else 0.0
        is_test, is_other = kind == kinds.TEST, kind not in (kinds.SOURCE, kinds.TEST)
        changes_code = "change" in query.intents and not query.intents & {"docs", "settings"}
        row["test by habit"] = (1 - query.report) * (self._history.test_habit - 0.5) if is_test else 0.0
        row["test for tidying"] = float(is_test and "tidy" in query.intents and "tests" not in query.intents)
        row["other for a change"] = float(is_other and changes_code)
        row["test for a report"] = query.report if is_test else 0.0
        row["other for a report"] = query.report if is_other else 0.0
        row["aside"] = float(bool(_ASIDE.search(path)))
        is_said = name in self._said and not name.islower()
        row["name said"] = (1.0 if name in query.title else 0.6) if is_said else 0.0
        row["title covers name"] = len(own & query.title_terms) / max(len(own), 1)
        for signal in _OTHERWISE_IN_A_REPORT:
            row[f"{signal} in a report"] = row[signal] * query.report
        row["report"] = query.report
        row["title length"] = min(len(query.title_terms) / 12, 1.0)
        return row


@lru_cache(maxsize=1 << 12)
def _own_terms(module: str) -> frozenset[str]:
    return frozenset(terms(kinds.tested_name(module).replace("_", " ")))


def _mentioned(mentions: list[Mention]) -> dict[str, Scores]:
    named, frame, module, said = (tally() for _ in range(4))
    for mention in mentions:
        scores = module if mention.module else named
        scores[mention.file] = max(scores[mention.file], mention.sure)
        if mention.in_complaint:
            said[mention.file] = max(said[mention.file], mention.sure)
        if mention.depth is not None:
            frame[mention.file] = max(frame[mention.file], mention.sure / (1 + mention.depth / 2))
    return {"named": named, "frame": frame, "module": module, "named in complaint": said}


def _exact_matches(query: Query, catalog: Catalog, mentions: list[Mention]) -> set[int]:
    """The files that the task names, or that define a name in it which only files in doubt define."""
    exact = {mention.file for mention in mentions if mention.sure >= 0.5}
    for entries in catalog.lookup(DEFINES + name for name in query.title_names | query.identifiers).values():
        # A test may define a stand-in of the same name, which does not count.
        definers = {file for file, _ in catalog.counts(entries) if catalog.kinds[file] != kinds.TEST}
        if len(definers) <= _MOST_DOUBTED_DEFINERS and definers <= catalog.doubts.keys():
            exact |= definers
    return exact
