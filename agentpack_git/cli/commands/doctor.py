"""`git agentpack doctor`."""

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option
from agentpack_git.text import counted, one_line

GROUP = "Set-up"


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Check the install, and give the fix for each fault.

    It checks git, the tokenizer, grammars, hooks, notes, settings, trust and the agents' set-up, and shows the hooks'
    recent failures. It exits 1 if something does not work; a warning alone exits 0.
    """
    from agentpack_git.api.doctor import doctor
    from agentpack_git.install.doctor import FAULT, WARNING
    from agentpack_git.store.records.codec import dump

    diagnosis = doctor()
    if as_json:
        emit_json(dump(diagnosis))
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
