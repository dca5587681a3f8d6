"""Exact o200k_base counts without the 0.4 s that tiktoken takes to load."""

from collections.abc import Callable
from functools import cached_property
from heapq import heapify, heappop, heappush

from agentpack_git.tokens import pieces
from agentpack_git.tokens.table import NO_RANK, RankTable

LARGE_TEXT = 1 << 20
"""Characters from which loading tiktoken pays."""

_SHORT_PIECE = 64
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
PATTERN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
"""o200k_base's own pattern. tiktoken gives it out only together with a download."""


class ExactCounter:
    """Agrees with tiktoken, except that it errs slightly high on a piece longer than `pieces.BLOCK`."""

    name = "o200k_base"
    exact = True

    def __init__(self, table: RankTable) -> None:
        self._table = table
        self._rank = pieces.BoundedCache(table.rank).__getitem__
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
        return (_merge_by_scan if len(data) <= _SHORT_PIECE else _merge_by_heap)(data, self._rank)


def _merge_by_scan(data: bytes, rank: Callable[[bytes], int]) -> int:
    """The parts left by byte-pair encoding: join the pair of lowest rank, leftmost first, until none is a token."""
    starts = list(range(len(data) + 1))
    ranks = [rank(data[at : at + 2]) for at in range(len(data) - 1)]
    while ranks and (best := min(ranks)) != NO_RANK:
        at = ranks.index(best)
        del starts[at + 1], ranks[at]
        if at:
            ranks[at - 1] = rank(data[starts[at - 1] : starts[at + 1]])
        if at < len(ranks):
            ranks[at] = rank(data[starts[at] : starts[at + 2]])
    return len(ranks) + 1


def _merge_by_heap(data: bytes, rank: Callable[[bytes], int]) -> int:
    """The same in n log n, at twice the cost on a word."""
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
