"""What a pack held: paths, blob ids and figures, never file content."""

from dataclasses import dataclass, field

STRONG, FAIR, WEAK = "strong", "fair", "weak"
"""How well a pack matches its task."""


@dataclass(frozen=True)
class Pointer:
    path: str
    start: int
    end: int
    name: str
    """Of the definition there; empty at the top level."""


@dataclass(frozen=True)
class Block:
    """A run of lines that belongs to one definition, section or hunk."""

    id: str
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class PackedFile:
    path: str
    view: str
    """full, diff, symbols, skeleton or summary."""
    tokens: int
    reasons: tuple[str, ...]
    blocks: tuple[Block, ...]
    """What stands verbatim in the pack."""
    blob: str


@dataclass(frozen=True)
class OmittedFile:
    path: str
    reasons: tuple[str, ...]
    blob: str


@dataclass(frozen=True)
class LayerCost:
    name: str
    tokens: int


@dataclass(frozen=True)
class PackRecord:
    id: str
    time: float
    task: str
    """The task's first line, masked."""
    task_id: str | None
    """None where no task was saved: for `--at`, or one that was guessed."""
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
