"""The commits that shaped some lines, best first. Those that only moved or reformatted them are left out."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

from agentpack_git.git import line_history
from agentpack_git.git.commits import Commit
from agentpack_git.git.line_history import LineChange, Span
from agentpack_git.git.repo import Repo
from agentpack_git.memory import messages, sketch

_MOST_MOVES = 5
"""Through how many moves the lines are followed back."""
_MOST_BLAMES = 3
"""For each move, how many of the commits that seem to have written the lines anew are asked where they took them."""
_MOST_REVERTS_FIRST = 2
_MOSTLY, _LITTLE = 0.5, 0.3
"""The shares of some lines that count as most of them, and as little of them."""
# What a formatter leaves alone: words and operators, but not quotes, brackets, commas or white space.
_TOKEN = re.compile(r"""\w+|[^\w\s'"`(){},;\\]""")
_UPKEEP = re.compile(r"(?i)\b(?:docs?|docstrings?|document\w*|typos?|typing|type (?:hint|annotation)s?|lint\w*)\b")
_FORMATTING = re.compile(
    r"(?i)^style\b|\b(?:re-?format\w*|(?:run|apply|use) (?:black|prettier|gofmt|gofumpt|rustfmt|clang-format))\b"
)


def through_moves(
    repo: Repo, tip: str, path: str, spans: Sequence[Span], code: str, wanted: int
) -> list[LineChange] | None:
    """`git log -L` ends, or strays, where the lines were moved. From there it is started again at their old place.

    That is spared once the `wanted` number of commits is found, if little of today's `code` is older than the move.
    """
    today = sketch.pairs(code)
    found: list[LineChange] = []
    log = line_history.of_lines(repo, tip, path, spans)
    if log is None:
        return None
    for _ in range(_MOST_MOVES):
        for change in [change for change in log if _is_mostly_new(change)][:_MOST_BLAMES]:
            if moved := _moved_lines(repo, change):
                break
        else:
            break
        found += log[: log.index(change)]
        found.append(change._replace(removed=[line.text for line in moved]))
        older = today & sketch.pairs("\n".join(line.text for line in moved))
        if len(found) > 2 * wanted and len(older) < _LITTLE * len(today):
            return found
        span = (moved[0].number, moved[-1].number)
        log = line_history.of_lines(repo, change.commit.parents[0], moved[0].path, [span]) or []
    return found + log


def ranked(log: Sequence[LineChange], code: str, ignored: Collection[str]) -> list[LineChange]:
    """By how much of today's `code` each wrote. The latest reverts come first, since they leave no lines behind."""
    unclaimed = sketch.pairs(code)
    scores: list[tuple[float, LineChange]] = []
    reverts: list[LineChange] = []
    for change in log:
        if change.commit.oid in ignored or _is_reformat(change):
            continue
        revert = messages.as_revert(change.commit)
        if revert and revert.is_recorded and len(reverts) < _MOST_REVERTS_FIRST:
            reverts.append(change)
            continue
        written = sketch.pairs("\n".join(change.added)) - sketch.pairs("\n".join(change.removed))
        scores.append((math.sqrt(1 + len(written & unclaimed)) * _weight(change.commit), change))
        unclaimed -= written
    return reverts + [change for _, change in sorted(scores, key=lambda pair: -pair[0])]


def _weight(commit: Commit) -> float:
    """A small fix with its reason explains more than its size suggests, and a docstring or an annotation less."""
    if _UPKEEP.search(commit.subject):
        return 0.3
    return 1.5 if "\n" in commit.message.strip() else 1.0


def _is_reformat(change: LineChange) -> bool:
    if _FORMATTING.search(change.commit.subject) and change.removed:
        return True
    return _TOKEN.findall(" ".join(change.added)) == _TOKEN.findall(" ".join(change.removed))


def _is_mostly_new(change: LineChange) -> bool:
    if len(change.commit.parents) != 1 or not change.spans:
        return False
    kept = {line.strip() for line in change.removed}
    new = sum(line.strip() not in kept for line in change.added)
    return new > _MOSTLY * sum(end - start + 1 for start, end in change.spans) and not _is_reformat(change)


def _moved_lines(repo: Repo, change: LineChange) -> list[line_history.Origin]:
    """The run of older lines that most of these were taken from, in its order. Empty if the commit wrote them."""
    origins = line_history.origins(repo, change)
    if not origins:
        return []
    size = sum(end - start + 1 for start, end in change.spans)
    ((path, _),) = Counter(line.path for line in origins).most_common(1)
    in_file = sorted(line for line in origins if line.path == path)
    middle = in_file[len(in_file) // 2].number
    run = [line for line in in_file if abs(line.number - middle) <= size]
    written = sum(bool(line.strip()) for line in change.added)
    return run if sum(bool(line.text.strip()) for line in run) >= _MOSTLY * written else []
