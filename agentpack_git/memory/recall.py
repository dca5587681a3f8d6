"""Reading memory back: lessons, tasks, and all that is noted on one commit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from agentpack_git import tasks as saved_tasks
from agentpack_git.git import commits
from agentpack_git.git.history import depth_mark
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus
from agentpack_git.index.terms import terms
from agentpack_git.memory import ledger, messages, topics
from agentpack_git.memory.index import FACT_WORD, LessonHistory, LessonIndex, with_index
from agentpack_git.memory.reader import LessonReader, living_commits
from agentpack_git.redact import redact
from agentpack_git.redact.nested import masked
from agentpack_git.store import queue
from agentpack_git.store.records.cost import CommitCost
from agentpack_git.store.records.lesson import ACTIVE, FACTS, Lesson, LessonLine
from agentpack_git.store.records.pack import Outcome
from agentpack_git.text import one_line

_READ_IN_FULL = 300
"""With more lessons than this, a search for a prompt reads only those that have some of its words."""


@dataclass(frozen=True)
class PastTask:
    id: str
    text: str
    time: float
    commits: tuple[str, ...]
    held: tuple[str, ...]
    missed: tuple[str, ...]


@dataclass(frozen=True)
class CommitNotes:
    commit: str
    subject: str
    packs: tuple[Outcome, ...]
    lessons: tuple[Lesson, ...]
    loops: tuple[dict[str, Any], ...]
    """The loops' records as they were noted."""
    conversations: tuple[CommitCost, ...]


def lessons(repo: Repo, query: str = "", limit: int | None = None, *, live: bool = False) -> list[Lesson]:
    """The best matches for `query`; without one, the newest. `live` keeps only the facts that still hold."""

    def candidates(index: LessonIndex) -> list[LessonHistory]:
        ids = index.ids()
        if live and query and len(ids) > _READ_IN_FULL:
            ids = index.matching((FACT_WORD + term for term in topics.of_text(query)), _READ_IN_FULL)
        return [history for history in index.lessons(ids) if not live or history.latest.kind in FACTS]

    queue.wait(repo)
    histories = with_index(repo, candidates)
    scores = {history.id: _match(query, _searched(history)) for history in histories}
    histories = [history for history in histories if scores[history.id] and not (live and history.retired)]
    histories.sort(key=lambda history: (-scores[history.id], -history.latest.time, history.id))
    if not histories:
        return []
    reader = LessonReader(corpus.of_work_tree(repo))
    # Following a lesson's code is slow, so they are read in batches until there are enough.
    step = len(histories) if limit is None else max(limit, 50)
    read = (one for start in range(0, len(histories), step) for one in reader.lessons(histories[start : start + step]))
    return list(islice((one for one in read if one.status == ACTIVE or not live), limit))


def lessons_by_id(repo: Repo, ids: Iterable[str]) -> list[Lesson]:
    wanted = list(dict.fromkeys(ids))
    histories = with_index(repo, lambda index: index.lessons(wanted))
    return LessonReader(corpus.of_work_tree(repo)).lessons(histories) if histories else []


def outcomes(repo: Repo) -> list[tuple[str, Outcome]]:
    """Each commit with how its task's first pack did, oldest first. A rewritten commit counts once."""
    queue.wait(repo)
    noted = [(commit, one) for commit, lines in ledger.read(repo, ledger.PACKS).items() for one in _outcomes(lines)]
    noted = _unforgotten(repo, noted)
    # An amend or a rebase leaves the same outcome on the old commit. The copy that HEAD or a branch holds comes first.
    tiers = living_commits(repo, {commit for commit, _ in noted})
    noted.sort(key=lambda pair: (*(pair[0] not in tier for tier in tiers), -pair[1].time, pair[0]))
    living = tiers[0] | tiers[1]
    living_packs = {one.id for commit, one in noted if commit in living}
    counted: dict[str, set[object]] = {}
    kept = []
    for commit, one in noted:
        seen, marks = counted.setdefault(one.id, set()), {one.time, *one.held, *one.missed}
        if seen.isdisjoint(marks) and (commit in living or one.id not in living_packs):
            seen |= marks
            kept.append((commit, one))
    return sorted(kept, key=lambda pair: pair[1].time)


def tasks(repo: Repo, query: str = "", limit: int | None = None) -> list[PastTask]:
    """The tasks that led to commits, and the current one: the best matches for `query`, or the newest."""
    found: dict[str, PastTask] = {}
    for commit, one in outcomes(repo):
        past = found.get(one.task_id) or PastTask(one.task_id, one.task, 0.0, (), (), ())
        held, missed = (*past.held, *one.held), (*past.missed, *one.missed)
        found[one.task_id] = replace(past, time=one.time, commits=(*past.commits, commit), held=held, missed=missed)
    live = saved_tasks.current(repo)
    if live and not with_index(repo, lambda index: index.history(live.id).forgotten):
        found.setdefault(live.id, PastTask(live.id, one_line(live.text.partition("\n")[0]), live.asked, (), (), ()))
    scores = {id: _match(query, " ".join((id, task.text, *task.held, *task.missed))) for id, task in found.items()}
    return sorted((task for task in found.values() if scores[task.id]), key=lambda t: (-scores[t.id], -t.time))[:limit]


def notice(repo: Repo, *, searched: bool, found: bool) -> str:
    """Why this clone may know less than others do, or ""."""
    said = [messages.SHALLOW] if searched and depth_mark(repo) else []
    if not found and not ledger.has_any(repo, ledger.LESSONS) and repo.config(r"^remote\..*\.url$"):
        said.append("A clone brings no notes: `git agentpack sync --fetch-only` gets what others have shared.")
    return " ".join(said)


def on_commit(repo: Repo, commit: str) -> CommitNotes:
    queue.wait(repo)
    topics = (ledger.PACKS, ledger.LESSONS, ledger.LOOPS, ledger.CONVERSATIONS)
    packs, taught, loops, costs = (ledger.read(repo, topic, [commit]).get(commit, []) for topic in topics)
    lines = ledger.decode(LessonLine, taught)
    committed = {line.id for line in lines if not line.draft}
    # A draft gives way to the commit that took its work.
    found = [one for one in lessons_by_id(repo, (s.id for s in lines)) if one.id in committed or one.commit == commit]
    runs = {str(run.get("id")): run for run in map(ledger.parse, loops) if run and run.get("v") == 1 and "id" in run}
    return CommitNotes(
        commit,
        "".join(one_line(redact(detail.subject)) for detail in commits.details(repo, [commit])),
        tuple(one for _, one in _unforgotten(repo, [(commit, one) for one in _outcomes(packs)])),
        tuple(replace(lesson, commit=commit) for lesson in found),
        tuple(masked(run, record=True) for run in runs.values()),
        tuple(ledger.decode(CommitCost, costs)),
    )


def _outcomes(lines: Sequence[bytes]) -> list[Outcome]:
    return [replace(one, task=one_line(redact(one.task))) for one in Outcome.fold(ledger.decode(Outcome, lines))]


def _unforgotten(repo: Repo, noted: list[tuple[str, Outcome]]) -> list[tuple[str, Outcome]]:
    def forgotten(index: LessonIndex) -> set[str]:
        return {id for id in {one.task_id for _, one in noted} if index.history(id).forgotten}

    hidden = with_index(repo, forgotten) if noted else set()
    return [(commit, one) for commit, one in noted if one.task_id not in hidden]


def _searched(history: LessonHistory) -> str:
    told = (f"{s.text} {s.words} {' '.join((*s.paths, *s.symbols))}" for s, _ in history.lines[-5:])
    return f"{history.id} {history.latest.kind} {' '.join(told)}"


def _match(query: str, text: str) -> float:
    """The share of the query's words that `text` has, and 1 more if it has them letter for letter."""
    if not (query := query.strip()):
        return 1.0
    asked = topics.of_text(query)
    return (query.casefold() in text.casefold()) + len(asked.intersection(terms(text))) / max(len(asked), 1)
