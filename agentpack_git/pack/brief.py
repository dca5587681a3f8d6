"""What a pack is made from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agentpack_git.compiler import Compiled, Layer
from agentpack_git.config import Settings
from agentpack_git.index.corpus import Corpus
from agentpack_git.pack.sections import Sections
from agentpack_git.pack.sent import Sent
from agentpack_git.rank.hints import HintGroup
from agentpack_git.rank.ranking import RankedFile
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.pack import Pointer
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.style import MARKDOWN, Style


class Brief(NamedTuple):
    corpus: Corpus
    task: str
    """Clean and masked. Empty to go by the branch's name and the work in progress."""
    budget: int
    settings: Settings
    style: Style = MARKDOWN
    saved: TaskRecord | None = None
    failure: CheckRecord | None = None
    delta: Sequence[str] = ()
    filled: bool = False
    """Whether the budget is room to fill. Otherwise it is only a ceiling, and the pack is sized to its task."""
    sent: Sent | None = None
    """What the reader has already. The pack's own code is added to it."""


class Contents(NamedTuple):
    """The code that a pack holds or leads to."""

    files: Sequence[RankedFile]
    """Those that are shown, best first."""
    shown: Sequence[Pointer]
    pointed: Sequence[Pointer]
    ranked: Sequence[RankedFile]
    """Every file that the ranking weighed, shown or not."""


class Extra(NamedTuple):
    """Something more that a pack should hold, such as lessons. Its room is set aside before any filler is taken."""

    layers: Callable[[Sections, Contents], Sequence[Layer]]
    """Called to plan with, and again for the final contents. The first form keeps within its own share."""
    hints: Sequence[HintGroup] = ()
    lessons: Callable[[Compiled], tuple[str, ...]] = lambda compiled: ()
    """The ids of the lessons that survived trimming."""
    also_pointed: Callable[[Contents, Sequence[Pointer]], Sequence[Pointer]] | None = None
    """Those of the next likely places that a sized pack should point at after all."""
