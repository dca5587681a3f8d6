"""What a pack is made from."""

from collections.abc import Sequence
from typing import NamedTuple

from agentpack_git.config import Settings
from agentpack_git.index.corpus import Corpus
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.style import MARKDOWN, Style


class Brief(NamedTuple):
    corpus: Corpus
    task: str
    """The text, cleaned and masked. If it is empty, the pack goes by the branch's name and the work in progress."""
    budget: int
    settings: Settings
    style: Style = MARKDOWN
    saved: TaskRecord | None = None
    failure: CheckRecord | None = None
    delta: Sequence[str] = ()
    """The files that changed since the task's last pack."""
    filled: bool = False
    """Whether the budget is room to fill. Otherwise it is only a ceiling, and the pack is sized to its task."""
    last_passed: str = ""
    """The command of the check that last passed."""
