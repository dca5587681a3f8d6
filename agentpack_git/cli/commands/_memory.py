"""What the memory commands share: how lessons and counts look."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentpack_git.cli.terminal import note
from agentpack_git.text import date, one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.memory.remembering import Remembered
    from agentpack_git.store.records.lesson import Lesson


def lesson_lines(lesson: "Lesson") -> list[str]:
    from agentpack_git.memory import facts

    marks = [lesson.kind, *([lesson.status] if lesson.status != "active" else [])]
    marks += [f"seen {lesson.seen} times"] if lesson.seen > 1 and lesson.kind != "coupling" else []
    source = filter(None, (lesson.author, date(lesson.time), f"commit {lesson.commit[:10]}"))
    head = f"{lesson.id}  {', '.join(marks)}  ({', '.join(source)})"
    lines = [lesson.text]
    if lesson.kind == "stated" and lesson.about:
        lines.append(f"about: {', '.join(lesson.about)}")
    elif unnamed := [path for path in lesson.paths if quote_path(path) not in lesson.text]:
        lines.append(f"about: {paths(unnamed)}")
    if lesson.changed:
        lines.append(facts.SECOND_LOOK)
    lines += [f"evidence: {line}" for line in lesson.evidence[:3]]
    lines += [f"{one_line(said.verdict, 20)}: {said.note}" for said in lesson.feedback if said.note]
    return [head, *(f"    {line}" for line in lines)]


def remembered_lines(noted: "Remembered", replaces: str = "--replaces") -> list[str]:
    about = ", ".join(noted.lesson.about) or "the project"
    lines = [f"{'Confirmed' if noted.confirmed else 'Noted'} {noted.id}, about {about}."]
    lines += [f"It replaces {old.id}: {old.text}" for old in noted.replaced]
    lines += [f"Also noted there, {other.id}: {other.text}" for other in noted.others[:3]]
    if noted.others:
        lines.append(f"If one of those is now wrong, remember this again with `{replaces}` and its id.")
    return lines


def paths(names: Iterable[str]) -> str:
    return ", ".join(map(quote_path, names))


def warn_if_waiting(reason: str) -> None:
    if reason:
        note(f"warning: {reason}; this waits in .agentpack/ and is noted as soon as it can be")
