"""Lessons that people state themselves, in a `Lesson:` trailer."""

import re
from collections.abc import Iterator

from agentpack_git.git import trees
from agentpack_git.git.changes import Change
from agentpack_git.learning.work import MOST_PATHS, Work, telling
from agentpack_git.memory import topics
from agentpack_git.redact import redact
from agentpack_git.store.records.lesson import STATED, Sighting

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


def lessons(work: Work, task: str) -> Iterator[Sighting]:
    for text in trailers(work.commit.message):
        words = set(re.findall(r"\w+", text))
        paths = work.corpus.visible(word for word in _PATH.findall(text)[:100] if ".." not in word)
        blobs = trees.blobs_at(work.corpus.repo, work.commit.oid, paths)
        named = [Change(path, path, blob, blob) for path, blob in blobs.items()]
        changed = [] if work.is_sweeping else (telling(work.edits) or list(work.edits))
        edits = list({edit.path: edit for edit in (*named, *changed)}.values())[:MOST_PATHS]
        symbols = work.symbols([edit for edit in edits if edit.old != edit.new])
        spoken = [symbol for symbol in symbols if symbol.rpartition(".")[2] in words]
        yield work.sighting(
            STATED,
            re.findall(r"\w+", text.casefold()),
            text,
            edits,
            evidence=[f"a Lesson trailer in {work.name}"],
            # A lesson that names its file outlives the definitions that happened to change with it.
            symbols=spoken or ([] if named else symbols),
            words=topics.telling_words(task or redact(work.commit.subject)),
        )
