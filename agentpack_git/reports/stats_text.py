"""`stats` and `perf` as plain text, and the phrases that the dashboard shares with them."""

import textwrap
from collections.abc import Sequence

from agentpack_git import text
from agentpack_git.reports import activity
from agentpack_git.reports.activity import Activity, Totals
from agentpack_git.reports.stats import HitRate, LatestPack, Perf, Stats, shown
from agentpack_git.text import counted

HEADINGS = ("When", "What", "Tokens", "Raw log", "Saved", "Time", "Detail")
METHOD = (
    "Code is given as it was sent. No saving is claimed for it, since what an agent would have read in its place is "
    "not known, nor what it read with its own tools. Summaries are compared with the raw log; "
    "those of a hook, with as much of it as the agent would have shown."
)


def percent(part: float, whole: float) -> str:
    """A share as a percentage, which is never rounded up to 100% or down to 0%."""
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
    return text.date(seconds, form)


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


def render_stats(stats: Stats) -> str:
    hits, recent = stats.hit_rate, stats.recent_hit_rate
    lines = [*_lead(stats), _headline(hits)]
    if hits.commits:
        lines.append(f"  {hits.complete:,} of {counted(hits.commits, 'commit')} had every edited file in the pack")
    if hits.held_in_part:
        lines.append(f"  {hits.held_in_part:,} of the files held still needed a retrieval")
    if recent.commits < hits.commits:
        lines.append(f"  {percent(recent.held, recent.edited)} in the last {recent.commits} commits")
    return "\n".join((*lines, "", *_pack(stats.latest_pack), *_total_lines(stats.totals))) + "\n"


def _lead(stats: Stats) -> list[str]:
    hits, totals, lines = stats.hit_rate, stats.totals, []
    if sent := code_sent(totals):
        packs = counted(totals.packs + totals.prompt_packs, "pack")
        lines.append(
            f"Sent: {counted(sent, 'token')} of code, in {packs} and {counted(totals.retrievals, 'retrieval')}"
        )
    if hits.places:
        found = percent(hits.places_shown + hits.places_pointed_at, hits.places)
        lines.append(f"Places found: {found}; {places(hits)}")
    return lines


def _headline(hits: HitRate) -> str:
    if not hits.commits:
        return "Hit rate: none yet. With the hooks of `git agentpack init`, each commit is judged against its pack."
    return f"Hit rate: {percent(hits.held, hits.edited)}; {held(hits)}"


def _total_lines(totals: Totals) -> list[str]:
    """The paragraph of totals, with the blank line before it."""
    if totals.since is None:
        return []
    sent = (
        (totals.packs, "pack", totals.pack_tokens),
        (totals.prompt_packs, "prompt-hook pack", totals.prompt_tokens),
        (totals.retrievals, "retrieval", totals.retrieved_tokens),
    )
    rows = [(counted(number, name), f"{tokens:,}", "") for number, name, tokens in sent if number]
    if totals.compressions:
        saved, raw = totals.output_saved, totals.raw_log_tokens
        share = f" ({percent(abs(saved), raw)})" if raw and saved else ""
        saving = f"saved {saved:,}{share}" if saved >= 0 else f"cost {-saved:,} more{share}"
        rows.append(("raw logs", f"{raw:,}", ""))
        rows.append((counted(totals.compressions, "compression"), f"{totals.compressed_tokens:,}", saving))
    method = textwrap.wrap(METHOD + refreshed(totals), 80)
    return ["", f"Total tokens since {date(totals.since)}", *_columns(rows, "<><"), *_hooks(totals), "", *method]


def _hooks(totals: Totals) -> list[str]:
    if not totals.hooks:
        return []
    rows = [(one.hook, f"{one.times:,}", f"{one.added:,}", f"{one.saved:,}") for one in totals.hooks]
    return [
        "",
        "What the agents' hooks did, in tokens",
        *_columns([("Hook", "times", "added", "saved"), *rows], "<>>>"),
    ]


def _columns(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """`alignment` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, alignment, widths, strict=True) for row in rows)
    return ["".join(f"  {cell:{side}{width}}" for cell, side, width in row).rstrip() for row in cells]


def _pack(pack: LatestPack | None) -> list[str]:
    if pack is None:
        return ['No pack yet. Make one with `git agentpack pack "TASK"`.']
    rows = [("Layer", "tokens", "", "")]
    rows += [(shown(one.name), f"{one.tokens:,}", percent(one.tokens, pack.tokens), "") for one in pack.layers]
    if pack.views:
        rows += [("", "", "", ""), ("View", "tokens", "", "")]
        rows += [
            (shown(view.name), f"{view.tokens:,}", percent(view.tokens, pack.tokens), counted(view.files, "file"))
            for view in pack.views
        ]
    return [
        f"Latest pack {shown(pack.id)}, {date(pack.time)}: {shown(pack.task, 100)}",
        f"  {size(pack)}",
        *([f"  {retrieved(pack)}"] if pack.retrievals else []),
        "",
        *_columns(rows, "<>><"),
    ]


def cells(entry: Activity) -> tuple[str, ...]:
    """A row under `HEADINGS`."""
    raw, saved = "-", "-"
    if entry.event in (activity.COMPRESS, activity.RUN):
        raw, saved = f"{entry.raw_tokens:,}", f"{entry.raw_tokens - entry.tokens:,}"
    return date(entry.time), entry.event, f"{entry.tokens:,}", raw, saved, duration(entry.seconds), entry.detail


def render_perf(perf: Perf) -> str:
    lines = [_headline(perf.hit_rate)]
    if perf.history:
        lines += ["", *_columns([HEADINGS, *map(cells, perf.history)], "<<>>>><")]
    if perf.timings:
        rows = [(t.event, f"{t.count:,}", duration(t.median_seconds), duration(t.p95_seconds)) for t in perf.timings]
        lines += ["", *_columns([("Time", "count", "median", "95%"), *rows], "<>>>")]
    else:
        lines += ["", 'Nothing is logged yet. Start with `git agentpack pack "TASK"`.']
    return "\n".join((*lines, *_total_lines(perf.totals))) + "\n"
