"""The commands that answer a question about the code: `find`, `trace`, `impact` and `why`."""

from pathlib import Path

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, progress_line
from agentpack_git.git.repo import discover


@click.command("find")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@click.option("--uses", is_flag=True, help="List the uses of each QUERY, a name or a target, without its namesakes'.")
@click.option("--regex", is_flag=True, help="Each QUERY is a regular expression.")
@click.option("--in", "paths", metavar="PATHSPEC", multiple=True, help="Only in these files. Repeatable.")
@click.option("--max-tokens", type=int, metavar="N", help="The most to print. By default 1,500.")
@json_option
def find_command(
    queries: tuple[str, ...], uses: bool, regex: bool, paths: tuple[str, ...], max_tokens: int | None, as_json: bool
) -> int:
    """Find where names are defined and used, or where strings stand.

    A name, such as `addHook` or `Hooks.add`, matches whole words; any other QUERY matches as it is. Definitions come
    first, with their code. The exit status is 1 if nothing was found.
    """
    from agentpack_git.api.find import find, find_all
    from agentpack_git.find import FindRequest

    request = FindRequest(queries, uses, regex, paths, max_tokens)
    if not as_json:
        answer = find(request)
        emit(answer.text, page=True)
        return 0 if answer.has_hits else 1
    found = find_all(request)
    emit_json(
        {
            "definitions": [symbol._asdict() for symbol in found.definitions],
            "uses": [use._asdict() for use in found.uses],
            "matches": [match._asdict() for match in found.matches],
            "complete": found.complete,
            "nearest": found.nearest,
            "errors": found.errors,
            "unsearched": found.unsearched,
        }
    )
    return 0 if found.has_hits else 1


@click.command("trace")
@click.argument("start", metavar="FROM")
@click.argument("goal", metavar="[TO]", required=False)
@click.option("--callers", is_flag=True, help="Show what leads to FROM, up to the entry points.")
@click.option("--depth", type=int, metavar="N", help="The most calls in a row. A tree has 3, or 8 of callers.")
@click.option("--max-tokens", type=int, metavar="N", help="The most to print. By default 2,000.")
@json_option
def trace_command(
    start: str, goal: str | None, callers: bool, depth: int | None, max_tokens: int | None, as_json: bool
) -> int:
    """Show the chains of calls from one definition to another, or what one calls.

    FROM and TO are names, PATH::Class.method, PATH:LINE or files. A call that is only a guess is marked. The exit
    status is 1 if no chain or call was found.
    """
    from agentpack_git.api.find import trace
    from agentpack_git.trace import TraceRequest

    with progress_line() as progress:
        found = trace(TraceRequest(start, goal, callers, depth, max_tokens), progress=progress)
    if as_json:
        calls = [{"from": str(c.caller), "to": str(c.callee), "line": c.line, "sure": not c.guess} for c in found.calls]
        paths = [[step._asdict() for step in path] for path in found.paths]
        emit_json({"paths": paths, "calls": calls, "complete": found.complete})
    else:
        emit(found.text, page=True)
    return 0 if found.calls else 1


@click.command("impact")
@click.option("--since", metavar="REV", help="Also count the commits that REV lacks, as for a branch.")
@json_option
def impact_command(since: str | None, as_json: bool) -> None:
    """Say what a change touches, which tests to run, and what may be forgotten.

    It reads the work in progress, and lists the changed definitions, their untouched callers, the tests to run first
    with a command for them, and the files that tend to change along with it. It runs nothing.
    """
    from agentpack_git.impact.analysis import of_work
    from agentpack_git.impact.report import render

    with progress_line() as progress:
        found = of_work(discover(), since, progress)
    if as_json:
        emit_json(found)
    else:
        emit(render(found))


@click.command("why")
@click.argument("target")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most commits, and facts. Default: 5.")
@json_option
def why_command(target: str, limit: int | None, as_json: bool) -> None:
    """Show the commits that shaped some code, with their reasons and its facts.

    TARGET is PATH, PATH::Class.method, PATH:10-40 or a definition's name. Renames and moves are followed; reformats and
    the commits in .git-blame-ignore-revs are left out.
    """
    from agentpack_git.memory.why import why

    answer = why(discover(), target, Path.cwd(), limit)
    if as_json:
        emit_json(answer)
    else:
        emit(answer.text, page=True)
