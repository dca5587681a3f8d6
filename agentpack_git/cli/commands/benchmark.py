"""`git agentpack benchmark`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, progress_line
from agentpack_git.text import counted

GROUP = "Reports"


@click.command("benchmark")
@click.option("--commits", type=click.IntRange(min=1), default=30, metavar="N", help="How many. Default: 30.")
@click.option("--budget", type=int, metavar="N", help="The tokens of each pack. Default: the settings'.")
@json_option
def command(commits: int, budget: int | None, as_json: bool) -> None:
    """Replay your last commits: did the pack hold what was edited?

    Each commit's subject is the task, and the pack is made at its parent. Lessons come from earlier commits of the
    replay alone. Your notes, task and latest pack are left as they are.
    """
    from agentpack_git.api.benchmark import benchmark
    from agentpack_git.store.records.codec import dump

    with progress_line() as progress:
        result = benchmark(commits, budget=budget, progress=progress)
    if as_json:
        emit_json(dump(result))
        return
    rows = {"without lessons": result.without_lessons, "with lessons": result.with_lessons}
    replayed = counted(result.commits, "commit")
    lines = [
        f"Replayed {replayed} at {result.budget:,} tokens; {result.skipped:,} could not be judged.",
        "",
        f"{'The pack held':18}{'edited files':>14}{'edited places':>15}",
        *(f"{name:18}{score.files:>14.1%}{score.sites:>15.1%}" for name, score in rows.items()),
        "",
        f"{sum(case.lessons > 0 for case in result.cases):,} of the packs had lessons. `--json` lists each commit.",
    ]
    emit("\n".join(lines))
