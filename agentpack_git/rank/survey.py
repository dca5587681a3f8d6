"""The two looks at a repository, which give each likely file its chance by the fitted models."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from heapq import nlargest

from agentpack_git.code import source
from agentpack_git.git import worktree
from agentpack_git.index import commits, kinds
from agentpack_git.index.cache import Cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus
from agentpack_git.progress import Progress, silent
from agentpack_git.rank import doubts, links, mentions
from agentpack_git.rank.inflections import with_known_forms
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.model import models
from agentpack_git.rank.query import Query
from agentpack_git.rank.reading import Reading
from agentpack_git.rank.scores import Scores
from agentpack_git.rank.signals import Signals

OPENED = 16
"""Files that get a second look. Parsing is the dear part of a pack."""
WEIGHED = 30
"""Files that the second model orders, opened or not."""

_LINGUIST = {"linguist-generated": kinds.GENERATED, "linguist-vendored": kinds.VENDORED}


class Survey:
    """The steps of one ranking. The fitting script walks the same ones."""

    def __init__(self, cache: Cache, corpus: Corpus, query: Query, progress: Progress = silent) -> None:
        self._cache = cache
        self.catalog = Catalog(cache, corpus, progress)
        query = with_known_forms(query, self.catalog)
        found = mentions.find(query, self.catalog)
        self.mentions: defaultdict[int, list[Mention]] = defaultdict(list)
        for mention in found:
            self.mentions[mention.file].append(mention)
        self.signals = Signals(query, self.catalog, commits.load(cache, corpus.repo, corpus.head, progress), found)
        self.readings: dict[int, Reading] = {}

    def chances(self, seeds: Sequence[int] = ()) -> Scores:
        pool = self.pool(seeds)
        first = dict(zip(pool, models()["pool"].shares(list(pool.values())), strict=True))
        closer = self.closer_features(first)
        held = sum(first.get(file, 0.0) for file in closer)
        shares = models()["files"].shares(list(closer.values()))
        odds = first | {file: held * share for file, share in zip(closer, shares, strict=True)}
        return odds | {file: odds[file] * doubts.ODDS for file in self.signals.doubted & odds.keys()}

    def pool(self, seeds: Sequence[int] = ()) -> dict[int, dict[str, float]]:
        """The features of every candidate. `seeds` lead whatever the task's words say."""
        signals, leads = self.signals, self.signals.rough_leads()
        if seeds:
            leads = {file: leads.get(file, 0.0) * 0.6 + (file in seeds) * 0.4 / len(seeds) for file in (*leads, *seeds)}
        signals.follow(leads)
        pool = signals.pool()
        self._apply_attributes(pool)
        return {file: signals.features(file) for file in pool if self.catalog.kinds[file] not in kinds.LAST}

    def open(self, files: Sequence[int]) -> None:
        paths = {self.catalog.paths[file]: file for file in files if file not in self.readings}
        for path, opened in source.load(self._cache, self.catalog.corpus, list(paths)).items():
            self.readings[paths[path]] = Reading(opened, self.signals, self.mentions.get(paths[path], ()))

    def closer_features(self, first: Scores) -> dict[int, dict[str, float]]:
        """The features of the leading files and of those they lead to. `first` is the pool model's verdict."""
        leading = nlargest(WEIGHED, first, key=first.__getitem__)
        leads = {file: first[file] for file in leading[:5]}
        self.signals.follow(leads)
        self.open(leading[:OPENED])
        readings = {file: self.readings[file] for file in leading[:OPENED] if file in self.readings}
        called = self.signals.scores["callee"] = links.callees(readings, leads, self.catalog)
        callers = self.signals.scores["caller"] = links.callers_of_messages(readings, self.catalog)
        further = self.signals.followers()
        for scores in (called, callers):
            further += nlargest(4, scores, key=scores.__getitem__)
        columns = links.file_features(readings, leads) | {"lead": leads}
        columns |= links.neighbours({*leading, *further}, readings, leads, self.catalog)
        self._apply_attributes([file for file in further if file not in first])
        return {
            file: self.signals.features(file)
            | {name: column.get(file, 0.0) for name, column in columns.items()}
            | {"first look": max(1 + math.log(first.get(file, 0.0) + 1e-9) / 8, 0.0)}
            for file in dict.fromkeys((*leading, *further))
            if self.catalog.kinds[file] not in kinds.LAST
        }

    def chunk_features(self, file: int, numbers: Iterable[int]) -> list[dict[str, float]]:
        best = max(max(reading.body.values(), default=1e-9) for reading in self.readings.values())
        return self.readings[file].chunk_features(numbers, self.catalog.kinds[file], best)

    @cached_property
    def _marked(self) -> dict[str, dict[str, str]]:
        """The linguist attributes of each file that has any."""
        catalog, corpus = self.catalog, self.catalog.corpus
        lists = [catalog.paths[file] for file in catalog.named("gitattributes")]
        if corpus.past or not any(b"linguist-" in (corpus.read(path) or b"") for path in lists):
            return {}
        key = " ".join((catalog.key, *map(corpus.blobs.__getitem__, lists)))
        marked: dict[str, dict[str, str]] | None = self._cache.recall("linguist", [key]).get(key)
        if marked is None:
            marked = worktree.attributes(corpus.repo, catalog.paths, *_LINGUIST)
            self._cache.remember("linguist", {key: marked}, keep=8)
        return marked

    def _apply_attributes(self, files: Sequence[int]) -> None:
        """Honour `linguist-generated` and `linguist-vendored`, by which projects mark such files for their forge."""
        catalog = self.catalog
        for file in files:
            for name, value in self._marked.get(catalog.paths[file], {}).items():
                if value in ("set", "true") and file not in self.signals.exact:
                    catalog.kinds[file] = _LINGUIST[name]
                elif value in ("set", "true"):
                    catalog.doubts[file] = _LINGUIST[name]
