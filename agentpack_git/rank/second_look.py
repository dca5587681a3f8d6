"""The second look: the leading candidates are opened, followed to other files, and given their chances."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from heapq import nlargest

from agentpack_git.code import parsing
from agentpack_git.git import worktree
from agentpack_git.index import commits, kinds
from agentpack_git.index.cache import Cache
from agentpack_git.index.catalog import Catalog, module_name
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import compound
from agentpack_git.progress import Progress, silent
from agentpack_git.rank import mentions
from agentpack_git.rank.first_look import FirstLook
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.opened_file import OpenedFile, last_part
from agentpack_git.rank.query import Query
from agentpack_git.rank.scores import Scores, models, scaled, tally
from agentpack_git.rank.word_scores import with_known_forms

_OPENED = 16
"""How many files are opened. Parsing them is the slowest part of a pack."""
_WEIGHED = 30
"""How many of the first look's files the second model orders, opened or not."""
_DOUBTED_ODDS = 0.05
"""What is left of the odds of a file in doubt. Such files are seldom edited, and the models are not fitted on them."""
_MOST_DEFINERS, _MOST_CALLERS = 5, 10
"""A name that more files than this define, or use, is too common to lead to any of them."""
_LINGUIST = {"linguist-generated": kinds.GENERATED, "linguist-vendored": kinds.VENDORED}


class SecondLook:
    """The steps of one ranking, from the first look on. The script that fits the models takes the same steps."""

    def __init__(self, cache: Cache, corpus: Corpus, query: Query, progress: Progress = silent) -> None:
        self._cache = cache
        self.catalog = Catalog(cache, corpus, progress)
        query = with_known_forms(query, self.catalog)
        found = mentions.find(query, self.catalog)
        self.mentions: defaultdict[int, list[Mention]] = defaultdict(list)
        for mention in found:
            self.mentions[mention.file].append(mention)
        self.first_look = FirstLook(query, self.catalog, commits.load(cache, corpus.repo, corpus.head, progress), found)
        self.opened_files: dict[int, OpenedFile] = {}

    def chances(self, seeds: Sequence[int] = ()) -> Scores:
        pool = self.pool(seeds)
        first = dict(zip(pool, models()["pool"].shares(list(pool.values())), strict=True))
        closer = self.closer_features(first)
        held = sum(first.get(file, 0.0) for file in closer)
        shares = models()["files"].shares(list(closer.values()))
        odds = first | {file: held * share for file, share in zip(closer, shares, strict=True)}
        return odds | {file: odds[file] * _DOUBTED_ODDS for file in self.first_look.doubted & odds.keys()}

    def pool(self, seeds: Sequence[int] = ()) -> dict[int, dict[str, float]]:
        """The features of every candidate. The `seeds` count as leading files, whatever the task's words say."""
        first_look, leads = self.first_look, self.first_look.rough_leads()
        if seeds:
            leads = {file: 0.6 * weight for file, weight in leads.items()}
            leads |= {file: leads.get(file, 0.0) + 0.4 / len(seeds) for file in seeds}
        first_look.follow(leads)
        pool = first_look.pool()
        self._apply_attributes(pool)
        return {file: first_look.features(file) for file in pool if self.catalog.kinds[file] not in kinds.LAST}

    def open(self, files: Sequence[int]) -> None:
        paths = {self.catalog.paths[file]: file for file in files if file not in self.opened_files}
        for loaded in parsing.chunked(self._cache, self.catalog.corpus, paths):
            file = paths[loaded.path]
            self.opened_files[file] = OpenedFile(loaded, self.first_look, self.mentions.get(file, ()))

    def closer_features(self, first: Scores) -> dict[int, dict[str, float]]:
        """The features of the leading files and of those they lead to. `first` has the pool model's chances."""
        leading = nlargest(_WEIGHED, first, key=first.__getitem__)
        leads = {file: first[file] for file in leading[:5]}
        self.first_look.follow(leads)
        self.open(leading[:_OPENED])
        opened = {file: self.opened_files[file] for file in leading[:_OPENED] if file in self.opened_files}
        called = self.first_look.scores["callee"] = _callees(opened, leads, self.catalog)
        callers = self.first_look.scores["caller"] = _callers_of_messages(opened, self.catalog)
        further = self.first_look.followers()
        for scores in (called, callers):
            further += nlargest(4, scores, key=scores.__getitem__)
        columns = _file_features(opened, leads) | {"lead": leads}
        columns |= _neighbours({*leading, *further}, opened, leads, self.catalog)
        self._apply_attributes([file for file in further if file not in first])
        return {
            file: self.first_look.features(file)
            | {name: column.get(file, 0.0) for name, column in columns.items()}
            | {"first look": max(1 + math.log(first.get(file, 0.0) + 1e-9) / 8, 0.0)}
            for file in dict.fromkeys((*leading, *further))
            if self.catalog.kinds[file] not in kinds.LAST
        }

    def chunk_features(self, file: int, numbers: Iterable[int]) -> list[dict[str, float]]:
        best = max(max(one.body.values(), default=1e-9) for one in self.opened_files.values())
        return self.opened_files[file].chunk_features(numbers, self.catalog.kinds[file], best)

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
                if value in ("set", "true") and file not in self.first_look.exact:
                    catalog.kinds[file] = _LINGUIST[name]
                elif value in ("set", "true"):
                    catalog.doubts[file] = _LINGUIST[name]


def _file_features(opened: Mapping[int, OpenedFile], leads: Scores) -> dict[str, Scores]:
    """The features that only opening a file can give."""

    def best(chunk_scores: Callable[[OpenedFile], Scores]) -> Scores:
        return {file: max(chunk_scores(one).values(), default=0.0) for file, one in opened.items()}

    imported = {file: {compound(last_part(name)) for name in _imports(one)} for file, one in opened.items()}
    names = {file: compound(module_name(one.source.path)) for file, one in opened.items()}
    others = {file: [lead for lead in leads if lead in opened and lead != file] for file in opened}
    return {
        "opened": dict.fromkeys(opened, 1.0),
        "best chunk": scaled(best(lambda one: one.body)),
        "best code": scaled(best(_without_prose)),
        "best title": scaled(best(lambda one: one.title)),
        "best name": scaled(best(lambda one: one.name_words)),
        "named definition": best(lambda one: one.named),
        "named member": best(lambda one: one.member),
        "frame definition": best(lambda one: one.frame),
        "phrase": {file: min(sum(one.phrase.values()) / 3, 1.0) for file, one in opened.items()},
        "best complaint": scaled(best(lambda one: one.complaint)),
        "best cover": scaled(best(lambda one: one.cover)),
        "message": best(lambda one: one.message),
        "runs": _runs(opened),
        "imports": {f: sum(leads[lead] for lead in others[f] if names[lead] in imported[f]) for f in opened},
        "defines little": {file: 1 / (1 + len(one.source.outline.definitions)) for file, one in opened.items()},
    }


def _without_prose(one: OpenedFile) -> Scores:
    return {number: score * (1 - one.source.chunks[number].prose) for number, score in one.body.items()}


def _runs(opened: Mapping[int, OpenedFile]) -> Scores:
    """Words that stand together as they do in the task. The fewer opened files have them so, the more they count."""
    holders = Counter(run for one in opened.values() for run in one.runs)
    return {
        file: min(math.sqrt(sum(weight / holders[run] for run, weight in one.runs.items()) / 2), 1.0)
        for file, one in opened.items()
    }


def _neighbours(
    files: Iterable[int], opened: Mapping[int, OpenedFile], leads: Scores, catalog: Catalog
) -> dict[str, Scores]:
    """Whether each file shares a folder or a name with the leading ones, or is named in their text."""
    beside, namesake, spoken = tally(), tally(), tally()
    for file in files:
        folder, name = catalog.paths[file].rpartition("/")[0], compound(module_name(catalog.paths[file]))
        for lead, weight in leads.items():
            if lead == file:
                continue
            if catalog.paths[lead].rpartition("/")[0] == folder:
                beside[file] += weight
            if compound(module_name(catalog.paths[lead])) == name:
                namesake[file] += weight
            if lead in opened and name in opened[lead].source.terms:
                spoken[file] += weight
    return {"beside": beside, "namesake": namesake, "spoken of": spoken}


def _callers_of_messages(opened: Mapping[int, OpenedFile], catalog: Catalog) -> Scores:
    """The files that use what raises a quoted message, or the constant that holds it."""
    raisers = {
        compound(name): (file, strength)
        for file, one in opened.items()
        if catalog.kinds[file] not in (kinds.TEST, kinds.DOCS, kinds.CHANGELOG)
        for name, strength in one.raisers.items()
    }
    found = tally()
    for name, entries in catalog.lookup(raisers).items():
        raiser, strength = raisers[name]
        files = [file for file, _ in catalog.counts(entries) if catalog.kinds[file] == kinds.SOURCE and file != raiser]
        if len(files) <= _MOST_CALLERS:
            for file in files:
                found[file] = max(found[file], strength / math.sqrt(len(files)))
    return found


def _callees(opened: Mapping[int, OpenedFile], leads: Scores, catalog: Catalog) -> Scores:
    """The files that define what the leading files' best chunks call: the fault is often one call further down."""
    calls = {lead: opened[lead].calls() for lead in leads if lead in opened}
    entries = catalog.lookup({DEFINES + name for names in calls.values() for name in names})
    found = tally()
    for lead, names in calls.items():
        for name, weight in names.items():
            files = [file for file, _ in catalog.counts(entries.get(DEFINES + name, ()))]
            if len(files) <= _MOST_DEFINERS and lead not in files:
                for file in files:
                    found[file] += leads[lead] * weight / len(files)
    return {file: min(math.sqrt(score / 2), 1.0) for file, score in found.items()}


def _imports(one: OpenedFile) -> list[str]:
    paths = one.source.outline.imports
    return [module_name(name) if "/" in name or kinds.is_code(name) else name.replace("::", ".") for name in paths]
