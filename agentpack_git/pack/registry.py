"""`pack-registry.json`: what the latest pack showed, for `retrieve`."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git.store import places
from agentpack_git.store.records.codec import Record, load
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State


@dataclass(frozen=True, eq=False, repr=False)
class StoredBlock(Record):
    path: str
    name: str
    start: int
    end: int
    is_hunk: bool
    text: str | None
    """As the pack showed it, masked. None for a hunk that it left out."""


@dataclass(frozen=True, eq=False, repr=False)
class Registry(Record):
    pack: PackRecord
    views: dict[str, str]
    """Each selected file's text below its title."""
    blocks: dict[str, StoredBlock]
    bases: dict[str, str]
    """For each file shown as a diff, the blob that it was compared with."""
    v: int = 1


@dataclass(eq=False, repr=False)
class Requester:
    """One of several who may pack in a work tree, such as an MCP connection. The latest pack need not be theirs."""

    task: TaskRecord | None = None
    registry: Registry | None = None
    """The registry of this requester's own latest pack."""

    def own(self, latest: Registry | None, block_ids: Sequence[str]) -> Registry | None:
        """The work tree's `latest` pack if it is for this requester's task or has the blocks that it asks for."""
        if latest and self.registry:
            same_task = latest.pack.task_id is not None and latest.pack.task_id == self.registry.pack.task_id
            wanted = set(block_ids) - self.registry.blocks.keys()
            return latest if same_task or not wanted.isdisjoint(latest.blocks) else self.registry
        return self.registry or latest


def read(state: State) -> Registry | None:
    return load(Registry, state.read_json(places.PACK_REGISTRY))


def write(state: State, registry: Registry) -> None:
    state.write_json(places.PACK_REGISTRY, registry)
