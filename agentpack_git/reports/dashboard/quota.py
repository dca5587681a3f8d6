"""The section of token quotas."""

from datetime import date, timedelta

from agentpack_git.chat.quota import Meter, QuotaUsage
from agentpack_git.reports.dashboard import charts
from agentpack_git.reports.dashboard.charts import Column
from agentpack_git.reports.dashboard.markup import Html, badge, section, tag
from agentpack_git.reports.stats.wording import percent, shown

_DAYS = 30


def render(usage: QuotaUsage) -> Html:
    meters = [_meter("Today", usage.daily)]
    if usage.session_id:
        meters.append(_meter(f"Session {shown(usage.session_id, 40)}", usage.session))
    days = [(date.today() - timedelta(ago)).isoformat() for ago in reversed(range(_DAYS))]
    used = {day: max(usage.days.get(day, 0), 0) for day in days}
    columns = [Column(day, [tokens], f"{tokens:,} tokens") for day, tokens in used.items()]
    return section(
        "quota",
        "Quota",
        tag("p.note", "The tokens that loops and compiled prompts have used, against their caps."),
        tag("div.pair", meters),
        charts.bars("Tokens per day", {"used": "main"}, columns) if any(used.values()) else None,
    )


def _meter(name: str, meter: Meter) -> Html:
    cap = f"of {meter.cap:,} tokens ({percent(meter.used, meter.cap)})" if meter.cap else "tokens, no cap"
    return tag(
        "div",
        tag("h3", name),
        tag("p.head", tag("span", f"{meter.used:,} {cap}"), badge("exceeded", "bad") if meter.exceeded else None),
        charts.strip([("bad" if meter.exceeded else "main", meter.used)], meter.cap) if meter.cap else None,
        tag("p.note", f"Resets {meter.resets_at:%Y-%m-%d %H:%M}"),
    )
