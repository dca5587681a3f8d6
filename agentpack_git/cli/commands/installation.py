"""The commands that set a repository up and look after it: `init`, `uninstall`, `doctor`, `trust` and `gc`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agentpack_git.agents.table import AGENTS
from agentpack_git.cli.terminal import agrees, can_ask, emit, emit_json, json_option, note, progress_line
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import discover
from agentpack_git.text import counted, one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.install.file_edits import FileEdit
    from agentpack_git.install.setup import Report

AGENT = click.Choice(list(AGENTS), case_sensitive=False)


@click.command("init")
@click.option("--agent", "agents", type=AGENT, multiple=True, help="Also set this agent up. Repeat it for more.")
@click.option(
    "--prompt-hook/--no-prompt-hook",
    default=None,
    help="Set up the agent's hooks: the prompt's and the others. A terminal asks; the default is yes.",
)
@click.option(
    "--fresh-starts",
    is_flag=True,
    help="Let Claude Code start a large conversation afresh, with a handoff, between two pieces of work.",
)
@click.option("-y", "--yes", is_flag=True, help="Also change tracked files and shared hook folders, where needed.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@json_option
def init_command(
    agents: tuple[str, ...], prompt_hook: bool | None, fresh_starts: bool, yes: bool, dry_run: bool, as_json: bool
) -> None:
    """Install the hooks that learn from each commit, and set agents up.

    They work beside the hooks that you have. `--agent` registers the MCP server and our hooks in the project's
    settings, and adds a short block to the agent's instructions. `git agentpack uninstall` restores every byte.
    """
    from agentpack_git.api.setup import init

    if prompt_hook is None and not (yes or dry_run) and can_ask() and agents:
        # Only where the answer makes a difference.
        offered, plain = (init(agents=agents, prompt_hook=hook, dry_run=True).steps for hook in (True, False))
        prompt_hook = offered == plain or click.confirm(
            "Add hooks that give the agent likely files, shorten its test logs and run your checks?", True, err=True
        )
    if "claude" in agents and prompt_hook is not False and not (fresh_starts or yes or dry_run) and can_ask():
        offered, plain = (init(agents="claude", fresh_starts=on, dry_run=True).steps for on in (True, False))
        question = "Let long conversations restart by themselves, keeping your words? That lowers their bill."
        fresh_starts = offered != plain and click.confirm(question, False, err=True)
    with progress_line() as progress:
        consent = yes or (not dry_run and ask_about)
        report = init(
            agents=agents,
            prompt_hook=prompt_hook is not False,
            fresh_starts=fresh_starts,
            yes=consent,
            dry_run=dry_run,
            progress=progress,
        )
    print_report(report, "Nothing to change: all is installed.", dry_run=dry_run, as_json=as_json)
    if report.steps and not (dry_run or report.manual):
        first = "commit the agent's files, or ignore them" if agents else '`git agentpack pack "TASK"`'
        note(f"Next: {first}, then {'work' if agents else 'commit'} as usual.")


@click.command("uninstall")
@click.option("--agent", "agents", type=AGENT, multiple=True, help="Take out only this agent's set-up.")
@click.option("--purge", is_flag=True, help="Also delete this clone's notes, snapshots, trust and .agentpack/.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before purging, or changing a committed agent set-up.")
@click.option("-n", "--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@json_option
def uninstall_command(agents: tuple[str, ...], purge: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take out all that `init` put in. The notes are kept."""
    from agentpack_git.api.setup import uninstall

    if (
        purge
        and not (yes or dry_run or agents)
        and can_ask()
        and not agrees("Delete the notes and snapshots for good?")
    ):
        raise AgentpackError("nothing was changed", "`git agentpack uninstall` keeps them")
    report = uninstall(agents=agents, purge=purge, yes=yes or (not dry_run and ask_about), dry_run=dry_run)
    print_report(report, "Nothing to change: nothing is installed.", dry_run=dry_run, as_json=as_json)


@click.command("doctor")
@json_option
def doctor_command(as_json: bool) -> int:
    """Check the install, and give the fix for each fault.

    It checks git, the tokenizer, grammars, hooks, notes, settings, trust and the agents' set-up, and shows the hooks'
    recent failures. It exits 1 if something does not work; a warning alone exits 0.
    """
    from agentpack_git.install.doctor import FAULT, WARNING, diagnose

    diagnosis = diagnose()
    if as_json:
        emit_json(diagnosis)
        return int(not diagnosis.ok)
    lines = []
    for finding in diagnosis.checks:
        lines.append(f"{finding.status:9}{finding.name:12}{one_line(finding.message, 1000)}")
        below = (*finding.details, f"fix: {finding.fix}") if finding.fix else finding.details
        lines += [f"{'':21}{one_line(line, 1000)}" for line in below]
    statuses = [finding.status for finding in diagnosis.checks]
    counts = [counted(n, status) for status in (FAULT, WARNING) if (n := statuses.count(status))]
    emit("\n".join((*lines, "", f"{' and '.join(counts) or 'All is well'}.")))
    return int(not diagnosis.ok)


@click.command("trust")
@click.option("--dry-run", is_flag=True, help="Only list the commands, and whether each is trusted.")
@click.option("--revoke", is_flag=True, help="Withdraw all trust in this clone.")
@json_option
def trust_command(dry_run: bool, revoke: bool, as_json: bool) -> None:
    """Let the commands in agentpack.yml run in this clone.

    Trust is kept in the local git config, for each command as it now reads. A changed command needs it again.
    """
    from agentpack_git.checks.configured import set_trust

    found = set_trust(discover(), revoke=revoke, dry_run=dry_run)
    if as_json:
        emit_json({"commands": found})
        return
    # Quoted, so that a control character cannot hide part of what is being trusted.
    lines = [
        f"{'trusted' if one.trusted else 'not trusted'}: {one.setting}: {quote_path(one.command)}" for one in found
    ]
    emit("\n".join(lines) or "No command comes from agentpack.yml, so none needs trust.")


@click.command("gc")
@click.option(
    "--days",
    type=click.FloatRange(min=0),
    default=14,
    show_default=True,
    metavar="N",
    help="Keep the snapshots of tasks that were worked on in the last N days.",
)
@click.option("--dry-run", is_flag=True, help="Only count what would go.")
@json_option
def gc_command(days: float, dry_run: bool, as_json: bool) -> None:
    """Prune old snapshots and shrink the cache.

    The snapshots of a task that has not ended always stay, as do notes and quota counts. Git's own `git gc` frees the
    objects later.
    """
    from agentpack_git.api.setup import gc

    done = gc(days=days, dry_run=dry_run)
    if as_json:
        emit_json(done)
        return
    pruned = f"{'Would prune' if dry_run else 'Pruned'} {done.snapshots} snapshot{'s' * (done.snapshots != 1)}."
    was = "" if dry_run else f" (it was {done.cache_bytes_before / 1e6:.1f} MB)"
    emit(f"{pruned} The cache is {done.cache_bytes / 1e6:.1f} MB{was}.")


def ask_about(changes: "Sequence[FileEdit]") -> bool:
    if can_ask():
        note("\n".join(f"  {change.summary} {change.path} ({change.consent})" for change in changes))
    return agrees("Other people or repositories use these files too. Change them?")


def print_report(report: "Report", if_idle: str, *, dry_run: bool, as_json: bool) -> None:
    diffs = [f"--- {change.path}\n{diff}" for change in report.changes if dry_run and (diff := change.diff())]
    if as_json:
        said = {"steps": report.steps, "manual": report.manual, "notices": report.notices}
        emit_json(said | {"diffs": diffs, "dry_run": dry_run})
        return
    parts = ["\n  ".join(("Would:" if dry_run else "Done:", *report.steps))] if report.steps else []
    emit("\n\n".join((*parts, *diffs, *report.manual)) or if_idle)
    for notice in report.notices:
        note(f"note: {notice}")
