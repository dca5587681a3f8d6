"""The activity log as the reports show it: typed entries, and their totals.

Only a summary of a command's output is compared with anything, namely its raw log. No saving is claimed for code.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.store import events, places
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.state import State, parse_object
from agentpack_git.text import counted, date, listed

PACK, REFRESH, PROMPT, RETRIEVE, COMPRESS, RUN = "pack", "refresh", "prompt", "retrieve", "compress", "run"
_HOOKS = (PROMPT, "handoff", "resume", "commands", "edits", "stop")
"""In the order in which they are listed."""
ANSWERS = ("find", "trace")
KINDS = (PACK, REFRESH, PROMPT, RETRIEVE, *ANSWERS, COMPRESS, RUN)
LAST_TIME = 2**35
"""A time in seconds after this one, which is in the year 3058, marks an entry as damaged."""

_LARGEST = 10**12
"""A count or a duration above this marks an entry as damaged too."""
_NAMED_PATHS = 3
_BATCH_LINES, _KEPT_BATCHES = 500, 2000
"""A full log takes several times as long to read as all else in `stats`, so each batch of its lines is tallied once."""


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


class Tally(NamedTuple):
    """Entries of one day that are alike, added up."""

    event: str
    hook: str
    pack: str | None
    """The pack that retrievals followed."""
    time: float
    """That of the first."""
    entries: int
    spoken: int
    """How many of them said something."""
    tokens: int
    raw_tokens: int
    seconds: float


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
    return _entries(state.read_log(places.EVENTS), name_of)


def _entries(lines: Iterable[dict[str, Any]], name_of: Callable[[str], str]) -> list[Activity]:
    logged = events.among(
        lines, events.Packed, events.Prompted, events.Retrieved, events.Summarised, events.Added, events.Answered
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


def tallies(repo: Repo, root: Path) -> list[Tally]:
    """The log of the work tree at `root`."""
    lines = (State(root).read(places.EVENTS) or "").split("\n")
    *full, last = (lines[start : start + _BATCH_LINES] for start in range(0, len(lines), _BATCH_LINES))

    def remembered(cache: Cache) -> list[tuple[Any, ...]]:
        batches = (
            cache.memo("activity", short_id(*one, length=40), partial(_tallied, one), _KEPT_BATCHES) for one in full
        )
        return [row for rows in batches for row in rows]

    return list(map(Tally._make, (with_cache(repo, remembered) if full else []) + _tallied(last)))


def _tallied(lines: Sequence[str]) -> list[tuple[Any, ...]]:
    groups: dict[tuple[str, str, str, str | None], list[Activity]] = {}
    for entry in _entries(filter(None, map(parse_object, lines)), str):
        pack = entry.pack if entry.event == RETRIEVE else None
        groups.setdefault((date(entry.time, "%Y-%m-%d"), entry.event, entry.hook, pack), []).append(entry)
    rows = []
    for (_, *kind), alike in groups.items():
        figures = ((1, entry.tokens > 0, entry.tokens, entry.raw_tokens, entry.seconds) for entry in alike)
        rows.append((*kind, alike[0].time, *map(sum, zip(*figures, strict=True))))
    return rows


def totals(tallied: Sequence[Tally]) -> Totals:
    def total(figure: str, *kinds: str) -> int:
        return sum(getattr(one, figure) for one in tallied if one.event in kinds)

    raw, compressed = total("raw_tokens", COMPRESS, RUN), total("tokens", COMPRESS, RUN)
    return Totals(
        since=min((one.time for one in tallied), default=None),
        packs=total("entries", PACK),
        refreshes=total("entries", REFRESH),
        retrievals=total("entries", RETRIEVE),
        compressions=total("entries", COMPRESS, RUN),
        pack_tokens=total("tokens", PACK),
        retrieved_tokens=total("tokens", RETRIEVE),
        raw_log_tokens=raw,
        compressed_tokens=compressed,
        output_saved=raw - compressed,
        prompt_packs=total("entries", PROMPT),
        prompt_tokens=total("tokens", PROMPT),
        hooks=by_source(one for one in tallied if one.hook),
    )


def by_source(tallied: Iterable[Tally]) -> tuple[HookTotal, ...]:
    """The totals of each hook and command. A pack that a Git hook refreshed is left out, since no one asked for it."""
    groups: dict[str, list[Tally]] = {name: [] for name in (*_HOOKS, *KINDS)}
    for one in tallied:
        if one.event != REFRESH:
            groups.setdefault(one.hook or one.event, []).append(one)

    def total(name: str, own: list[Tally]) -> HookTotal:
        tokens = sum(one.tokens for one in own)
        if own[0].event in (COMPRESS, RUN):
            return HookTotal(name, sum(one.entries for one in own), 0, sum(one.raw_tokens for one in own) - tokens, 0)
        return HookTotal(name, sum(one.spoken for one in own), tokens, 0, round(sum(one.seconds for one in own), 3))

    return tuple(total(name, own) for name, own in groups.items() if own)


def _is_plausible(line: events.Event) -> bool:
    figures = (getattr(line, name, 0) for name in ("tokens", "seconds", "raw_tokens", "files"))
    return 0 <= line.time <= LAST_TIME and all(0 <= figure <= _LARGEST for figure in figures)
