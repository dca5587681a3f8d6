"""The commands that report on the tool itself: `stats`, `perf`, `dashboard` and `benchmark`."""

from pathlib import Path

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, note, progress_line
from agentpack_git.git.repo import discover
from agentpack_git.store.records.codec import dump
from agentpack_git.text import counted


@click.command("stats")
@click.option("--days", type=click.IntRange(min=1), default=30, metavar="N", help="The days to cover. Default: 30.")
@json_option
def stats_command(days: int, as_json: bool) -> None:
    """Show what your agents spent here, where it went, and what to do.

    The figures come from the agents' own transcripts, for all work trees. What git agentpack added itself follows.
    """
    from agentpack_git.reports.stats import gather, summarise
    from agentpack_git.reports.stats_text import render_stats

    with progress_line() as progress:
        found = summarise(gather(discover()), days, progress)
    if as_json:
        emit_json(found)
    else:
        emit(render_stats(found))


@click.command("perf")
@click.option("--history", type=click.IntRange(min=0), default=10, metavar="N", help="How many to list. Default: 10.")
@json_option
def perf_command(history: int, as_json: bool) -> None:
    """List recent packs, retrievals and compressions, with tokens and time.

    The newest come first. The times and totals below the list cover the whole activity log.
    """
    from agentpack_git.reports.stats import gather, perf
    from agentpack_git.reports.stats_text import render_perf

    found = perf(gather(discover()), history)
    if as_json:
        emit_json(found)
    else:
        emit(render_perf(found), page=True)


@click.command("dashboard")
@click.option("--open", "browse", is_flag=True, help="Show it in the browser.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write this file instead of .agentpack/dashboard.html; `-` is stdout.",
)
@json_option
def dashboard_command(browse: bool, output: Path | None, as_json: bool) -> None:
    """Write one HTML page of what was spent, with packs, facts and loops.

    The page is self-contained: it has no scripts and uses no network. Its path is printed.
    """
    from agentpack_git.reports.dashboard.page import dashboard

    piped = str(output) == "-"
    if piped and (browse or as_json):
        raise click.UsageError("With --open or --json, the page needs a file.", click.get_current_context())
    with progress_line() as progress:
        made = dashboard(discover(), output, write=not piped, progress=progress)
    if as_json:
        emit_json({"path": made.path, **dump(made.facts.stats)})
    else:
        emit(made.path or made.html)
    if browse and made.path:
        import webbrowser

        if not webbrowser.open(Path(made.path).as_uri()):
            note("warning: no browser could be started; open the file yourself, or set BROWSER")


@click.command("benchmark")
@click.option("--commits", type=click.IntRange(min=1), default=30, metavar="N", help="How many. Default: 30.")
@click.option("--budget", type=int, metavar="N", help="The tokens of each pack. Default: the settings'.")
@json_option
def benchmark_command(commits: int, budget: int | None, as_json: bool) -> None:
    """Replay your last commits: did the pack hold what was edited?

    Each commit's subject is the task, and the pack is made at its parent. Its memory is of earlier commits of the
    replay alone. Your notes, task and latest pack are left as they are.
    """
    from agentpack_git.reports.benchmark import replay

    with progress_line() as progress:
        result = replay(discover(), commits, budget, progress)
    if as_json:
        emit_json(result)
        return
    rows = {"without memory": result.without_lessons, "with memory": result.with_lessons}
    replayed = counted(result.commits, "commit")
    lines = [
        f"Replayed {replayed} at {result.budget:,} tokens; {result.skipped:,} could not be judged.",
        "",
        f"{'The pack held':18}{'edited files':>14}{'edited places':>15}",
        *(f"{name:18}{score.files:>14.1%}{score.sites:>15.1%}" for name, score in rows.items()),
        "",
        f"{sum(case.lessons > 0 for case in result.cases):,} of the packs drew on memory. `--json` lists each commit.",
    ]
    emit("\n".join(lines))
