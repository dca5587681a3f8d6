"""What someone set out to do, on one branch of one work tree."""

from dataclasses import dataclass, field

from agentpack_git.store.records.codec import Record
from agentpack_git.store.records.pack import PackRecord


@dataclass(frozen=True, eq=False, repr=False)
class TaskRecord(Record):
    id: str
    text: str
    """The whole text, with its secrets masked."""
    branch: str | None
    base: str | None
    """HEAD when the task began."""
    created: float
    asked: float
    """When a person or an agent last asked for its pack. A hook's refresh does not count."""
    first_pack: PackRecord | None = None
    """Hits and misses are judged against this one, since later packs have seen the answer."""
    packed_head: str | None = None
    packed_dirty: dict[str, str] = field(default_factory=dict)
    """With `packed_head`, this describes the work tree as the task's last pack saw it."""
    finished: bool = False
    """Whether `finish` has passed, so the next commit ends the task."""
    set_by_hand: bool = False
    """It came from `task set`, `work` or an edit of `task.md`, so it is a task whatever its wording."""
    v: int = 1
