"""What a repository's conversations cost, where that went, and what would have lowered it.

Costs are in weighted tokens. Each transcript's sums are cached by day and branch, so a report only adds those up.
"""

import os
import posixpath
import re
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache as cached
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentpack_git.agent_hooks.fresh_starts import LARGE_TOKENS
from agentpack_git.agents.inserts.instructions import BEGIN, END
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.progress import Progress
from agentpack_git.store.records.cost import CACHED, FRESH, OUTPUT, Tokens
from agentpack_git.text import date
from agentpack_git.transcripts import sources, usage
from agentpack_git.transcripts.sources import Source
from agentpack_git.transcripts.transcript import USUAL_TOKEN_LENGTH
from agentpack_git.transcripts.usage import Spent, Usage

DAYS = 30
"""The days that a report covers unless it is told otherwise. Claude Code deletes its transcripts after as many."""
_MOST_DAYS = 18_000
"""A report goes back no further, since Windows has no local time before 1970."""
_CATCHING_UP = 15_000
"""The tokens that a fresh start is taken to need: the handoff, and the files that are read again."""
_PAUSE = 300
"""Seconds. A cache usually lasts this long, so a miss within this time is none of the user's doing."""
_MOST_FILES = 5
"""How many of the files that were read most often are listed."""
_INSTRUCTIONS = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    "codex": ("AGENTS.md",),
    "opencode": ("AGENTS.md",),
    "gemini": ("GEMINI.md",),
    "copilot": ("AGENTS.md", ".github/copilot-instructions.md"),
}


@dataclass(frozen=True)
class Share:
    """What was spent on one day, by one agent or on one branch."""

    name: str
    count: int
    steps: int
    weighted: int
    dollars: float


@dataclass(frozen=True)
class Causes:
    """Parts of the bill, in weighted tokens. They overlap."""

    long: int
    """For what conversations held beyond `LARGE_TOKENS`."""
    cold: int
    """For writing a conversation to the cache again, beyond what reading it from there would have cost."""
    looking: int
    opening: int
    """For what a conversation holds at its first step, which every later one reads again."""
    instructions: int
    """An estimate of the part of the opening that is the instruction files, at their size of today."""
    subagents: int


@dataclass(frozen=True)
class FileRead:
    path: str
    times: int
    conversations: int
    tokens: int
    """An estimate, for all the times together."""


@dataclass(frozen=True)
class Spending:
    days: int
    count: int
    """The conversations that made a step in those days. A subagent belongs to the one that started it."""
    steps: int
    tokens: Tokens
    weighted: int
    dollars: float
    priced: int
    """How many of the conversations record their cost. `dollars` covers only those."""
    by_day: tuple[Share, ...]
    by_agent: tuple[Share, ...]
    by_branch: tuple[Share, ...]
    causes: Causes
    files: tuple[FileRead, ...]
    instruction_tokens: dict[str, int]
    own_instructions: int
    """An estimate of what our own block in the instruction files comes to in a bill like this one."""
    pauses: int
    """The part of the cold caches' cost that followed a pause."""
    fresh_starts: int
    fresh_starts_saving: int
    """An estimate of what a fresh start at each prompt above `LARGE_TOKENS` would have saved."""
    token_price: float
    """What a token that entered a conversation came to on average, since each later step read it again."""


class _Summary(NamedTuple):
    """One transcript's steps, without those that another transcript has accounted for."""

    stamp: tuple[float, int]
    conversation: str
    folders: list[str]
    step_ids: bytes
    sums: dict[tuple[str, str], dict[str, float]]
    """The named figures of each day and branch."""
    reads: dict[str, dict[str, tuple[int, int]]]
    """For each day and file, the times that it was read and their characters."""


def start_of(days: int) -> float:
    """The local midnight that begins the last `days` days, of which today is one."""
    year, month, day = time.localtime()[:3]
    return time.mktime((year, month, day + 1 - min(days, _MOST_DAYS), 0, 0, 0, 0, 0, -1))


def gather(
    repo: Repo, roots: Collection[str], days: int, name_of: Callable[[str], str], progress: Progress
) -> Spending:
    """`name_of` gives what to call a path."""
    roots = with_cache(repo, lambda cache: usage.with_removed(cache, roots))
    since, near = start_of(days), sources.near(roots, repo.common_dir.as_posix(), subagents=True)
    summaries = with_cache(repo, lambda cache: _summaries(cache, near, roots, since, progress)) if near else []
    first_day = date(since, "%Y-%m-%d")
    rows = [
        _Row(day, agent, branch, summary.conversation, figures)
        for agent, summary in summaries
        for (day, branch), figures in summary.sums.items()
        if day >= first_day
    ]
    total = defaultdict[str, float](float)
    for row in rows:
        for name, figure in row.figures.items():
            total[name] += figure
    instruction_tokens: dict[str, int] = {}
    for agent in sorted({row.agent for row in rows}):
        texts = _instruction_files(repo.root, agent)
        instruction_tokens |= {name_of(name): _tokens(len(text)) for name, text in texts.items()}
        whole = _tokens(sum(map(len, texts.values())))
        ours = _tokens(sum(len(text.partition(BEGIN)[2].partition(END)[0]) for text in texts.values()))
        for figures in (row.figures for row in rows if row.agent == agent):
            total["instructions"] += min(whole * figures["opening_price"], figures["opening"])
            total["own_instructions"] += ours * figures["opening_price"]
    return Spending(
        days=days,
        count=len({row.conversation for row in rows}),
        steps=int(total["steps"]),
        tokens=Tokens(*(int(total[kind]) for kind in ("input", "cached", "written", "output"))),
        weighted=round(total["weighted"]),
        dollars=round(total["dollars"], 4),
        priced=len({row.conversation for row in rows if row.figures["dollars"]}),
        by_day=tuple(sorted(_shares(rows, "day"), key=lambda share: share.name)),
        by_agent=_shares(rows, "agent"),
        by_branch=_shares(rows, "branch"),
        causes=Causes(*(round(total[name]) for name in Causes.__annotations__)),
        files=tuple(_most_read([summary for _, summary in summaries], roots, first_day, name_of)),
        instruction_tokens=instruction_tokens,
        own_instructions=round(total["own_instructions"]),
        pauses=round(total["pauses"]),
        fresh_starts=int(total["fresh_starts"]),
        fresh_starts_saving=round(total["saving"]),
        token_price=round(max(total["carried"] / max(total["grown"], 1), FRESH), 2),
    )


class _Row(NamedTuple):
    day: str
    agent: str
    branch: str
    conversation: str
    figures: dict[str, float]


def _shares(rows: Sequence[_Row], by: str) -> tuple[Share, ...]:
    """The dearest comes first."""
    groups = defaultdict[str, list[_Row]](list)
    for row in rows:
        groups[getattr(row, by)].append(row)

    def share(name: str, group: list[_Row]) -> Share:
        steps, weighted, dollars = (
            sum(row.figures[kind] for row in group) for kind in ("steps", "weighted", "dollars")
        )
        return Share(name, len({row.conversation for row in group}), int(steps), round(weighted), round(dollars, 4))

    return tuple(sorted((share(*pair) for pair in groups.items()), key=lambda one: -one.weighted))


def _summaries(
    cache: Cache, near: Sequence[Source], roots: Collection[str], since: float, progress: Progress
) -> list[tuple[str, _Summary]]:
    """The agent and the summary of each transcript about these work trees that has changed `since`."""
    topic = f"spending {time.timezone} {time.tzname}"  # The sums are by local day, and a laptop travels.
    kept = {key: _Summary(*value) for key, value in cache.recall(topic, list(map(usage.key, near))).items()}
    is_about = cached(lambda folder: usage.is_about([folder], roots))
    recent = [source for source in reversed(near) if source.changed >= since]

    def is_stale(source: Source) -> bool:
        known = kept.get(usage.key(source))
        if known and not known.stamp[0]:  # It was another project's, but a work tree may have been added there.
            return not known.folders or any(map(is_about, known.folders))
        return not known or known.stamp != (source.changed, source.size)

    stale = list(filter(is_stale, recent))
    # A step belongs to the first transcript in which it was found. The oldest are read first.
    taken = {id for summary in kept.values() for id in array("q", summary.step_ids)} if stale else set()
    done, whole = 0, sum(source.size for source in stale)

    def advance(place: int) -> None:
        progress("Reading transcripts, in MB", (done + place) >> 20, whole >> 20)

    for source in stale:
        key = usage.key(source)
        # Codex and Copilot CLI keep all projects' transcripts together, and name the folder in the first line.
        folders = source.read(0).folders if source.agent in ("codex", "copilot") else None
        if folders is None or any(map(is_about, folders)):
            taken.difference_update(array("q", kept[key].step_ids) if key in kept else ())
            kept[key] = _summarise(source, usage.of(cache, source, advance), taken)
        else:
            kept[key] = _Summary((0, 0), "", folders, b"", {}, {})
        done += source.size
        advance(0)
    cache.remember(topic, {usage.key(source): tuple(kept[usage.key(source)]) for source in stale}, usage.KEPT)
    found = ((source.agent, kept[usage.key(source)]) for source in recent)
    return [(agent, summary) for agent, summary in found if any(map(is_about, summary.folders))]


def _summarise(source: Source, used: Usage, taken: set[int]) -> _Summary:
    """`taken` gains the ids of the steps that are counted here."""
    ids, sums = array("q"), dict[tuple[str, str], dict[str, float]]()
    reads = dict[str, dict[str, tuple[int, int]]]()
    for (step, dollars), figures in zip(used.priced(), _figures(used.steps), strict=True):
        if step.id in taken or not step.context:
            continue
        taken.add(step.id)
        ids.append(step.id)
        day = date(step.time or source.changed, "%Y-%m-%d")
        total = sums.setdefault((day, step.branch), {})
        for name, figure in (figures | {"dollars": dollars}).items():
            total[name] = total.get(name, 0) + figure
        for path, size in step.read.items():
            times, characters = reads.setdefault(day, {}).get(path, (0, 0))
            reads[day][path] = times + 1, characters + size
    return _Summary((source.changed, source.size), used.conversation, used.folders, ids.tobytes(), sums, reads)


def _figures(steps: Sequence[Spent]) -> Iterator[dict[str, float]]:
    """What each step adds to the sums. Most of the names are those of `Causes` and `Spending`, and these are not:

    `opening_price` is what one token of the opening cost at this step. `carried` is what the rest of the context cost,
    and `grown` is how many tokens of that rest are new. Their ratio is `Spending.token_price`.
    """
    opening = next((step.context for step in steps if step.context), 0)
    dropped = 0
    for before, step in zip([*steps[:1], *steps], steps, strict=False):

        def price(first: int, last: int, step: Spent = step) -> float:
            """What the step paid for this stretch of its context, of which the cache holds the start."""
            last = min(last, step.context)
            return CACHED * max(min(last, step.cached) - first, 0) + FRESH * max(last - max(first, step.cached), 0)

        # A fresh start keeps the opening, drops what follows it, and has to catch up.
        dropped = dropped if step.previous else 0
        is_between_turns = step.follows_prompt and before.action == "talk" and not step.is_subagent
        starts_afresh = is_between_turns and step.previous - dropped >= max(LARGE_TOKENS, opening + 2 * _CATCHING_UP)
        dropped = step.previous - opening - _CATCHING_UP if starts_afresh else dropped
        cold = (FRESH - CACHED) * (step.context - step.cached) if step.cached < step.previous / 2 else 0
        yield vars(step.tokens) | {
            "steps": 1,
            "weighted": step.weighted,
            "long": price(LARGE_TOKENS, step.context),
            "cold": cold,
            "pauses": cold if step.time - before.time >= _PAUSE else 0,
            "looking": CACHED * step.context + OUTPUT * step.output if step.action == "look" else 0,
            "opening": price(0, opening),
            "opening_price": price(0, opening) / max(opening, 1),
            "subagents": step.weighted if step.is_subagent else 0,
            "fresh_starts": int(starts_afresh),
            "saving": price(opening, opening + dropped) - (FRESH * _CATCHING_UP if starts_afresh else 0),
            "carried": price(opening, step.context),
            "grown": max(step.context - (step.previous or opening), 0),
        }


def _most_read(
    summaries: Sequence[_Summary], roots: Collection[str], first_day: str, name_of: Callable[[str], str]
) -> Iterator[FileRead]:
    times, characters, readers = Counter[str](), Counter[str](), defaultdict[str, set[str]](set)
    # One work tree may lie inside another, so the longest root is tried first.
    root = re.compile("|".join(re.escape(f"{root}/") for root in sorted(roots, key=len, reverse=True)))
    for summary in summaries:
        reads = (one for day, read in summary.reads.items() if day >= first_day for one in read.items())
        for path, (count, size) in reads:
            if inside := root.match(path):
                name = path[inside.end() :]
                times[name] += count
                characters[name] += size
                readers[name].add(summary.conversation)
    repeated = (name for name, count in times.most_common() if count > 1)
    still_there = (name for name in repeated if any(os.path.isfile(os.path.join(top, name)) for top in roots))
    for name in islice(still_there, _MOST_FILES):
        yield FileRead(name_of(name), times[name], len(readers[name]), _tokens(characters[name]))


def _tokens(characters: int) -> int:
    return round(characters / USUAL_TOKEN_LENGTH)


def _instruction_files(root: Path, agent: str) -> dict[str, str]:
    """The text of each file that the agent loads at its start, with those that one takes in by `@path`."""
    names, found = list(_INSTRUCTIONS.get(agent, ())), dict[str, str]()
    for name in names:
        with suppress(OSError, ValueError):
            if name not in found and not name.startswith(("../", "/")) and (root / name).is_file():
                found[name] = text = (root / name).read_text(encoding="utf-8", errors="replace")
                taken_in = re.findall(r"(?<!\S)@(\S+\.md)\b", text) if agent in ("claude", "gemini") else ()
                names += [posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) for path in taken_in]
    return found
