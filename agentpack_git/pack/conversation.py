"""One reader's share of a work tree: an MCP connection, or an agent's conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentpack_git.pack.registry import Registry
from agentpack_git.pack.sent import Sent
from agentpack_git.store.records.task import TaskRecord


@dataclass
class Conversation:
    """Others may pack in the same work tree, so what `.agentpack/` holds as the latest need not be this reader's."""

    task: TaskRecord | None = None
    registry: Registry | None = None
    """Of its latest pack."""
    sent: Sent = field(default_factory=Sent)

    def own(self, latest: Registry | None, block_ids: Sequence[str]) -> Registry | None:
        """The work tree's `latest` pack if it is for this reader's task or has the blocks that it asks for."""
        if latest and self.registry:
            same_task = latest.pack.task_id is not None and latest.pack.task_id == self.registry.pack.task_id
            wanted = set(block_ids) - self.registry.blocks.keys()
            return latest if same_task or not wanted.isdisjoint(latest.blocks) else self.registry
        return self.registry or latest
