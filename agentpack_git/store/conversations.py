"""What the prompt hook has told each of an agent's conversations, in `.agentpack/conversations/`. Never a prompt."""

import time
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.errors import StateError
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load, short_id
from agentpack_git.store.records.pack import Pointer
from agentpack_git.store.state import State

_LIFETIME = 14 * 24 * 3600


@dataclass(frozen=True)
class Told:
    checksums: tuple[int, ...] = ()
    """Of the lines of code that were sent."""
    terms: tuple[int, ...] = ()
    """Checksums of the words in that code and in its paths."""
    places: tuple[Pointer, ...] = ()
    """What the latest pack showed or pointed at, best first."""
    v: int = 1


def read(state: State, session: str) -> Told | None:
    """None until the conversation has had a pack."""
    return load(Told, state.read_json(_file(session))) if session else None


def write(state: State, session: str, told: Told) -> None:
    """If it cannot be kept, the next prompt counts as the first."""
    if not session:
        return
    with suppress(StateError, OSError):
        for other in state.prepare(_file(session)).parent.iterdir():
            if time.time() - other.stat().st_mtime > _LIFETIME:
                other.unlink()
        state.write_json(_file(session), dump(told))


def _file(session: str) -> str:
    return f"{places.CONVERSATIONS}{short_id(session, length=20)}.json"
