"""Exact o200k_base counts without the 0.4 s that tiktoken takes to load."""

from array import array
from binascii import a2b_base64
from collections.abc import Callable
from functools import cached_property, lru_cache
from heapq import heapify, heappop, heappush
from itertools import accumulate, pairwise
from zlib import crc32

from agentpack_git.tokens import pieces

NO_RANK = 1 << 30
"""The rank of what is not a token: above every real one."""
LARGE_TEXT = 1 << 20
"""From this many characters on, tiktoken counts so much faster that loading it pays."""

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
PATTERN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""o200k_base's own pattern. tiktoken gives it out only together with a download."""


class RankTable:
    """Token ranks as a hash table in one buffer. Building a dict of 200,000 tokens would take longer than a pack.

    The layout, in native 32-bit words, is: slot count, token count, slots, token offsets; then the tokens' bytes.
    A slot holds a rank plus one, or zero when empty. Collisions go to the next slot.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data
        slots, tokens = memoryview(data)[:8].cast("I")
        words = memoryview(data)[8 : 4 * (slots + tokens + 3)].cast("I")
        self._slots = words[:slots]
        self._offsets = words[slots:]
        self._mask = slots - 1

    @classmethod
    def from_vocabulary(cls, vocabulary: bytes) -> "RankTable":
        """From tiktoken's format: a line of base64 and rank for each token, in order of rank."""
        tokens = list(map(a2b_base64, vocabulary.split()[::2]))
        size = 1 << (2 * len(tokens)).bit_length()
        mask = size - 1
        slots = array("I", bytes(4 * size))
        for entry, slot in enumerate(map(crc32, tokens), 1):
            while slots[slot & mask]:
                slot += 1
            slots[slot & mask] = entry
        offsets = array("I", accumulate(map(len, tokens), initial=4 * (size + len(tokens) + 3)))
        return cls(b"".join([array("I", [size, len(tokens)]), slots, offsets, *tokens]))

    def rank(self, token: bytes) -> int:
        slot = crc32(token)
        while entry := self._slots[slot & self._mask]:
            if self.data[self._offsets[entry - 1] : self._offsets[entry]] == token:
                return entry - 1
            slot += 1
        return NO_RANK

    def as_dict(self) -> dict[bytes, int]:
        return {self.data[start:end]: rank for rank, (start, end) in enumerate(pairwise(self._offsets))}


class ExactCounter:
    """Agrees with tiktoken, except that it errs slightly high on a piece longer than `pieces.BLOCK`."""

    name = "o200k_base"
    exact = True

    def __init__(self, table: RankTable) -> None:
        self._table = table
        self._rank = lru_cache(pieces.REMEMBERED)(table.rank)
        self._sum = pieces.PieceSum(self._count_piece)

    def count(self, text: str) -> int:
        total = 0
        for block, slack in pieces.blocks(text):
            if len(text) < LARGE_TEXT and pieces.can_split(block):
                total += self._sum(block) + slack
            else:
                total += len(self._encode(block)) + slack
        return total

    @cached_property
    def _encode(self) -> Callable[[str], list[int]]:
        import tiktoken

        ranks = self._table.as_dict()
        return tiktoken.Encoding(self.name, pat_str=PATTERN, mergeable_ranks=ranks, special_tokens={}).encode_ordinary

    def _count_piece(self, piece: str) -> int:
        data = piece.encode()
        if self._table.rank(data) != NO_RANK:
            return 1
        return _parts_after_merging(data, self._rank)


def _parts_after_merging(data: bytes, rank: Callable[[bytes], int]) -> int:
    """Byte-pair encoding: join the pair of lowest rank, leftmost first, until no pair is a token."""
    parts = size = len(data)
    end_of = {start: start + 1 for start in range(size)}
    start_of = {end: start for start, end in end_of.items()}
    pairs = [(rank(data[at : at + 2]), at, at + 1, at + 2) for at in range(size - 1)]
    heapify(pairs)
    while pairs and pairs[0][0] != NO_RANK:
        _, start, middle, end = heappop(pairs)
        if end_of.get(start) != middle or end_of.get(middle) != end:
            continue
        del end_of[middle]
        end_of[start], start_of[end] = end, start
        parts -= 1
        if start:
            heappush(pairs, (rank(data[start_of[start] : end]), start_of[start], start, end))
        if end < size:
            heappush(pairs, (rank(data[start : end_of[end]]), start, end, end_of[end]))
    return parts
