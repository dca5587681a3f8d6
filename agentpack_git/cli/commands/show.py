"""`git agentpack show`."""

from typing import TYPE_CHECKING

import click

from agentpack_git.cli.commands._memory import lesson_lines, paths
from agentpack_git.cli.terminal import bounded, emit, emit_json, json_option
from agentpack_git.text import counted, one_line

if TYPE_CHECKING:
    from agentpack_git.memory.recall import CommitNotes

GROUP = "Memory"


@click.command("show")
@click.argument("revision", metavar="[REV]", default="HEAD")
@json_option
def command(revision: str, as_json: bool) -> None:
    """Explain a commit: its task, its pack, its lessons and its loop."""
    from agentpack_git.api.memory import show
    from agentpack_git.store.records.codec import dump

    noted = show(revision)
    if as_json:
        emit_json(dump(noted))
    else:
        emit(bounded("\n".join(_lines(noted)), "--json"), page=True)


def _lines(noted: "CommitNotes") -> list[str]:
    lines = []
    for pack in noted.packs:
        size = f"{counted(len(pack.files), 'file')}, {pack.tokens:,} of {pack.budget:,} tokens"
        lines += ["", f"Task: {pack.task}", f"Pack {one_line(pack.id, 64)}: {size}"]
        edited = {"held": pack.held, "missed": pack.missed, "retrieved": pack.retrieved}
        lines += [f"  {name}: {paths(names)}" for name, names in edited.items() if names]
        if not pack.held and not pack.missed:
            lines.append("  no edit counts: the files are new, were counted or dirty before, or the commit is sweeping")
    if noted.lessons:
        lines += ["", "Lessons", *(f"  {line}" for lesson in noted.lessons for line in lesson_lines(lesson))]
    for loop in noted.loops:
        facts = f"Loop {loop['id']}: {loop.get('stop_reason')}; iterations: {loop.get('iterations')}"
        risk = loop.get("risk")
        lines += ["", one_line(facts + (f"; risk: {risk.get('level')}" if isinstance(risk, dict) else ""))]
    nothing = ["", "Nothing is noted on this commit. `git agentpack sync` fetches what others noted."]
    return [f"commit {noted.commit}", f"    {noted.subject}", *(lines or nothing)]
