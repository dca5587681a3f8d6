"""Checks that failed and then passed, with what changed in between."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from agentpack_git.errors import GitError
from agentpack_git.git import changes, trees
from agentpack_git.learning.changeset import MOST_PATHS, Changeset, listed, notable, quoted
from agentpack_git.memory import topics
from agentpack_git.redact import redact
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import FIX, LessonLine
from agentpack_git.text import one_line

Recovery = tuple[CheckRecord, CheckRecord]


def lessons(work: Changeset, recoveries: Sequence[Recovery], task: str) -> Iterator[LessonLine]:
    """A check that passed with nothing changed is flaky, and a fix that this work does not hold is not its lesson."""
    for failed, passed in recoveries if not work.is_sweeping else ():
        near = (*work.commit.parents, work.commit.oid)
        if passed.head not in near and not any(passed.dirty.get(edit.path) == edit.new for edit in work.edits):
            continue
        changed = _changed(work, failed, passed)
        # A pass on a commit speaks for that commit only in the files that were clean; and for the next, in the others.
        on_top = work.draft or passed.head != work.commit.oid
        edits = [edit for edit in work.edits if edit.path in changed and (edit.path in passed.dirty) == on_top]
        edits = [edit for edit in edits if edit.new != failed.dirty.get(edit.path)]  # The fix was taken back.
        if not (edits := notable(edits)[:MOST_PATHS]):
            continue
        cited, command = work.changed_code(edits), one_line(failed.command, 60)
        symbols = list(dict.fromkeys(name for _, name in cited if name))
        place = listed([edit.path for edit in edits], 2)
        what = f"{listed([f'`{symbol}`' for symbol in symbols], 2)} in {place}" if symbols else place
        how = f"with {quoted(failed.headline, 160)}" if failed.headline else f"with status {failed.status}"
        yield work.line(
            FIX,
            short_id(FIX, failed.folder, failed.command, failed.signature),
            f"`{command}` failed {how}. It passed after a change to {what}.",
            edits,
            cited,
            evidence=f"`{command}` exited {failed.status} with signature {failed.signature}, then 0 with {work.name}",
            key=failed.id,
            words=topics.key_words(task or redact(work.commit.subject)),
            signature=failed.signature,
        )


def _changed(work: Changeset, failed: CheckRecord, passed: CheckRecord) -> set[str]:
    repo, paths = work.corpus.repo, {*failed.dirty, *passed.dirty}
    if failed.head and passed.head and failed.head != passed.head:
        with suppress(GitError):  # One of them may have been rewritten and pruned.
            paths.update(change.path for change in changes.between(repo, failed.head, passed.head))
    paths &= {edit.path for edit in work.edits}
    before, after = (
        (trees.blobs_at(repo, check.head, paths) if check.head else {}) | check.dirty for check in (failed, passed)
    )
    return {path for path in paths if before.get(path, "") != after.get(path, "")}
