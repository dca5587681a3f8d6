"""The activity log as typed entries, each with what it is fairly compared with, and their totals.

Nothing is ever compared with the whole repository, which no agent would read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentpack_git.store import events
from agentpack_git.store.records.codec import load
from agentpack_git.store.state import State
from agentpack_git.text import counted, quote_path

KINDS = PACK, REFRESH, PROMPT, RETRIEVE, COMPRESS, RUN = "pack", "refresh", "prompt", "retrieve", "compress", "run"
LAST_TIME = 2**35
"""A later date is damage, and more than `time.localtime` is sure to take."""

_LARGEST = 10**12
_NAMED_PATHS = 3


@dataclass(frozen=True)
class Activity:
    event: str
    """One of `KINDS`. A refresh is a pack that follows the work; a prompt is one for an agent's prompt hook."""
    time: float
    seconds: float
    """For `run`, the command's own time."""
    tokens: int
    baseline: int
    """The selected files whole, or the raw log. Less for a task's later packs, and 0 for the other kinds."""
    saved: int
    """Negative where it cost more than it spared. 0 for a refresh, which no one asked to read."""
    detail: str
    pack: str | None
    task_id: str | None
    repeat: bool
    """A later pack of its task."""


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
    whole_file_tokens: int
    """About what reading each task's selected files whole, once, would have cost."""
    context_saved: int
    """Whole files, less packs of both kinds and retrievals."""
    raw_log_tokens: int
    compressed_tokens: int
    output_saved: int
    prompt_packs: int
    prompt_tokens: int
    """What agents' prompt hooks brought in. With no task, nothing tells which files it spared, so it is all cost."""


@dataclass(frozen=True)
class _Block:
    path: str


@dataclass(frozen=True)
class _Line:
    event: str
    time: float
    tokens: int
    seconds: float = 0.0
    id: str | None = None
    pack: str | None = None
    task: str | None = None
    occasion: str = ""
    whole_tokens: int = 0
    raw_tokens: int = 0
    files: int = 0
    kind: str = ""
    status: int | None = None
    blocks: tuple[_Block, ...] = ()
    v: int = events.VERSION

    @property
    def plausible(self) -> bool:
        figures = (self.tokens, self.seconds, self.whole_tokens, self.raw_tokens, self.files)
        return 0 <= self.time <= LAST_TIME and all(0 <= figure <= _LARGEST for figure in figures)


def read(state: State) -> list[Activity]:
    """Oldest first. Damaged entries are passed over."""
    lines = (load(_Line, entry) for entry in events.read(state, PACK, PROMPT, RETRIEVE, COMPRESS, RUN))
    credited: dict[str, int] = {}
    found = []
    for line in sorted((line for line in lines if line and line.plausible), key=lambda line: line.time):
        event = REFRESH if (line.event, line.occasion) == (PACK, REFRESH) else line.event
        baseline = {PACK: line.whole_tokens, COMPRESS: line.raw_tokens, RUN: line.raw_tokens}.get(event, 0)
        repeat = False
        if event == PACK and line.task:
            # Without us a task's files would be read once, so packing it again must not save them again.
            repeat, before = line.task in credited, credited.get(line.task, 0)
            credited[line.task], baseline = max(before, baseline), max(baseline - before, 0)
        saved = 0 if event == REFRESH else baseline - line.tokens
        pack, detail = line.id or line.pack, _detail(line)
        found.append(
            Activity(event, line.time, line.seconds, line.tokens, baseline, saved, detail, pack, line.task, repeat)
        )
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
        whole_file_tokens=sum(entry.baseline for entry in packs),
        context_saved=sum(entry.saved for entry in (*packs, *prompts, *retrievals)),
        raw_log_tokens=sum(entry.baseline for entry in logs),
        compressed_tokens=sum(entry.tokens for entry in logs),
        output_saved=sum(entry.saved for entry in logs),
        prompt_packs=len(prompts),
        prompt_tokens=sum(entry.tokens for entry in prompts),
    )


def _detail(line: _Line) -> str:
    if line.event in (PACK, PROMPT):
        return counted(line.files, "file")
    if line.event == RETRIEVE:
        paths = list(dict.fromkeys(block.path for block in line.blocks))
        more = f" and {len(paths) - _NAMED_PATHS} more" if len(paths) > _NAMED_PATHS else ""
        return ", ".join(map(quote_path, paths[:_NAMED_PATHS])) + more
    return line.kind + ("" if line.status is None else f", exit {line.status}")
