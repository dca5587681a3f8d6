"""The task and its pointers, for a conversation that was compacted or resumed.

We never keep a prompt, only a checksum of it. By that it is found again in the agent's own transcript.
"""

from collections.abc import Iterator
from contextlib import suppress

from agentpack_git import tasks
from agentpack_git.agent_hooks.events import HookEvent, Workplace
from agentpack_git.agents.launch import without_mentions
from agentpack_git.pack import pointers, registry
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.conversations import checksum
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.pack import Pointer
from agentpack_git.store.state import State, parse_object
from agentpack_git.text import both_ends, well_formed

_TASK_CHARACTERS = 1500
"""Of a longer task both ends are repeated. The agent's own summary has the rest."""
_MOST_POINTERS = 15
_LINE_CHARACTERS = 1 << 20
"""A longer line of a transcript holds an image or a tool's output, and is not read whole."""


def of_conversation(event: HookEvent, here: Workplace) -> str:
    """What its latest pack was for and pointed at. For one that had no pack, the same of the branch's saved task."""
    repo, label = here.repo(), "The latest task in this conversation"
    packs = (entry for entry in here.conversation.newest_first() if entry["kind"] == "pack")
    # The first release kept a conversation's latest pack in a file of its own.
    earlier = f"{places.CONVERSATIONS}{short_id(event.session, length=20)}.json"
    if event.session and (pack := next(packs, None) or State(repo.root).read_json(earlier)):
        task, pointed = _prompt(event, pack.get("prompt")), tuple(Pointer(**one) for one in pack["places"])
    elif (saved := tasks.current(repo)) and not saved.finished:
        label, task, latest = "The saved task of this branch", saved.text, registry.read(State(repo.root))
        pointed = pointers.of_pack(latest.pack) if latest and latest.pack.task_id == saved.id else ()
    else:
        return ""
    lines = [f"{label}: {redact(both_ends(task, _TASK_CHARACTERS))}"] if task else []
    present = here.sendable([pointer.path for pointer in pointed if (repo.root / pointer.path).is_file()])
    if shown := [pointer for pointer in pointed if pointer.path in present][:_MOST_POINTERS]:
        lines += ["Where git agentpack pointed for the task (edits may have moved the lines):", *pointers.lines(shown)]
    if text := well_formed("\n".join(lines)):
        here.log_added("resume", text)
    # Gemini CLI joins this to the prompt, where `@word` would attach a file.
    return without_mentions(event.agent, text) if event.agent.name == "gemini" else text


def _prompt(event: HookEvent, wanted: object) -> str:
    with suppress(OSError, ValueError, RecursionError):
        return next((text for text in _transcript(event) if checksum(text) == wanted), "")
    return ""


def _transcript(event: HookEvent) -> Iterator[str]:
    """Every string in it, so that its layout does not matter. opencode has none, so our script sends the prompts."""
    yield from _strings(event.given.get("prompts"))
    if isinstance(path := event.given.get("transcript_path"), str):
        with open(path, encoding="utf-8", errors="replace") as file:
            while line := file.readline(_LINE_CHARACTERS):
                yield from _strings(parse_object(line))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
