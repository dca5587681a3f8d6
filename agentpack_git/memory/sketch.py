"""How alike two pieces of code are. A sketch lets a note answer that without holding any of the code."""

import re
from collections.abc import Collection, Sequence
from heapq import nsmallest
from itertools import pairwise
from zlib import crc32

SIZE, _HASH_BITS = 32, 20
"""How many hashes a sketch has, and their length. Both are part of the stored format."""
_WORD = re.compile(r"\w+")


def pairs(text: str) -> set[tuple[str, str]]:
    """The pairs of neighbouring words. Where both texts are at hand, this is quicker than a sketch."""
    return set(pairwise(["", *_WORD.findall(text)]))


def features(text: str, name: str = "") -> set[int]:
    """A hash of each pair of neighbouring words. Layout, punctuation and the definition's own name do not count."""
    own = name.rpartition(".")[2]
    words = ["", *(word for word in _WORD.findall(text) if word != own)]
    return {crc32(f"{one} {other}".encode(errors="replace")) >> (32 - _HASH_BITS) for one, other in pairwise(words)}


def of(text: str, name: str = "") -> tuple[int, ...]:
    """The sketch of a text: its smallest hashes, which are a fair sample of them all."""
    return tuple(nsmallest(SIZE, features(text, name)))


def likeness(one: Collection[int], other: Collection[int]) -> float:
    """About the share of their features that two texts have in common, from their sketches."""
    sample = nsmallest(SIZE, {*one, *other})
    return sum(feature in one and feature in other for feature in sample) / len(sample) if sample else 1.0


def best_window(sketch: Collection[int], lines: Sequence[str], length: int, near: int) -> tuple[int, int] | None:
    """The run of `length` lines that holds most of a sketch, and of several such the one that starts `near`."""
    wanted = set(sketch)
    hits = [wanted & features(line) for line in lines]
    starts = [start for start, found in enumerate(hits) if found]
    if not starts:
        return None
    best = max(starts, key=lambda start: (len(set().union(*hits[start : start + length])), -abs(start + 1 - near)))
    return best + 1, min(best + length, len(lines))
