"""The MCP server's entry, in JSON and in TOML."""

import json
import os
import re
import tomllib
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from agentpack_git.agents.inserts import SERVER, Insert, UneditableError, jsonc, paragraphs
from agentpack_git.agents.inserts.paragraphs import BREAK, LINE_START

COMMAND = ["git", "agentpack", "mcp"]
ENTRY = {"command": COMMAND[0], "args": COMMAND[1:]}
SERVER_NAMES = ("agentpack", "git-agentpack")
"""Another program also goes by the first name, so the second is used where that is taken."""

_CODEX_ENTRY = ENTRY | {
    # Codex passes a server no other variables than these and six of its own choice.
    "env_vars": [
        "AGENTPACK_OFFLINE",
        "AGENTPACK_DEBUG",
        "TIKTOKEN_CACHE_DIR",
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "GIT_CONFIG_GLOBAL",
    ],
}
_TABLE = "mcp_servers"
_REMARK = "# Added by `git agentpack init`; `git agentpack uninstall` takes it out."


@dataclass(frozen=True)
class ServerEntry(Insert):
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
        for name in SERVER_NAMES:
            if name not in self._entries(text):
                return name
        raise UneditableError(f"other servers are named {' and '.join(SERVER_NAMES)}")

    def _our_name(self, text: str) -> str | None:
        return next((name for name in SERVER_NAMES if command_of(self._entries(text).get(name)) == COMMAND), None)


@dataclass(frozen=True)
class JsonServer(ServerEntry):
    keys: tuple[str, ...]
    entry: dict[str, Any]
    schema: str = ""
    """The `$schema` that the agent would add to a file of ours."""

    def servers(self, text: str) -> Any:
        return jsonc.get(text, self.keys)

    def add(self, text: str) -> str:
        if not self.is_in(text):
            text = jsonc.put(text, (*self.keys, self._free_name(text)), self.entry)
        if name := self._our_name(text):
            for key, value in self.entry.items():
                if key not in self._entries(text)[name]:
                    text = jsonc.put(text, (*self.keys, name, key), value)
        if self.schema and not self._without_entry(text, ""):
            text = jsonc.put(text, ("$schema",), self.schema)
        return text

    def remove(self, text: str, original: str) -> str:
        left = self._without_entry(text, original)
        if left != text and not original and jsonc.get(left) == {"$schema": self.schema}:
            return jsonc.prune(left, ("$schema",), original)
        return left

    def _without_entry(self, text: str, original: str) -> str:
        while name := self._our_name(text):
            text = jsonc.prune(text, (*self.keys, name), original)
        return text


@dataclass(frozen=True)
class TomlServer(ServerEntry):
    """Our table has no closing comment, since Codex adds its own tables above a file's last comment."""

    def servers(self, text: str) -> Any:
        return read_toml(text).get(_TABLE)

    def add(self, text: str) -> str:
        if not self.is_in(text):
            name = self._free_name(text)
            lines = (_REMARK, f"[{_TABLE}.{name}]", *_assignments(_CODEX_ENTRY))
            return _checked(text, paragraphs.append(text, "\n".join(lines)), name, _CODEX_ENTRY)
        ours = self._our_name(text)
        if not ours or not (header := re.search(LINE_START + _header(ours, r"\]"), text)):
            return text
        entry = self._entries(text)[ours]
        missing = {key: value for key, value in _CODEX_ENTRY.items() if key not in entry}
        added = "".join(paragraphs.newline(text) + line for line in _assignments(missing))
        return _checked(text, text[: header.end()] + added + text[header.end() :], ours, entry | missing)

    def remove(self, text: str, original: str) -> str:
        if not (name := self._our_name(text)):
            return text
        header = _header(name, r"[.\]]")
        # Up to the last line before the next table that is neither blank nor a comment.
        body = rf"(?:(?:{BREAK}[ \t]*(?:#[^\r\n]*)?)*{BREAK}[ \t]*[^\s#\[][^\r\n]*)*"
        edited = text
        while found := re.search(rf"{LINE_START}(?:{re.escape(_REMARK)}{BREAK})?{header}{body}", edited):
            edited = paragraphs.cut(edited, *found.span())
        return _checked(text, edited, name, None)


def _header(name: str, ending: str) -> str:
    return rf"""[ \t]*\[ *{_TABLE} *\. *["']?{name}["']? *{ending}[^\r\n]*"""


def _assignments(entry: dict[str, Any]) -> list[str]:
    """The lines for these keys. As formatters have it, a list that is too long for a line gets one for each item."""
    lines = []
    for key, value in entry.items():
        line = f"{key} = {json.dumps(value)}"
        lines += [line] if len(line) <= 80 else [f"{key} = [", *(f"  {json.dumps(item)}," for item in value), "]"]
    return lines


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
    """Return `edited` if it differs in our entry alone. It does not where the servers are in an inline table."""
    before = read_toml(text)
    try:
        after = read_toml(edited)
        before.setdefault(_TABLE, {}).pop(name, None)
        if after.setdefault(_TABLE, {}).pop(name, None) == entry and after == before:
            return edited
    except (UneditableError, AttributeError, TypeError):
        pass
    raise UneditableError(f"`{_TABLE}` is not written as one table for each server")
