"""Which hunks of a diff to keep when they do not all fit. Shared by packs and by compressed diffs."""

from collections.abc import Sequence

from agentpack_git.compiler import Count, Room
from agentpack_git.git.diff import Hunk

_FIXED_COST = 200
"""Characters that are added to each hunk's length, so that the very smallest do not always come first."""


def select(hunks: Sequence[Hunk], relevances: Sequence[float], budget: int, count: Count) -> list[int]:
    """The indices of the hunks to keep whole, in order: the most relevant first, then the most change per token."""
    texts = [hunk.text for hunk in hunks]
    worth = [(relevances[i], _substance(hunk) / (len(texts[i]) + _FIXED_COST)) for i, hunk in enumerate(hunks)]
    room = Room(budget, count)
    best_first = sorted(range(len(hunks)), key=worth.__getitem__, reverse=True)
    # Each word takes a token at least, which rules out most hunks without the cost of counting.
    return sorted(i for i in best_first if len(texts[i].split()) <= room.left and room.take(texts[i] + "\n"))


def _substance(hunk: Hunk) -> float:
    """How much really changed. Lines that were only moved or re-indented count for nothing."""
    added, removed = ({"".join(line[1:].split()) for line in hunk.lines if line[:1] == sign} for sign in "+-")
    return float(len((added ^ removed) - {""}) ** 0.5)
