"""The figures of `stats` and `perf`: the bill from the transcripts, the hit rate from the notes, and our own log."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from agentpack_git.errors import UsageError
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index.ignore import IGNORED, Hidden
from agentpack_git.memory import recall
from agentpack_git.pack import registry
from agentpack_git.progress import Progress, silent
from agentpack_git.redact import redact
from agentpack_git.reports import activity, spending
from agentpack_git.reports.activity import Activity, HookTotal, Tally, Totals
from agentpack_git.reports.spending import Spending
from agentpack_git.store.records.pack import LayerCost, Outcome, PackedFile, PackRecord
from agentpack_git.store.state import State
from agentpack_git.text import can_name_a_file, one_line, quote_path

RECENT = 20
"""How many of the latest commits the recent hit rate covers."""
HIDDEN = "[hidden]"


class Concealer:
    """Keeps what `.agentignore` hides out of a report. A record may be older than the rule, or from another clone."""

    def __init__(self, repo: Repo) -> None:
        self.repo, self.hidden = repo, Hidden(repo)
        self._reason = cache(self.hidden.reason)

    def path(self, path: str) -> str:
        return HIDDEN if can_name_a_file(path) and self._reason(path) == IGNORED else path


@dataclass(frozen=True)
class CommitHits:
    commit: str
    time: float
    task: str
    held: tuple[str, ...]
    missed: tuple[str, ...]
    retrieved: tuple[str, ...]
    places: tuple[tuple[int, int, int], ...] = ()
    """For each file, how many of its places were edited, shown and pointed at."""


@dataclass(frozen=True)
class HitRate:
    rate: float | None
    """`held` over `edited`. None until a commit has been judged."""
    held: int
    edited: int
    """These two count files, summed over the commits."""
    held_in_part: int
    """Of those held, how many the agent still had to retrieve more of."""
    commits: int
    complete: int
    """The commits whose pack held every file that they edited."""
    places: int
    """Runs of changed lines. Commits that were judged by their files alone add none."""
    places_shown: int
    places_pointed_at: int


def _by_commit(outcomes: Iterable[tuple[str, Outcome]]) -> list[CommitHits]:
    """The hits of each commit, in the order given. One that edited nothing that a pack could hold is left out."""
    found: dict[str, CommitHits] = {}
    for commit, one in outcomes:
        if one.held or one.missed:
            # A squash brings the work of several tasks together.
            other = found.pop(commit, None) or CommitHits(commit, one.time, one.task, (), (), ())
            paths = (other.held + one.held, other.missed + one.missed, other.retrieved + one.retrieved)
            found[commit] = CommitHits(commit, one.time, one.task, *paths, (*other.places, *one.places.values()))
    return list(found.values())


def rate(commits: Sequence[CommitHits]) -> HitRate:
    held = sum(len(commit.held) for commit in commits)
    edited = held + sum(len(commit.missed) for commit in commits)
    places = [counts for commit in commits for counts in commit.places]
    return HitRate(
        rate=round(held / edited, 4) if edited else None,
        held=held,
        edited=edited,
        held_in_part=sum(len(set(commit.held).intersection(commit.retrieved)) for commit in commits),
        commits=len(commits),
        complete=sum(not commit.missed for commit in commits),
        places=sum(edited for edited, _, _ in places),
        places_shown=sum(shown for _, shown, _ in places),
        places_pointed_at=sum(pointed for _, _, pointed in places),
    )


@dataclass(frozen=True)
class Sources:
    commits: tuple[CommitHits, ...]
    """Oldest first."""
    activity: list[Tally]
    pack: PackRecord | None
    tasks: dict[str, str]
    """The first line of each task that is still known, by id."""
    conceal: Concealer


@dataclass(frozen=True)
class ViewCost:
    name: str
    files: int
    tokens: int


@dataclass(frozen=True)
class FileCost:
    path: str
    view: str
    tokens: int
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class LatestPack:
    id: str
    time: float
    task: str
    branch: str | None
    tokens: int
    budget: int
    tokenizer: str
    layers: tuple[LayerCost, ...]
    views: tuple[ViewCost, ...]
    """Layers and views both have the one with the most tokens first."""
    files: tuple[FileCost, ...]
    omitted: int
    lessons: tuple[str, ...]
    retrievals: int
    retrieved_tokens: int
    """What was retrieved after it."""


@dataclass(frozen=True)
class Stats:
    conversations: Spending
    added: tuple[HookTotal, ...]
    """What our hooks and commands gave the agents in the same days, in all work trees."""
    added_since: float | None
    """The time of the first of that."""
    hit_rate: HitRate
    recent_hit_rate: HitRate
    """The hit rate over the last `RECENT` commits."""
    latest_pack: LatestPack | None
    totals: Totals


def gather(repo: Repo) -> Sources:
    outcomes = recall.outcomes(repo)  # This comes first, because it waits for the hooks, which add to the rest.
    state, conceal, tasks = State(repo.root), Concealer(repo), {one.task_id: one.task for _, one in outcomes}
    latest = registry.read(state)
    if latest and latest.pack.task_id:
        tasks[latest.pack.task_id] = latest.pack.task
    tallied = activity.tallies(repo, repo.root)
    return Sources(tuple(_by_commit(outcomes)), tallied, latest.pack if latest else None, tasks, conceal)


def summarise(sources: Sources, days: int = spending.DAYS, progress: Progress = silent) -> Stats:
    repo, conceal, since = sources.conceal.repo, sources.conceal.path, spending.start_of(days)
    roots = {tree.root for tree in worktree.work_trees(repo)}
    elsewhere = (entry for root in roots - {repo.root} for entry in activity.tallies(repo, root))
    added = [entry for entry in (*sources.activity, *elsewhere) if entry.time >= since]
    return Stats(
        conversations=spending.gather(repo, {root.as_posix() for root in roots}, days, conceal, progress),
        added=activity.by_source(added),
        added_since=min((entry.time for entry in added), default=None),
        hit_rate=rate(sources.commits),
        recent_hit_rate=rate(sources.commits[-RECENT:]),
        latest_pack=_latest(sources.pack, sources) if sources.pack else None,
        totals=activity.totals(sources.activity),
    )


def _latest(pack: PackRecord, sources: Sources) -> LatestPack:
    costs: dict[str, list[int]] = {}
    for file in pack.files:
        costs.setdefault(file.view, []).append(file.tokens)
    views = (ViewCost(name, len(tokens), sum(tokens)) for name, tokens in costs.items())
    retrievals = [tally for tally in sources.activity if tally.pack == pack.id]
    conceal = sources.conceal.path
    paths = [file.path for file in pack.files] + [file.path for file in pack.omitted]

    def cost(file: PackedFile) -> FileCost:
        # A file's reasons name its definitions, and may name any other file of the pack.
        named = [file.path, *(path for path in paths if any(quote_path(path) in reason for reason in file.reasons))]
        reasons = () if HIDDEN in map(conceal, named) else file.reasons
        return FileCost(conceal(file.path), file.view, file.tokens, reasons)

    return LatestPack(
        id=pack.id,
        time=pack.time,
        task=pack.task,
        branch=pack.branch,
        tokens=pack.tokens,
        budget=pack.budget,
        tokenizer=pack.tokenizer,
        layers=tuple(sorted(pack.layers, key=lambda layer: -layer.tokens)),
        views=tuple(sorted(views, key=lambda view: -view.tokens)),
        files=tuple(map(cost, pack.files)),
        omitted=len(pack.omitted),
        lessons=pack.lessons,
        retrievals=sum(tally.entries for tally in retrievals),
        retrieved_tokens=sum(tally.tokens for tally in retrievals),
    )


@dataclass(frozen=True)
class Timing:
    event: str
    count: int
    median_seconds: float
    p95_seconds: float


@dataclass(frozen=True)
class Perf:
    hit_rate: HitRate
    history: tuple[Activity, ...]
    """Newest first."""
    timings: tuple[Timing, ...]
    totals: Totals
    """The timings and the totals cover the whole log, however short the history is."""


def perf(sources: Sources, history: int) -> Perf:
    if history < 0:
        raise UsageError(f"cannot list {history} entries", "give `--history` a number from 0 up")
    timings, entries = [], activity.read(State(sources.conceal.repo.root), sources.conceal.path)
    for kind in activity.KINDS:
        if times := sorted(entry.seconds for entry in entries if entry.event == kind):
            median, high = (times[math.ceil(share * len(times)) - 1] for share in (0.5, 0.95))
            timings.append(Timing(kind, len(times), median, high))
    said = [entry for entry in entries if entry.tokens or entry.event in activity.KINDS]
    recent = tuple(_described(entry, sources) for entry in said[::-1][:history])
    return Perf(rate(sources.commits), recent, tuple(timings), activity.totals(sources.activity))


def shown(text: str, limit: int = 200) -> str:
    """Stored text may come from another clone or another release, so it is masked again."""
    return one_line(redact(text[: 4 * limit]), limit)


def _described(entry: Activity, sources: Sources) -> Activity:
    detail = shown(entry.detail) + (", same task again" if entry.repeat else "")
    if entry.event in (activity.PACK, activity.REFRESH) and (task := sources.tasks.get(entry.task_id or "")):
        detail += f": {shown(task, 60)}"
    return replace(entry, detail=detail)
