"""`stats` as plain text, for a terminal or an agent."""

import textwrap
from collections.abc import Sequence

from agentpack_git.reports.stats import wording
from agentpack_git.reports.stats.activity import Totals
from agentpack_git.reports.stats.hits import HitRate
from agentpack_git.reports.stats.summary import LatestPack, Stats
from agentpack_git.reports.stats.wording import date, percent, shown
from agentpack_git.text import counted


def render(stats: Stats) -> str:
    hits, recent = stats.hit_rate, stats.recent_hit_rate
    lines = [*_lead(stats), headline(hits)]
    if hits.commits:
        lines.append(f"  {hits.complete:,} of {counted(hits.commits, 'commit')} had every edited file in the pack")
    if hits.held_in_part:
        lines.append(f"  {hits.held_in_part:,} of the files held still needed a retrieval")
    if recent.commits < hits.commits:
        lines.append(f"  {percent(recent.held, recent.edited)} in the last {recent.commits} commits")
    return "\n".join((*lines, "", *_pack(stats.latest_pack), *total_lines(stats.totals))) + "\n"


def _lead(stats: Stats) -> list[str]:
    hits, totals, lines = stats.hit_rate, stats.totals, []
    if sent := wording.code_sent(totals):
        packs = counted(totals.packs + totals.prompt_packs, "pack")
        lines.append(
            f"Sent: {counted(sent, 'token')} of code, in {packs} and {counted(totals.retrievals, 'retrieval')}"
        )
    if hits.places:
        found = percent(hits.places_shown + hits.places_pointed_at, hits.places)
        lines.append(f"Places found: {found}; {wording.places(hits)}")
    return lines


def headline(hits: HitRate) -> str:
    if not hits.commits:
        return "Hit rate: none yet. With the hooks of `git agentpack init`, each commit is judged against its pack."
    return f"Hit rate: {percent(hits.held, hits.edited)}; {wording.held(hits)}"


def total_lines(totals: Totals) -> list[str]:
    """A paragraph, with the blank line before it."""
    if totals.since is None:
        return []
    sent = (
        (totals.packs, "pack", totals.pack_tokens),
        (totals.prompt_packs, "prompt-hook pack", totals.prompt_tokens),
        (totals.retrievals, "retrieval", totals.retrieved_tokens),
    )
    rows = [(counted(number, name), f"{tokens:,}", "") for number, name, tokens in sent if number]
    if totals.compressions:
        rows += [
            ("raw logs", f"{totals.raw_log_tokens:,}", ""),
            (
                counted(totals.compressions, "compression"),
                f"{totals.compressed_tokens:,}",
                wording.saving(totals.output_saved, totals.raw_log_tokens),
            ),
        ]
    method = textwrap.wrap(wording.METHOD + wording.refreshed(totals), 80)
    return ["", f"Total tokens since {date(totals.since)}", *columns(rows, "<><"), *_hooks(totals), "", *method]


def _hooks(totals: Totals) -> list[str]:
    if not totals.hooks:
        return []
    rows = [(one.hook, f"{one.times:,}", f"{one.added:,}", f"{one.saved:,}") for one in totals.hooks]
    return ["", "What the agents' hooks did, in tokens", *columns([("Hook", "times", "added", "saved"), *rows], "<>>>")]


def columns(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """`alignment` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (zip(row, alignment, widths, strict=True) for row in rows)
    return ["".join(f"  {text:{side}{width}}" for text, side, width in row).rstrip() for row in cells]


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
        f"  {wording.size(pack)}",
        *([f"  {wording.retrieved(pack)}"] if pack.retrievals else []),
        "",
        *columns(rows, "<>><"),
    ]
