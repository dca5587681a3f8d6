"""The prompt hook's entry. Claude Code and Gemini CLI write theirs in the same shape."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentpack_git.install.agents import jsonc
from agentpack_git.install.agents.piece import HOOK, Piece

COMMAND = "git agentpack prompt-hook 2>/dev/null || true"
"""Status 2 would erase the prompt, and a teammate who has not installed us should see no error."""
SECONDS = 30


@dataclass(frozen=True)
class PromptHook(Piece):
    role = HOOK
    event: str
    options: dict[str, Any]

    def is_in(self, text: str) -> bool:
        return any(re.search(r"agentpack\S* prompt-hook", command) for _, _, command in self._commands(text))

    def add(self, text: str) -> str:
        group = {"hooks": [{"type": "command", "command": COMMAND, **self.options}]}
        return text if self.is_in(text) else jsonc.push(text, ("hooks", self.event), group)

    def remove(self, text: str, original: str) -> str:
        for group, place, command in reversed(list(self._commands(text))):
            if command == COMMAND:
                keys = ("hooks", self.event, group)
                shared = len(jsonc.get(text, (*keys, "hooks"))) > 1
                text = jsonc.prune(text, (*keys, "hooks", place) if shared else keys, original)
        return text

    def _commands(self, text: str) -> Iterator[tuple[int, int, str]]:
        for number, group in _objects(jsonc.get(text, ("hooks", self.event))):
            for place, hook in _objects(group.get("hooks")):
                yield number, place, str(hook.get("command"))


def hooks_are_off() -> bool:
    """The switch of the git hooks' shims holds for the prompt hook too."""
    return os.environ.get("AGENTPACK_HOOKS") in ("0", "off", "false", "no")


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    return [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []
