"""How a task's first pack did on one commit: a line of the `packs` notes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace


@dataclass(frozen=True, kw_only=True)
class Outcome:
    v: int = 1
    id: str
    """The first pack's."""
    task: str
    """The task's first line, masked."""
    task_id: str
    held: tuple[str, ...] = ()
    """Edited, and shown or pointed into by the pack. Over a task's commits each path is held or missed once."""
    missed: tuple[str, ...] = ()
    retrieved: tuple[str, ...] = ()
    """Edited, and read with `retrieve` because the pack did not show enough."""
    files: tuple[str, ...] = ()
    """All that the pack held."""
    lessons: tuple[str, ...] = ()
    """The ids of those in the pack."""
    tokens: int = 0
    budget: int = 0
    tokenizer: str = ""
    time: float = 0.0
    places: dict[str, tuple[int, int, int]] = field(default_factory=dict, hash=False)
    """For each edited file: how many places were edited, how many of them shown, and how many more pointed at."""

    @staticmethod
    def fold(outcomes: "Iterable[Outcome]") -> "list[Outcome]":
        """One for each pack, as when several of a task's commits have become one."""
        folded: dict[str, Outcome] = {}
        for one in outcomes:
            other = folded.get(one.id, one)
            folded[one.id] = replace(
                one,
                held=tuple(sorted({*one.held, *other.held})),
                missed=tuple(sorted({*one.missed, *other.missed})),
                retrieved=tuple(sorted({*one.retrieved, *other.retrieved})),
                places=other.places | one.places,
                time=max(one.time, other.time),
            )
        return list(folded.values())
