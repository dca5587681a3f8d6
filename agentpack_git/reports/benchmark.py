"""Replaying the user's own commits: given only a commit's subject, would the pack have held what it edited?

Each commit is packed at its parent, twice. The lessons are the replay's own, learned in memory from ancestors of that
parent alone, so nothing is read from the notes and nothing is stored but the cache.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from agentpack_git import config, tasks
from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git import commits, history
from agentpack_git.git.changes import Change
from agentpack_git.git.commits import Commit
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.learning import credit
from agentpack_git.learning.changeset import Changeset, notable
from agentpack_git.learning.learner import Learner
from agentpack_git.memory.index import LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.builder import build
from agentpack_git.pack.lessons import Lessons
from agentpack_git.progress import Progress, silent
from agentpack_git.store.records.pack import PackRecord

_LOOK_BACK = 5
"""How many commits are looked at for each that is asked for, since many cannot be judged."""
_ROUTINE = re.compile(r"(?i)^(?:release|start|version|prepare|v?\d+\.\d+)\b.*\d|\bbump .* from |pre-commit\.ci|\(deps")


@dataclass(frozen=True)
class Score:
    files: float
    """The share of the edited files that the pack showed or pointed into."""
    sites: float
    """The share of the edited places that stood in it verbatim."""


@dataclass(frozen=True)
class Replayed:
    commit: str
    task: str
    edited: tuple[str, ...]
    missed: tuple[str, ...]
    """The edited files that the pack with lessons did not hold."""
    lessons: int
    without_lessons: Score
    with_lessons: Score


@dataclass(frozen=True)
class Benchmark:
    commits: int
    skipped: int
    """The commits that were routine or sweeping, or that edited no existing file."""
    budget: int
    without_lessons: Score
    with_lessons: Score
    """Both scores are means over the commits."""
    cases: tuple[Replayed, ...]
    learned: tuple[str, ...]
    """The lessons of the replay, each as it was last worded. None is kept."""


def replay(repo: Repo, count: int, budget: int | None = None, progress: Progress = silent) -> Benchmark:
    """The last `count` commits that can be judged, oldest first."""
    if count < 1:
        raise UsageError(f"cannot replay {count} commits", "give `--commits 1` or more")
    settings, head, today = config.load(repo), repo.head(), corpora.of_work_tree(repo)
    filled = budget is not None
    budget = settings.budget(budget, None)
    recent = commits.details(repo, history.recent(repo, head, min(count, 1 << 20) * _LOOK_BACK)) if head else []
    works = [Changeset.of_commit(today, commit) for commit in recent]
    judged = {work.commit.oid: edits for work in works if (edits := _foreseeable(work))}
    chosen = list(judged)[:count]
    if not head or not chosen:
        raise AgentpackError("no recent commit edits a file that was there before it", "try again after some commits")
    works = works[: next(age for age, work in enumerate(works) if work.commit.oid == chosen[-1]) + 1]

    index, cases = LessonIndex(), list[Replayed]()
    learner = Learner(index, LessonReader(today))
    for work in reversed(works):
        commit = work.commit
        if commit.oid not in judged:
            learner.study(work)
            continue
        progress("Replaying commits", len(cases), len(chosen))
        brief = Brief(corpora.of_commit(repo, commit.parents[0]), _task(commit), budget, settings, filled=filled)
        known = Lessons(brief, lambda question: question(index))
        plain, taught = (build(brief, lessons).registry.pack for lessons in (None, known))
        edits, held = judged[commit.oid], taught.located
        paths = tuple(edit.old_path for edit in edits)
        missed = tuple(path for path in paths if path not in held)
        scores = (_score(work, edits, pack) for pack in (plain, taught))
        cases.append(Replayed(commit.oid, brief.task, paths, missed, len(taught.lessons), *scores))
        learner.study(work)
    means = _mean([case.without_lessons for case in cases]), _mean([case.with_lessons for case in cases])
    learned = tuple(one.latest.text for one in index.lessons(learner.ids))
    return Benchmark(len(cases), len(works) - len(cases), budget, *means, tuple(cases), learned)


def _task(commit: Commit) -> str:
    return tasks.clean(re.sub(r"\s*\(#\d+\)", "", commit.subject[:1000]))


def _foreseeable(work: Changeset) -> list[Change]:
    if len(work.commit.parents) != 1 or not _task(work.commit) or _ROUTINE.search(work.commit.subject):
        return []
    return [edit for edit in notable(credit.foreseeable(work)) if work.text(edit, after=False) is not None]


def _score(work: Changeset, edits: Sequence[Change], pack: PackRecord) -> Score:
    places = [credit.covered(work, edit, pack) for edit in edits]
    shown = sum(one.shown for one in places) / max(sum(one.edited for one in places), 1)
    return Score(fmean(edit.old_path in pack.located for edit in edits), shown)


def _mean(scores: Sequence[Score]) -> Score:
    return Score(round(fmean(score.files for score in scores), 4), round(fmean(score.sites for score in scores), 4))
