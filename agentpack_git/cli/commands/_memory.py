"""What the memory commands share: how lessons and counts look."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentpack_git.cli.terminal import note
from agentpack_git.text import one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.store.records.lesson import Lesson


def lesson_lines(lesson: "Lesson") -> list[str]:
    marks = [lesson.kind, *([lesson.status] if lesson.status != "active" else [])]
    marks += [f"seen {lesson.seen} times"] if lesson.seen > 1 and lesson.kind != "coupling" else []
    head = f"{lesson.id}  {', '.join(marks)}  (commit {lesson.commit[:10]})"
    unnamed = [path for path in lesson.paths if quote_path(path) not in lesson.text]
    lines = [lesson.text, *([f"about: {paths(unnamed)}"] if unnamed else [])]
    lines += [f"evidence: {line}" for line in lesson.evidence[:3]]
    lines += [f"{one_line(said.verdict, 20)}: {said.note}" for said in lesson.feedback if said.note]
    return [head, *(f"    {line}" for line in lines)]


def paths(names: Iterable[str]) -> str:
    return ", ".join(map(quote_path, names))


def warn_if_waiting(reason: str) -> None:
    if reason:
        note(f"warning: {reason}; this waits in .agentpack/ and is noted as soon as it can be")
