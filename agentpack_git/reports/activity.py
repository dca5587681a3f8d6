"""The activity log as the reports show it: typed entries, and their totals.

Only a summary of a command's output is compared with anything, namely its raw log. No saving is claimed for code.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from agentpack_git.store import events
from agentpack_git.store.state import State
from agentpack_git.text import counted, listed

PACK, REFRESH, PROMPT, RETRIEVE, COMPRESS, RUN = "pack", "refresh", "prompt", "retrieve", "compress", "run"
ANSWERS = ("find", "trace")
KINDS = (PACK, REFRESH, PROMPT, RETRIEVE, *ANSWERS, COMPRESS, RUN)
LAST_TIME = 2**35
"""A time in seconds after this one, which is in the year 3058, marks an entry as damaged."""

_LARGEST = 10**12
"""A count or a duration above this marks an entry as damaged too."""
_NAMED_PATHS = 3


@dataclass(frozen=True)
class Activity:
    event: str
    """One of `KINDS`. A refresh is a pack that follows the work; a prompt is one for an agent's prompt hook."""
    time: float
    seconds: float
    """For `run`, this is the command's own time."""
    tokens: int
    raw_tokens: int
    """The tokens of the raw log that a summary was made from. It is 0 for the other kinds."""
    detail: str
    pack: str | None
    task_id: str | None
    repeat: bool
    """True for a pack whose task was packed before."""
    hook: str = ""
    """The agent's hook that it came from, if any."""


@dataclass(frozen=True)
class HookTotal:
    hook: str
    """One of prompt, handoff, resume (from earlier releases), commands, edits and stop; or one of our commands."""
    times: int
    """How often it said something."""
    added: int
    saved: int
    """Both are tokens. Only a summary can save any, against what the agent would have shown of the raw logs."""
    seconds: float
    """How long the agent waited for it. The commands whose output was summarised would have run anyway."""


@dataclass(frozen=True)
class Totals:
    since: float | None
    """The time of the oldest entry. The log is bounded, so earlier ones may be gone."""
    packs: int
    refreshes: int
    retrievals: int
    compressions: int
    pack_tokens: int
    retrieved_tokens: int
    raw_log_tokens: int
    compressed_tokens: int
    output_saved: int
    prompt_packs: int
    prompt_tokens: int
    """These two count what the agents' prompt hooks brought in."""
    hooks: tuple[HookTotal, ...] = ()


def read(state: State, name_of: Callable[[str], str]) -> list[Activity]:
    """The sound entries, oldest first. `name_of` gives what to call a path."""
    logged = events.read(
        state, events.Packed, events.Prompted, events.Retrieved, events.Summarised, events.Added, events.Answered
    )
    packed_tasks, found = set[str | None](), []
    for line in sorted(filter(_is_plausible, logged), key=lambda line: line.time):
        event, raw, detail, pack, task, repeat, hook = line.event, 0, "", None, None, False, ""
        if isinstance(line, events.Summarised):
            raw, hook = line.raw_tokens, "commands" if line.by_hook else ""
            detail = line.kind if line.status is None else f"{line.kind}, exit {line.status}"
        elif isinstance(line, events.Retrieved):
            pack, task = line.pack, line.task
            detail = listed({name_of(block.path) for block in line.blocks}, _NAMED_PATHS)
        elif isinstance(line, events.Prompted):
            detail, hook = counted(line.files, "file"), "prompt"
        elif isinstance(line, events.Added):
            hook = line.hook
        elif isinstance(line, events.Packed):
            detail, pack, task = counted(line.files, "file"), line.id, line.task
            if line.occasion == REFRESH:
                event = REFRESH
            elif task:
                repeat = task in packed_tasks
                packed_tasks.add(task)
        found.append(Activity(event, line.time, line.seconds, line.tokens, raw, detail, pack, task, repeat, hook))
    return found


def of_kinds(entries: Iterable[Activity], *kinds: str) -> list[Activity]:
    return [entry for entry in entries if entry.event in kinds]


def totals(entries: Sequence[Activity]) -> Totals:
    packs, retrievals, logs = of_kinds(entries, PACK), of_kinds(entries, RETRIEVE), of_kinds(entries, COMPRESS, RUN)
    prompts = of_kinds(entries, PROMPT)
    return Totals(
        since=entries[0].time if entries else None,
        packs=len(packs),
        refreshes=len(of_kinds(entries, REFRESH)),
        retrievals=len(retrievals),
        compressions=len(logs),
        pack_tokens=sum(entry.tokens for entry in packs),
        retrieved_tokens=sum(entry.tokens for entry in retrievals),
        raw_log_tokens=sum(entry.raw_tokens for entry in logs),
        compressed_tokens=sum(entry.tokens for entry in logs),
        output_saved=sum(entry.raw_tokens - entry.tokens for entry in logs),
        prompt_packs=len(prompts),
        prompt_tokens=sum(entry.tokens for entry in prompts),
        hooks=by_source(entry for entry in entries if entry.hook),
    )


def by_source(entries: Iterable[Activity]) -> tuple[HookTotal, ...]:
    """The totals of each hook and command. A pack that a Git hook refreshed is left out, since no one asked for it."""
    groups: dict[str, list[Activity]] = {}
    for entry in entries:
        if entry.event != REFRESH:
            groups.setdefault(entry.hook or entry.event, []).append(entry)

    def total(name: str, own: list[Activity]) -> HookTotal:
        if own[0].event in (COMPRESS, RUN):
            return HookTotal(name, len(own), 0, sum(entry.raw_tokens - entry.tokens for entry in own), 0)
        added, seconds = sum(entry.tokens for entry in own), round(sum(entry.seconds for entry in own), 3)
        return HookTotal(name, sum(entry.tokens > 0 for entry in own), added, 0, seconds)

    return tuple(total(*pair) for pair in groups.items())


def _is_plausible(line: events.Event) -> bool:
    figures = (getattr(line, name, 0) for name in ("tokens", "seconds", "raw_tokens", "files"))
    return 0 <= line.time <= LAST_TIME and all(0 <= figure <= _LARGEST for figure in figures)
