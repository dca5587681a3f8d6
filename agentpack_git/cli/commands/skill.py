"""`git agentpack skill`."""

from typing import TYPE_CHECKING

import click

from agentpack_git.cli.terminal import bounded, emit, emit_json, json_option, note
from agentpack_git.text import counted, one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.api.skills import Installed

GROUP = "Skills"

session_option = click.option("--session", metavar="ID", help="The session. Default: the task's id.")


@click.group("skill", invoke_without_command=True)
@session_option
@json_option
@click.pass_context
def command(ctx: click.Context, session: str | None, as_json: bool) -> None:
    """List, view or check the installed skills."""
    # Options may stand before the subcommand too.
    ctx.default_map = {name: {"session": session, "as_json": as_json} for name in command.commands}
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, session=session, as_json=as_json)


@command.command("list")
@session_option
@json_option
def list_(session: str | None, as_json: bool) -> None:
    """Print the cards of every skill pack and skill; `*` marks the active one."""
    from agentpack_git.api.skills import skill_list

    installed = skill_list(session)
    if as_json:
        _emit_installed(installed)
    else:
        lines = []
        for pack in installed.skill_packs:
            modes = f" (modes: {', '.join(pack.modes)})" if pack.modes else ""
            lines.append(": ".join(filter(None, (pack.name, pack.description))) + modes)
            skills = [skill for skill in installed.skills if skill.skill_pack == pack.name]
            width = max((len(skill.name) for skill in skills), default=0)
            lines += [f"{'*' * one.active:2}{one.name:{width}}  {one_line(one.description, 160)}" for one in skills]
        emit("\n".join(lines))
    for problem in installed.problems:
        if problem.severity == "error":
            note(f"warning: {problem}")
    if not installed.skill_packs:
        note("No skills are installed. Put one in .agents/skills/NAME/SKILL.md.")


@command.command("view")
@click.argument("name")
@click.argument("file", required=False)
@session_option
@json_option
def view(name: str, file: str | None, session: str | None, as_json: bool) -> None:
    """Print a skill's body and make it the active one, or print one of its files."""
    from agentpack_git.api.skills import skill_view
    from agentpack_git.store.records.codec import dump

    shown = skill_view(name, file, session)
    if as_json:
        emit_json(dump(shown))
        return
    emit(bounded(shown.text, "--json"))
    if file:
        return
    if shown.attachments:
        note(f"Files in {quote_path(shown.folder)}: {one_line(', '.join(shown.attachments), 600)}")
    if shown.session:
        note(f"{shown.skill_pack}:{shown.name} is active for session {one_line(shown.session, 80)}.")
    else:
        note("There is no session or task, so the skill does not stay active. Add `--session ID`.")


@command.command("clear")
@session_option
@json_option
def clear(session: str | None, as_json: bool) -> None:
    """End the session's active skill, so that its next message is routed afresh."""
    from agentpack_git.api.skills import skill_clear

    ended = skill_clear(session)
    if as_json:
        emit_json({"name": ended})
    else:
        note(f"{ended} is no longer active." if ended else "No skill was active.")


@command.command("check")
@json_option
@click.pass_context
def check(ctx: click.Context, as_json: bool) -> None:
    """Report what is wrong in manifests, skills, queries and menus; exit 1 on an error."""
    from agentpack_git.api.skills import skill_check

    installed = skill_check()
    if as_json:
        _emit_installed(installed)
    else:
        problems, errors = installed.problems, sum(problem.severity == "error" for problem in installed.problems)
        numbers = {"skill pack": len(installed.skill_packs), "skill": len(installed.skills)}
        numbers |= {"error": errors, "warning": len(problems) - errors}
        lines = [f"{quote_path(one.file)}:{one.line}: {one.severity}: {one.message}" for one in problems]
        emit("\n".join((*lines, ", ".join(counted(number, noun) for noun, number in numbers.items()))))
    ctx.exit(0 if installed.ok else 1)


def _emit_installed(installed: "Installed") -> None:
    from agentpack_git.store.records.codec import dump

    emit_json({"ok": installed.ok, **dump(installed)})
