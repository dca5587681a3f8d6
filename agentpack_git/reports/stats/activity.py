"""The activity log as typed entries, each with what it is fairly compared with, and their totals.

Nothing is ever compared with the whole repository, which no agent would read.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from agentpack_git.git.repo import Repo
from agentpack_git.index.ignore import Hidden
from agentpack_git.store import events
from agentpack_git.store.state import State
from agentpack_git.text import can_name_a_file, counted, quote_path

KINDS = PACK, REFRESH, PROMPT, RETRIEVE, COMPRESS, RUN = "pack", "refresh", "prompt", "retrieve", "compress", "run"
ADDED = "hook"
HIDDEN = "[hidden]"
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
    hook: str = ""
    """The agent's hook that it came from, if any."""


@dataclass(frozen=True)
class HookTotal:
    hook: str
    """prompt, resume, commands, edits or stop."""
    times: int
    added: int
    saved: int
    """Tokens. Only `commands` has something to be compared with: what the agent would have shown of the raw logs."""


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
    hooks: tuple[HookTotal, ...] = ()


def read(repo: Repo) -> list[Activity]:
    """Oldest first. Damaged entries are passed over."""
    logged = events.read(
        State(repo.root), events.Packed, events.Prompted, events.Retrieved, events.Summarised, events.Added
    )
    conceal = concealer(repo, (b.path for line in logged if isinstance(line, events.Retrieved) for b in line.blocks))
    credited: dict[str, int] = {}
    found = []
    for line in sorted(filter(_is_plausible, logged), key=lambda line: line.time):
        event, baseline, repeat = line.event, 0, False
        pack = task = None
        if isinstance(line, events.Summarised):
            baseline = line.raw_tokens
        elif isinstance(line, events.Retrieved):
            pack, task = line.pack, line.task
        elif isinstance(line, events.Packed):
            pack, task = line.id, line.task
            if line.occasion == REFRESH:
                event = REFRESH
            else:
                # Without us a task's files would be read once, so packing it again must not save them again.
                repeat, before = task in credited, credited.get(task or "", 0)
                baseline = max(line.whole_tokens - before, 0)
                if task:
                    credited[task] = before + baseline
        saved = 0 if event == REFRESH else baseline - line.tokens
        found.append(
            Activity(
                event,
                line.time,
                line.seconds,
                line.tokens,
                baseline,
                saved,
                _detail(line, conceal),
                pack,
                task,
                repeat,
                _hook(line),
            )
        )
    return found


def concealer(repo: Repo, paths: Iterable[str]) -> Callable[[str], str]:
    """What to call each of `paths`. Records outlive the rules of their day, so a path may have been hidden since."""
    named = {path for path in paths if path and can_name_a_file(path)}
    hidden = Hidden(repo).among(named)
    return lambda path: HIDDEN if path in hidden else path


def _hook(line: events.Event) -> str:
    if isinstance(line, events.Summarised):
        return "commands" if line.by_hook else ""
    if isinstance(line, events.Added):
        return line.hook
    return "prompt" if isinstance(line, events.Prompted) else ""


def _hook_totals(entries: Sequence[Activity]) -> Iterator[HookTotal]:
    for hook in ("prompt", "resume", "commands", "edits", "stop"):
        own = [entry for entry in entries if entry.hook == hook]
        if own and hook == "commands":
            yield HookTotal(hook, len(own), 0, sum(entry.saved for entry in own))
        elif own:
            yield HookTotal(hook, len(own), sum(entry.tokens for entry in own), 0)


def _is_plausible(line: events.Event) -> bool:
    figures = (getattr(line, name, 0) for name in ("tokens", "seconds", "whole_tokens", "raw_tokens", "files"))
    return 0 <= line.time <= LAST_TIME and all(0 <= figure <= _LARGEST for figure in figures)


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
        hooks=tuple(_hook_totals(entries)),
    )


def _detail(line: events.Event, conceal: Callable[[str], str]) -> str:
    if isinstance(line, events.Packed | events.Prompted):
        return counted(line.files, "file")
    if isinstance(line, events.Retrieved):
        paths = list(dict.fromkeys(conceal(block.path) for block in line.blocks))
        more = f" and {len(paths) - _NAMED_PATHS} more" if len(paths) > _NAMED_PATHS else ""
        return ", ".join(map(quote_path, paths[:_NAMED_PATHS])) + more
    if isinstance(line, events.Summarised):
        return line.kind if line.status is None else f"{line.kind}, exit {line.status}"
    return ""
