"""What a pack held, and how it did on a commit: paths, blob ids and figures, never file content."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from agentpack_git.store.records.codec import Record

STRONG, FAIR, WEAK = "strong", "fair", "weak"
"""How well a pack matches its task."""


@dataclass(frozen=True, eq=False, repr=False)
class Pointer(Record):
    path: str
    start: int
    end: int
    name: str
    """The name of the definition there, or "" at the top level."""


@dataclass(frozen=True, eq=False, repr=False)
class Block(Record):
    """A run of lines that belongs to one definition, section or hunk."""

    id: str
    name: str
    start: int
    end: int


@dataclass(frozen=True, eq=False, repr=False)
class PackedFile(Record):
    path: str
    view: str
    """full, diff, symbols, skeleton or summary."""
    tokens: int
    reasons: tuple[str, ...]
    blocks: tuple[Block, ...]
    """What stands verbatim in the pack."""
    blob: str


@dataclass(frozen=True, eq=False, repr=False)
class OmittedFile(Record):
    path: str
    reasons: tuple[str, ...]
    blob: str


@dataclass(frozen=True, eq=False, repr=False)
class LayerCost(Record):
    name: str
    tokens: int


@dataclass(frozen=True, eq=False, repr=False)
class PackRecord(Record):
    id: str
    time: float
    task: str
    """The task's first line, masked."""
    task_id: str | None
    """None where no task was saved, as for a lookup, for `--at` and for a task that was guessed."""
    head: str | None
    branch: str | None
    budget: int
    tokens: int
    tokenizer: str
    files: tuple[PackedFile, ...]
    omitted: tuple[OmittedFile, ...]
    layers: tuple[LayerCost, ...] = ()
    lessons: tuple[str, ...] = ()
    dirty: dict[str, str] = field(default_factory=dict)
    """The blob id of each file that differed from HEAD; "" for a deleted one."""
    match: str = ""
    pointers: tuple[Pointer, ...] = ()
    """The places that the text gives by path and lines, best first."""
    filled: bool = True
    """Whether the budget was room to fill, rather than a ceiling."""
    v: int = 1

    @property
    def located(self) -> tuple[str, ...]:
        """The files of which some code is shown or pointed at. A summary or a skeleton is neither."""
        shown = (file.path for file in self.files if file.view not in ("summary", "skeleton"))
        return tuple(dict.fromkeys((*shown, *(pointer.path for pointer in self.pointers))))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Outcome(Record):
    """How a task's first pack did on one commit: a line of the `packs` notes."""

    v: int = 1
    id: str
    """The id of the first pack."""
    task: str
    """The task's first line, masked."""
    task_id: str
    held: tuple[str, ...] = ()
    """The edited files that the pack showed or pointed into. Each path counts once over all of a task's commits."""
    missed: tuple[str, ...] = ()
    retrieved: tuple[str, ...] = ()
    """The edited files that were read with `retrieve` because the pack did not show enough."""
    files: tuple[str, ...] = ()
    """All the files that the pack held."""
    lessons: tuple[str, ...] = ()
    """The ids of the lessons that the pack quoted."""
    tokens: int = 0
    budget: int = 0
    tokenizer: str = ""
    time: float = 0.0
    places: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """For each edited file: how many places were edited, how many of them shown, and how many more pointed at."""

    @staticmethod
    def fold(outcomes: "Iterable[Outcome]") -> "list[Outcome]":
        """Join the outcomes of each pack, as when several of a task's commits have become one."""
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
