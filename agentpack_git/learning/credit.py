"""Crediting work to a task, and judging that task's first pack by it: what the pack held, and what it missed."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agentpack_git import task_wording
from agentpack_git.git import commits, diff, trees
from agentpack_git.git.changes import Change
from agentpack_git.git.commits import Commit
from agentpack_git.index import kinds
from agentpack_git.index.terms import terms
from agentpack_git.learning.changeset import Changeset
from agentpack_git.memory import ledger, topics
from agentpack_git.store import events
from agentpack_git.store.records.pack import Outcome, PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State

MADE_HERE = ("commit", "commit (initial)", "commit (amend)", "revert")
"""The reflog's names for the ways in which a new commit is made here."""

_ARRIVED = re.compile(r"cherry-pick|rebase|merge|pull|^am\b")
_VAGUE_WORDS = """
    wip work working progress done finish final first initial try attempt iteration step part start continue checkpoint
    save commit code file stuff thing small minor quick tweak tidy clean cleanup polish better address apply review
    feedback comment suggestion follow test pass green fixup squash amend oops task problem agent solution requested
"""
_VAGUE = frozenset(terms(_VAGUE_WORDS))
"""What people and agents write when a message is not meant to say anything."""
_CHORE = re.compile(
    r"(?i)\b(?:typos?|spelling|docs?|documentation|readme|changelog|(?-i:CHANGES)|bump|version|release|lint(?:ing)?"
    r"|format(?:ting)?|style|ci|deps|dependencies|copyright)\b"
)
_TICKET = re.compile(r"(?<=[#-])\d{2,}\b")


@dataclass(frozen=True)
class PackedTask:
    """The task that a piece of work belongs to."""

    id: str
    text: str
    pack: PackRecord
    """The task's first pack. A later one has already seen the answer."""
    retrieved: Collection[str] = ()


def foreseeable(work: Changeset) -> list[Change]:
    """The edits that a pack could have prepared for: real changes to files that were there."""
    edits = () if work.is_sweeping else work.edits
    return [e for e in edits if e.old and e.new and kinds.by_path(e.path) not in kinds.LAST and work.is_substantial(e)]


def _counted(work: Changeset, pack: PackRecord, judged: Collection[str]) -> list[Change]:
    """The edits that count for or against a pack. `judged` are the paths that the task's earlier commits counted."""
    if pack.head is None:
        return []
    excused = {*pack.dirty, *judged}
    edits = [edit for edit in foreseeable(work) if excused.isdisjoint((edit.path, edit.old_path))]
    repo, paths = work.corpus.repo, [edit.old_path for edit in edits]
    # Where the pack's commit has been rewritten and pruned, nothing is known to be new.
    existed = trees.blobs_at(repo, pack.head, paths) if commits.present(repo, [pack.head]) else paths
    return [edit for edit in edits if edit.old_path in existed]


class Coverage(NamedTuple):
    edited: int
    shown: int
    pointed: int
    """This counts only the places that were not shown."""


def covered(work: Changeset, edit: Change, pack: PackRecord) -> Coverage:
    before, after = (work.text(edit, after=side) or "" for side in (False, True))
    file = next((file for file in pack.files if file.path == edit.old_path), None)
    blocks = [(block.start, block.end) for block in file.blocks] if file else []
    pointers = [(pointer.start, pointer.end) for pointer in pack.pointers if pointer.path == edit.old_path]
    hunks = diff.hunks(before, after, context=0)
    shown = [hunk for hunk in hunks if (file and file.view == "full") or _touches(hunk, blocks)]
    return Coverage(len(hunks), len(shown), sum(hunk not in shown and _touches(hunk, pointers) for hunk in hunks))


@dataclass(frozen=True)
class Credited:
    """Work, with the task that it belongs to and the edits that count for or against that task's pack."""

    work: Changeset
    task: PackedTask | None = None
    counted: Sequence[Change] = ()

    def outcomes(self, time: float) -> list[Outcome]:
        """How the task's pack did on this work. The list is empty if the work belongs to no task."""
        if (task := self.task) is None:
            return []
        pack, edits, views = task.pack, self.counted, {file.path: file.view for file in task.pack.files}
        outcome = Outcome(
            id=pack.id,
            task=pack.task,
            task_id=task.id,
            held=tuple(edit.path for edit in edits if edit.old_path in pack.located),
            missed=tuple(edit.path for edit in edits if edit.old_path not in pack.located),
            places={edit.path: covered(self.work, edit, pack) for edit in edits},
            retrieved=tuple(e.path for e in edits if e.old_path in task.retrieved and views.get(e.old_path) != "full"),
            files=tuple(views),
            lessons=pack.lessons,
            tokens=pack.tokens,
            budget=pack.budget,
            tokenizer=pack.tokenizer,
            time=round(time, 3),
        )
        return [outcome]


def judge(work: Changeset, task: TaskRecord | None) -> Credited:
    if task is None or task.first_pack is None or not is_for_task(work, task.text):
        return Credited(work)
    repo, pack = work.corpus.repo, task.first_pack
    since = pack.head if pack.head and commits.present(repo, [pack.head]) else None
    earlier = [oid for parent in work.commit.parents[:1] for oid in commits.between(repo, since, parent)]
    noted = (
        one for lines in ledger.read(repo, ledger.PACKS, earlier).values() for one in ledger.decode(Outcome, lines)
    )
    judged = {path for one in noted if one.id == pack.id for path in (*one.held, *one.missed)}
    retrievals = events.read(State(repo.root), events.Retrieved)
    retrieved = {block.path for event in retrievals if event.task == task.id for block in event.blocks}
    return Credited(work, PackedTask(task.id, task.text, pack, retrieved), _counted(work, pack, judged))


def is_own_work(commit: Commit, action: str = "") -> bool:
    """Whether a commit was made here and did not merely arrive. `action` is the reflog's, which scripts may change."""
    squashed = commit.message.startswith("Squashed commit of the following:")
    return len(commit.parents) < 2 and not squashed and not _ARRIVED.search(action)


def is_for_task(work: Changeset, task: str) -> bool:
    """Work belongs to its task unless that is a question, or the commit's message is plainly about something else."""
    if task_wording.is_question(task):
        return False
    message = work.commit.message
    subject = topics.of_text(work.commit.subject) - _VAGUE
    title = topics.of_text(task.partition("\n")[0]) - _VAGUE
    # A long report, or a long message, has a word or so in common with anything.
    asked_for = subject & topics.of_text(task)
    if subject & title or _is_much(asked_for, subject) or _is_much(title & topics.of_text(message), title, 0.25):
        return True
    if set(_TICKET.findall(message)) & set(_TICKET.findall(task[: topics.READ_CHARACTERS])):
        return True
    if len(subject) > 1 or _CHORE.search(work.commit.subject):
        return False
    # One word is a subject only where it names what was changed, as in "Fix login".
    return subject.isdisjoint(terms(" ".join(_changed_names(work))))


def _is_much(shared: topics.Topic, whole: topics.Topic, share: float = 0.5) -> bool:
    return bool(shared) and len(shared) >= share * len(whole)


def _changed_names(work: Changeset) -> list[str]:
    edits = work.edits[:20]
    return [edit.path for edit in edits] + [name for edit in edits for name in work.touched(edit, after=True)]


def _touches(hunk: diff.Hunk, spans: list[tuple[int, int]]) -> bool:
    # An insertion lies after its line, and the line that follows will do as well.
    last = hunk.old_start if hunk.old_count else hunk.old_start + 1
    return any(start <= last and hunk.old_start <= end for start, end in spans)
