"""The page: the headline figures, then the sections."""

from importlib.resources import files

from agentpack_git import __version__
from agentpack_git.reports.dashboard import lessons, loops, packs, quota
from agentpack_git.reports.dashboard.facts import Facts
from agentpack_git.reports.dashboard.markup import Html, tag
from agentpack_git.reports.stats import wording
from agentpack_git.reports.stats.wording import date, percent, shown
from agentpack_git.text import counted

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
        packs.hit_rate(facts.sources.commits),
        packs.tokens(facts.sources.activity, facts.stats.totals),
        packs.latest(facts.stats.latest_pack),
        lessons.render(facts.lessons, facts.more_lessons),
        loops.render(facts.loops, facts.loop_metrics),
        quota.render(facts.quota),
        packs.recent(facts.perf.history),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', header, main), lang='en').source}\n"


def _headlines(facts: Facts) -> Html:
    hits, recent, totals, runs = (
        facts.stats.hit_rate,
        facts.stats.recent_hit_rate,
        facts.stats.totals,
        facts.loop_metrics,
    )
    held = wording.held(hits)
    if recent.commits < hits.commits:
        held += f"; {percent(recent.held, recent.edited)} in the last {recent.commits}"
    code = f"{totals.pack_tokens + totals.prompt_tokens:,} packed and {totals.retrieved_tokens:,} retrieved"
    if hits.places:
        share = percent(hits.places_shown + hits.places_pointed_at, hits.places)
        found = _tile("Places found", share, wording.places(hits))
    elif hits.commits:
        found = _tile("Hit rate", percent(hits.held, hits.edited), held)
    else:
        found = _tile("Places found", _NONE, "no commit judged yet")
    logs = f"{totals.compressed_tokens:,} summarised, against {totals.raw_log_tokens:,} in the raw logs"
    return tag(
        "div.tiles",
        _tile("Code tokens sent", f"{wording.code_sent(totals):,}", code)
        if wording.code_sent(totals)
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


def _change(saved: int, baseline: int) -> str:
    amount = percent(abs(saved), baseline) if baseline else f"{abs(saved):,}"
    return f"{amount} {'fewer' if saved > 0 else 'more'}" if saved else "the same"
