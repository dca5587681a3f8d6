"""The page: what it is made from, its headline figures, and the sections about lessons and quotas."""

import datetime
import time
from collections import Counter
from collections.abc import Sequence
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
from agentpack_git.reports import stats, stats_text
from agentpack_git.reports.dashboard import loops, markup, packs
from agentpack_git.reports.dashboard.markup import Column, Html, badge, empty, folded, paths, section, tag
from agentpack_git.reports.stats import Perf, Sources, Stats, shown
from agentpack_git.reports.stats_text import date, percent
from agentpack_git.skills import sessions
from agentpack_git.store import places
from agentpack_git.store.records.lesson import ACTIVE, HELPFUL, NOT_HELPFUL, Feedback, Lesson
from agentpack_git.store.state import State
from agentpack_git.text import counted, quote_path

_MOST_LESSONS, _MOST_ACTIVITY = 200, 50
"""Lists are cut to their newest entries, so that the page stays small however long the history is."""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
"""A second guard behind the escaping: the browser runs no script and loads nothing."""
_LINKS = {
    "hit-rate": "Hit rate",
    "tokens": "Tokens",
    "pack": "Latest pack",
    "lessons": "Lessons",
    "loops": "Loops",
    "quota": "Quota",
    "activity": "Activity",
}
_NONE = "\N{EN DASH}"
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
    perf: Perf
    lessons: tuple[Lesson, ...]
    more_lessons: bool
    loops: tuple[loops.Loop, ...]
    """Lessons and loops are both newest first."""
    loop_metrics: LoopMetrics
    quota: QuotaUsage


def gather(repo: Repo) -> Facts:
    sources, state = stats.gather(repo), State(repo.root)
    lessons = recall.lessons(repo, limit=_MOST_LESSONS + 1)
    return Facts(
        repository=repo.root.name,
        branch=repo.branch(),
        time=time.time(),
        sources=sources,
        stats=stats.summarise(sources),
        perf=stats.perf(sources, _MOST_ACTIVITY),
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
    header = tag(
        "header",
        tag("h1", name),
        tag("p.note", f"git agentpack {__version__} · {branch} · as of {date(facts.time, '%Y-%m-%d %H:%M %Z')}"),
        tag("nav", (tag("a", title, href=f"#{id}") for id, title in _LINKS.items())),
    )
    main = tag(
        "main",
        _headlines(facts),
        packs.hit_rate(facts.sources.commits, facts.sources.conceal),
        packs.tokens(facts.sources.activity, facts.stats.totals),
        packs.latest(facts.stats.latest_pack),
        _lessons(facts.lessons, facts.more_lessons),
        loops.render(facts.loops, facts.loop_metrics, facts.sources.conceal),
        _quota(facts.quota),
        packs.recent(facts.perf.history),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', header, main), lang='en').source}\n"


def _headlines(facts: Facts) -> Html:
    hits, recent = facts.stats.hit_rate, facts.stats.recent_hit_rate
    totals, runs = facts.stats.totals, facts.loop_metrics
    held = stats_text.held(hits)
    if recent.commits < hits.commits:
        held += f"; {percent(recent.held, recent.edited)} in the last {recent.commits}"
    code = f"{totals.pack_tokens + totals.prompt_tokens:,} packed and {totals.retrieved_tokens:,} retrieved"
    if hits.places:
        share = percent(hits.places_shown + hits.places_pointed_at, hits.places)
        found = _tile("Places found", share, stats_text.places(hits))
    elif hits.commits:
        found = _tile("Hit rate", percent(hits.held, hits.edited), held)
    else:
        found = _tile("Places found", _NONE, "no commit judged yet")
    logs = f"{totals.compressed_tokens:,} summarised, against {totals.raw_log_tokens:,} in the raw logs"
    return tag(
        "div.tiles",
        _tile("Code tokens sent", f"{stats_text.code_sent(totals):,}", code)
        if stats_text.code_sent(totals)
        else _tile("Code tokens sent", _NONE, "no pack yet"),
        found,
        _tile("Output tokens", _change(totals.output_saved, totals.raw_log_tokens), logs)
        if totals.compressions
        else _tile("Output tokens", _NONE, "no log compressed yet"),
        _tile("Loops ready to finish", percent(runs.ready, runs.runs), f"{runs.ready:,} of {counted(runs.runs, 'run')}")
        if runs.runs
        else _tile("Loops ready to finish", _NONE, "no loop yet"),
    )


def _tile(name: str, figure: str, basis: str) -> Html:
    return tag("div.tile", tag("p.name", name), tag("p.figure", figure), tag("p.note", basis))


def _change(saved: int, raw: int) -> str:
    amount = percent(abs(saved), raw) if raw else f"{abs(saved):,}"
    return f"{amount} {'fewer' if saved > 0 else 'more'}" if saved else "the same"


def _lessons(lessons: Sequence[Lesson], more: bool) -> Html:
    if not lessons:
        hint = empty(
            "No lessons yet. Commits teach them; to start from history, run", "git agentpack learn --since REV"
        )
        return section("lessons", "Lessons", hint)
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(one.status for one in lessons).most_common())
    about = f"The newest {len(lessons)}" if more else counted(len(lessons), "lesson")
    # Those that someone rated come first: they are few, and say most about whether lessons help.
    cards = [_lesson(lesson) for lesson in sorted(lessons, key=lambda lesson: not lesson.feedback)]
    rest = cards[_FIRST_LESSONS:]
    return section(
        "lessons",
        "Lessons",
        tag(
            "p.note",
            f"{about}: {statuses}. Only active ones reach packs. Search them with ",
            tag("code", "git agentpack memory"),
        ),
        tag("div.pair", cards[:_FIRST_LESSONS]),
        folded(f"{len(rest)} more", tag("div.pair", rest)) if rest else None,
    )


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


def _quota(usage: QuotaUsage) -> Html:
    meters = [_meter("Today", usage.daily)]
    if usage.session_id:
        meters.append(_meter(f"Session {shown(usage.session_id, 40)}", usage.session))
    days = [(datetime.date.today() - datetime.timedelta(ago)).isoformat() for ago in reversed(range(_QUOTA_DAYS))]
    used = {day: max(usage.days.get(day, 0), 0) for day in days}
    columns = [Column(day, [tokens], f"{tokens:,} tokens") for day, tokens in used.items()]
    return section(
        "quota",
        "Quota",
        tag("p.note", "The tokens that loops and compiled prompts have used, against their caps."),
        tag("div.pair", meters),
        markup.bars("Tokens per day", {"used": "main"}, columns) if any(used.values()) else None,
    )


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


def dashboard(repo: Repo, output: Path | None = None, *, write: bool = True) -> Dashboard:
    """One self-contained page, written to `output`, by default `.agentpack/dashboard.html`."""
    found = gather(repo)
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
