"""All that the dashboard shows, read once. Lists are cut, so that the page stays small however long the history."""

import time
from dataclasses import dataclass, replace

from agentpack_git import config
from agentpack_git.chat import quota
from agentpack_git.chat.quota import QuotaUsage
from agentpack_git.git.repo import Repo
from agentpack_git.loop import journal, metrics
from agentpack_git.loop.journal import Step
from agentpack_git.loop.metrics import LoopMetrics
from agentpack_git.memory import recall
from agentpack_git.pack.last_checks import WITHHELD, names_hidden_file
from agentpack_git.reports import perf
from agentpack_git.reports.perf import Perf
from agentpack_git.reports.stats import activity, summary
from agentpack_git.reports.stats.summary import Sources, Stats
from agentpack_git.skills import sessions
from agentpack_git.store import places
from agentpack_git.store.records.lesson import Lesson
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.state import State

_MOST_LESSONS, _MOST_LOOPS, _MOST_ACTIVITY = 200, 50, 50


@dataclass(frozen=True)
class Loop:
    record: LoopRecord
    why: str
    """The stop reason in a sentence."""
    steps: dict[int, Step]
    """By iteration, for as long as the task's journal is kept."""


@dataclass(frozen=True)
class Facts:
    repository: str
    branch: str | None
    time: float
    sources: Sources
    stats: Stats
    perf: Perf
    lessons: tuple[Lesson, ...]
    more_lessons: bool
    loops: tuple[Loop, ...]
    """Both newest first."""
    loop_metrics: LoopMetrics
    quota: QuotaUsage


def gather(repo: Repo) -> Facts:
    sources, state = summary.gather(repo), State(repo.root)
    lessons = recall.lessons(repo, limit=_MOST_LESSONS + 1)
    return Facts(
        repository=repo.root.name,
        branch=repo.branch(),
        time=time.time(),
        sources=sources,
        stats=summary.summarise(sources),
        perf=perf.summarise(sources, _MOST_ACTIVITY),
        lessons=tuple(lessons[:_MOST_LESSONS]),
        more_lessons=len(lessons) > _MOST_LESSONS,
        loops=_loops(repo, state),
        loop_metrics=metrics.summarise(state),
        quota=quota.usage(repo, config.load(repo), sessions.identify(repo, None)),
    )


def _loops(repo: Repo, state: State) -> tuple[Loop, ...]:
    why = {str(entry.get("loop")): str(entry.get("why") or "") for entry in state.read_log(places.LOOP_FAILURES)}
    steps = [step for task in journal.every(repo) for step in task.steps]
    return tuple(
        _concealed(repo, record, why.get(record.id, ""), [step for step in steps if step.loop == record.id])
        for record in metrics.records(state)[::-1][:_MOST_LOOPS]
    )


def _concealed(repo: Repo, record: LoopRecord, why: str, steps: list[Step]) -> Loop:
    """A loop's records name whatever its runner changed and its checks printed, hidden or not."""
    findings = record.risk.findings
    changed = [path for iteration in record.timeline for path in iteration.paths]
    conceal = activity.concealer(repo, (*changed, *(finding.path for finding in findings)))

    def said(text: str) -> str:
        return WITHHELD if names_hidden_file(repo, text) else text

    timeline = tuple(
        replace(
            iteration,
            paths=tuple(map(conceal, iteration.paths)),
            checks=tuple(replace(check, command=said(check.command)) for check in iteration.checks),
        )
        for iteration in record.timeline
    )
    # A finding's message can name the file's tests and definitions.
    findings = tuple(
        one if conceal(one.path) == one.path else replace(one, path=activity.HIDDEN, message=one.code)
        for one in findings
    )
    told = {}
    for step in steps:
        is_hidden = names_hidden_file(repo, f"{step.headline} {step.failure}")
        told[step.number] = replace(step, headline=WITHHELD, failure="") if is_hidden else step
    return Loop(replace(record, timeline=timeline, risk=replace(record.risk, findings=findings)), said(why), told)
