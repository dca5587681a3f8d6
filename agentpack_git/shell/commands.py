"""Splitting a shell line into its simple commands. Nothing is run or expanded, and `if` or `for` is a plain word."""

import posixpath
import re
import shlex
from collections import namedtuple

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})

# `shlex` takes the quotes off a word, after which a quoted `;` or `$` looks like a live one. So the line is cut first.
_TOKEN = r"""(?xs)
      (?P<blank> [^\S\n]+ | \\\n | \#[^\n]* )
    | (?P<redirection> &>>? | \d*(?: <<< | <<-? | >> | [<>]& | >\| | [<>] ) )
    | (?P<operator> && | \|\| | \|& | [;&|()\n] )
    | (?P<word> (?> '[^']*' | "(?>\\.|[^"\\])*+" | \\. | `[^`]*` | \$\((?>[^()]|\([^()]*\))*+\) | [^\s;&|()<>'"\\] )++ )
    | (?P<unclosed> . )
"""
_HERE_DOCUMENT = r"""(?ms)((?<!<)<<-? *['"\\]?(\w+)['"]?[^\n]*)\n.*?^\t*\2$"""
"""The body of a here-document is data, and is taken out before the line is cut."""
_POWERSHELL = (
    (r"\\", "/"),
    (r"(^|[;|(\n]|&&)( *)& +", r"\1\2"),  # The operator that calls a quoted program.
    (r"\$env:(\w+) *= *", r"export \1="),
    (r"> *\$null\b", ">/dev/null"),
    (r"\b(?:Set|Push)-Location\b", "cd"),
    (r"\bGet-Content\b", "cat"),
    (r"\b(?:Get-ChildItem|Test-Path)\b", "ls"),
    (r"\bSelect-String\b", "grep"),
    (r"\bSelect-Object\b", "head"),
)
_NOT_EXPANDED = r"""(?s)'[^']*'|\\.|"((?>\\.|[^"\\])*+)\""""


# A hook loads this package after every shell command, and `typing.NamedTuple` would make it a fifth slower.
class ShellCommand(
    namedtuple("ShellCommand", "words folder after redirections is_literal", defaults=("", "", (), True))
):
    """One simple command of a line."""

    words: tuple[str, ...]
    """Without their quotes, and without redirections."""
    folder: str
    """Where the `cd`s before it lead, from the folder in which the line starts. That folder itself is ""."""
    after: str
    """The operator that joins it to the command before: `&&`, `||`, `|`, `;` or `&`. The first has ""."""
    redirections: tuple[tuple[str, str], ...]
    """Each operator with its target, as `("<", "input.txt")` or `("2>&", "1")`."""
    is_literal: bool
    """False if the shell would put something else in place of a variable, a substitution or a `~` in its words."""


def split(line: str, folder: str = "") -> list[ShellCommand]:
    """The commands of `line`, with `sh -c SCRIPT` replaced by those of the script. An unclosed quote gives none."""
    commands: list[ShellCommand] = []
    command, redirection, outer_folders = ShellCommand((), folder), "", []
    line = re.sub(_HERE_DOCUMENT, r"\1", line) if "<<" in line else line
    for token in re.finditer(_TOKEN, line + " \n"):
        kind, text = token.lastgroup, token[0]
        if kind == "unclosed":
            return []
        if kind == "redirection":
            redirection = text
        elif kind == "word" and redirection:
            command = command._replace(redirections=(*command.redirections, (redirection, _unquoted(text))))
            redirection = ""
        elif kind == "word":
            is_literal = command.is_literal and not _is_expanded(text)
            command = command._replace(words=(*command.words, _unquoted(text)), is_literal=is_literal)
        elif kind == "operator":
            if command.words:
                commands += _without_shell(command)
                folder = _folder_after(command)
            # A `cd` between parentheses ends with them.
            if text == "(":
                outer_folders.append(folder)
            elif text == ")" and outer_folders:
                folder = outer_folders.pop()
            # An empty line or a parenthesis keeps the operator that stood before it.
            is_gap = text == "(" or (text == "\n" and not command.words)
            after = command.after if is_gap else {"\n": ";", ")": ";", "|&": "|"}.get(text, text)
            command, redirection = ShellCommand((), folder, after), ""
    return commands


def from_powershell(line: str) -> str:
    """A line of PowerShell with its paths, variables and calls spelled as `split` reads them."""
    for pattern, spelling in _POWERSHELL:
        line = re.sub(pattern, spelling, line, flags=re.IGNORECASE)
    return line


def joined(folder: str, path: str) -> str:
    """Where `path` leads from `folder`, in the form of `ShellCommand.folder`."""
    place = posixpath.normpath(posixpath.join(folder, path))
    return "" if place == "." else place


def _folder_after(command: ShellCommand) -> str:
    if command.words[0] not in ("cd", "pushd"):
        return command.folder
    return joined(command.folder, command.words[-1] if command.words[1:] else "~")


def _without_shell(command: ShellCommand) -> list[ShellCommand]:
    program, *arguments = command.words
    if posixpath.basename(program) in SHELLS and len(arguments) == 2 and re.fullmatch(r"-[a-z]*c", arguments[0]):
        inner = split(arguments[1], command.folder)
        if inner:
            first = inner[0]._replace(after=command.after, redirections=inner[0].redirections + command.redirections)
            return [first, *inner[1:]]
    return [command]


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word.replace("\\\n", "")))
    except ValueError:  # A lone quote inside a substitution.
        return word


def _is_expanded(word: str) -> bool:
    if not set(word) & set("$`~"):
        return False
    live = re.sub(_NOT_EXPANDED, lambda quoted: re.sub(r"\\.|~", "", quoted[1] or ""), word)
    return bool(re.search(r"[$`]|(?:^|=)~", live))
