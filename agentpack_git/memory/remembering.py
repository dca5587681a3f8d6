"""`remember`: note a fact, confirm one that is known, or replace one that is named.

Two facts can share nearly all their words and both be true, so no fact is retired because it resembles a new one.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.code import targets
from agentpack_git.code.parsing import Definitions, Span, Version
from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git import notes
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import feedback, ledger, sketch, topics
from agentpack_git.memory.index import FACT_WORD, LessonHistory, LessonIndex, with_index
from agentpack_git.memory.reader import LessonReader
from agentpack_git.redact import redact
from agentpack_git.store import queue
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import HELPFUL, MAX_TEXT, NOT_HELPFUL, STATED, Citation, Lesson, LessonLine
from agentpack_git.text import one_line, well_formed

MOST_TARGETS = 8
_NEIGHBOURS = 50
"""How many facts with similar words are searched for those that stand beside a new one."""
_SIGN = r"(?<= )[<>!=]=(?= )|(?<= )[<>](?= )|(?<= )-(?=\d)"
"""Unlike other punctuation, these can turn a fact into its opposite."""

_MOST_DEFINITIONS = 6
"""Lines that run through more definitions than this are cited as lines."""


@dataclass(frozen=True)
class Remembered:
    id: str
    lesson: Lesson
    confirmed: bool
    """Whether the same words were noted before."""
    replaced: tuple[Lesson, ...]
    others: tuple[Lesson, ...]
    """The other facts about the same code, or the similar ones about the project. One of them may now be wrong."""
    waiting: str
    """Why it could not be noted yet, or "". It counts in this work tree all the same."""


def fact_id(text: str) -> str:
    """An id that is the same for the same words, whatever their case and punctuation, and wherever they are stated."""
    return short_id(STATED, *_words(text), *re.findall(_SIGN, text))


def remember(repo: Repo, text: str, about: Sequence[str], cwd: Path, replaces: str | None = None) -> Remembered:
    text = _checked(text)
    if len(about) > MOST_TARGETS:
        raise UsageError(f"a fact can be about at most {MOST_TARGETS} targets", "name their class or their file")
    queue.wait(repo)
    corpus = corpora.of_work_tree(repo)
    if (head := corpus.head) is None:
        raise AgentpackError("there is no commit to note the fact on", "make the first commit, then run it again")
    reader = LessonReader(corpus)
    citations = list(dict.fromkeys(one for target in about for one in cite(corpus, target, cwd)))
    named = feedback.lesson_named(repo, replaces) if replaces is not None else None

    known, neighbours = with_index(repo, lambda index: _look_up(index, reader, text, citations))
    outdated = [named] if named and named.id != known.id else []
    line = _line(repo, known, text, citations, corpus.blobs)
    waiting = ledger.write(repo, ledger.LESSONS, {head: [ledger.encode(line)]})
    _put_in_force(repo, head, known, outdated)
    feedback.remember_latest(repo, [known.id])

    def as_they_stand(histories: Sequence[LessonHistory]) -> tuple[Lesson, ...]:
        return tuple(reader.lessons(with_index(repo, lambda index: index.lessons(one.id for one in histories))))

    others = [one for one in neighbours if all(one.id != old.id for old in outdated)]
    (lesson,) = as_they_stand([known])
    return Remembered(known.id, lesson, bool(known.lines), as_they_stand(outdated), as_they_stand(others), waiting)


def revive(repo: Repo, commit: str, line: LessonLine) -> None:
    """Bring a retired fact back if a trailer has just stated it again."""
    known = with_index(repo, lambda index: index.history(line.id))
    # `learn --since` reads old commits, whose word must not beat a later one.
    if known.lines and known.latest.key == line.key and all(int(said.time) <= line.time for said in known.feedback):
        _put_in_force(repo, commit, known, [])


def _put_in_force(repo: Repo, commit: str, fact: LessonHistory, outdated: Sequence[LessonHistory]) -> None:
    if fact.retired:
        feedback.note(repo, HELPFUL, {fact.id: commit}, "stated again")
    if outdated:
        feedback.note(repo, NOT_HELPFUL, {one.id: commit for one in outdated}, f"replaced by {fact.id}")


def _checked(text: str) -> str:
    text = " ".join(well_formed(text).split())
    if len(text) > MAX_TEXT:
        raise UsageError(f"the fact is longer than the limit of {MAX_TEXT} characters", "say one thing, in a sentence")
    if not _words(text):
        raise UsageError("the fact is empty", 'say it in a sentence: `git agentpack remember "Totals are in cents"`')
    return one_line(redact(text), MAX_TEXT)


def _look_up(
    index: LessonIndex, reader: LessonReader, text: str, citations: Sequence[Citation]
) -> tuple[LessonHistory, list[LessonHistory]]:
    """What is noted under the fact's id, and the other stated facts about the same code or about the project."""
    known = index.history(fact_id(text))
    # A forgotten id stays hidden for good, and "1.5" must not take the place of "1,5", nor "-V" that of "-v".
    while known.forgotten or (known.lines and _spelling(known.latest.text) != _spelling(text)):
        known = index.history(short_id(known.id))

    def places(cited: Sequence[Citation]) -> set[object]:
        return {(one.path, one.name, *reader.follower.spans(one)) for one in cited}

    def is_neighbour(history: LessonHistory) -> bool:
        if not citations:
            is_similar = topics.likeness(topics.of_text(text), topics.of_text(history.latest.text)) > 0
            return is_similar and not any(line.cited for line, _ in history.lines)
        return not places(citations).isdisjoint(places(reader.citations(history)))

    ids = index.matching((FACT_WORD + term for term in topics.of_text(text)), _NEIGHBOURS)
    ids += [id for citation in citations for id in index.citing(citation.path, citation.name)]
    stated = [one for one in index.lessons(dict.fromkeys(ids)) if one.latest.kind == STATED and one.id != known.id]
    return known, [history for history in stated if not history.retired and is_neighbour(history)]


def _spelling(text: str) -> list[str]:
    """The words without the punctuation of the sentence. Only a flag keeps its case."""
    words = (word.strip(".,;:!?\"'`()") for word in text.split())
    return [word if word.startswith("-") else word.casefold() for word in words if word.strip("-\u2013\u2014")]


def _line(
    repo: Repo, known: LessonHistory, text: str, citations: Sequence[Citation], blobs: dict[str, str]
) -> LessonLine:
    now = ledger.time_after(line.time for line, _ in known.lines)
    paths = tuple(dict.fromkeys(citation.path for citation in citations))
    return LessonLine(
        id=known.id,
        kind=STATED,
        text=text,
        paths=paths,
        symbols=tuple(dict.fromkeys(citation.name for citation in citations if citation.name)),
        blobs={path: blobs[path] for path in paths},
        key=short_id(known.id, now),
        time=now,
        author=one_line(notes.author_name(repo)),
        citations=tuple(citations),
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def cite(corpus: Corpus, text: str, cwd: Path) -> list[Citation]:
    """The citations for a target that someone typed. Lines in a definition cite that, since its name is what lasts."""
    target, _ = targets.resolve(text, corpus, cwd)
    definitions, version = Definitions(corpus), Version(target.path)
    names = [target.symbol]
    if target.lines:
        lines = definitions.lines(version)
        start, end = targets.span_of(target, len(lines))
        names = _names_at(definitions.of(version), (start, end))
        if not 0 < len(names) <= _MOST_DEFINITIONS:
            return [Citation(target.path, "", start, end, sketch.of("\n".join(lines[start - 1 : end])))]
    return [Citation(target.path, name, sketch=sketch.of(definitions.code(version, name), name)) for name in names]


def _names_at(spans: dict[str, list[Span]], wanted: Span) -> list[str]:
    """The definitions that lie within the lines, else the innermost ones that the lines run into."""
    first, last = wanted
    hit = [name for name in spans if any(start <= last and first <= end for start, end in spans[name])]
    within = {name for name in hit if all(first <= start and end <= last for start, end in spans[name])}
    outermost = [name for name in hit if name.rpartition(".")[0] not in within]
    around = {name.rpartition(".")[0] for name in outermost}
    return [name for name in outermost if name not in around]


def remembered_lines(noted: Remembered, replaces: str = "--replaces") -> list[str]:
    """The receipt. `replaces` is how the caller spells that option."""
    about = ", ".join(noted.lesson.about) or "the project"
    lines = [f"{'Confirmed' if noted.confirmed else 'Noted'} {noted.id}, about {about}."]
    lines += [f"It replaces {old.id}: {old.text}" for old in noted.replaced]
    lines += [f"Also noted there, {other.id}: {other.text}" for other in noted.others[:3]]
    if noted.others:
        lines.append(f"If one of those is now wrong, remember this again with `{replaces}` and its id.")
    return lines
