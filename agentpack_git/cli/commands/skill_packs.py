"""The commands for skills and skill packs: `compile`, `skill` and `quota`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentpack_git.cli.terminal import bounded, emit, emit_json, json_option, note, output_option
from agentpack_git.store.records.codec import dump
from agentpack_git.text import counted, one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.api.skills import Installed
    from agentpack_git.chat.quota import QuotaUsage

session_option = click.option("--session", metavar="ID", help="The session. Default: the task's id.")


@click.command("compile")
@click.argument("words", metavar="[MESSAGE]", nargs=-1)
@click.option("--skill-pack", metavar="NAME", help="Use this skill pack instead of routing the message.")
@click.option("--mode", metavar="NAME", help="One of the skill pack's modes.")
@click.option("--session", metavar="ID", help="Whose active skill and quota to use. Default: the task's id.")
@click.option("--history", metavar="FILE", help="Earlier messages, OpenAI or Anthropic style, as JSON or JSON Lines.")
@click.option("--callback", metavar="ID", help="A menu button (nav:PAGE, skill:NAME) or a translation key.")
@click.option("--locale", metavar="TAG", help="The language of menus and translations, such as pt-BR.")
@click.option("--allow", metavar="PERMISSION", multiple=True, help="Keep only these of the manifest's permissions.")
@click.option("--param", "params", metavar="NAME=VALUE", multiple=True, help="A value for the active skill's queries.")
@click.option("--max-tokens", type=click.IntRange(min=1), metavar="N", help="Instead of the skill pack's max_tokens.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "messages", "json"], case_sensitive=False),
    default="text",
    help="`messages` is a JSON list for a chat API; `json` has that, the tools and each layer's cost.",
)
@json_option
@click.option("-q", "--quiet", is_flag=True, help="No receipt on stderr.")
@output_option
def compile_command(
    words: tuple[str, ...],
    skill_pack: str | None,
    mode: str | None,
    session: str | None,
    history: str | None,
    callback: str | None,
    locale: str | None,
    allow: tuple[str, ...],
    params: tuple[str, ...],
    max_tokens: int | None,
    form: str,
    as_json: bool,
    quiet: bool,
    output: Path | None,
) -> None:
    """Print the smallest useful prompt for one turn with a skill pack.

    The message is routed to a skill pack; `/NAME` at its start makes that skill active, and `-` reads it from stdin.
    Menus and translations are answered at once and cost no tokens.
    """
    from agentpack_git.api.skills import compile_prompt
    from agentpack_git.cli.terminal import read_task

    if not all("=" in param for param in params):
        raise click.UsageError("Give each --param as NAME=VALUE.", click.get_current_context())
    prompt = compile_prompt(
        read_task(words) if "".join(words).strip() else None,
        skill_pack=skill_pack,
        mode=mode,
        session=session,
        history="/dev/stdin" if history == "-" else history,
        callback=callback,
        locale=locale,
        allow=[name.strip() for given in allow for name in given.split(",") if name.strip()] if allow else None,
        params=dict(param.split("=", 1) for param in params),
        max_tokens=max_tokens,
    )
    if as_json or form == "json":
        emit_json(prompt, output)
    elif form == "messages":
        emit_json(prompt.messages, output)
    else:
        emit(prompt.text, output)
    for warning in prompt.warnings:
        note(f"warning: {warning}")
    if quiet:
        return
    if prompt.fast_path:
        note(f"{prompt.skill_pack}: answered by its {prompt.fast_path}, 0 tokens")
        return
    scope = ":".join(filter(None, (prompt.skill_pack, prompt.active_skill))) or "no skill pack chosen"
    counted = " (estimated)" if prompt.tokenizer == "estimate" else ""
    tools = "; `--json` has the tools' schemas" if prompt.tools and form == "messages" and not as_json else ""
    note(f"{scope}: {prompt.tokens:,} of {prompt.max_tokens:,} tokens{counted}{tools}")


@click.group("skill", invoke_without_command=True)
@session_option
@json_option
@click.pass_context
def skill_command(ctx: click.Context, session: str | None, as_json: bool) -> None:
    """List, view or check the installed skills."""
    # Options may stand before the subcommand too.
    ctx.default_map = {name: {"session": session, "as_json": as_json} for name in skill_command.commands}
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, session=session, as_json=as_json)


@skill_command.command("list")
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


@skill_command.command("view")
@click.argument("name")
@click.argument("file", required=False)
@session_option
@json_option
def view(name: str, file: str | None, session: str | None, as_json: bool) -> None:
    """Print a skill's body and make it the active one, or print one of its files."""
    from agentpack_git.api.skills import skill_view

    shown = skill_view(name, file, session)
    if as_json:
        emit_json(shown)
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


@skill_command.command("clear")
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


@skill_command.command("check")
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

    emit_json({"ok": installed.ok, **dump(installed)})


@click.group("quota", invoke_without_command=True)
@session_option
@json_option
@click.pass_context
def quota_command(ctx: click.Context, session: str | None, as_json: bool) -> None:
    """Show the tokens used today and in this session, against their caps."""
    ctx.default_map = {"record": {"session": session, "as_json": as_json}}
    if ctx.invoked_subcommand is None:
        from agentpack_git.api.skills import quota_usage

        _show_usage(quota_usage(session), as_json)


@quota_command.command("record")
@click.option("--tokens", type=int, required=True, metavar="N", help="Input and output, as the model reported them.")
@session_option
@json_option
def record(tokens: int, session: str | None, as_json: bool) -> None:
    """Count what a turn cost, in place of the size that `compile` last counted for the session."""
    from agentpack_git.api.skills import quota_record

    _show_usage(quota_record(tokens, session), as_json)


def _show_usage(usage: "QuotaUsage", as_json: bool) -> None:
    meters = {"daily": usage.daily, "session": usage.session}
    if as_json:
        described = {
            scope: {"used": one.used, "cap": one.cap, "exceeded": one.exceeded, "resets_at": one.resets_at.isoformat()}
            for scope, one in meters.items()
        }
        emit_json({**described, "session_id": usage.session_id})
        return
    labels = {"daily": "daily", "session": usage.session_id and f"session {one_line(usage.session_id, 60)}"}
    for scope, meter in meters.items():
        cap = f"of {meter.cap:,} tokens{' (exceeded)' * meter.exceeded}" if meter.cap else "tokens, no cap"
        if labels[scope]:
            emit(f"{labels[scope]}: {meter.used:,} {cap}; resets {meter.resets_at:%Y-%m-%d %H:%M %Z}")
