"""The activity log, `.agentpack/events.jsonl`: one line for each pack, retrieval or compression."""

import time
from contextlib import suppress
from typing import Any

from agentpack_git.errors import StateError
from agentpack_git.store.state import State

FILE = "events.jsonl"
VERSION = 1


def log(state: State, event: str, **facts: object) -> None:
    """Record that something happened. A log that cannot be written never fails the work itself."""
    with suppress(StateError):
        state.append_log(FILE, {"v": VERSION, "event": event, "time": round(time.time(), 3), **facts})


def read(state: State, *kinds: str) -> list[dict[str, Any]]:
    """The events of these kinds, or of all kinds, oldest first."""
    return [
        entry
        for entry in state.read_log(FILE)
        if entry.get("v") == VERSION and (not kinds or entry.get("event") in kinds)
    ]
