"""The figures and phrases that the terminal, the MCP server and the dashboard share."""

import time

from agentpack_git.redact import redact
from agentpack_git.reports.stats.activity import LAST_TIME, Totals
from agentpack_git.reports.stats.hits import HitRate
from agentpack_git.reports.stats.summary import LatestPack
from agentpack_git.text import counted, one_line

METHOD = (
    "Code is given as it was sent. No saving is claimed for it, since what an agent would have read in its place is "
    "not known, nor what it read with its own tools. Summaries are compared with the raw log; "
    "those of a hook, with as much of it as the agent would have shown."
)


def percent(part: float, whole: float) -> str:
    """Never rounded to all or to none."""
    if whole <= 0 or part <= 0:
        return "0%"
    rounded = int(100 * part // whole) if part >= whole else min(round(100 * part / whole), 99)
    return f"{rounded:,}%" if rounded else "<1%"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def date(seconds: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(form, time.localtime(min(max(seconds, 0), LAST_TIME)))


def shown(text: str, limit: int = 200) -> str:
    """Stored text may come from another clone or another release, so it is masked again."""
    return one_line(redact(text[: 4 * limit]), limit)


def saving(saved: int, baseline: int) -> str:
    share = f" ({percent(abs(saved), baseline)})" if baseline and saved else ""
    return f"saved {saved:,}{share}" if saved >= 0 else f"cost {-saved:,} more{share}"


def held(hits: HitRate) -> str:
    return f"packs held {hits.held:,} of {counted(hits.edited, 'edited file')} in {counted(hits.commits, 'commit')}"


def places(hits: HitRate) -> str:
    edited = counted(hits.places, "edited place")
    return f"of {edited}, packs showed {hits.places_shown:,} and pointed at {hits.places_pointed_at:,} more"


def code_sent(totals: Totals) -> int:
    return totals.pack_tokens + totals.prompt_tokens + totals.retrieved_tokens


def refreshed(totals: Totals) -> str:
    return f" Not counted: {counted(totals.refreshes, 'pack')} that hooks refreshed." if totals.refreshes else ""


def size(pack: LatestPack) -> str:
    estimated = " (estimated)" if pack.tokenizer == "estimate" else ""
    files = f"{counted(len(pack.files), 'file')}, {pack.omitted:,} omitted"
    return f"{pack.tokens:,} of {pack.budget:,} tokens{estimated}; {files}"


def retrieved(pack: LatestPack) -> str:
    return f"{counted(pack.retrievals, 'retrieval')} since, {counted(pack.retrieved_tokens, 'token')}"
