"""Judging work against its task's first pack: what the pack held, what it missed, and the lessons in that."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from agentpack_git.git import commits, trees
from agentpack_git.git.changes import Change
from agentpack_git.index import kinds
from agentpack_git.learning.changeset import Changeset, listed, notable, quoted
from agentpack_git.memory import topics
from agentpack_git.pack import coverage
from agentpack_git.pack.blocks import shown_name
from agentpack_git.pack.coverage import Coverage
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import MISS, LessonLine
from agentpack_git.store.records.outcome import Outcome
from agentpack_git.store.records.pack import PackedFile, PackRecord
from agentpack_git.text import quote_path

_MOST_LESSONS = 5


@dataclass(frozen=True)
class PackedTask:
    """The task that a piece of work belongs to."""

    id: str
    text: str
    pack: PackRecord
    """Its first: a later one has seen the answer."""
    judged: Collection[str] = ()
    """The paths that its earlier commits have counted."""
    retrieved: Collection[str] = field(default_factory=frozenset)


def foreseeable(work: Changeset) -> list[Change]:
    """The edits that a pack could have prepared for: real changes to files that were there."""
    edits = () if work.is_sweeping else work.edits
    return [e for e in edits if e.old and e.new and kinds.by_path(e.path) not in kinds.LAST and work.is_substantial(e)]


def counted(work: Changeset, task: PackedTask) -> list[Change]:
    """The edits that count for or against the task's pack."""
    if task.pack.head is None:
        return []
    excused = {*task.pack.dirty, *task.judged}
    edits = [edit for edit in foreseeable(work) if excused.isdisjoint((edit.path, edit.old_path))]
    repo, paths = work.corpus.repo, [edit.old_path for edit in edits]
    # Where the pack's commit has been rewritten and pruned, nothing is known to be new.
    existed = trees.blobs_at(repo, task.pack.head, paths) if commits.present(repo, [task.pack.head]) else paths
    return [edit for edit in edits if edit.old_path in existed]


def outcome(work: Changeset, edits: Collection[Change], task: PackedTask, time: float) -> Outcome:
    pack, views = task.pack, {file.path: file.view for file in task.pack.files}
    return Outcome(
        id=pack.id,
        task=pack.task,
        task_id=task.id,
        held=tuple(edit.path for edit in edits if edit.old_path in pack.located),
        missed=tuple(edit.path for edit in edits if edit.old_path not in pack.located),
        places={edit.path: covered(work, edit, pack) for edit in edits},
        retrieved=tuple(e.path for e in edits if e.old_path in task.retrieved and views.get(e.old_path) != "full"),
        files=tuple(views),
        lessons=pack.lessons,
        tokens=pack.tokens,
        budget=pack.budget,
        tokenizer=pack.tokenizer,
        time=round(time, 3),
    )


def covered(work: Changeset, edit: Change, pack: PackRecord) -> Coverage:
    before, after = (work.text(edit, after=side) or "" for side in (False, True))
    return coverage.of_file(pack, edit.old_path, before, after)


def lessons(work: Changeset, edits: Iterable[Change], task: PackedTask) -> Iterator[LessonLine]:
    """For each edited file that the pack lacked, or whose edited definitions it did not show."""
    words, title = topics.key_words(task.text), quoted(task.pack.task)
    packed = {file.path: file for file in task.pack.files}
    for edit in notable(edits)[:_MOST_LESSONS]:
        file, path = packed.get(edit.old_path), quote_path(edit.path)
        # New tests are what most tasks add to a test file, and are no place to look next time.
        names = [] if kinds.by_path(edit.path) == kinds.TEST else _unseen(work, edit, file)
        places = covered(work, edit, task.pack)
        if (edit.old_path in task.pack.located and not names) or (
            places.pointed and places.shown + places.pointed == places.edited
        ):
            continue
        changed = f"{listed([f'`{shown_name(name)}`' for name in names])} in {path}" if names else path
        fault = "the pack did not show" if edit.old_path in task.pack.located else "the pack lacked"
        if edit.old_path in task.retrieved:
            fault = "had to be retrieved"
        held = f"held it only as {file.view}" if file else "showed none of it"
        yield work.line(
            MISS,
            short_id(MISS, edit.path, *sorted(topics.of_text(words))),
            f"The task {title} changed {changed}, which {fault}.",
            [edit],
            [(edit, name) for name in names or [""]],
            evidence=f"{work.name} edited {path}; pack {task.pack.id} for {title} {held}",
            key=task.id,
            words=words,
        )


def _unseen(work: Changeset, edit: Change, file: PackedFile | None) -> list[str]:
    """The definitions that were changed, and are still there, of which the pack showed no line."""
    if file and file.view == "full":
        return []
    before, after = (work.definitions.of(work.version(edit, after=side)) for side in (False, True))

    def was_shown(name: str) -> bool:
        if file is None:
            return False
        if any(f"{block.name}.".startswith(f"{shown_name(name)}.") for block in file.blocks):
            return True
        overlaps = any(
            block.start <= end and start <= block.end for block in file.blocks for start, end in before[name]
        )
        return overlaps and file.blob == edit.old

    return [name for name in work.touched(edit, after=False) if name in after and not was_shown(name)]
