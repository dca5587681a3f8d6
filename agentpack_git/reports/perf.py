"""`perf`: recent packs, retrievals and compressions, with their tokens and time."""

import math
from dataclasses import dataclass, replace

from agentpack_git.errors import UsageError
from agentpack_git.reports.stats import activity, hits, plain
from agentpack_git.reports.stats.activity import Activity, Totals
from agentpack_git.reports.stats.hits import HitRate
from agentpack_git.reports.stats.summary import Sources
from agentpack_git.reports.stats.wording import date, duration, shown

HEADINGS = ("When", "What", "Tokens", "Raw log", "Saved", "Time", "Detail")


@dataclass(frozen=True)
class Timing:
    event: str
    count: int
    median_seconds: float
    p95_seconds: float


@dataclass(frozen=True)
class Perf:
    hit_rate: HitRate
    history: tuple[Activity, ...]
    """Newest first."""
    timings: tuple[Timing, ...]
    totals: Totals
    """These two cover the whole log."""


def summarise(sources: Sources, history: int) -> Perf:
    if history < 0:
        raise UsageError(f"cannot list {history} entries", "give `--history` a number from 0 up")
    timings = []
    for kind in activity.KINDS:
        if times := sorted(entry.seconds for entry in activity.of_kinds(sources.activity, kind)):
            median, high = (times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95))
            timings.append(Timing(kind, len(times), median, high))
    recent = tuple(_described(entry, sources) for entry in sources.activity[::-1][:history])
    return Perf(hits.rate(sources.commits), recent, tuple(timings), activity.totals(sources.activity))


def cells(entry: Activity) -> tuple[str, ...]:
    """A row under `HEADINGS`."""
    is_summary = entry.event in (activity.COMPRESS, activity.RUN)
    baseline, saved = (f"{entry.baseline:,}", f"{entry.saved:,}") if is_summary else ("-", "-")
    return date(entry.time), entry.event, f"{entry.tokens:,}", baseline, saved, duration(entry.seconds), entry.detail


def render(perf: Perf) -> str:
    lines = [plain.headline(perf.hit_rate)]
    if perf.history:
        lines += ["", *plain.columns([HEADINGS, *map(cells, perf.history)], "<<>>>><")]
    if perf.timings:
        rows = [(t.event, f"{t.count:,}", duration(t.median_seconds), duration(t.p95_seconds)) for t in perf.timings]
        lines += ["", *plain.columns([("Time", "count", "median", "95%"), *rows], "<>>>")]
    else:
        lines += ["", 'Nothing is logged yet. Start with `git agentpack pack "TASK"`.']
    return "\n".join((*lines, *plain.total_lines(perf.totals))) + "\n"


def _described(entry: Activity, sources: Sources) -> Activity:
    detail = shown(entry.detail) + (", same task again" if entry.repeat else "")
    if entry.event in (activity.PACK, activity.REFRESH) and (task := sources.tasks.get(entry.task_id or "")):
        detail += f": {shown(task, 60)}"
    return replace(entry, detail=detail)
