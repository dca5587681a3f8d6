"""Memory in a pack: facts are quoted, misses and fixes steer the ranking, and the last check to pass is named."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from agentpack_git.compiler import Compiled, Layer, Trim
from agentpack_git.memory import facts, ledger
from agentpack_git.memory.facts import Place
from agentpack_git.pack import last_checks
from agentpack_git.pack.brief import Brief, Contents, Extra
from agentpack_git.pack.sections import Sections
from agentpack_git.rank.hints import Hint, HintGroup
from agentpack_git.store.records.pack import Pointer

if TYPE_CHECKING:
    from agentpack_git.memory.index import LessonIndex
    from agentpack_git.memory.relevance import Steer
    from agentpack_git.store.records.lesson import Lesson

Consult = Callable[[Callable[["LessonIndex"], list[Any]]], list[Any]]
"""Puts a question to an index of lessons."""

_NAME = "lessons"
_BUDGET_SHARE = 0.1
_MOST_QUOTED = 10
_MOST_READ = 20
"""More facts are read than can be quoted, so that a short one can take the place of one that is too long."""
_MOST_RUNNERS_UP = 4
_HINT_SHARE, _MOST_HINT_SHARE = 0.15, 0.3
"""Of the ranking's probability: for one lesson of the very same task, and for all lessons."""
_MOST_CHANGED_FILES = 30


def extras(brief: Brief) -> list[Extra]:
    repo, found = brief.corpus.repo, []
    if ledger.has_any(repo, ledger.LESSONS):
        found.append(from_index(brief, lambda question: facts.consult(repo, question)))
    if command := last_checks.last_passed(brief.corpus):
        layer = Layer("check", [f"The check that last passed here: {command}\n\n", ""], Trim.RUNTIME)
        found.append(Extra(lambda sections, contents: [layer]))
    return found


def from_index(brief: Brief, consult: Consult) -> Extra:
    from agentpack_git.memory import relevance
    from agentpack_git.memory.reader import LessonReader

    reader = LessonReader(brief.corpus)
    signature = brief.failure.signature if brief.failure else ""
    steers: list[Steer] = consult(lambda index: relevance.steers_for(index, reader, brief.task, signature))
    # How the very same failure was fixed before is worth quoting.
    fixes = [steer.lesson for steer in steers if steer.same_failure]
    changed = tuple(_changed_places(brief))
    quoted: dict[str, None] = {}

    @cache
    def chosen(places: tuple[Place, ...]) -> "list[Lesson]":
        return fixes + consult(lambda index: relevance.facts(index, reader, places, brief.task, _MOST_READ))

    def layers(sections: Sections, contents: Contents) -> list[Layer]:
        limit = int(brief.budget * _BUDGET_SHARE)

        def render(lines: Sequence[str]) -> str:
            return sections.style.section(facts.TITLE, *lines)

        relevant = chosen((*changed, *_likeliest_first(contents)))
        # A budget whose share holds no fact still gets the first, unless the code needs that room.
        lessons = facts.fitting(relevant, limit - 2, sections.count)[:_MOST_QUOTED] or relevant[:1]
        quoted.update(dict.fromkeys(lesson.id for lesson in lessons))
        lines = list(map(facts.quote, lessons))
        forms = (render(lines[:shown]) if shown else "" for shown in range(len(lines), -1, -1))
        return [Layer(_NAME, forms, Trim.LESSONS)]

    def survivors(compiled: Compiled) -> tuple[str, ...]:
        return tuple(id for id in quoted if f"\n> [{id}] " in compiled.parts.get(_NAME, ""))

    def also_pointed(contents: Contents, runners_up: Sequence[Pointer]) -> list[Pointer]:
        """A trap that nobody is warned of costs more than a place that nobody is pointed at."""
        reached = (*changed, *_places(contents.shown, contents.pointed))
        places = (*reached, *_places(runners_up))
        firsts: list[int] = consult(lambda index: relevance.first_places(index, reader, places, _MOST_READ))
        later = dict.fromkeys(first - len(reached) for first in firsts if first >= len(reached))
        return [runners_up[number] for number in later][:_MOST_RUNNERS_UP]

    return Extra(layers, [_hints(steers, brief)], survivors, also_pointed)


def _places(*lists: Sequence[Pointer]) -> list[Place]:
    return [(pointer.path, pointer.start, pointer.end) for pointers in lists for pointer in pointers]


def _likeliest_first(contents: Contents) -> list[Place]:
    """What is shown or pointed at, chunk by chunk, so that the facts about filler are the first to go."""
    files = {file.path: file for file in contents.ranked}
    places = _places(contents.shown, contents.pointed)
    chances: dict[Place, float] = {}
    for path, start, end in places:
        if (file := files.get(path)) and file.source:
            for chunk, share in zip(file.source.chunks, file.chunk_shares, strict=False):
                if chunk.start <= end and start <= chunk.end:
                    chances[path, max(start, chunk.start), min(end, chunk.end)] = file.chance * share
    return [*sorted(chances, key=lambda place: -chances[place]), *places]


def _changed_places(brief: Brief) -> Iterator[Place]:
    from agentpack_git.git import diff

    corpus = brief.corpus
    for path in [path for path in corpus.changes if path in corpus.blobs][:_MOST_CHANGED_FILES]:
        for hunk in diff.hunks(corpus.old_text(path) or "", corpus.text(path) or "", context=0):
            yield path, hunk.new_start, hunk.new_start + max(hunk.new_count - 1, 0)


def _hints(steers: "Sequence[Steer]", brief: Brief) -> HintGroup:
    hints = []
    for steer in steers:
        lesson = steer.lesson
        paths = [path for path in lesson.paths if path in brief.corpus.blobs and path not in brief.corpus.changes]
        weight = steer.strength**2 / max(len(lesson.paths), 1)
        hints += [Hint(path, f"lesson {lesson.id} ({lesson.kind})", weight, (), lesson.symbols) for path in paths]
    return HintGroup(min(_HINT_SHARE * sum(hint.weight for hint in hints), _MOST_HINT_SHARE), hints)
