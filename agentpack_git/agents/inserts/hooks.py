"""The entries of our hooks. Claude Code, Codex and Gemini CLI write theirs in one shape; opencode loads a script."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from agentpack_git.agents.inserts import HOOKS, Insert, UneditableError, jsonc

_CALLS_US = re.compile(r"agentpack\S* (?:prompt-)?hook\b")
_OLD_LINE = re.compile(r"git agentpack (prompt-hook|hook \w+) 2>/dev/null \|\| true")
"""Earlier releases wrote this, which PowerShell cannot run."""
_LINE = re.compile(r"(?:git -c 'alias\.quietly=!)?git agentpack (?:prompt-hook|hook \w+)(?: 2>.*' quietly)?; exit 0")
_OLD_MATCHER = "^(apply_patch)$"
"""The first release wrote this for Codex, which then does not report its shell commands."""
_WINDOW, _LEAST_WINDOW = ("autoCompactWindow",), 100_000
"""The size in tokens at which Claude Code compacts, and the least that it allows."""


def command(arguments: str) -> str:
    """A line that means the same to a POSIX shell and to PowerShell, since a team commits one for all its systems.

    It ends with status 0, because 2 would erase a prompt or deny a tool, and a teammate may not have installed us.
    """
    if arguments.startswith("hook gemini"):
        # Gemini CLI shows stderr even then. The shells have no common way to drop it, but Git runs an alias in `sh`.
        return f"git -c 'alias.quietly=!git agentpack {arguments} 2>/dev/null' quietly; exit 0"
    if "--everywhere" in arguments:
        # Where PATH lacks us, a plugin tries the clone's own alias, and then the place that uv and pipx install to.
        fallback = f"unset GIT_CONFIG_PARAMETERS; git agentpack {arguments} || ~/.local/bin/git-agentpack"
        return f"git -c 'alias.agentpack=!{fallback}' agentpack {arguments}; exit 0"
    return f"git agentpack {arguments}; exit 0"


@dataclass(frozen=True)
class HookEntries(Insert):
    role = HOOKS
    groups: dict[str, dict[str, Any]]
    """What to list under each event."""

    def is_in(self, text: str) -> bool:
        return any(self._is_called_on(text, event) for event in self.groups)

    def add(self, text: str) -> str:
        for event in self.groups:
            for number, place, line in list(_commands(text, event)):
                if old := _OLD_LINE.fullmatch(line):
                    text = jsonc.change(text, ("hooks", event, number, "hooks", place, "command"), command(old[1]))
        text = _without_entries(text, "", keep=self._is_current)
        for event, group in self.groups.items():
            if not self._is_called_on(text, event):
                text = jsonc.push(text, ("hooks", event), group)
        return text

    def remove(self, text: str, original: str) -> str:
        return _without_entries(text, original, keep=lambda event, group, line: False)

    def _is_current(self, event: str, group: dict[str, Any], line: str) -> bool:
        """Whether an entry that `init` wrote is still wanted. A time-out or a matcher that the user chose stays."""
        wanted = self.groups.get(event)
        return wanted is not None and line == wanted["hooks"][0]["command"] and group.get("matcher") != _OLD_MATCHER

    def _is_called_on(self, text: str, event: str) -> bool:
        return any(_CALLS_US.search(line) for _, _, line in _commands(text, event))


@dataclass(frozen=True)
class FreshStarts(HookEntries):
    """The setting that makes Claude Code ask early whether it may compact, and the hook that answers."""

    role = "fresh starts"

    def add(self, text: str) -> str:
        has_own_window = jsonc.get(text, _WINDOW) is not None
        return super().add(text if has_own_window else jsonc.put(text, _WINDOW, _LEAST_WINDOW))

    def remove(self, text: str, original: str) -> str:
        is_ours = self.is_in(text) and jsonc.get(text, _WINDOW) == _LEAST_WINDOW != jsonc.get(original, _WINDOW)
        text = super().remove(text, original)
        return jsonc.prune(text, _WINDOW, original) if is_ours else text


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


def _without_entries(text: str, original: str, keep: Callable[[str, dict[str, Any], str], bool]) -> str:
    """`text` without the entries that `init` has written, in this release or another, apart from those to `keep`."""
    events = jsonc.get(text, ("hooks",))
    for event in reversed(events) if isinstance(events, dict) else ():
        for number, place, line in reversed(list(_commands(text, event))):
            keys = ("hooks", event, number)
            is_ours = _LINE.fullmatch(line) or _OLD_LINE.fullmatch(line)
            if is_ours and not keep(event, group := jsonc.get(text, keys), line):
                text = jsonc.prune(text, (*keys, "hooks", place) if len(group["hooks"]) > 1 else keys, original)
    return text


def _commands(text: str, event: str) -> Iterator[tuple[int, int, str]]:
    """Each command of an event, after the number of its group and its place in that group."""
    for number, group in _objects(jsonc.get(text, ("hooks", event))):
        for place, hook in _objects(group.get("hooks")):
            yield number, place, str(hook.get("command"))


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    if not isinstance(items, list):
        return []
    return [(number, item) for number, item in enumerate(items) if isinstance(item, dict)]
