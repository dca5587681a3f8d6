"""The files of a work tree that some tool calls have edited or read, be it with a tool or from the shell."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache

from agentpack_git import system
from agentpack_git.shell.commands import split
from agentpack_git.shell.tools import tool_of
from agentpack_git.transcripts.transcript import EDIT, READ, SHELL, Call, Transcript

Lines = tuple[int, int] | None

_READERS = ("cat", "sed", "head", "tail", "nl", "bat")


def files(calls: Iterable[Call], root: str) -> tuple[list[str], dict[str, Lines]]:
    """Those that were edited, and those that were read with the lines of their first call, in the order of `calls`.

    The paths are from `root`. A word of a shell command is taken for a path unchecked, so not each one need exist.
    """
    edited: dict[str, None] = {}
    read: dict[str, Lines] = {}

    @cache  # The same files are named again and again, and each part of a path costs a system call.
    def from_root(folder: str, name: str) -> str:
        return system.relative_path(system.real_path(os.path.join(root, folder, name.replace("\0", ""))), root)

    for call in calls:
        for name, lines in () if call.failed else _named(call):
            path = from_root(call.folder, name)
            if call.kind == EDIT:
                edited[path] = None
            else:
                read.setdefault(path, lines)
    return list(edited), read


def in_conversation(transcript: Transcript, root: str) -> set[str]:
    """The files of the work tree that a conversation has read or edited, and that are still there."""
    edited, read = files((call for turn in transcript.said() for call in turn.calls), root)
    paths = (path for path in (*edited, *read) if not path.startswith("../"))
    return {path for path in paths if os.path.isfile(os.path.join(root, path))}


def _named(call: Call) -> Iterator[tuple[str, Lines]]:
    if call.kind in (READ, EDIT):
        yield from ((path, call.lines) for path in call.paths)
    elif call.kind == SHELL and any(f"{reader} " in call.command for reader in _READERS):
        for command in split(call.command):
            if (tool := tool_of(command)).name in _READERS:
                span = re.search(r"\b(\d{1,9}),(\d{1,9})p\b", " ".join(tool.arguments))
                lines = (int(span[1]), int(span[2])) if span else None
                yield from ((system.joined(command.folder, word), lines) for word in tool.operands)
