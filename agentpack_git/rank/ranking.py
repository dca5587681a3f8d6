"""The ranking: for each file, and each chunk of the leading ones, the chance that the task's edits land there."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest

from agentpack_git.git import worktree
from agentpack_git.index import commits, kinds, source
from agentpack_git.index.cache import Cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.source import Source
from agentpack_git.progress import Progress, silent
from agentpack_git.rank import doubts, mentions, reasons
from agentpack_git.rank.hints import Hint, HintGroup, mix
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.model import models
from agentpack_git.rank.query import Query
from agentpack_git.rank.reading import Reading, callees, file_features
from agentpack_git.rank.scores import Scores
from agentpack_git.rank.signals import Signals

OPENED = 16
"""Files that get a second look. Parsing is the dear part of a pack."""
WEIGHED = 30
"""Files that the second model orders, opened or not."""
LISTED = 50

_HINTED_OPENED = 12
_NAMED_SHARE = 0.5
_BESIDE_CODE = 0.5
"""The value of a page or settings file that does not lead: often edited with the code, it seldom explains it."""
_NO_MATCH = "nothing matches the task's words, so here is the README"
_LINGUIST = {"linguist-generated": kinds.GENERATED, "linguist-vendored": kinds.VENDORED}


@dataclass(frozen=True)
class RankedFile:
    path: str
    kind: str
    chance: float
    reasons: tuple[str, ...]
    source: Source | None = None
    """None if the file was not opened, or is not text."""
    chunk_shares: Sequence[float] = ()
    """How `chance` divides among the source's chunks."""


@dataclass(frozen=True)
class Ranking:
    files: list[RankedFile]
    """Best first."""
    worth: dict[str, float]
    """Of each of the task's terms."""


class Survey:
    """The steps of one ranking. The fitting script walks the same ones."""

    def __init__(self, cache: Cache, corpus: Corpus, query: Query, progress: Progress = silent) -> None:
        self._cache = cache
        self.catalog = Catalog(cache, corpus, progress)
        found = mentions.find(query, self.catalog)
        self.mentions: defaultdict[int, list[Mention]] = defaultdict(list)
        for mention in found:
            self.mentions[mention.file].append(mention)
        self.signals = Signals(query, self.catalog, commits.load(cache, corpus.repo, corpus.head, progress), found)
        self.readings: dict[int, Reading] = {}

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
        called = self.signals.scores["callee"] = callees(readings, leads, self.catalog)
        columns = file_features(readings, leads) | {"lead": leads}
        further = [*self.signals.followers(), *nlargest(4, called, key=called.__getitem__)]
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

    def _apply_attributes(self, files: Sequence[int]) -> None:
        """Honour `linguist-generated` and `linguist-vendored`, by which projects mark such files for their forge."""
        catalog, corpus = self.catalog, self.catalog.corpus
        if corpus.past or not files or not catalog.named("gitattributes"):
            return
        marked = worktree.attributes(corpus.repo, (catalog.paths[file] for file in files), *_LINGUIST)
        for path, values in marked.items():
            for name, value in values.items():
                file = catalog.numbers[path]
                if value in ("set", "true") and file not in self.signals.exact:
                    catalog.kinds[file] = _LINGUIST[name]
                elif value in ("set", "true"):
                    catalog.doubts[file] = _LINGUIST[name]


def rank(
    cache: Cache,
    corpus: Corpus,
    query: Query,
    groups: Sequence[HintGroup] = (),
    depth: int = 0,
    progress: Progress = silent,
) -> Ranking:
    """At least the first `depth` files come opened."""
    survey = Survey(cache, corpus, query, progress)
    catalog, numbers = survey.catalog, survey.catalog.numbers

    def usable(hint: Hint) -> bool:
        return hint.path in numbers and catalog.kinds[numbers[hint.path]] not in kinds.LAST

    groups = [HintGroup(group.share, list(filter(usable, group.hints))) for group in groups]
    seeds = dict.fromkeys(numbers[hint.path] for group in groups if len(group.hints) <= 8 for hint in group.hints)
    fitted = _fitted_chances(survey, list(seeds)[:6])
    groups += [_named(survey, query), _about(catalog, query, fitted)]
    if not fitted and not any(group.hints for group in groups):
        readmes = (catalog.paths[file] for file in catalog.named("readme"))
        groups = [HintGroup(1.0, [Hint(path, _NO_MATCH) for path in readmes if "/" not in path])]
    chances = mix(fitted, groups)
    order = sorted(chances, key=lambda path: (-chances[path], path))[:LISTED]
    hints: defaultdict[str, list[Hint]] = defaultdict(list)
    for hint in (hint for group in groups for hint in group.hints):
        hints[hint.path].append(hint)
    survey.open([numbers[path] for path in order if path in hints][:_HINTED_OPENED])
    survey.open([numbers[path] for path in order[:depth]])

    files = [_ranked(survey, numbers[path], chances[path], hints[path]) for path in order]
    words = survey.signals.scores["file words"]
    last = (file for file in sorted(words) if catalog.kinds[file] in kinds.LAST and catalog.paths[file] not in chances)
    files += [_ranked(survey, file, 0.0, ()) for file in nlargest(3, last, key=words.__getitem__)]
    return Ranking(files, survey.signals.worth)


def _fitted_chances(survey: Survey, seeds: Sequence[int]) -> dict[str, float]:
    pool = survey.pool(seeds)
    first = dict(zip(pool, models()["pool"].shares(list(pool.values())), strict=True))
    closer = survey.closer_features(first)
    held = sum(first.get(file, 0.0) for file in closer)
    second = {file: held * s for file, s in zip(closer, models()["files"].shares(list(closer.values())), strict=True)}
    odds = first | second
    odds |= {file: odds[file] * doubts.ODDS for file in survey.signals.doubted & odds.keys()}
    best = max(odds, key=odds.__getitem__, default=None)
    odds |= {f: odds[f] * _BESIDE_CODE for f in odds if f != best and not kinds.is_code(survey.catalog.paths[f])}
    total = sum(odds.values())
    return {survey.catalog.paths[file]: value / total for file, value in odds.items()}


def _named(survey: Survey, query: Query) -> HintGroup:
    scores = survey.signals.scores
    sure = {file: max(scores[name].get(file, 0.0) for name in ("named", "module")) for file in survey.mentions}
    hints = [Hint(survey.catalog.paths[file], "", sure[file]) for file in sure if sure[file] >= 0.5]
    return _as_asked(query, hints)


def _about(catalog: Catalog, query: Query, fitted: dict[str, float]) -> HintGroup:
    odds = {path: chance for path, chance in fitted.items() if catalog.kinds[catalog.numbers[path]] == query.about}
    if query.about == kinds.CHANGELOG:  # An entry that is yet to be written shares no word with it.
        odds |= {
            path: 1.0
            for path, kind in zip(catalog.paths, catalog.kinds, strict=True)
            if kind == query.about and "/" not in path
        }
    best = nlargest(3, odds, key=odds.__getitem__)
    hints = [Hint(path, f"the task is about the {query.about}", odds[path] / odds[best[0]]) for path in best]
    return _as_asked(query, hints)


def _as_asked(query: Query, hints: Sequence[Hint]) -> HintGroup:
    """A short task means the files that it names; a long report names many in passing."""
    return HintGroup(_NAMED_SHARE * (1 - 0.8 * query.report), hints)


def _ranked(survey: Survey, file: int, chance: float, hints: Sequence[Hint]) -> RankedFile:
    reading, kind = survey.readings.get(file), survey.catalog.kinds[file]
    why = [hint.reason for hint in hints if hint.reason]
    why += reasons.explain(file, survey.signals, survey.mentions.get(file, ()), reading)
    why += [f"{kind} file"] if kind in kinds.LAST else []
    why += [f"may be {survey.catalog.doubts[file]}"] if file in survey.catalog.doubts and kind not in kinds.LAST else []
    ranked = survey.catalog.paths[file], kind, chance, tuple(dict.fromkeys(why)) or ("near the leading files",)
    if reading is None:
        return RankedFile(*ranked)
    return RankedFile(*ranked, reading.source, _steer(_chunk_shares(survey, file, chance), reading, hints))


def _chunk_shares(survey: Survey, file: int, chance: float) -> list[float]:
    """The model sees the promising chunks, the more the likelier the file, and a sample that stands for the rest."""
    reading = survey.readings[file]
    chunks, promising = reading.source.chunks, reading.promising(int(10 + 150 * chance**0.5))
    rest = [number for number in range(len(chunks)) if number not in promising]
    sample = rest[:: len(rest) // 6 + 1]
    numbers = [*sorted(promising), *sample]
    odds = dict(zip(numbers, models()["chunks"].shares(survey.chunk_features(file, numbers)), strict=True))
    rate = sum(odds[number] for number in sample) / max(sum(chunks[number].size for number in sample), 1)
    shares = [odds[number] if number in promising else rate * chunk.size for number, chunk in enumerate(chunks)]
    total = sum(shares)
    return [share / total for share in shares]


def _steer(shares: list[float], reading: Reading, hints: Sequence[Hint]) -> list[float]:
    """Half of a file's chance goes to the lines and symbols that its hints, or the task itself, point at."""
    found = reading.source
    symbols = {symbol for hint in hints for symbol in hint.symbols}
    spans = [span for hint in hints for span in hint.lines]
    if not (symbols or spans or reading.frame or reading.member):
        return shares
    pointed = [
        reading.frame.get(number, 0.0) >= 0.6
        or reading.member.get(number, 0.0) > 0
        or any(start <= chunk.end and chunk.start <= end for start, end in spans)
        or (chunk.owner >= 0 and found.outline.definitions[chunk.owner].name in symbols)
        for number, chunk in enumerate(found.chunks)
    ]
    if not any(pointed):
        return shares
    return [share / 2 + hit / 2 / sum(pointed) for share, hit in zip(shares, pointed, strict=True)]
