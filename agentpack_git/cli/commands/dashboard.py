"""`git agentpack dashboard`."""

from pathlib import Path

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, note

GROUP = "Reports"


@click.command("dashboard")
@click.option("--open", "browse", is_flag=True, help="Show it in the browser.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write this file instead of .agentpack/dashboard.html; `-` is stdout.",
)
@json_option
def command(browse: bool, output: Path | None, as_json: bool) -> None:
    """Write one HTML page of hit rate, tokens, lessons, loops and quota.

    The page is self-contained: it has no scripts and uses no network. Its path is printed.
    """
    from agentpack_git.api.reports import dashboard
    from agentpack_git.store.records.codec import dump

    piped = str(output) == "-"
    if piped and (browse or as_json):
        raise click.UsageError("With --open or --json, the page needs a file.", click.get_current_context())
    made = dashboard(output, write=not piped)
    if as_json:
        emit_json({"path": made.path, **dump(made.facts.stats)})
    else:
        emit(made.path or made.html)
    if browse and made.path:
        import webbrowser

        if not webbrowser.open(Path(made.path).as_uri()):
            note("warning: no browser could be started; open the file yourself, or set BROWSER")
