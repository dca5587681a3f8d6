"""The work tree that a hook's event is about, as far as it can be known without loading `Repo` and the settings."""

from __future__ import annotations

import os

from agentpack_git.git import glance
from agentpack_git.store import places
from agentpack_git.store.turns import AgentTurn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.agents.hook_events import HookEvent
    from agentpack_git.git.repo import Repo


class Place:
    def __init__(self, event: HookEvent, root: str, git_dir: str, head: str, lessons: str) -> None:
        self.folder = event.folder
        self.root = root
        self.head = head
        self.lessons = lessons
        """The id of their notes; "" where there are none."""
        self.stamp = f"{head} {lessons}"
        self.turn = AgentTurn(git_dir, event.session)

    def repo(self) -> Repo:
        from agentpack_git.git.repo import discover

        return discover(self.root)

    def has_state(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.root, places.STATE, name))

    def skips(self, hook: str) -> bool:
        """Whether the settings switch this hook off."""
        if value := glance.config(self.root, "agentpack.agents.skipHooks"):
            return hook in value.lower()
        if not self._settings_file_has(b"skip"):
            return False
        from agentpack_git import config

        return hook in config.load(self.repo(), ["agents.skip_hooks"]).skip_hooks

    def may_have_checks(self) -> bool:
        return self._settings_file_has(b"verify") or bool(glance.config(self.root, "agentpack.verify"))

    def _settings_file_has(self, word: bytes) -> bool:
        for entry in os.scandir(self.root):
            if entry.name.lower() in ("agentpack.yml", "agentpack.yaml") and entry.is_file():
                with open(entry.path, "rb") as file:
                    # Without its zero bytes, UTF-16 reads as ASCII.
                    if word in file.read(1 << 20).replace(b"\0", b"").lower():
                        return True
        return False


def of(event: HookEvent) -> Place | None:
    """None outside a work tree."""
    found = glance.places(event.folder, f"{places.NOTES}lessons")
    return Place(event, *found) if found else None
