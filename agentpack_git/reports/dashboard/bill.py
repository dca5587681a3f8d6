"""The sections that open the page: what was spent, where it went, what to do, and what we added."""

import datetime
from collections.abc import Iterator, Sequence

from agentpack_git.reports import stats_text
from agentpack_git.reports.dashboard import markup
from agentpack_git.reports.dashboard.markup import Html, Section, paths, table, tag
from agentpack_git.reports.spending import Share, Spending
from agentpack_git.reports.stats import Stats
from agentpack_git.reports.stats_text import percent, short
from agentpack_git.text import counted


def sections(stats: Stats) -> Iterator[Section]:
    spent = stats.conversations
    if spent.steps:
        yield _spent(spent)
        yield _causes(spent)
    if advice := stats_text.advice(spent):
        # What stands between backticks is a command.
        pieces = (enumerate(line.split("`")) for line in advice)
        items = (tag("li", (tag("code", text) if number % 2 else text for number, text in line)) for line in pieces)
        yield Section("advice", "What to do", tag("ol.advice", items))
    if stats.added:
        rows = table(stats_text.ADDED_HEADINGS, stats_text.added_rows(stats), "id number number number number")
        yield Section("added", "What we added", (tag("p.note", stats_text.added_note(stats)), rows))


def _spent(spent: Spending) -> Section:
    tiles = [("Weighted tokens", short(spent.weighted), str(spent.tokens))]
    if spent.priced:
        tiles.append(("By the agents' own count", f"${spent.dollars:,.2f}", stats_text.priced(spent)))
    each = f"{counted(spent.steps, 'step')}, at {short(spent.weighted / spent.steps)} weighted tokens each"
    tiles.append(("Conversations", f"{spent.count:,}", each))
    days = {(datetime.date.today() - datetime.timedelta(ago)).isoformat(): 0 for ago in reversed(range(spent.days))}
    figures = {share.name: _figures(share) for share in spent.by_day}
    days |= {share.name: share.weighted for share in spent.by_day if share.name in days}
    columns = [markup.Column(day, [weighted], figures.get(day, "nothing")) for day, weighted in days.items()]
    content = (
        tag("p.note", f"In the last {counted(spent.days, 'day')}, in all work trees. {stats_text.WEIGHTS}"),
        tag(
            "div.tiles",
            (
                tag("div.tile", tag("p.name", name), tag("p.figure", figure), tag("p.note", basis))
                for name, figure, basis in tiles
            ),
        ),
        markup.bars("By day", {"weighted tokens": "main"}, columns),
        tag("div.pair", _ranked("By agent", spent.by_agent, spent), _ranked("By branch", spent.by_branch, spent)),
    )
    return Section("spent", "What was spent", content)


def _figures(share: Share) -> str:
    return short(share.weighted) + (f", ${share.dollars:,.2f}" if share.dollars else "")


def _ranked(title: str, shares: Sequence[Share], spent: Spending) -> Html:
    rows = ((one.name, one.weighted, _figures(one), "main") for one in stats_text.leading(shares))
    return tag("div", tag("h3", title), markup.ranking(rows, spent.weighted))


def _causes(spent: Spending) -> Section:
    causes = ((name, cost, percent(cost, spent.weighted), "second") for name, cost in stats_text.causes(spent))
    files = [(paths([one.path]), f"{one.times:,}", f"{one.conversations:,}", short(one.tokens)) for one in spent.files]
    headings = ("File", "Reads", "Conversations", "Tokens (estimated)")
    content = (
        tag("p.note", "Shares of the weighted tokens. They overlap."),
        markup.ranking(causes, spent.weighted),
        (tag("h3", "The files read most often"), table(headings, files, "text number number number"))
        if files
        else None,
    )
    return Section("causes", "Where it went", content)
