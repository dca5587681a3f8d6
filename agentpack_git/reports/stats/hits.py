"""The hit rate: how much of what each commit edited was in its task's first pack."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentpack_git.store.records.pack import Outcome

RECENT = 20
"""The commits that count as lately."""


@dataclass(frozen=True)
class CommitHits:
    commit: str
    time: float
    task: str
    held: tuple[str, ...]
    missed: tuple[str, ...]
    retrieved: tuple[str, ...]
    places: tuple[tuple[int, int, int], ...] = ()
    """For each file: edited, shown, pointed at."""


@dataclass(frozen=True)
class HitRate:
    rate: float | None
    """`held` over `edited`. None until a commit has been judged."""
    held: int
    edited: int
    """Files, summed over the commits."""
    held_in_part: int
    """Of those held, how many the agent still had to retrieve more of."""
    commits: int
    complete: int
    """The commits whose pack held every file that they edited."""
    places: int
    """Runs of changed lines. Commits that were judged by their files alone add none."""
    places_shown: int
    places_pointed_at: int


def by_commit(outcomes: Iterable[tuple[str, Outcome]]) -> list[CommitHits]:
    """In the order given. A commit that edited nothing a pack could have held says nothing, and is left out."""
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
