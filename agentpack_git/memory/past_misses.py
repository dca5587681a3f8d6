"""The misses and fixes that bear on a task. They tell the ranking where such a task had to look before."""

import re
from dataclasses import dataclass

from agentpack_git import task_wording
from agentpack_git.memory import topics
from agentpack_git.memory.index import SIGNATURE, TASK_WORD, LessonHistory, LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.store.records.lesson import ACTIVE, FIX, HELPFUL, MISS, Lesson

_CANDIDATES = 14
_CANDIDATES_IN_THE_PAST = 400
"""Most of them may be of later commits."""
_LINES = 6
_MOST = 6


@dataclass(frozen=True)
class Steer:
    lesson: Lesson
    strength: float
    """About 1 for the very same task; more once it has been repeated or found helpful."""
    same_failure: bool


def for_task(index: LessonIndex, reader: LessonReader, task: str, signature: str = "") -> list[Steer]:
    """Strongest first. `signature` is that of the latest failure."""
    asked = [topic for text in (topics.key_words(task), task) if (topic := topics.of_text(text))]

    def is_same_failure(history: LessonHistory) -> bool:
        return bool(signature) and any(line.signature == signature for line, _ in history.lines)

    def strength(history: LessonHistory) -> float:
        known = {topics.of_text(line.words) for line, _ in history.lines}
        likeness = max((topics.likeness(one, other) for one in asked for other in known), default=0.0)
        helpful = sum(said.verdict == HELPFUL for said in history.feedback)
        credit = 1 + 0.25 * min(history.seen - 1, 2) + 0.5 * min(helpful, 3)
        return credit * (1.0 if is_same_failure(history) else likeness)

    keys = {SIGNATURE + signature} | {TASK_WORD + term for topic in asked for term in topic}
    ids = index.matching(keys, _CANDIDATES_IN_THE_PAST if reader.corpus.past else _CANDIDATES)
    histories = [one for one in index.lessons(ids, _LINES) if _steers(one)]
    histories = reader.in_force([history for history in histories if strength(history)])
    found: dict[tuple[str, tuple[str, ...]], Steer] = {}
    for history in sorted(histories, key=lambda one: (-strength(one), -one.latest.time, one.id)):
        lesson = reader.lesson(history) if len(found) < _MOST else None
        if lesson and lesson.status == ACTIVE and strength(history):
            # Two clones can each learn the same miss from tasks that were worded differently.
            found.setdefault((lesson.kind, lesson.paths), Steer(lesson, strength(history), is_same_failure(history)))
    return list(found.values())


def _steers(history: LessonHistory) -> bool:
    # The first release took questions for tasks, and noted misses that quote them.
    quoted = re.match(r'The task "(.*)" changed ', history.latest.text)
    if quoted and task_wording.is_question(quoted[1]):
        return False
    return history.latest.kind in (MISS, FIX) and not history.retired
