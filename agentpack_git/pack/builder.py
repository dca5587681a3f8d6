"""From a task and a corpus to a pack. Nothing is stored here but the cache."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache as memoize

from agentpack_git import tokens
from agentpack_git.compiler import Compiled, Count, Layer, Trim, fit
from agentpack_git.config import Settings
from agentpack_git.errors import NoTaskError
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.pack import blocks, views
from agentpack_git.pack.changes import Changes, branch_words
from agentpack_git.pack.registry import Registry, StoredBlock
from agentpack_git.pack.sections import SHARES, Sections, folder_sizes
from agentpack_git.pack.selection import Selection
from agentpack_git.progress import Progress, silent
from agentpack_git.rank import query, ranking
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.rank.ranking import RankedFile
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.pack import LayerCost, OmittedFile, PackedFile, PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.style import MARKDOWN, STYLES, Style
from agentpack_git.text import one_line

_FAILURE_SHARE = 0.25
_DIFF_SHARE_WITH_A_TASK, _DIFF_SHARE_ALONE = 0.35, 0.65
_OVERHEAD = 0.075
"""The share of a budget after which lists about the files no longer displace the files."""
_TIGHT = 1000
"""Below this budget the files come before every optional layer."""


@dataclass(frozen=True)
class Extra:
    """Something more that a pack should hold, such as lessons. It gets room of its own, but gives way to the files."""

    layers: Callable[[Sections, Sequence[RankedFile]], Sequence[Layer]]
    """Given the leading files to plan with, then the chosen ones. The first form keeps within its own share."""
    hints: Sequence[HintGroup] = ()
    lessons: Callable[[Compiled], tuple[str, ...]] = lambda compiled: ()
    """The ids of the lessons that survived trimming."""


@dataclass(frozen=True)
class Brief:
    """All that a pack is made from."""

    corpus: Corpus
    task: str
    """Clean and masked. Empty to go by the branch's name and the work in progress."""
    budget: int
    settings: Settings
    style: Style = MARKDOWN
    saved: TaskRecord | None = None
    failure: CheckRecord | None = None
    delta: Sequence[str] = ()


@dataclass(frozen=True)
class Built:
    registry: Registry
    texts: dict[str, str]
    """By style."""
    whole_tokens: int
    """About what reading the selected files whole would cost."""


def build(brief: Brief, extras: Sequence[Extra] = (), progress: Progress = silent) -> Built:
    corpus, budget, now, counter = brief.corpus, brief.budget, time.time(), tokens.counter()
    count: Count = memoize(counter.count)
    changes = Changes(corpus)
    task, search = (brief.task, brief.task) if brief.task else _guess_task(corpus, changes)
    sections = {name: Sections(style, budget, count) for name, style in STYLES.items()}
    saved = brief.saved is not None
    fixed = {name: [s.opening(), s.task(task, saved=saved), s.state(corpus, now)] for name, s in sections.items()}
    # Markdown is the dearer style. Choosing for it gives both the same files, and the same least budget.
    plan = sections[MARKDOWN.name]
    spent = fit(fixed[MARKDOWN.name], budget, count).tokens

    groups = [changes.hints(alone=not brief.task), _failure_hints(brief.failure)]
    groups += [group for extra in extras for group in extra.hints]
    asked, depth = query.parse(search), budget // 1200
    ranked = with_cache(corpus.repo, lambda cache: ranking.rank(cache, corpus, asked, groups, depth, progress))

    def context(s: Sections, files: Sequence[RankedFile]) -> list[Layer]:
        extra = [layer for extra in extras for layer in extra.layers(s, files)]
        return [s.conflicts(corpus), s.delta(brief.delta), *extra]

    leading = [file for file in ranked.files[:8] if file.chance >= 0.02]
    wanted = sum(count(next(iter(layer.forms), "")) for layer in (*context(plan, leading), plan.runtime(brief.failure)))
    lists = min(budget, 16_000) * (SHARES["omitted"] + SHARES["map"] + SHARES["receipts"])
    lists = min(lists, max(budget * _OVERHEAD - spent - wanted, budget * SHARES["omitted"] / 2))
    room = budget - spent - (0 if budget < _TIGHT else min(wanted + int(lists), (budget - spent) // 2))

    selection = Selection(ranked, count)
    selection.take_diffs(changes, int(room * (_DIFF_SHARE_WITH_A_TASK if brief.task else _DIFF_SHARE_ALONE)))
    selection.fill(room)

    folders = folder_sizes(corpus)

    def compile_in(s: Sections) -> Compiled:
        chosen = [choice.file for choice in selection.chosen]
        files = Layer("files", selection.forms(s.style), Trim.FILES)
        layers = [*fixed[s.style.name], *context(s, chosen), files]
        layers += [s.runtime(brief.failure), s.omitted(selection.omitted), s.map(folders, chosen), s.receipts(chosen)]
        return fit(layers, budget, count)

    # What the other layers did not need goes back to the files.
    spare = budget - compile_in(plan).tokens - 4
    if spare > 0:
        selection.fill(selection.tokens() + spare, new_files=False)
    compiled = {name: compile_in(s) for name, s in sections.items()}
    shown = compiled[brief.style.name]
    record = PackRecord(
        id=short_id(shown.text, now),
        time=round(now, 3),
        task=one_line(task.partition("\n")[0]),
        task_id=brief.saved.id if brief.saved else None,
        head=corpus.head,
        branch=corpus.branch,
        budget=budget,
        tokens=shown.tokens,
        tokenizer=counter.name,
        files=tuple(
            PackedFile(
                c.file.path,
                c.view,
                count(c.text(brief.style)),
                c.file.reasons,
                tuple(c.blocks()),
                corpus.blobs[c.file.path],
            )
            for c in selection.chosen
        ),
        omitted=tuple(OmittedFile(file.path, file.reasons, corpus.blobs[file.path]) for file in selection.omitted),
        layers=tuple(LayerCost(name, count(part)) for name, part in shown.parts.items()),
        lessons=tuple(id for extra in extras for id in extra.lessons(shown)),
        dirty=corpus.dirty,
    )
    texts = {name: result.text for name, result in compiled.items()}
    return Built(_registry(record, selection, brief), texts, _whole_tokens(record, selection, brief.style))


def _guess_task(corpus: Corpus, changes: Changes) -> tuple[str, str]:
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


def _failure_hints(failure: CheckRecord | None) -> HintGroup:
    frames = enumerate(failure.frames[:8] if failure else ())
    hints = [Hint(path, "in the latest failure", 1 / (1 + n / 2), ((line, line),)) for n, (path, line) in frames]
    return HintGroup(_FAILURE_SHARE, hints)


def _registry(record: PackRecord, selection: Selection, brief: Brief) -> Registry:
    stored, bases = {}, {}
    for choice, packed in zip(selection.chosen, record.files, strict=True):
        path, source = packed.path, choice.file.source
        for index, block in enumerate(blocks.of_hunks(path, choice.hunks)):
            text = choice.hunks[index].text if index in choice.kept else None
            stored[block.id] = StoredBlock(path, block.name, block.start, block.end, True, text)
            bases[path] = brief.corpus.changes[path].old or ""
        for block in packed.blocks:
            if source and block.id not in stored:
                text = views.code(source, block.start, block.end)
                stored[block.id] = StoredBlock(path, block.name, block.start, block.end, False, text)
    return Registry(record, {choice.file.path: choice.body(brief.style) for choice in selection.chosen}, stored, bases)


def _whole_tokens(record: PackRecord, selection: Selection, style: Style) -> int:
    """Counting whole files would double a pack's time, so they are taken to be as dense as what was shown."""
    whole = sum(len(choice.file.source.text) for choice in selection.chosen if choice.file.source)
    return round(whole * sum(file.tokens for file in record.files) / max(len(selection.text(style)), 1))
