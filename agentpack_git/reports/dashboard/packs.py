"""The sections about packs: their hit rate, their tokens and the latest one's make-up."""

import math
from collections.abc import Mapping, Sequence

from agentpack_git.reports import activity, stats, stats_text
from agentpack_git.reports.activity import COMPRESS, PACK, PROMPT, RETRIEVE, RUN, Activity, Totals
from agentpack_git.reports.dashboard import markup
from agentpack_git.reports.dashboard.markup import Content, Html, badge, empty, folded, paths, section, table, tag
from agentpack_git.reports.stats import CommitHits, Concealer, LatestPack, shown
from agentpack_git.reports.stats_text import date, percent
from agentpack_git.text import counted

_FIRST_ROWS, _MOST_ROWS = 5, 60
"""How many rows of a table are shown at once, and how many after unfolding it."""


def hit_rate(commits: Sequence[CommitHits], conceal: Concealer) -> Html:
    about = tag(
        "p.note",
        "The edited files of each commit that its task's first pack showed code of or pointed into. New files, files "
        "that were already changed, and sweeping commits do not count.",
    )
    if not commits:
        hint = empty("No commit has been judged yet. Pack a task and commit, with the hooks of", "git agentpack init")
        return section("hit-rate", "Hit rate", about, hint)
    size = math.ceil(len(commits) / markup.MOST_COLUMNS)
    # Counted from the newest, so that only the oldest group can be short.
    groups = [commits[max(end - size, 0) : end] for end in range(len(commits), 0, -size)][::-1]
    title = f"Edited files over time, a bar for each {'commit' if size == 1 else counted(size, 'commit')}"
    series = {"in the pack": "main", "in the pack, but retrieved too": "second", "missed": "miss"}
    rows = [_commit_row(commit, conceal) for commit in commits[::-1][:_MOST_ROWS]]
    return section(
        "hit-rate",
        "Hit rate",
        about,
        markup.bars(title, series, [_hits_column(group) for group in groups], shares=True),
        tag("h3", "Latest commits"),
        _rows(("When", "Commit", "Task", "Held", "Missed"), rows, "when id text number text", "earlier"),
    )


def tokens(entries: Sequence[Activity], totals: Totals) -> Html:
    about = tag("p.note", stats_text.METHOD)
    code, logs = activity.of_kinds(entries, PACK, PROMPT, RETRIEVE), activity.of_kinds(entries, COMPRESS, RUN)
    if not code and not logs:
        return section("tokens", "Tokens", about, empty("Nothing is logged yet. Try", 'git agentpack pack "TASK"'))
    periods = markup.Periods.covering(entries[0].time, entries[-1].time)
    drawn = []
    if code:
        series = {"packs": ("main", (PACK, PROMPT)), "retrievals": ("second", (RETRIEVE,))}
        drawn.append(_over_time("Code", code, periods, series))
    if logs:
        drawn.append(_over_time("Command output", logs, periods, {"summaries": ("main", (COMPRESS, RUN))}, "raw logs"))
    since = tag("p.note", f"The activity log begins on {date(entries[0].time)}.{stats_text.refreshed(totals)}")
    return section("tokens", "Tokens", about, tag("div.pair", drawn), since)


def latest(pack: LatestPack | None) -> Html:
    if pack is None:
        return section("pack", "Latest pack", empty("No pack yet. Make one with", 'git agentpack pack "TASK"'))
    facts = [date(pack.time), stats_text.size(pack), *([stats_text.retrieved(pack)] if pack.retrievals else [])]
    layers = ((shown(one.name, 40), one.tokens, f"{one.tokens:,}", "main") for one in pack.layers)
    views = ((f"{shown(one.name, 40)} ({one.files:,})", one.tokens, f"{one.tokens:,}", "main") for one in pack.views)
    files = [
        (paths([file.path]), badge(file.view), f"{file.tokens:,}", shown("; ".join(file.reasons)))
        for file in pack.files[:_MOST_ROWS]
    ]
    return section(
        "pack",
        "Latest pack",
        tag("p.lead", shown(pack.task)),
        tag("p.note", tag("code", shown(pack.id, 40)), " · ", " · ".join(facts)),
        tag(
            "div.pair",
            tag("div", tag("h3", "Tokens by layer"), markup.ranking(layers, pack.tokens)),
            tag("div", tag("h3", "Tokens by view (files)"), markup.ranking(views, pack.tokens)) if files else None,
        ),
        (tag("h3", "Files"), _rows(("File", "View", "Tokens", "Why"), files, "text id number text", "more"))
        if files
        else None,
    )


def recent(entries: Sequence[Activity]) -> Html:
    rows = _rows(
        stats_text.HEADINGS, list(map(stats_text.cells, entries)), "when id number number number number text", "earlier"
    )
    none = empty("Packs, retrievals and compressions will be listed here, as by", "git agentpack perf")
    return section("activity", "Recent activity", rows if entries else none)


def _rows(headings: Sequence[str], rows: Sequence[Sequence[Content]], columns: str, others: str) -> Content:
    first, rest = rows[:_FIRST_ROWS], rows[_FIRST_ROWS:]
    more = folded(f"{len(rest)} {others}", table(headings, rest, columns)) if rest else None
    return table(headings, first, columns), more


def _commit_row(commit: CommitHits, conceal: Concealer) -> Sequence[Content]:
    held = f"{len(commit.held):,} of {len(commit.held) + len(commit.missed):,}"
    missed = paths(list(map(conceal.path, commit.missed))) if commit.missed else None
    return date(commit.time), tag("code", commit.commit[:10]), shown(commit.task, 120), held, missed


def _hits_column(commits: Sequence[CommitHits]) -> markup.Column:
    rate = stats.rate(commits)
    parts = (rate.held - rate.held_in_part, rate.held_in_part, rate.edited - rate.held)
    figures = f"{percent(rate.held, rate.edited)}, {stats_text.held(rate)}"
    return markup.Column(date(commits[-1].time), [part / rate.edited for part in parts], figures)


def _over_time(
    title: str,
    entries: Sequence[Activity],
    periods: markup.Periods,
    series: Mapping[str, tuple[str, Sequence[str]]],
    instead: str = "",
) -> Html:
    """`series` gives each part's tone and the kinds of entry in it. `instead` names what they are compared with."""
    groups: list[list[Activity]] = [[] for _ in range(periods.count)]
    for entry in entries:
        groups[periods.index(entry.time)].append(entry)
    columns = []
    for index, group in enumerate(groups):
        parts = [sum(entry.tokens for entry in activity.of_kinds(group, *kinds)) for _, kinds in series.values()]
        raw = sum(entry.raw_tokens for entry in group) if instead else 0
        named = [*zip(series, parts, strict=True), *([(instead, raw)] if instead else [])]
        columns.append(markup.Column(periods.label(index), parts, ", ".join(f"{k} {n:,}" for k, n in named), raw))
    tones = {name: tone for name, (tone, _) in series.items()}
    return markup.bars(f"{title}, tokens per {periods.name}", tones, columns, behind=instead)
