"""One run of a command, as `run` and the loop remember it. It stays in this work tree and is never noted."""

from dataclasses import dataclass, field

MOST_NAMES = 200


@dataclass(frozen=True, kw_only=True)
class CheckRecord:
    v: int = 1
    id: str
    time: float
    command: str
    status: int
    summary: str = ""
    headline: str = ""
    """The first failure's name and message, on one line."""
    signature: str = ""
    """The same for the same failures, whatever the times, addresses, temporary paths, ports or order. "" for a pass."""
    failures: tuple[str, ...] = ()
    """The names of the first failing tests or the like."""
    frames: tuple[tuple[str, int], ...] = ()
    """Paths from the root of the repository with their lines, the most telling first."""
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
