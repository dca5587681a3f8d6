"""The MCP server's entry, in JSON and in TOML."""

import json
import os
import re
import tomllib
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from agentpack_git.install.agents import jsonc, paragraphs
from agentpack_git.install.agents.paragraphs import BREAK, LINE_START
from agentpack_git.install.agents.piece import SERVER, Piece, UneditableError

COMMAND = ["git", "agentpack", "mcp"]
ENTRY = {"command": COMMAND[0], "args": COMMAND[1:]}

_NAMES = ("agentpack", "git-agentpack")
"""Another program goes by the first too."""
_TABLE = "mcp_servers"
_REMARK = "# Added by `git agentpack init`; `git agentpack uninstall` takes it out."


@dataclass(frozen=True)
class Server(Piece):
    role = SERVER

    @abstractmethod
    def servers(self, text: str) -> Any: ...

    def is_in(self, text: str) -> bool:
        return self.registered(text) is not None

    def registered(self, text: str) -> dict[str, Any] | None:
        """The entry that starts our server, under any name and by any path."""
        found = (entry for entry in self._entries(text).values() if _starts_us(command_of(entry)))
        return next(found, None)

    def _entries(self, text: str) -> dict[str, Any]:
        servers = self.servers(text)
        return servers if isinstance(servers, dict) else {}

    def _free_name(self, text: str) -> str:
        for name in _NAMES:
            if name not in self._entries(text):
                return name
        raise UneditableError(f"other servers are named {' and '.join(_NAMES)}")

    def _our_name(self, text: str) -> str | None:
        return next((name for name in _NAMES if command_of(self._entries(text).get(name)) == COMMAND), None)


@dataclass(frozen=True)
class JsonServer(Server):
    keys: tuple[str, ...]
    entry: dict[str, Any]

    def servers(self, text: str) -> Any:
        return jsonc.get(text, self.keys)

    def add(self, text: str) -> str:
        return text if self.is_in(text) else jsonc.put(text, (*self.keys, self._free_name(text)), self.entry)

    def remove(self, text: str, original: str) -> str:
        while name := self._our_name(text):
            text = jsonc.prune(text, (*self.keys, name), original)
        return text


@dataclass(frozen=True)
class TomlServer(Server):
    """It has no end mark: Codex adds its own tables above a file's last comment, which would put them inside."""

    def servers(self, text: str) -> Any:
        return read_toml(text).get(_TABLE)

    def add(self, text: str) -> str:
        if self.is_in(text):
            return text
        name = self._free_name(text)
        lines = (_REMARK, f"[{_TABLE}.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in ENTRY.items()))
        return _checked(text, paragraphs.append(text, "\n".join(lines)), name, ENTRY)

    def remove(self, text: str, original: str) -> str:
        if not (name := self._our_name(text)):
            return text
        header = rf"""[ \t]*\[ *{_TABLE} *\. *["']?{name}["']? *[.\]][^\r\n]*"""
        # Up to the last line before the next table that is neither blank nor a comment.
        body = rf"(?:(?:{BREAK}[ \t]*(?:#[^\r\n]*)?)*{BREAK}[ \t]*[^\s#\[][^\r\n]*)*"
        edited = text
        while found := re.search(rf"{LINE_START}(?:{re.escape(_REMARK)}{BREAK})?{header}{body}", edited):
            edited = paragraphs.cut(edited, *found.span())
        return _checked(text, edited, name, None)


def read_toml(text: str) -> dict[str, Any]:
    try:
        # Floats stay text, since nan differs from itself.
        return tomllib.loads(text, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise UneditableError(f"it is not valid TOML: {error}") from error


def command_of(entry: object) -> list[str]:
    parts = (entry.get("command"), entry.get("args")) if isinstance(entry, dict) else ()
    return [str(word) for part in parts if part for word in (part if isinstance(part, list) else [part])]


def _starts_us(command: list[str]) -> bool:
    names = set(map(os.path.basename, command))
    return "mcp" in names and ({"git", "agentpack"} <= names or bool(names & {"git-agentpack", "agentpack_git"}))


def _checked(text: str, edited: str, name: str, entry: object) -> str:
    """`edited`, if it differs in our entry alone. An inline table, for one, cannot be added to from outside."""
    before = read_toml(text)
    try:
        after = read_toml(edited)
        before.setdefault(_TABLE, {}).pop(name, None)
        if after.setdefault(_TABLE, {}).pop(name, None) == entry and after == before:
            return edited
    except (UneditableError, AttributeError, TypeError):
        pass
    raise UneditableError(f"`{_TABLE}` is not written as one table for each server")
