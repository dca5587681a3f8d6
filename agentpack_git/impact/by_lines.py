"""What changed together with the edited lines, as against their whole file."""

from agentpack_git.code.edits import Edit
from agentpack_git.git import commits, line_history
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.commits import SWEEP
from agentpack_git.rank.scores import Scores, tally
from agentpack_git.text import split_lines

SAME_LINES, NEAR_LINES = "same lines", "near lines"

_AROUND = 25
_MOST_HUNKS = 20
_YEAR = 365 * 86400
_YEARS = 8
"""How far back blame looks. In a long history, the oldest lines would take it seconds."""


def signals(edit: Edit, catalog: Catalog, *, blames: bool) -> dict[str, Scores]:
    """For the other files of the commits that last wrote those lines, or the ones near them."""
    same, near = tally(), tally()
    for paths, distance, years in _writers(edit, catalog) if blames else ():
        weight = min(1, 6 / len(paths))
        for file in (catalog.numbers[path] for path in paths if path in catalog.numbers):
            same[file] += weight * (distance == 0)
            near[file] += weight / (1 + years) / (1 + distance / 10)
    return {SAME_LINES: same, NEAR_LINES: near}


def _writers(edit: Edit, catalog: Catalog) -> list[tuple[tuple[str, ...], int, float]]:
    """Each commit's files, how many lines its own lie from a hunk, and its age in years."""
    corpus, length = catalog.corpus, len(split_lines(edit.old))
    tip = corpus.base or corpus.head
    if not tip or not length:
        return []
    hunks = [(hunk.old_start, hunk.old_start + hunk.old_count - 1) for hunk in edit.hunks[:_MOST_HUNKS]]
    around = [(max(first - _AROUND, 1), min(last + _AROUND, length)) for first, last in hunks]
    now = commits.messages(corpus.repo, [tip])[0].time
    path = corpus.changes[edit.path].old_path
    found = []
    for commit, runs in line_history.last_writers(corpus.repo, tip, path, around, now - _YEARS * _YEAR).items():
        if 0 < len(commit.edited) <= SWEEP:
            distance = min(max(first - end, start - last, 0) for first, last in hunks for start, end in runs)
            found.append((commit.edited, distance, max(now - commit.time, 0) / _YEAR))
    return found
