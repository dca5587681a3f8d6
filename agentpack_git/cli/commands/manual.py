"""The commands that explain the others: `help` and `completion`."""

import click

from agentpack_git.cli.terminal import emit

_SCRIPTS = {
    "bash": """\
_git_agentpack() {
    local first=0
    while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} != *agentpack ]]; do first=$((first + 1)); done
    # The words are cut out before IFS changes, since bash 3.2 would then join them into one.
    local typed=("${COMP_WORDS[@]:first+1:COMP_CWORD-first}")
    local IFS=$'\\n'
    COMPREPLY=($(git-agentpack completion --words -- "${typed[@]}"))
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
# The zsh of a new Mac has not switched completion on.
(($+functions[compdef])) || { autoload -Uz compinit && compinit -i; }
compdef _git-agentpack git-agentpack
() {
    local -a others
    zstyle -a ':completion:*:*:git:*' user-commands others
    zstyle ':completion:*:*:git:*' user-commands ${others:#agentpack:*} agentpack:'context for coding agents'
}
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

    For zsh, add `eval "$(git agentpack completion zsh)"` to ~/.zshrc. For bash, add the same line with `bash` to
    ~/.bashrc, or on macOS to ~/.bash_profile. For fish, save the script as ~/.config/fish/conf.d/git-agentpack.fish.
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
