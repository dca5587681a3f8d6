"""How many of the places that a change edited its pack had shown or pointed at."""

from typing import NamedTuple

from agentpack_git.git import diff
from agentpack_git.store.records.pack import PackRecord


class Coverage(NamedTuple):
    edited: int
    shown: int
    pointed: int
    """Of those that were not shown."""


def of_file(pack: PackRecord, path: str, before: str, after: str) -> Coverage:
    """`before` is the file as the pack saw it. A place is one run of changed lines."""
    file = next((file for file in pack.files if file.path == path), None)
    blocks = [(block.start, block.end) for block in file.blocks] if file else []
    pointers = [(pointer.start, pointer.end) for pointer in pack.pointers if pointer.path == path]
    hunks = diff.hunks(before, after, context=0)
    shown = [hunk for hunk in hunks if (file and file.view == "full") or _touches(hunk, blocks)]
    return Coverage(len(hunks), len(shown), sum(hunk not in shown and _touches(hunk, pointers) for hunk in hunks))


def _touches(hunk: diff.Hunk, spans: list[tuple[int, int]]) -> bool:
    # An insertion lies after its line, and the line that follows will do as well.
    last = hunk.old_start if hunk.old_count else hunk.old_start + 1
    return any(start <= last and hunk.old_start <= end for start, end in spans)
