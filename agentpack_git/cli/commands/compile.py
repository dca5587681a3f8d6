"""`git agentpack compile`."""

from pathlib import Path

import click

from agentpack_git.cli.terminal import emit, emit_json, json_option, note, output_option

GROUP = "Skills"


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
def command(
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
    from agentpack_git.cli.task_text import read_task
    from agentpack_git.store.records.codec import dump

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
        emit_json(dump(prompt), output)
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
