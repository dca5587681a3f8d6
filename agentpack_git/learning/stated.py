"""Facts that people state in a `Lesson:` trailer."""

import re
from collections.abc import Collection, Iterable, Iterator

from agentpack_git.git import trees
from agentpack_git.git.changes import Change
from agentpack_git.index import kinds
from agentpack_git.learning.changeset import MOST_CITATIONS, MOST_PATHS, Changeset, Cited, notable
from agentpack_git.memory import topics
from agentpack_git.memory.remembering import fact_id
from agentpack_git.redact import redact
from agentpack_git.store.records.lesson import STATED, LessonLine

# Not `git interpret-trailers`: a squash leaves trailers indented, or in the middle of the message.
_TRAILER = re.compile(r"(?im)^([ \t]*)lesson[ \t]*:(.*(?:\n\1[ \t]+\S.*)*)")
_WRAPPED = re.compile(r"(?:\n(?![ \t]*(?:[\w-]+:|[*#(-]|(?:closes|fixes|refs?) ))[ \t]*\S.*)*", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w/.:-])\w[\w./-]{0,200}\w")
_MOST = 10


def trailers(message: str) -> list[str]:
    found = []
    for match in _TRAILER.finditer(message):
        text = match[2]
        # People also wrap an unfinished sentence without indenting it.
        if text.strip() and text.rstrip()[-1] not in ".!?" and (rest := _WRAPPED.match(message, match.end())):
            text += rest[0]
        if re.search(r"\w", text) and text.strip(" .").lower() not in ("none", "n/a"):
            found.append(" ".join(redact(text).split()))
    return list(dict.fromkeys(found))[:_MOST]


def lessons(work: Changeset) -> Iterator[LessonLine]:
    for text in trailers(work.commit.message):
        cited = _cited(work, text)[:MOST_CITATIONS]
        edits = list({edit.path: edit for edit, _ in cited}.values())
        yield work.line(STATED, fact_id(text), text, edits, cited, evidence=f"a Lesson trailer in {work.name}")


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
