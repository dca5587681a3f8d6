"""A task as it arrives on the command line."""

import sys
from collections.abc import Sequence

import click

from agentpack_git.text import decode

_MOST_BYTES = 8 << 20
"""Past the limit on a task's length in any encoding, so that an endless pipe is refused too."""


def read_task(words: Sequence[str], option: str | None = None) -> str | None:
    """The words, or `--task`; `-` reads standard input. None if neither was given."""
    if words and option is not None:
        raise click.UsageError("Give the task once: as an argument or with --task.", click.get_current_context())
    text = " ".join(words) if words else option
    if text == "-":
        text = decode(sys.stdin.buffer.read(_MOST_BYTES)) if sys.stdin else ""
    if text is not None and not text.strip():
        raise click.UsageError("The task is empty.", click.get_current_context())
    return text
