"""The sections about packs: their hit rate, and the latest one's make-up."""

import math
from collections.abc import Sequence

from agentpack_git.reports import stats, stats_text
from agentpack_git.reports.dashboard import markup
from agentpack_git.reports.dashboard.markup import Content, Section, badge, folded, paths, table, tag
from agentpack_git.reports.stats import CommitHits, Concealer, LatestPack, shown
from agentpack_git.reports.stats_text import date
from agentpack_git.text import counted

_FIRST_ROWS, _MOST_ROWS = 5, 60
"""How many rows of a table are shown at once, and how many after unfolding it."""


def hit_rate(commits: Sequence[CommitHits], conceal: Concealer) -> Section:
    about = tag(
        "p.note",
        f"{stats_text.headline(stats.rate(commits))}. ",
        "These are the edited files of each commit that its task's first pack showed code of or pointed into. "
        "New files, files that were already changed, and sweeping commits do not count.",
    )
    size = math.ceil(len(commits) / markup.MOST_COLUMNS)
    # Counted from the newest, so that only the oldest group can be short.
    groups = [commits[max(end - size, 0) : end] for end in range(len(commits), 0, -size)][::-1]
    title = f"Edited files over time, a bar for each {'commit' if size == 1 else counted(size, 'commit')}"
    series = {"in the pack": "main", "in the pack, but retrieved too": "second", "missed": "miss"}
    rows = [_commit_row(commit, conceal) for commit in commits[::-1][:_MOST_ROWS]]
    content = (
        about,
        markup.bars(title, series, [_hits_column(group) for group in groups], shares=True),
        tag("h3", "Latest commits"),
        _rows(("When", "Commit", "Task", "Held", "Missed"), rows, "when id text number text", "earlier"),
    )
    return Section("hit-rate", "Hit rate", content)


def latest(pack: LatestPack) -> Section:
    facts = [date(pack.time), stats_text.size(pack), *([stats_text.retrieved(pack)] if pack.retrievals else [])]
    names = {"lessons": "facts"}  # The stored name of a layer stays as it was released.
    layers = ((shown(names.get(one.name, one.name), 40), one.tokens, f"{one.tokens:,}", "main") for one in pack.layers)
    views = ((f"{shown(one.name, 40)} ({one.files:,})", one.tokens, f"{one.tokens:,}", "main") for one in pack.views)
    files = [
        (paths([file.path]), badge(file.view), f"{file.tokens:,}", shown("; ".join(file.reasons)))
        for file in pack.files[:_MOST_ROWS]
    ]
    content = (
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
    return Section("pack", "Latest pack", content)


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
    return markup.Column(date(commits[-1].time), [part / rate.edited for part in parts], stats_text.held(rate))
