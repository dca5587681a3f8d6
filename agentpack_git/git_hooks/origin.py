"""Whose work a commit is: was it made here or did it only arrive, and is it work on the current task?"""

import re

from agentpack_git import task_wording
from agentpack_git.git.commits import Commit
from agentpack_git.index.terms import terms
from agentpack_git.learning.changeset import Changeset
from agentpack_git.memory import topics

MADE_HERE = ("commit", "commit (initial)", "commit (amend)", "revert")
"""Reflog actions."""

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


def is_own_work(commit: Commit, action: str = "") -> bool:
    """`action` is the reflog's, where there is one. Scripts may set it to anything."""
    squashed = commit.message.startswith("Squashed commit of the following:")
    return len(commit.parents) < 2 and not squashed and not _ARRIVED.search(action)


def is_for_task(work: Changeset, task: str) -> bool:
    """Not for a question, and not if the message names a subject of its own and has little in common with the task."""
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
