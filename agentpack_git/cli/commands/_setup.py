"""What the commands that change things outside `.agentpack/` share: asking first, and saying what was done."""

import sys
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.terminal import emit, emit_json, note

if TYPE_CHECKING:
    from agentpack_git.install.setup import Report


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def agrees(question: str) -> bool:
    """No one can agree from a script; that is what `--yes` is for."""
    return can_ask() and click.confirm(question, err=True)


def print_report(report: "Report", if_idle: str, *, dry_run: bool, as_json: bool) -> None:
    if as_json:
        emit_json({"steps": report.steps, "manual": report.manual, "notices": report.notices, "dry_run": dry_run})
        return
    parts = ["\n  ".join(("Would:" if dry_run else "Done:", *report.steps))] if report.steps else []
    if dry_run:
        parts += [f"--- {change.path}\n{change.diff()}" for change in report.changes if change.diff()]
    emit("\n\n".join((*parts, *report.manual)) or if_idle)
    for notice in report.notices:
        note(f"note: {notice}")
