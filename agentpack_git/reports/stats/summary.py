"""What `stats` reports, and the records that every report is made from."""

from dataclasses import dataclass, replace

from agentpack_git.git.repo import Repo
from agentpack_git.memory import recall
from agentpack_git.pack import registry
from agentpack_git.reports.stats import activity, hits
from agentpack_git.reports.stats.activity import Activity, Totals
from agentpack_git.reports.stats.hits import CommitHits, HitRate
from agentpack_git.store.records.pack import LayerCost, PackRecord
from agentpack_git.store.state import State


@dataclass(frozen=True)
class Sources:
    commits: tuple[CommitHits, ...]
    activity: tuple[Activity, ...]
    """Both oldest first."""
    pack: PackRecord | None
    tasks: dict[str, str]
    """The first line of each task that is still known, by id."""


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
    """Both dearest first."""
    files: tuple[FileCost, ...]
    omitted: int
    lessons: tuple[str, ...]
    retrievals: int
    retrieved_tokens: int
    """What was retrieved after it."""


@dataclass(frozen=True)
class Stats:
    hit_rate: HitRate
    recent_hit_rate: HitRate
    """Over the last `hits.RECENT` commits."""
    latest_pack: LatestPack | None
    totals: Totals


def gather(repo: Repo) -> Sources:
    outcomes = recall.outcomes(repo)  # First, because it waits for the hooks, which add to the rest.
    state, tasks = State(repo.root), {one.task_id: one.task for _, one in outcomes}
    latest = registry.read(state)
    if latest and latest.pack.task_id:
        tasks[latest.pack.task_id] = latest.pack.task
    conceal = activity.concealer(repo, (path for _, one in outcomes for path in one.missed))
    commits = (replace(one, missed=tuple(map(conceal, one.missed))) for one in hits.by_commit(outcomes))
    return Sources(tuple(commits), tuple(activity.read(repo)), _concealed(repo, latest.pack) if latest else None, tasks)


def _concealed(repo: Repo, pack: PackRecord) -> PackRecord:
    """The pack without the names of files that were hidden after it was made, which its reasons may also hold."""
    paths = [file.path for file in pack.files] + [file.path for file in pack.omitted]
    conceal = activity.concealer(repo, paths)
    if all(conceal(path) == path for path in paths):
        return pack
    return replace(pack, files=tuple(replace(file, path=conceal(file.path), reasons=()) for file in pack.files))


def summarise(sources: Sources) -> Stats:
    return Stats(
        hit_rate=hits.rate(sources.commits),
        recent_hit_rate=hits.rate(sources.commits[-hits.RECENT :]),
        latest_pack=_latest(sources.pack, sources) if sources.pack else None,
        totals=activity.totals(sources.activity),
    )


def _latest(pack: PackRecord, sources: Sources) -> LatestPack:
    costs: dict[str, list[int]] = {}
    for file in pack.files:
        costs.setdefault(file.view, []).append(file.tokens)
    views = (ViewCost(name, len(tokens), sum(tokens)) for name, tokens in costs.items())
    retrievals = [entry for entry in activity.of_kinds(sources.activity, activity.RETRIEVE) if entry.pack == pack.id]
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
        files=tuple(FileCost(file.path, file.view, file.tokens, file.reasons) for file in pack.files),
        omitted=len(pack.omitted),
        lessons=pack.lessons,
        retrievals=len(retrievals),
        retrieved_tokens=sum(entry.tokens for entry in retrievals),
    )
