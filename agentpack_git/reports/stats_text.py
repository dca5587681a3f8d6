"""`stats` and `perf` as plain text, and the phrases that the dashboard shares with them."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from agentpack_git import text
from agentpack_git.agent_hooks.fresh_starts import LARGE_TOKENS
from agentpack_git.index import kinds
from agentpack_git.reports import activity
from agentpack_git.reports.activity import Activity, Totals
from agentpack_git.reports.spending import Share, Spending
from agentpack_git.reports.stats import HitRate, LatestPack, Perf, Stats, shown
from agentpack_git.store.records.cost import CACHED, FRESH, OUTPUT
from agentpack_git.text import counted, quote_path

_HEADINGS = ("When", "What", "Tokens", "Raw log", "Saved", "Time", "Detail")
ADDED_HEADINGS = ("From", "Times", "Tokens added", "Tokens saved", "Waited")
WEIGHTS = f"A cached token weighs {CACHED}, other input {FRESH} and output {OUTPUT}."
_ENOUGH_COMMITS, _ENOUGH_CONVERSATIONS = 10, 5
"""With fewer cases than these, no rate is given."""
_WORTH_DOING = 0.02
"""The least share of the bill that a piece of advice must be about."""
_LONG_READ = 2000
"""Tokens. Splitting a file spares nothing if its usual read is shorter than this."""
_MOST_ROWS = 7
"""How many days, agents or branches are listed before the rest are summed up."""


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


def size(pack: LatestPack) -> str:
    estimated = " (estimated)" if pack.tokenizer == "estimate" else ""
    files = f"{counted(len(pack.files), 'file')}, {pack.omitted:,} omitted"
    return f"{pack.tokens:,} of {pack.budget:,} tokens{estimated}; {files}"


def retrieved(pack: LatestPack) -> str:
    return f"{counted(pack.retrievals, 'retrieval')} since, {counted(pack.retrieved_tokens, 'token')}"


def short(number: float) -> str:
    unit, letter = next((pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if number >= pair[0] * 0.9995), (1, ""))
    return f"{number / unit:.3g}{letter}"


def priced(spent: Spending) -> str:
    return f"{spent.priced:,} of {counted(spent.count, 'conversation')} recorded a cost"


def leading(shares: Sequence[Share]) -> list[Share]:
    """The first few under the names to show, and the rest as one."""
    unnamed = {"": "(not recorded)", "HEAD": "(detached HEAD)"}
    first = [replace(one, name=unnamed.get(one.name) or shown(one.name, 40)) for one in shares[: _MOST_ROWS + 1]]
    if len(rest := shares[_MOST_ROWS:]) > 1:
        steps, weighted = sum(one.steps for one in rest), sum(one.weighted for one in rest)
        first[-1] = Share(f"{len(rest)} more", 0, steps, weighted, sum(one.dollars for one in rest))
    return first


def causes(spent: Spending) -> list[tuple[str, int]]:
    costs = spent.causes
    rows = [
        (f"Long conversations: what they held beyond {LARGE_TOKENS:,} tokens", costs.long),
        ("Cold caches: writing a whole conversation again, as after a pause", costs.cold),
        ("Looking: steps that only read or searched", costs.looking),
        ("The opening: the agent's prompt, tools and instructions, read at every step", costs.opening),
        ("Instruction files, as part of the opening (an estimate)", costs.instructions),
        ("Subagents", costs.subagents),
    ]
    return [row for row in rows if row[1] > 0]


def advice(spent: Spending) -> list[str]:
    """At most three things to do, the one that is about the most tokens first."""

    def amount(cost: float) -> str:
        return f"{percent(cost, spent.weighted)} ({short(cost)})"

    costs, pauses, saving = spent.causes, spent.pauses, spent.fresh_starts_saving
    has_claude = any(share.name == "claude" for share in spent.by_agent)
    how = "`git agentpack init --agent claude --fresh-starts`" if has_claude else "`git agentpack handoff`"
    starts = f"{counted(spent.fresh_starts, 'fresh start')} would have saved an estimated {amount(saving)}"
    found: list[tuple[float, str]] = [
        (saving, f"Start long conversations afresh between tasks: {starts}. See {how}."),
        (pauses, f"After a pause, begin anew with a handoff: going on with a cold cache cost {amount(pauses)}."),
    ]
    if sizes := spent.instruction_tokens:
        name, half = max(sizes, key=sizes.__getitem__), costs.instructions / 2
        largest = f"{shown(quote_path(name))} has about {short(sizes[name])} tokens"
        found.append((half, f"Halve the instruction files, for an estimated {amount(half)}: {largest}."))
    code = (file for file in spent.files if kinds.is_code(file.path) and kinds.by_path(file.path) not in kinds.LAST)
    if long := [file for file in code if file.tokens >= _LONG_READ * file.times]:
        file = max(long, key=lambda file: file.tokens)
        cost, name = file.tokens * spent.token_price, shown(quote_path(file.path))
        found.append((cost, f"Split {name}: its {file.times:,} reads cost an estimated {amount(cost)}."))
    worth = [line for cost, line in sorted(found, reverse=True) if cost > spent.weighted * _WORTH_DOING]
    return worth[:3]


def added_rows(stats: Stats) -> list[tuple[str, ...]]:
    return [
        (
            one.hook if one.hook in activity.KINDS and one.hook != activity.PROMPT else f"{shown(one.hook, 20)} hook",
            f"{one.times:,}",
            f"{one.added:,}",
            f"{one.saved:,}" if one.saved else "-",
            duration(one.seconds) if one.seconds else "-",
        )
        for one in stats.added
    ]


def added_note(stats: Stats) -> str:
    spent, added = stats.conversations, sum(one.added for one in stats.added)
    notes = ["No saving is claimed for code, since what an agent would have read in its place is not known."]
    if estimated := [one.hook for one in stats.added if one.hook in activity.ANSWERS]:
        notes.append(f"The tokens of {' and '.join(estimated)} are estimated.")
    # The days before we were installed would flatter our share.
    first = date(stats.added_since or 0, "%Y-%m-%d")
    days = [day for day in spent.by_day if day.name >= first]
    if min(spent.count, sum(day.count for day in days)) >= _ENOUGH_CONVERSATIONS and added:
        share = f"{percent(added * spent.token_price, sum(day.weighted for day in days))} of the bill since {first}"
        notes.append(f"Read again at each later step, all that we added comes to an estimated {share}.")
    if spent.count >= _ENOUGH_CONVERSATIONS and spent.own_instructions:
        share = percent(spent.own_instructions, spent.weighted)
        notes.append(f"Our block in the instruction files adds an estimated {share}.")
    return " ".join(notes)


def render_stats(stats: Stats) -> str:
    spent = stats.conversations
    days = "today" if spent.days == 1 else f"in the last {spent.days:,} days"
    none = f"No conversation {days} in this repository, in Claude Code, Codex, Gemini CLI, opencode or Copilot CLI."
    lines = _bill(spent, days) if spent.steps else _wrapped(none)
    if stats.added:
        lines += ["", "What we added", *_columns([ADDED_HEADINGS, *added_rows(stats)], "<>>>>")]
        lines += _wrapped(added_note(stats), "  ")
    if (hits := stats.hit_rate).commits:
        lines += ["", headline(hits)]
        lines += [f"  {places(hits)}"] if hits.places else []
        if (recent := stats.recent_hit_rate).commits < hits.commits:
            lines.append(f"  {percent(recent.held, recent.edited)} in the last {recent.commits} commits")
    return "\n".join(lines) + "\n"


def _bill(spent: Spending, days: str) -> list[str]:
    work = f"{counted(spent.count, 'conversation')} and {counted(spent.steps, 'step')}"
    lines = [f"Spent {days}: {short(spent.weighted)} weighted tokens, in {work}"]
    lines += [f"  ${spent.dollars:,.2f} by the agents' own count; {priced(spent)}"] if spent.priced else []
    lines += [f"  {spent.tokens}", f"  {WEIGHTS}", ""]
    rows: list[tuple[str, ...]] = []
    for title, shares in (("Day", spent.by_day[::-1]), ("Agent", spent.by_agent), ("Branch", spent.by_branch)):
        rows.append((title, "Steps", "Weighted", "Share", "Recorded cost" if spent.priced else ""))
        for one in leading(shares):
            share, dollars = percent(one.weighted, spent.weighted), f"${one.dollars:,.2f}" if one.dollars else ""
            rows.append((one.name, f"{one.steps:,}", short(one.weighted), share, dollars))
        rows.append(("",) * 5)
    lines += [*_columns(rows, "<>>>>"), "Where it went (the shares overlap)"]
    lines += _columns([(percent(cost, spent.weighted), name) for name, cost in causes(spent)], "><")
    if spent.files:
        files = [
            (f"{one.times:,} times", f"in {counted(one.conversations, 'conversation')}", shown(quote_path(one.path)))
            for one in spent.files
        ]
        lines += ["", "Read most often", *_columns(files, "><<")]
    if things := advice(spent):
        lines += ["", "What to do"]
        lines += [line for n, text in enumerate(things, 1) for line in _wrapped(text, f"  {n}. ")]
    return lines


def _wrapped(text: str, opening: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        100,
        break_on_hyphens=False,
        break_long_words=False,
        initial_indent=opening,
        subsequent_indent=" " * len(opening),
    )


def headline(hits: HitRate) -> str:
    if not hits.commits:
        return "Hit rate: none yet. With the hooks of `git agentpack init`, each commit is judged against its pack."
    rate = percent(hits.held, hits.edited) if hits.commits >= _ENOUGH_COMMITS else "too few commits to tell"
    return f"Hit rate: {rate}; {held(hits)}"


def _total_lines(totals: Totals) -> list[str]:
    """The paragraph of totals, with the blank line before it."""
    if totals.since is None:
        return []
    rows = [
        (counted(totals.packs, "pack"), totals.pack_tokens),
        (counted(totals.prompt_packs, "prompt-hook pack"), totals.prompt_tokens),
        (counted(totals.retrievals, "retrieval"), totals.retrieved_tokens),
        ("raw logs", totals.raw_log_tokens),
        (counted(totals.compressions, "compression"), totals.compressed_tokens),
    ]
    table = _columns([(name, f"{tokens:,}") for name, tokens in rows if tokens], "<>")
    return ["", f"Total tokens since {date(totals.since)}", *table]


def _columns(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """`alignment` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, alignment, widths, strict=True) for row in rows)
    return ["".join(f"  {cell:{side}{width}}" for cell, side, width in row).rstrip() for row in cells]


def _cells(entry: Activity) -> tuple[str, ...]:
    """A row under `_HEADINGS`."""
    raw, saved = "-", "-"
    if entry.event in (activity.COMPRESS, activity.RUN):
        raw, saved = f"{entry.raw_tokens:,}", f"{entry.raw_tokens - entry.tokens:,}"
    return date(entry.time), entry.event, f"{entry.tokens:,}", raw, saved, duration(entry.seconds), entry.detail


def render_perf(perf: Perf) -> str:
    lines = [headline(perf.hit_rate)]
    if perf.history:
        lines += ["", *_columns([_HEADINGS, *map(_cells, perf.history)], "<<>>>><")]
    if perf.timings:
        rows = [(t.event, f"{t.count:,}", duration(t.median_seconds), duration(t.p95_seconds)) for t in perf.timings]
        lines += ["", *_columns([("Time", "count", "median", "95%"), *rows], "<>>>")]
    else:
        lines += ["", 'Nothing is logged yet. Start with `git agentpack pack "TASK"`.']
    return "\n".join((*lines, *_total_lines(perf.totals))) + "\n"
