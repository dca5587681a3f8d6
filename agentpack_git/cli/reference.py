"""The command reference and the man page, made from the commands: `python -m agentpack_git.cli.reference docs`."""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from agentpack_git.cli.main_group import FIRST, group

CONVENTIONS = (
    "Exit status 0 means done, 1 a refusal or a negative outcome, and 2 a mistake in the usage or the settings. "
    "Results go to stdout and the rest to stderr. Every command works from a subdirectory."
)


@dataclass(frozen=True)
class Paragraph:
    lines: tuple[str, ...]
    verbatim: bool
    """Its lines must not be joined, as in a list of examples. Click marks that with a backspace."""


@dataclass(frozen=True)
class CommandHelp:
    job: str
    name: str
    usage: str
    paragraphs: tuple[Paragraph, ...]
    options: tuple[tuple[str, str], ...]


def entries() -> Iterator[CommandHelp]:
    """Every command and subcommand, by job."""
    root = click.Context(group, info_name="git agentpack", **group.context_settings)
    for job, members in group.by_job(root).items():
        for name, command in members:
            yield from _describe(job, click.Context(command, parent=root, info_name=name))


def _describe(job: str, ctx: click.Context) -> Iterator[CommandHelp]:
    command = ctx.command
    paragraphs = inspect.cleandoc(command.help or "").split("\n\n")
    options = (param.get_help_record(ctx) for param in command.params if isinstance(param, click.Option))
    yield CommandHelp(
        job,
        ctx.command_path.removeprefix("git agentpack "),
        " ".join((ctx.command_path, *command.collect_usage_pieces(ctx))),
        tuple(map(_paragraph, paragraphs)),
        tuple(filter(None, options)),
    )
    for name, inner in getattr(command, "commands", {}).items():
        yield from _describe(job, click.Context(inner, parent=ctx, info_name=name))


def _paragraph(text: str) -> Paragraph:
    if text.startswith("\b\n"):
        return Paragraph(tuple(textwrap.dedent(text.removeprefix("\b\n")).splitlines()), verbatim=True)
    return Paragraph((" ".join(text.split()),), verbatim=False)


def markdown() -> str:
    parts = ["# Commands", f"<!-- Made by `python -m {__spec__.name} docs`. -->", CONVENTIONS]
    for entry in entries():
        if f"## {entry.job}" not in parts:
            parts.append(f"## {entry.job}")
        parts += [f"### {entry.name}", f"    {entry.usage}"]
        for paragraph in entry.paragraphs:
            text = "\n".join(paragraph.lines)
            parts.append(textwrap.indent(text, "    ") if paragraph.verbatim else text)
        if entry.options:
            cells = ([cell.replace("|", "\\|") for cell in option] for option in entry.options)
            parts.append("\n".join(("| Option | |", "|---|---|", *(f"| `{flag}` | {text} |" for flag, text in cells))))
    return "\n\n".join(parts) + "\n"


def man_page() -> str:
    """Git sends `git agentpack --help` to `man git-agentpack`."""
    lines = [".TH GIT-AGENTPACK 1", ".SH NAME", "git\\-agentpack \\- a Git\\-native context router for coding agents"]
    lines += [".SH SYNOPSIS", ".B git agentpack", "COMMAND [ARGS]...", ".SH DESCRIPTION", _roff(group.help or "")]
    lines += [".PP", _roff(CONVENTIONS), ".SH START HERE"]
    lines += [line for name, text in FIRST.items() for line in (".TP", f".B {name}", _roff(text))]
    for entry in entries():
        if f".SH {entry.job.upper()}" not in lines:
            lines.append(f".SH {entry.job.upper()}")
        lines.append(f".SS {_roff(entry.usage)}")
        for paragraph in entry.paragraphs:
            escaped = [_roff(line) for line in paragraph.lines]
            lines += [".PP", ".RS", ".nf", *escaped, ".fi", ".RE"] if paragraph.verbatim else [".PP", *escaped]
        lines += [line for flag, text in entry.options for line in (".TP", f"\\fB{_roff(flag)}\\fR", _roff(text))]
    return "\n".join(lines) + "\n"


def _roff(text: str) -> str:
    escaped = text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace('"', "\\(dq")
    escaped = re.sub("[^ -~]", lambda match: f"\\[u{ord(match[0]):04X}]", escaped)
    return re.sub(r"^\.", r"\\&.", re.sub("`([^`]*)`", r"\\fB\1\\fR", escaped))


PAGES = {"commands.md": markdown, "git-agentpack.1": man_page}

if __name__ == "__main__":
    for page, make in PAGES.items():
        Path(sys.argv[1], page).write_text(make(), encoding="utf-8")
