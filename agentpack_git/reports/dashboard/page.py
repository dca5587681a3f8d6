"""The page: what it is made from, and the sections about lessons and quotas."""

import datetime
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from agentpack_git import __version__, config
from agentpack_git.chat import quota
from agentpack_git.chat.quota import Meter, QuotaUsage
from agentpack_git.errors import StateError
from agentpack_git.git.repo import Repo
from agentpack_git.loop import run_records
from agentpack_git.loop.run_records import LoopMetrics
from agentpack_git.memory import recall
from agentpack_git.progress import Progress, silent
from agentpack_git.reports import stats
from agentpack_git.reports.dashboard import bill, loops, markup, packs
from agentpack_git.reports.dashboard.markup import Column, Html, Section, badge, folded, paths, tag
from agentpack_git.reports.stats import Sources, Stats, shown
from agentpack_git.reports.stats_text import date, percent
from agentpack_git.skills import sessions
from agentpack_git.store import places
from agentpack_git.store.records.lesson import ACTIVE, HELPFUL, NOT_HELPFUL, Feedback, Lesson
from agentpack_git.store.state import State
from agentpack_git.text import counted, quote_path

_MOST_LESSONS = 200
"""Lists are cut to their newest entries, so that the page stays small however long the history is."""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
"""A second guard behind the escaping: the browser runs no script and loads nothing."""
_FIRST_LESSONS, _MOST_VERDICTS = 6, 5
_TONES = {HELPFUL: "good", NOT_HELPFUL: "bad"}
_QUOTA_DAYS = 30


@dataclass(frozen=True)
class Facts:
    repository: str
    branch: str | None
    time: float
    sources: Sources
    stats: Stats
    lessons: tuple[Lesson, ...]
    more_lessons: bool
    loops: tuple[loops.Loop, ...]
    """Lessons and loops are both newest first."""
    loop_metrics: LoopMetrics
    quota: QuotaUsage


def gather(repo: Repo, progress: Progress) -> Facts:
    sources, state = stats.gather(repo), State(repo.root)
    lessons = recall.lessons(repo, limit=_MOST_LESSONS + 1)
    return Facts(
        repository=repo.root.name,
        branch=repo.branch(),
        time=time.time(),
        sources=sources,
        stats=stats.summarise(sources, progress=progress),
        lessons=tuple(lessons[:_MOST_LESSONS]),
        more_lessons=len(lessons) > _MOST_LESSONS,
        loops=loops.read(repo),
        loop_metrics=run_records.metrics(state),
        quota=quota.usage(repo, config.load(repo), sessions.identify(repo, None)),
    )


def render(facts: Facts) -> str:
    name, branch = shown(facts.repository), shown(facts.branch or "detached HEAD", 80)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{name} · git agentpack"),
        tag("style", Html(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))),
    )
    sections = list(_sections(facts))
    header = tag(
        "header",
        tag("h1", name),
        tag("p.note", f"git agentpack {__version__} · {branch} · as of {date(facts.time, '%Y-%m-%d %H:%M %Z')}"),
        tag("nav", (tag("a", one.title, href=f"#{one.id}") for one in sections)),
    )
    drawn = [tag("section", tag("h2", one.title), one.content, id=one.id) for one in sections]
    main = tag(
        "main", drawn or tag("p.empty", "There is nothing to show yet: no agent has worked in this repository lately.")
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', header, main), lang='en').source}\n"


def _sections(facts: Facts) -> Iterator[Section]:
    """Only those that have something to show."""
    yield from bill.sections(facts.stats)
    if facts.sources.commits:
        yield packs.hit_rate(facts.sources.commits, facts.sources.conceal)
    if facts.stats.latest_pack:
        yield packs.latest(facts.stats.latest_pack)
    if facts.lessons:
        yield _lessons(facts.lessons, facts.more_lessons)
    if facts.loops:
        yield loops.render(facts.loops, facts.loop_metrics, facts.sources.conceal)
    if any(facts.quota.days.values()):
        yield _quota(facts.quota)


def _lessons(lessons: Sequence[Lesson], more: bool) -> Section:
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(one.status for one in lessons).most_common())
    about = f"The newest {len(lessons)}" if more else counted(len(lessons), "fact")
    # Those that someone rated come first: they are few, and say most about whether lessons help.
    cards = [_lesson(lesson) for lesson in sorted(lessons, key=lambda lesson: not lesson.feedback)]
    rest = cards[_FIRST_LESSONS:]
    content = (
        tag(
            "p.note",
            f"{about}: {statuses}. Only active ones reach packs. Search them with ",
            tag("code", "git agentpack memory"),
        ),
        tag("div.pair", cards[:_FIRST_LESSONS]),
        folded(f"{len(rest)} more", tag("div.pair", rest)) if rest else None,
    )
    return Section("lessons", "Facts", content)


def _lesson(lesson: Lesson) -> Html:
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


def _quota(usage: QuotaUsage) -> Section:
    meters = [_meter("Today", usage.daily)]
    if usage.session_id:
        meters.append(_meter(f"Session {shown(usage.session_id, 40)}", usage.session))
    days = [(datetime.date.today() - datetime.timedelta(ago)).isoformat() for ago in reversed(range(_QUOTA_DAYS))]
    used = {day: max(usage.days.get(day, 0), 0) for day in days}
    columns = [Column(day, [tokens], f"{tokens:,} tokens") for day, tokens in used.items()]
    content = (
        tag("p.note", "The tokens that loops and compiled prompts have used, against their caps."),
        tag("div.pair", meters),
        markup.bars("Tokens per day", {"used": "main"}, columns) if any(used.values()) else None,
    )
    return Section("quota", "Quota", content)


def _meter(name: str, meter: Meter) -> Html:
    cap = f"of {meter.cap:,} tokens ({percent(meter.used, meter.cap)})" if meter.cap else "tokens, no cap"
    return tag(
        "div",
        tag("h3", name),
        tag("p.head", tag("span", f"{meter.used:,} {cap}"), badge("exceeded", "bad") if meter.exceeded else None),
        markup.strip([("bad" if meter.exceeded else "main", meter.used)], meter.cap) if meter.cap else None,
        tag("p.note", f"Resets {meter.resets_at:%Y-%m-%d %H:%M}"),
    )


@dataclass(frozen=True)
class Dashboard:
    html: str
    path: str | None
    """Absolute. None if it was not written."""
    facts: Facts


def dashboard(repo: Repo, output: Path | None = None, *, write: bool = True, progress: Progress = silent) -> Dashboard:
    """One self-contained page, written to `output`, by default `.agentpack/dashboard.html`."""
    found = gather(repo, progress)
    html = render(found)
    if not write:
        return Dashboard(html, None, found)
    if output is None:
        return Dashboard(html, str(State(repo.root).write(places.DASHBOARD, html)), found)
    path = output.absolute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html, encoding="utf-8")
    except OSError as error:
        raise StateError(f"cannot write {output}: {error.strerror}", "name another file with `-o`") from error
    return Dashboard(html, str(path), found)
