"""Which lessons bear on a task: by its words, by its failure, or by the files that lead its pack."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agentpack_git.git import commits
from agentpack_git.index.catalog import module_name
from agentpack_git.memory import topics
from agentpack_git.memory.library import PATH, SIGNATURE, Entry, Library
from agentpack_git.memory.standing import Standing
from agentpack_git.store.records.lesson import ACTIVE, COUPLING, HELPFUL, MISS, Lesson

_CANDIDATES, _SIGHTINGS = 14, 6
_CANDIDATES_IN_THE_PAST = 400
"""Most of them may be of later commits."""
_MOST = 6
_BY_FILE = 0.5
"""The strength of a lesson about the one file that a task is sure to need."""


@dataclass(frozen=True)
class Match:
    lesson: Lesson
    strength: float
    """About 1 for the very same task; more once it has been repeated or found helpful."""


def by_task(library: Library, standing: Standing, task: str, signature: str = "") -> list[Match]:
    asked = [topic for text in (topics.telling_words(task), task) if (topic := topics.of_text(text))]

    def strength(entry: Entry) -> float:
        seen = [sighting for sighting, _ in entry.sightings[-_SIGHTINGS:]]
        if signature and any(sighting.signature == signature for sighting in seen):
            return 1.0
        if seen[-1].kind == COUPLING:
            # It leads from its first file, so a task that names that file brings in the other.
            name = topics.of_text(module_name(seen[-1].paths[0])) if seen[-1].paths else None
            return _BY_FILE if name and asked and name <= asked[0] else 0.0
        known = {topic for sighting in seen for topic in topics.of_sighting(sighting)}
        return max((topics.likeness(one, other) for one in asked for other in known), default=0.0)

    keys = {SIGNATURE + signature}.union(*asked)
    return _best(standing, ((entry, strength(entry)) for entry in _candidates(library, standing, keys)))


def by_files(library: Library, standing: Standing, chances: Mapping[str, float]) -> list[Match]:
    """The lessons about these files. A miss is not among them: its file has been found this time."""
    known = {name: chance for path, chance in chances.items() for name in standing.renames.names(path)}

    def strength(entry: Entry) -> float:
        latest = entry.latest
        chance = max((known.get(path, 0.0) for path in latest.paths), default=0.0)
        spread = 1 if latest.kind == COUPLING else max(len(latest.paths), 1)
        return 0.0 if latest.kind == MISS else _BY_FILE * (chance / spread) ** 0.5

    entries = _candidates(library, standing, [PATH + name for name in known])
    return _best(standing, ((entry, strength(entry)) for entry in entries))


def _candidates(library: Library, standing: Standing, keys: Iterable[str]) -> list[Entry]:
    corpus = standing.corpus
    if not (corpus.past and corpus.head):
        entries = library.lessons(library.matching(keys, _CANDIDATES), _SIGHTINGS)
    else:
        entries = library.lessons(library.matching(keys, _CANDIDATES_IN_THE_PAST))
        carriers = {commit for entry in entries for _, carriers in entry.sightings for commit in carriers}
        earlier = commits.reachable(corpus.repo, carriers, corpus.head)
        for entry in entries:
            # A draft stands on the commit before its work, and would give that work away.
            entry.sightings = [pair for pair in entry.sightings if not pair[0].draft and earlier.intersection(pair[1])]
    return [entry for entry in entries if entry.sightings and not entry.retired]


def _best(standing: Standing, scored: Iterable[tuple[Entry, float]]) -> list[Match]:
    weighed = [(strength * _credit(entry), entry) for entry, strength in scored if strength]
    found: list[Match] = []
    for strength, entry in sorted(weighed, key=lambda pair: (-pair[0], -pair[1].latest.time, pair[1].id)):
        lesson = standing.lesson(entry) if len(found) < _MOST else None
        # Two clones can each learn the same miss from tasks that were worded differently.
        if lesson and lesson.status == ACTIVE and not any(_repeats(lesson, match.lesson) for match in found):
            found.append(Match(lesson, strength))
    return found


def _credit(entry: Entry) -> float:
    repeats = 0 if entry.latest.kind == COUPLING else len({sighting.key for sighting, _ in entry.sightings}) - 1
    return 1 + 0.25 * min(repeats, 2) + 0.5 * min(sum(verdict.verdict == HELPFUL for verdict in entry.verdicts), 3)


def _repeats(one: Lesson, other: Lesson) -> bool:
    return one.text == other.text or (one.kind == other.kind == MISS and one.paths == other.paths)
