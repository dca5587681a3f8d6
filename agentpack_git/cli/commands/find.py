"""`git agentpack find`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option

GROUP = "Context"


@click.command("find")
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@click.option("--uses", is_flag=True, help="List the uses of each QUERY, a name or a target, without its namesakes'.")
@click.option("--regex", is_flag=True, help="Each QUERY is a regular expression.")
@click.option("--in", "paths", metavar="PATHSPEC", multiple=True, help="Only in these files. Repeatable.")
@click.option("--max-tokens", type=int, metavar="N", help="The most to print. By default 1,500.")
@json_option
def command(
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
