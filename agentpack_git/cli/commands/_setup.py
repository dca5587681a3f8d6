"""What the commands that change things outside `.agentpack/` share: asking first, and saying what was done."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agentpack_git.agents.table import AGENTS
from agentpack_git.cli.terminal import emit, emit_json, note

if TYPE_CHECKING:
    from agentpack_git.install.file_edits import FileEdit
    from agentpack_git.install.setup import Report

AGENT = click.Choice(list(AGENTS), case_sensitive=False)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def agrees(question: str) -> bool:
    """No one can agree from a script; that is what `--yes` is for."""
    return can_ask() and click.confirm(question, err=True)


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
