"""Where lessons come from: a `Fact:` trailer, a revert, or a check that was fixed."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from agentpack_git.errors import GitError
from agentpack_git.git import changes, commits, trees
from agentpack_git.git.changes import Change
from agentpack_git.index import kinds
from agentpack_git.learning.changeset import MOST_CITATIONS, MOST_PATHS, Changeset, Cited, notable, quoted
from agentpack_git.memory import messages, topics
from agentpack_git.memory.remembering import fact_id
from agentpack_git.redact import redact
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import FIX, REVERT, STATED, LessonLine
from agentpack_git.text import listed, one_line

# Earlier releases knew only `Lesson:`, which commits still hold.
# `git interpret-trailers` would miss those that a squash leaves indented, or in the middle of the message.
_TRAILER = re.compile(r"(?im)^([ \t]*)(?:fact|lesson)[ \t]*:(.*(?:\n\1[ \t]+\S.*)*)")
_WRAPPED = re.compile(r"(?:\n(?![ \t]*(?:[\w-]+:|[*#(-]|(?:closes|fixes|refs?) ))[ \t]*\S.*)*", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w/.:-])\w[\w./-]{0,200}\w")
_MOST_TRAILERS = 10
"""How many trailers of one message are read."""

Recovery = tuple[CheckRecord, CheckRecord]
"""A check that failed, and the run of it that then passed."""


def trailers(message: str) -> list[str]:
    found = []
    for match in _TRAILER.finditer(message):
        text = match[2]
        # People also wrap an unfinished sentence without indenting it.
        if text.strip() and text.rstrip()[-1] not in ".!?" and (rest := _WRAPPED.match(message, match.end())):
            text += rest[0]
        if re.search(r"\w", text) and text.strip(" .").lower() not in ("none", "n/a"):
            found.append(" ".join(redact(text).split()))
    return list(dict.fromkeys(found))[:_MOST_TRAILERS]


def from_trailers(work: Changeset) -> Iterator[LessonLine]:
    for text in trailers(work.commit.message):
        cited = _cited(work, text)[:MOST_CITATIONS]
        edits = list({edit.path: edit for edit, _ in cited}.values())
        yield work.line(STATED, fact_id(text), text, edits, cited, evidence=f"a trailer in {work.name}")


def _cited(work: Changeset, text: str) -> list[Cited]:
    """The definitions that the fact names, else the files that it names, else the code that its commit changed."""
    paths = work.corpus.visible(word for word in _PATH.findall(text)[:100] if ".." not in word)
    blobs = trees.blobs_at(work.corpus.repo, work.commit.oid, paths)
    named_files = [Change(path, path, blob, blob) for path, blob in blobs.items()]
    edits = [] if work.is_sweeping else (notable(work.edits) or list(work.edits))[:MOST_PATHS]
    changed, identifiers = work.changed_code(edits), topics.identifiers(text)
    # An ordinary word names a definition only where the commit changed that very one.
    return (
        _named(changed, set(re.findall(r"\w+", text)))
        or _named(_definitions(work, (*named_files, *edits)), identifiers)
        or [(edit, "") for edit in named_files]
        or _using(work, (*changed, *((edit, "") for edit in edits if work.top_level_lines(edit))), identifiers)
        or changed
    )


def _definitions(work: Changeset, edits: Iterable[Change]) -> Iterator[Cited]:
    for edit in edits:
        if edit.new and kinds.is_code(edit.path):
            yield from ((edit, name) for name in work.definitions.of(work.version(edit, after=True)))


def _named(candidates: Iterable[Cited], words: Collection[str]) -> list[Cited]:
    return list(dict.fromkeys((edit, name) for edit, name in candidates if name.rpartition(".")[2] in words))


def _using(work: Changeset, candidates: Iterable[Cited], identifiers: Collection[str]) -> list[Cited]:
    codes = {(edit, name): work.code(edit, name) for edit, name in candidates}
    return [cited for cited, code in codes.items() if any(identifier in code for identifier in identifiers)]


def from_revert(work: Changeset) -> Iterator[LessonLine]:
    """The approach that a revert takes back, with the reason that was given."""
    revert, edits = messages.as_revert(work.commit), notable(work.edits)[:MOST_PATHS]
    if revert is None or not edits:
        return
    repo = work.corpus.repo
    oid = repo.object_id(revert.oid) if revert.oid else None
    undone = commits.messages(repo, [oid]) if oid else []
    approach = messages.without_ticket(undone[0].subject if undone else revert.subject or work.commit.subject)
    # Undoing a revert puts an approach back, and undoing a merge names no approach.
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


def from_fixes(work: Changeset, recoveries: Sequence[Recovery]) -> Iterator[LessonLine]:
    """A lesson for each check that this work made pass. One that passed with nothing changed was only flaky."""
    for failed, passed in recoveries if not work.is_sweeping else ():
        near = (*work.commit.parents, work.commit.oid)
        if passed.head not in near and not any(passed.dirty.get(edit.path) == edit.new for edit in work.edits):
            continue
        changed = _changed_between(work, failed, passed)
        # A check that passed on a commit tested that commit's clean files. Its dirty files belong to the next commit.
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
            signature=failed.signature,
        )


def _changed_between(work: Changeset, failed: CheckRecord, passed: CheckRecord) -> set[str]:
    repo, paths = work.corpus.repo, {*failed.dirty, *passed.dirty}
    if failed.head and passed.head and failed.head != passed.head:
        with suppress(GitError):  # One of them may have been rewritten and pruned.
            paths.update(change.path for change in changes.between(repo, failed.head, passed.head))
    paths &= {edit.path for edit in work.edits}
    before, after = (
        (trees.blobs_at(repo, check.head, paths) if check.head else {}) | check.dirty for check in (failed, passed)
    )
    return {path for path in paths if before.get(path, "") != after.get(path, "")}
