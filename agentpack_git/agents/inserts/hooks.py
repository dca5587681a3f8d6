"""The entries of our hooks. Claude Code, Codex and Gemini CLI write theirs in one shape; opencode loads a script."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentpack_git.agents.inserts import jsonc
from agentpack_git.agents.inserts.insert import HOOKS, Insert, UneditableError

_CALLS_US = re.compile(r"agentpack\S* (?:prompt-)?hook\b")


def command(arguments: str) -> str:
    # Status 2 would erase a prompt or deny a tool, and a teammate who has not installed us should see no error.
    return f"git agentpack {arguments} 2>/dev/null || true"


@dataclass(frozen=True)
class HookEntries(Insert):
    role = HOOKS
    groups: dict[str, dict[str, Any]]
    """What to list under each event."""

    def is_in(self, text: str) -> bool:
        return any(self._is_called_on(text, event) for event in self.groups)

    def add(self, text: str) -> str:
        for event, group in self.groups.items():
            if not self._is_called_on(text, event):
                text = jsonc.push(text, ("hooks", event), group)
        return text

    def remove(self, text: str, original: str) -> str:
        for event, ours in reversed(self.groups.items()):
            for group, place, line in reversed(list(_commands(text, event))):
                if line == ours["hooks"][0]["command"]:
                    keys = ("hooks", event, group)
                    shared = len(jsonc.get(text, (*keys, "hooks"))) > 1
                    text = jsonc.prune(text, (*keys, "hooks", place) if shared else keys, original)
        return text

    def _is_called_on(self, text: str, event: str) -> bool:
        return any(_CALLS_US.search(line) for _, _, line in _commands(text, event))


@dataclass(frozen=True)
class HookScript(Insert):
    """A whole file of ours, known by its first line."""

    role = HOOKS
    source: str

    def is_in(self, text: str) -> bool:
        return text.splitlines()[:1] == self.source.splitlines()[:1]

    def add(self, text: str) -> str:
        if text and not self.is_in(text):
            raise UneditableError("it is someone else's script")
        return text if text.splitlines() == self.source.splitlines() else self.source

    def remove(self, text: str, original: str) -> str:
        return "" if self.is_in(text) else text


def _commands(text: str, event: str) -> Iterator[tuple[int, int, str]]:
    """Each command of an event, after the number of its group and its place in that group."""
    for number, group in _objects(jsonc.get(text, ("hooks", event))):
        for place, hook in _objects(group.get("hooks")):
            yield number, place, str(hook.get("command"))


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    if not isinstance(items, list):
        return []
    return [(number, item) for number, item in enumerate(items) if isinstance(item, dict)]
