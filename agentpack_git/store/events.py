"""The activity log: one line for each pack, search, retrieval, summary or compiled prompt."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

from agentpack_git.errors import StateError
from agentpack_git.store import places
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.state import State


def _now() -> float:
    return round(time.time(), 3)


# Nothing compares or changes events, and generating the methods for that would add to the time of every command.
@dataclass(kw_only=True, eq=False, repr=False)
class Event:
    v: int = 1
    event: str
    time: float = field(default_factory=_now)
    tokens: int
    """The size of what was handed to the agent."""
    seconds: float = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class Packed(Event):
    event: Literal["pack"] = "pack"
    id: str | None = None
    task: str | None = None
    occasion: str = ""
    budget: int = 0
    tokenizer: str = ""
    files: int = 0


@dataclass(kw_only=True, eq=False, repr=False)
class Prompted(Event):
    """An agent's prompt hook brought a pack in."""

    event: Literal["prompt"] = "prompt"
    files: int = 0


@dataclass(kw_only=True, eq=False, repr=False)
class Answered(Event):
    """`find` or `trace` answered. Its tokens are estimated from the answer's length."""

    event: Literal["find", "trace"]


@dataclass(frozen=True)
class Served:
    path: str
    name: str = ""
    view: str = ""
    start: int | None = None
    end: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class Retrieved(Event):
    event: Literal["retrieve"] = "retrieve"
    pack: str | None = None
    task: str | None = None
    blocks: tuple[Served, ...] = ()


@dataclass(kw_only=True, eq=False, repr=False)
class Summarised(Event):
    """A log was summarised. For `run`, `seconds` is the time that the command itself took."""

    event: Literal["compress", "run"]
    kind: str = ""
    raw_tokens: int = 0
    status: int | None = None
    by_hook: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class Added(Event):
    """An agent's hook brought something other than a pack in, or spent time and then had nothing to say."""

    event: Literal["hook"] = "hook"
    hook: str = ""
    """`handoff`, `edits`, `stop`, or `prompt` where it stayed silent. Earlier releases also wrote `resume`."""


@dataclass(kw_only=True, eq=False, repr=False)
class PromptCompiled(Event):
    """A prompt of a skill pack was compiled."""

    event: Literal["compile"] = "compile"
    skill_pack: str | None = None
    fast_path: str | None = None


E = TypeVar("E", bound=Event)


def log(state: State, event: Event) -> None:
    """A log that cannot be written never fails the work itself."""
    with suppress(StateError):
        state.append_log(places.EVENTS, dump(event) | {"seconds": round(event.seconds, 3)})


def read(state: State, *kinds: type[E]) -> list[E]:
    """The events of these kinds, oldest first. Damaged lines and other versions are passed over."""
    return among(state.read_log(places.EVENTS), *kinds)


def among(logged: Iterable[dict[str, Any]], *kinds: type[E]) -> list[E]:
    entries = (entry for entry in logged if "event" in entry and "time" in entry)
    named = {name: kind for kind in kinds for name in get_args(kind.__annotations__["event"])}
    return [event for entry in entries if (kind := named.get(str(entry["event"]))) and (event := load(kind, entry))]
