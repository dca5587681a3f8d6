"""One run of a command, as `run` and the loop remember it. It stays in this work tree and is never noted."""

from dataclasses import dataclass, field

from agentpack_git.store.records.codec import Record

MOST_NAMES = 200
"""How many names of failures one record keeps."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CheckRecord(Record):
    v: int = 1
    id: str
    time: float
    command: str
    status: int
    summary: str = ""
    headline: str = ""
    """The first failure's name and message, on one line."""
    signature: str = ""
    """A hash of the failures that ignores their order, times, addresses, temporary paths and ports. "" for a pass."""
    failures: tuple[str, ...] = ()
    """The names of the first failing tests or the like."""
    frames: tuple[tuple[str, int], ...] = ()
    """The places that the failures name, as paths from the root with a line each. The most telling comes first."""
    log: str = ""
    """The raw log, from the root of the work tree. Old logs are pruned, so it may be gone."""
    branch: str | None = None
    head: str | None = None
    dirty: dict[str, str] = field(default_factory=dict)
    """What differed from `head` when the command started: path to blob id, or to "" if deleted."""
    task: str | None = None
    folder: str = ""
    """Where it ran, from the root. The same words in another folder are another check."""
    seconds: float = 0.0

    @property
    def passed(self) -> bool:
        return self.status == 0
