"""The task and its pointers, for a conversation that was compacted or resumed.

We never keep a prompt, only a checksum of it. By that it is found again in the agent's own transcript.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

from agentpack_git import tasks, tokens
from agentpack_git.agents.hook_events import HookEvent
from agentpack_git.git.repo import Repo
from agentpack_git.pack import pointers, prompted, registry
from agentpack_git.redact import redact
from agentpack_git.store import conversations, events
from agentpack_git.store.records.pack import Pointer
from agentpack_git.store.state import State, parse_object
from agentpack_git.store.turns import PROMPT_MARK
from agentpack_git.text import both_ends, well_formed

_TASK_CHARACTERS = 1500
_MOST_POINTERS = 15
_LONGEST_LINE = 1 << 20


def mark(prompt: str) -> str:
    return f"{PROMPT_MARK}{crc32(prompt.strip().encode(errors='replace')):08x}"


def of_conversation(repo: Repo, event: HookEvent, told: Sequence[str]) -> str:
    """What its latest pack was for and pointed at. For one that had no pack, the same of the branch's saved task."""
    state, label = State(repo.root), "The latest task in this conversation"
    if sent := conversations.read(state, event.session):
        if event.given.get("source") == "compact":  # The code has left the model's sight, so it may be sent again.
            conversations.write(state, event.session, replace(sent, checksums=(), terms=()))
        task, places = _prompt(event, told), sent.places
    else:
        label = "The saved task of this branch"
        task, places = _saved(repo)
    lines = [f"{label}: {redact(both_ends(task, _TASK_CHARACTERS))}"] if task else []
    if present := [pointer for pointer in places if (repo.root / pointer.path).is_file()][:_MOST_POINTERS]:
        lines += [
            "Where git agentpack pointed for the task (edits may have moved the lines):",
            *pointers.lines(present),
        ]
    if text := well_formed("\n".join(lines)):
        events.log(state, events.Added(hook="resume", tokens=tokens.counter().count(text)))
    return text


def _saved(repo: Repo) -> tuple[str, tuple[Pointer, ...]]:
    task, latest = tasks.current(repo), registry.read(State(repo.root))
    if task is None or task.finished:
        return "", ()
    return task.text, prompted.places(latest.pack) if latest and latest.pack.task_id == task.id else ()


def _prompt(event: HookEvent, told: Sequence[str]) -> str:
    wanted = [item for item in told if item.startswith(PROMPT_MARK)][-1:]
    with suppress(OSError, ValueError, RecursionError):
        return next((text for text in _transcript(event) if [mark(text)] == wanted), "")
    return ""


def _transcript(event: HookEvent) -> Iterator[str]:
    """Every string in it, so that its layout does not matter. opencode has none, so our script sends the prompts."""
    yield from _strings(event.given.get("prompts"))
    if isinstance(path := event.given.get("transcript_path"), str):
        with open(path, encoding="utf-8", errors="replace") as file:
            while line := file.readline(_LONGEST_LINE):
                yield from _strings(parse_object(line))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
