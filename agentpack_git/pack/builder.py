"""From a task and a corpus to a pack. Nothing is stored here but the cache."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache as memoize
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from agentpack_git import task_wording, tokens
from agentpack_git.code.symbol_index import SymbolIndex
from agentpack_git.compiler import Compiled, Count, Layer, Trim, fit
from agentpack_git.errors import NoTaskError
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.pack import blocks, occurrences, pointers
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.guidance import Guidance
from agentpack_git.pack.registry import Registry, StoredBlock
from agentpack_git.pack.sections import Sections, folder_sizes
from agentpack_git.pack.selection import Selection
from agentpack_git.pack.work_in_progress import WorkInProgress, branch_words
from agentpack_git.progress import Progress, silent
from agentpack_git.rank import query, ranking
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.rank.ranking import RankedFile, Ranking
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.pack import FAIR, STRONG, WEAK, LayerCost, OmittedFile, PackedFile, PackRecord, Pointer
from agentpack_git.style import MARKDOWN, STYLES, Style
from agentpack_git.text import one_line

if TYPE_CHECKING:
    from agentpack_git.pack.flow import Flow
    from agentpack_git.pack.lessons import Lessons

_SIZED_WHOLE = 6000
"""The most tokens of a sized pack, which has to pass the output limit of an agent's shell."""
_SIZED_CODE = {STRONG: 2750, FAIR: 2750, WEAK: 450}
"""The most tokens of code in a sized pack, by its match."""
_PRICES = {STRONG: 5e-5, FAIR: 6.5e-5, WEAK: 1e-4}
"""The least chance per token at which code is worth showing."""
_FAILURE_SHARE = 0.25
"""The share of all chance that goes to the frames of the latest failure."""
_DIFF_SHARE_WITH_A_TASK, _DIFF_SHARE_ALONE = 0.35, 0.65
"""The share of the room for code that the work in progress may take, with a task and where it is all there is."""
_LIST_SHARE = 0.075
"""Once all other layers take this share of a filled budget, no more code makes way for the lists about files."""
_TIGHT = 1000
"""Below this many tokens, a filled pack gives its room to code before lists."""
_WORTH_NAMING = 0.02
"""The chance from which a file is named in a sized pack even with no place in it to point at."""
_RUNNER_UP = 4e-4
"""The chance from which a place is pointed at if a fact is noted on it."""
_SEARCHES = 3
"""How many words a weak pack suggests searching for."""


class Built(NamedTuple):
    registry: Registry
    texts: dict[str, str]
    """The whole pack, by style."""


def build(brief: Brief, lessons: "Lessons | None" = None, progress: Progress = silent) -> Built:
    return _Builder(brief, lessons, progress).build()


class PackMaker(ABC):
    """What a task's pack and a review pack have in common: their limit, their opening and their record."""

    def __init__(self, brief: Brief, task: str) -> None:
        self._brief, self._task, self._now = brief, task, time.time()
        self._count: Count = memoize(tokens.counter().count)
        self._limit = brief.budget if brief.filled else min(brief.budget, _SIZED_WHOLE)

    @abstractmethod
    def _compile(self, style: Style) -> Compiled: ...

    @abstractmethod
    def _registry(self, shown: Compiled) -> Registry: ...

    def build(self) -> Built:
        # Markdown takes more tokens. Trimming it first gives both styles the same files.
        compiled = {style.name: self._compile(style) for style in STYLES.values()}
        shown = compiled[self._brief.style.name]
        return Built(self._registry(shown), {name: result.text for name, result in compiled.items()})

    def _sections(self, style: Style) -> Sections:
        return Sections(style, self._limit, self._count, self._brief.filled)

    def _fixed(self, s: Sections) -> list[Layer]:
        task = s.task(self._task, saved=self._brief.saved is not None)
        return [s.opening(), task, s.state(self._brief.corpus, self._now)]

    def _record(
        self, shown: Compiled, files: Iterable[PackedFile], omitted: Iterable[OmittedFile], match: str
    ) -> PackRecord:
        brief = self._brief
        return PackRecord(
            id=short_id(shown.text, self._now),
            time=round(self._now, 3),
            task=one_line(self._task.partition("\n")[0]),
            task_id=brief.saved.id if brief.saved else None,
            head=brief.corpus.head,
            branch=brief.corpus.branch,
            budget=brief.budget,
            tokens=shown.tokens,
            tokenizer=tokens.counter().name,
            files=tuple(files),
            omitted=tuple(omitted),
            layers=tuple(LayerCost(name, self._count(part)) for name, part in shown.parts.items()),
            dirty=brief.corpus.dirty,
            match=match,
            filled=brief.filled,
        )


class _Builder(PackMaker):
    def __init__(self, brief: Brief, lessons: "Lessons | None", progress: Progress) -> None:
        self._lessons, self._guidance, self._changes = lessons, Guidance(brief), WorkInProgress(brief.corpus)
        task, search = (brief.task, brief.task) if brief.task else _guess_task(brief.corpus, self._changes)
        super().__init__(brief, task)
        self._plan = self._sections(MARKDOWN)
        self._room = self._limit - fit(self._fixed(self._plan), self._limit, self._count).tokens

        self._query = query.parse(search, query.template_lines(brief.corpus) if "\n" in search else ())
        self._flow: Flow | None = None
        self._ranking, self._names, self._unsearched = with_cache(
            brief.corpus.repo, lambda cache: self._search(cache, progress)
        )
        self._selection = Selection(self._ranking, self._count)
        self._pointed: list[Pointer] = []

    def build(self) -> Built:
        self._select()
        built = super().build()
        # The budget may have left no room for the file that the verdict is about.
        if self._ranking.match == STRONG and not self._selection.choices[0].blocks():
            self._ranking = self._ranking._replace(match=FAIR)
            return super().build()
        return built

    def _select(self) -> None:
        """Take the code that pays in any pack, set room aside for the other layers, and only then take filler."""
        brief, selection, match = self._brief, self._selection, self._ranking.match
        room = self._room if brief.filled else min(self._room, _SIZED_CODE[FAIR])
        selection.take_diffs(self._changes, int(room * (_DIFF_SHARE_WITH_A_TASK if brief.task else _DIFF_SHARE_ALONE)))
        if brief.filled:
            selection.take_what_pays(room, _PRICES[FAIR])
        elif self._ranking.is_grounded:
            selection.take_what_pays(min(room, selection.tokens() + _SIZED_CODE[match]), _PRICES[match])
        self._pointed = pointers.choose(selection.choices)
        selection.give_back(self._room - self._set_aside())
        if brief.filled:
            selection.fill(self._room - self._set_aside())
        self._pointed = pointers.choose(selection.choices, eager=brief.filled)
        # What the other layers did not need goes back to the files.
        if brief.filled and (spare := self._limit - self._compile(MARKDOWN).tokens - 4) > 0:
            selection.fill(selection.tokens() + spare, new_files=False)
            self._pointed = pointers.choose(selection.choices, eager=True)
        if self._lessons and not brief.filled:
            runners_up = pointers.runners_up(selection.choices, _RUNNER_UP)
            self._pointed += self._lessons.with_facts(self._reached(), runners_up)

    def _registry(self, shown: Compiled) -> Registry:
        style, corpus, chosen = self._brief.style, self._brief.corpus, self._selection.chosen
        files, stored = [], dict[str, StoredBlock]()
        for choice in chosen:
            file, own = choice.file, tuple(choice.blocks())
            cost = self._count(choice.text(style))
            files.append(PackedFile(file.path, choice.view, cost, file.reasons, own, corpus.blobs[file.path]))
            stored |= blocks.stored_hunks(file.path, choice.hunks, choice.kept)
            for block in own:
                if file.source and block.id not in stored:
                    text = file.source.shown(block.start, block.end)
                    stored[block.id] = StoredBlock(file.path, block.name, block.start, block.end, False, text)
        omitted = (OmittedFile(file.path, file.reasons, corpus.blobs[file.path]) for file in self._selection.omitted)
        named = [place for name in self._names for place in name.places]
        printed = pointers.printed(self._pointed, shown.parts.get("omitted", ""))
        printed += pointers.printed(named, shown.parts.get("names", ""))
        record = replace(
            self._record(shown, files, omitted, self._ranking.match),
            lessons=self._lessons.quoted(shown.parts) if self._lessons else (),
            pointers=tuple(dict.fromkeys(printed)),
        )
        bases = {choice.file.path: corpus.changes[choice.file.path].old or "" for choice in chosen if choice.hunks}
        return Registry(record, {choice.file.path: choice.body(style) for choice in chosen}, stored, bases)

    def _search(self, cache: Cache, progress: Progress) -> tuple[Ranking, list[occurrences.Occurrences], int]:
        """The ranking, where the task's words occur, and how many files could not be searched for them."""
        brief = self._brief
        groups = evidence(brief, self._changes, self._lessons)
        depth, index = max(self._limit // 1200, 8), SymbolIndex(cache, brief.corpus)
        if ends := task_wording.flow_ends(brief.task):
            from agentpack_git.pack.flow import of_question  # Slow to import, and few packs need it.

            self._flow = of_question(index, ends, progress)
            groups += [self._flow.hints] if self._flow else []
        ranked = ranking.rank(cache, brief.corpus, self._query, groups, depth, progress)
        if self._flow:
            ranked = ranked._replace(match=self._flow.match(ranked.match, self._limit))
        names = occurrences.find(index, self._query, ranked) if brief.task else []
        return ranked, names, occurrences.unsearched(index, brief.corpus)

    def _set_aside(self) -> int:
        """The tokens that the files must leave to the other layers."""
        plan, size = self._plan, self._size
        wanted = size([self._match(plan), *self._context(plan), plan.runtime(self._brief.failure)])
        wanted += size([occurrences.layer(plan, self._names, self._unsearched)])
        if not plan.filled:
            lists = size([plan.omitted(self._pointed, self._without_a_place())])
        elif self._limit < _TIGHT:
            lists = 0
        else:
            lists = plan.share("omitted", "map", "receipts")
            least = max(self._limit // 100, size([plan.omitted(self._pointed[:2], [])]))
            lists = min(lists, max(int(self._room - self._limit * (1 - _LIST_SHARE)) - wanted, least))
        return min(wanted + lists, self._room // 2)

    def _compile(self, style: Style) -> Compiled:
        s, files = self._sections(style), Layer("files", self._selection.forms(style), Trim.FILES)
        before = [*self._fixed(s), self._match(s), *self._context(s)]
        return fit([*before, files, s.runtime(self._brief.failure), *self._lists(s)], self._limit, self._count)

    def _match(self, s: Sections) -> Layer:
        asked, worth = self._query, self._ranking.worth
        wanted = (asked.title_terms | asked.marked) - query.INTENT_TERMS
        words = (asked.spelling.get(term, "") for term in worth if term in wanted)
        return s.match(self._ranking.match, [word for word in words if re.fullmatch(r"\w{3,40}", word)][:_SEARCHES])

    def _reached(self) -> list[Pointer]:
        """The code that the pack shows or points at."""
        chosen = self._selection.chosen
        shown = [Pointer(c.file.path, block.start, block.end, block.name) for c in chosen for block in c.blocks()]
        return [*shown, *self._pointed, *(place for name in self._names for place in name.places)]

    def _context(self, s: Sections) -> list[Layer]:
        """What the reader should know before the code."""
        brief = self._brief
        taught = [self._lessons.layer(s, self._reached(), self._ranking.files)] if self._lessons else []
        taught.append(s.last_passed(brief.last_passed))
        guided = self._guidance.layers(s, (choice.file.path for choice in self._selection.chosen), self._size(taught))
        calls = [self._flow.layer(s)] if self._flow else []
        return [s.conflicts(brief.corpus), s.delta(brief.delta), *guided, *taught, *calls]

    def _size(self, layers: Sequence[Layer]) -> int:
        """The tokens of these layers before any is trimmed."""
        return sum(self._count(next(iter(layer.forms), "")) for layer in layers)

    def _lists(self, s: Sections) -> list[Layer]:
        """The map and the receipts do not help to find the place, so a sized pack has neither."""
        chosen = [choice.file for choice in self._selection.chosen]
        lists = [s.omitted(self._pointed, self._without_a_place()), occurrences.layer(s, self._names, self._unsearched)]
        if s.filled or not self._ranking.is_grounded:
            lists.append(s.map(self._folders, chosen if self._ranking.is_grounded else []))
        return [*lists, s.receipts(chosen)] if s.filled else lists

    def _without_a_place(self) -> list[RankedFile]:
        pointed = {pointer.path for pointer in self._pointed}
        least = 0.0 if self._brief.filled else _WORTH_NAMING
        return [file for file in self._selection.omitted if file.path not in pointed and file.chance >= least]

    @cached_property
    def _folders(self) -> dict[str, int]:
        return folder_sizes(self._brief.corpus)


def _guess_task(corpus: Corpus, changes: WorkInProgress) -> tuple[str, str]:
    """What to call the task, and what to search for."""
    words = branch_words(corpus.branch)
    if not words and not changes.paths:
        raise NoTaskError(
            "no task to go on: none is saved, the branch's name says nothing, and no work is in progress",
            'name one: `git agentpack pack "fix the login timeout"`',
        )
    sources = (f"the branch's name ({words})" if words else "", "the work in progress" if changes.paths else "")
    search = f"{words}\n{changes.words()}".strip()
    return f"None was given. This pack goes by {' and '.join(filter(None, sources))}.", search


def evidence(brief: Brief, changes: WorkInProgress, lessons: "Lessons | None") -> list[HintGroup]:
    """What the ranking is told beside the task's words."""
    frames = enumerate(brief.failure.frames[:8] if brief.failure else ())
    hints = [Hint(path, "in the latest failure", 1 / (1 + n / 2), ((line, line),)) for n, (path, line) in frames]
    taught = [lessons.hints()] if lessons else []
    return [changes.hints(alone=not brief.task), HintGroup(_FAILURE_SHARE, hints), *taught]
