"""The section of lessons, each with its evidence and what people said of it."""

from collections import Counter
from collections.abc import Sequence

from agentpack_git.reports.dashboard.markup import Html, badge, empty, folded, paths, section, tag
from agentpack_git.reports.stats.wording import date, shown
from agentpack_git.store.records.lesson import ACTIVE, HELPFUL, NOT_HELPFUL, Feedback, Lesson
from agentpack_git.text import counted, quote_path

_FIRST, _MOST_VERDICTS = 6, 5
_TONES = {HELPFUL: "good", NOT_HELPFUL: "bad"}


def render(lessons: Sequence[Lesson], more: bool) -> Html:
    if not lessons:
        hint = empty(
            "No lessons yet. Commits teach them; to start from history, run", "git agentpack learn --since REV"
        )
        return section("lessons", "Lessons", hint)
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(one.status for one in lessons).most_common())
    about = f"The newest {len(lessons)}" if more else counted(len(lessons), "lesson")
    # Those that someone rated come first: they are few, and say most about whether lessons help.
    cards = [_card(lesson) for lesson in sorted(lessons, key=lambda lesson: not lesson.feedback)]
    rest = cards[_FIRST:]
    return section(
        "lessons",
        "Lessons",
        tag(
            "p.note",
            f"{about}: {statuses}. Only active ones reach packs. Search them with ",
            tag("code", "git agentpack memory"),
        ),
        tag("div.pair", cards[:_FIRST]),
        folded(f"{len(rest)} more", tag("div.pair", rest)) if rest else None,
    )


def _card(lesson: Lesson) -> Html:
    unnamed = [path for path in lesson.paths if quote_path(path) not in lesson.text]
    seen = f"seen {lesson.seen:,} times · " if lesson.seen > 1 else ""
    return tag(
        "article",
        tag(
            "p.head",
            badge(lesson.kind),
            badge(lesson.status, "good" if lesson.status == ACTIVE else "warn"),
            tag("code", lesson.id),
            tag("span.note", f"{seen}{date(lesson.time, '%Y-%m-%d')} · commit {lesson.commit[:10]}"),
        ),
        tag("p", lesson.text),
        tag("p", paths(unnamed)) if unnamed else None,
        (tag("h4", "Evidence"), tag("ul", (tag("li", line) for line in lesson.evidence))) if lesson.evidence else None,
        (tag("h4", "Feedback"), map(_verdict, lesson.feedback[-_MOST_VERDICTS:])) if lesson.feedback else None,
    )


def _verdict(said: Feedback) -> Html:
    mark = badge(said.verdict, _TONES.get(said.verdict, "plain"))
    return tag("p.head", mark, tag("span", shown(said.note, 400)), tag("span.note", date(said.time, "%Y-%m-%d")))
