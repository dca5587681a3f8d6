"""`pack-registry.json`: what the latest pack showed, for `retrieve`."""

from dataclasses import dataclass

from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.state import State


@dataclass(frozen=True)
class StoredBlock:
    path: str
    name: str
    start: int
    end: int
    is_hunk: bool
    text: str | None
    """As the pack showed it, masked. None for a hunk that it left out."""


@dataclass(frozen=True)
class Registry:
    pack: PackRecord
    views: dict[str, str]
    """Each selected file's text below its title."""
    blocks: dict[str, StoredBlock]
    bases: dict[str, str]
    """For each file shown as a diff, the blob that it was compared with."""
    v: int = 1


def read(state: State) -> Registry | None:
    return load(Registry, state.read_json(places.PACK_REGISTRY))


def write(state: State, registry: Registry) -> None:
    state.write_json(places.PACK_REGISTRY, dump(registry))
