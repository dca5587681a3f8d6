"""Judging work against its task's first pack: what the pack held, what it missed, and the lessons in that."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from agentpack_git.git import commits, trees
from agentpack_git.git.changes import Change
from agentpack_git.index import kinds
from agentpack_git.learning.work import Work, listed, quoted, telling
from agentpack_git.memory import topics
from agentpack_git.pack.blocks import shown_name
from agentpack_git.store.records.lesson import MISS, Sighting
from agentpack_git.store.records.outcome import Outcome
from agentpack_git.store.records.pack import PackedFile, PackRecord
from agentpack_git.text import quote_path

_MOST_LESSONS = 5
_MOST_OF_A_KIND = {kinds.TEST: 1, kinds.DOCS: 2}
"""One file is where an area is tested or explained. Several only follow a change of interface."""
_FEW = 3
"""With more unseen definitions the work was on the whole file, which the pack did point at."""
# These go wherever a pattern occurs, so the places that they touched say nothing about the next one.
_CHORE = re.compile(
    r"(?i)^(?:refactor|style|lint)(?:\(.*\))?!?:|^clean ?up\W*\d*$"
    r"|\b(?:typos?|spelling|docstrings|linter|lint|moderni[sz]e[d]?|typing"
    r"|type[ -](?:hint|annotation|coverage|safety)s?|(?:some|code|doc) comments"
    r"|ruff|flake8|clippy|eslint)\b"
)
_ABOUT_DOCS = re.compile(r"(?i)docs?(?:\(.*\))?!?:|document\b|\w+ (?:the )?(?:docs|documentation|changelog)\b")
"""What such a task changes in code is comments."""
_SEVERAL_PARTS = re.compile(r"[,;.] \w")
"""Such a title does not say which of its parts a page or a setting belongs to."""


@dataclass(frozen=True)
class Assignment:
    """The task that a piece of work belongs to."""

    id: str
    text: str
    pack: PackRecord
    """Its first: a later one has seen the answer."""
    judged: Collection[str] = ()
    """The paths that its earlier commits have counted."""
    retrieved: Collection[str] = field(default_factory=frozenset)


def foreseeable(work: Work) -> list[Change]:
    """The edits that a pack could have prepared for: real changes to files that were there."""
    edits = () if work.is_sweeping else work.edits
    return [e for e in edits if e.old and e.new and kinds.by_path(e.path) not in kinds.LAST and work.is_substantial(e)]


def counted(work: Work, task: Assignment) -> list[Change]:
    """The edits that count for or against the task's pack."""
    if task.pack.head is None:
        return []
    excused = {*task.pack.dirty, *task.judged}
    edits = [edit for edit in foreseeable(work) if excused.isdisjoint((edit.path, edit.old_path))]
    repo, paths = work.corpus.repo, [edit.old_path for edit in edits]
    # Where the pack's commit has been rewritten and pruned, nothing is known to be new.
    existed = trees.blobs_at(repo, task.pack.head, paths) if commits.present(repo, [task.pack.head]) else paths
    return [edit for edit in edits if edit.old_path in existed]


def outcome(edits: Collection[Change], task: Assignment, time: float) -> Outcome:
    pack, views = task.pack, {file.path: file.view for file in task.pack.files}
    return Outcome(
        id=pack.id,
        task=pack.task,
        task_id=task.id,
        held=tuple(edit.path for edit in edits if edit.old_path in views),
        missed=tuple(edit.path for edit in edits if edit.old_path not in views),
        retrieved=tuple(e.path for e in edits if e.old_path in task.retrieved and views.get(e.old_path) != "full"),
        files=tuple(views),
        lessons=pack.lessons,
        tokens=pack.tokens,
        budget=pack.budget,
        tokenizer=pack.tokenizer,
        time=round(time, 3),
    )


def lessons(work: Work, edits: Iterable[Change], task: Assignment) -> Iterator[Sighting]:
    """Not every miss is a lesson: it has to say where a similar task should look."""
    packed = {file.path: file for file in task.pack.files}
    words, title, found = topics.telling_words(task.text), quoted(task.pack.task), 0
    changed_kinds = Counter(kinds.by_path(edit.path) for edit in work.edits if edit.old and edit.new)
    scattered = bool(_CHORE.search(task.pack.task)) or changed_kinds[kinds.SOURCE] > _MOST_LESSONS
    about_docs, several = bool(_ABOUT_DOCS.match(task.pack.task)), bool(_SEVERAL_PARTS.search(task.pack.task))
    for edit in telling(edits):
        file, path = packed.get(edit.old_path), quote_path(edit.path)
        retrieved, kind = edit.old_path in task.retrieved, kinds.by_path(edit.path)
        aside = changed_kinds[kind] > _MOST_OF_A_KIND.get(kind, len(work.edits)) or (
            about_docs if kinds.is_code(edit.path) else several and not about_docs
        )
        if not retrieved and (scattered or aside):
            continue
        # New tests are what most tasks add to a test file, and are no place to look next time.
        symbols = [] if kind == kinds.TEST else _unseen(work, edit, file)
        if file and not (0 < len(symbols) <= _FEW or (retrieved and (symbols or not file.blocks))):
            continue
        changed = f"{listed([f'`{symbol}`' for symbol in symbols])} in {path}" if symbols else path
        fault = "had to be retrieved" if retrieved else "the pack did not show" if file else "the pack lacked"
        shown = f"held it only as {file.view}" if file else "did not hold it"
        yield work.sighting(
            MISS,
            (edit.path, *sorted(topics.of_text(words))),
            f"The task {title} changed {changed}, which {fault}.",
            [edit],
            evidence=[f"{work.name} edited {path}; pack {task.pack.id} for {title} {shown}"],
            symbols=symbols,
            key=task.id,
            words=words,
        )
        if (found := found + 1) == _MOST_LESSONS:
            return


def _unseen(work: Work, edit: Change, file: PackedFile | None) -> list[str]:
    """The definitions that were changed, and are still there, of which the pack showed no line."""
    if file and file.view == "full":
        return []
    blocks, text = file.blocks if file else (), work.text(edit, after=True) or ""
    same_lines = file is not None and file.blob == edit.old
    names = (
        shown_name(one.name)
        for one in work.touched(edit, after=False)
        if one.name.rpartition(".")[2] in text
        if not any(f"{block.name}.".startswith(f"{shown_name(one.name)}.") for block in blocks)
        if not (same_lines and any(block.start <= one.end and one.start <= block.end for block in blocks))
    )
    return list(dict.fromkeys(names))
