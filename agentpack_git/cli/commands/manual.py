"""The commands that explain the others: `help` and `completion`."""

import click

from agentpack_git.cli.terminal import emit

_SCRIPTS = {
    "bash": """\
_git_agentpack() {
    local first=0 IFS=$'\\n'
    while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} != *agentpack ]]; do first=$((first + 1)); done
    COMPREPLY=($(git-agentpack completion --words -- "${COMP_WORDS[@]:first+1:COMP_CWORD-first}"))
    ((${#COMPREPLY[@]})) && compopt +o nospace 2>/dev/null
    return 0
}
complete -o default -F _git_agentpack git-agentpack
""",
    "zsh": """\
_git-agentpack() {
    local -a found=(${(f)"$(git-agentpack completion --words -- "${(@)words[2,CURRENT]}")"})
    if (($#found)); then compadd -a found; else _files; fi
}
compdef _git-agentpack git-agentpack
zstyle ':completion:*:*:git:*' user-commands agentpack:'context for coding agents'
""",
    "fish": """\
function __git_agentpack_words
    set -l words (commandline -opc)
    set -l first (contains -i -- agentpack $words; or echo 1)
    set -e words[1..$first]
    git-agentpack completion --words -- $words "$(commandline -ct)"
end
complete -c git-agentpack -a '(__git_agentpack_words)'
complete -c git -n '__fish_seen_subcommand_from agentpack' -a '(__git_agentpack_words)'
""",
}


@click.command("help")
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@click.option("-a", "--all", "everything", is_flag=True, help="List every command, with a line on what it does.")
@click.pass_context
def help_command(ctx: click.Context, names: tuple[str, ...], everything: bool) -> None:
    """Show the help of a command, or list the commands."""
    ctx = ctx.find_root()
    ctx.meta["everything"] = everything
    for name in names:
        found = ctx.command.get_command(ctx, name) if isinstance(ctx.command, click.Group) else None
        if found is None:
            raise click.UsageError(f"No such command '{name}'.", ctx)
        ctx = click.Context(found, parent=ctx, info_name=name)
    click.echo(ctx.get_help())


@click.command("completion")
@click.argument("words", metavar="bash|zsh|fish", nargs=-1, required=True)
@click.option("--words", "completing", is_flag=True, hidden=True)
@click.pass_context
def completion_command(ctx: click.Context, words: tuple[str, ...], completing: bool) -> None:
    """Print the script that makes a shell complete these commands.

    In ~/.bashrc or ~/.zshrc: `eval "$(git agentpack completion bash)"`, with the name of your shell. For fish, save it
    as ~/.config/fish/conf.d/git-agentpack.fish.
    """
    if completing:
        from click.shell_completion import ShellComplete

        items = ShellComplete(ctx.find_root().command, {}, "git-agentpack", "").get_completions(
            list(words[:-1]), words[-1]
        )
        emit("\n".join(item.value for item in items if item.type == "plain"))
    elif len(words) == 1 and words[0] in _SCRIPTS:
        emit(_SCRIPTS[words[0]])
    else:
        raise click.UsageError("Name one shell: bash, zsh or fish.", ctx)
