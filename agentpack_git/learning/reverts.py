"""Approaches that were taken back, with the reason that was given."""

from collections.abc import Iterator

from agentpack_git.git import commits
from agentpack_git.index import kinds
from agentpack_git.learning.changeset import MOST_PATHS, Changeset, listed, notable, quoted
from agentpack_git.memory import messages, topics
from agentpack_git.redact import redact
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import REVERT, LessonLine


def lessons(work: Changeset) -> Iterator[LessonLine]:
    revert, edits = messages.as_revert(work.commit), notable(work.edits)[:MOST_PATHS]
    if revert is None or not edits:
        return
    repo = work.corpus.repo
    oid = repo.object_id(revert.oid) if revert.oid else None
    undone = commits.messages(repo, [oid]) if oid else []
    approach = messages.without_ticket(undone[0].subject if undone else revert.subject or work.commit.subject)
    # Undoing a revert puts an approach back, and a merge is not one.
    if messages.is_of_a_revert(approach) or work.commit.subject.startswith("Reapply ") or approach.startswith("Merge "):
        return
    # Without a reason, only Git's own record of undoing code is evidence of anything.
    if not revert.reason and not (revert.is_recorded and kinds.is_code(edits[0].path)):
        return
    tried = f"{quoted(approach)} was tried in {listed([edit.path for edit in edits], 2)} and taken back"
    yield work.line(
        REVERT,
        short_id(REVERT, approach.casefold(), revert.reason.casefold()),
        f"{tried}: {revert.reason}" if revert.reason else f"{tried}, with no reason given.",
        edits,
        work.changed_code(edits),
        evidence=f"{work.name} reverts {revert.oid[:10]}" if revert.oid else f"{work.name} is a revert",
        words=topics.key_words(redact(approach)),
    )
