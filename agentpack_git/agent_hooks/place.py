"""Where an event happens: its work tree, its conversation, and the folder that the agent works in."""

from __future__ import annotations

import os

from agentpack_git.agent_hooks.events import HookEvent
from agentpack_git.git import glance
from agentpack_git.store.conversations import Conversation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentpack_git.git.repo import Repo


class Place:
    def __init__(self, event: HookEvent, tree: glance.WorkTree) -> None:
        self.tree = tree
        self.folder = event.project if f"{event.folder}/".startswith(f"{event.project}/") else event.folder
        """The folder that the agent works in. Of the files outside it, a hook sends only those that Git tracks."""
        # The agent's shell may have moved into a submodule. Its conversation stays in the repository where it began.
        has_moved = self.folder != event.folder and glance.root_of(self.folder) != tree.root
        first = glance.work_tree(self.folder) if has_moved else None
        self.conversation = Conversation((first or tree).common_dir, event.session, event.subagent)

    def repo(self) -> Repo:
        from agentpack_git.git.repo import discover

        return discover(self.tree.root)

    def skips(self, hook: str) -> bool:
        """Whether the settings switch this hook off."""
        from agentpack_git import config

        return hook in config.load(self.repo(), ["agents.skip_hooks"]).skip_hooks

    def sendable(self, paths: list[str]) -> list[str]:
        """Those of the work tree's `paths` that lie in the agent's folder, or that Git tracks."""
        outside = {path for path in paths if not os.path.join(self.tree.root, path).startswith(f"{self.folder}/")}
        untracked = outside - glance.tracked(self.tree.root, outside) if outside else ()
        return [path for path in paths if path not in untracked]

    def log_added(self, hook: str, text: str) -> None:
        """Count `text` in `stats` as what this hook has added to a conversation."""
        from agentpack_git import tokens
        from agentpack_git.store import events
        from agentpack_git.store.state import State

        events.log(State(self.repo().root), events.Added(hook=hook, tokens=tokens.counter().count(text)))
