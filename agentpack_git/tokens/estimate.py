"""A count that needs no vocabulary and errs high.

Most pieces are common ones, known to be a single token. Another word is priced by its letter triples, with a margin,
so the overshoot grows only with the uncertain part. `tests/benchmarks/fit_estimate.py` fits and measures the model.
"""

import re
from array import array
from pathlib import Path
from zlib import crc32

from agentpack_git.tokens import pieces

MODEL_PATH = Path(__file__).with_name("estimate.bin")
UNIT = 64
"""Costs and weights are integers, in this fraction of a token."""
FILTER_BITS = 39_000 * 8
"""The size of the Bloom filter that knows the common pieces, with which the model's file begins."""
TRIPLES = 27**3
"""How many runs of three letters there are, where the edge of a word counts as a 27th letter."""
_LOWER, _TITLE, _UPPER, _MIXED = _CASES = range(4)
SHAPES = 9 * len(_CASES) * 2
"""How many shapes a word can have: by nine kinds of character before it, its case, and whether it is common."""
LONGEST_PART = 4
"""Characters in the longest token that is looked for inside a piece that is not a plain word."""

_COMMON = UNIT + 1
"""The cost of a common piece. It is a little over one token, to pay for the filter's false positives."""
_PART = UNIT + UNIT // 8
"""The cost of a part of a piece. It is over one token, as byte-pair encoding does not always find the longest parts."""

_PREFIXES = {prefix: kind for kind, prefix in enumerate(["", " ", "_", ".", "(", "-", "/", "\t"])}
_WORD = re.compile(r"([^A-Za-z]?)([A-Za-z]+)('[A-Za-z]+)?")
_RULER = re.compile(r"([ =*#_.~/-])\1{7,}")


def filter_bits(piece: str) -> list[int]:
    """Where `piece` is marked in the Bloom filter."""
    # The product breaks up the CRC's linearity, which would make similar pieces collide together.
    first, step = divmod(crc32(piece.encode()) * 0x9E3779B97F4A7C15 >> 24, FILTER_BITS)
    return [(first + number * step) % FILTER_BITS for number in range(5)]


def triples(letters: str) -> list[int]:
    """The indexes of the letter triples, in either case. The word's two ends count as a 27th letter."""
    codes = [code % 32 for code in f" {letters} ".encode()]  # In ASCII this gives 1 for "a" and "A", and 0 for " ".
    return [729 * codes[at] + 27 * codes[at + 1] + codes[at + 2] for at in range(len(letters))]


def _case(letters: str) -> int:
    if letters.islower():
        return _LOWER
    if letters.istitle():
        return _TITLE
    return _UPPER if letters.isupper() else _MIXED


class PieceCosts:
    """The fitted tables: a Bloom filter of common pieces, a weight for each triple, and a line for each shape."""

    def __init__(self, data: bytes) -> None:
        self._filter = data[: FILTER_BITS // 8]
        numbers = array("b", data[FILTER_BITS // 8 :])
        self._weights = numbers[:TRIPLES]
        self._bases = numbers[TRIPLES : TRIPLES + SHAPES]
        self._slopes = numbers[TRIPLES + SHAPES :]

    @classmethod
    def shipped(cls) -> "PieceCosts":
        return cls(MODEL_PATH.read_bytes())

    def is_common(self, piece: str) -> bool:
        return all(self._filter[bit // 8] & (1 << bit % 8) for bit in filter_bits(piece))

    def shape(self, prefix: str, letters: str) -> int:
        """What matters besides the letters: the character before them, their case, and whether they are a word."""
        before = _PREFIXES.get(prefix, len(_PREFIXES))
        is_word = int(self.is_common(" " + letters.lower()))
        return (before * len(_CASES) + _case(letters)) * 2 + is_word

    def cost(self, piece: str) -> int:
        if len(piece) <= 100 and (self.is_common(piece) or (piece.isdigit() and piece.isascii())):
            return _COMMON
        if piece.isascii() and (word := _WORD.fullmatch(piece)):
            prefix, letters, contraction = word.groups()
            return self.cost(prefix + letters) + UNIT if contraction else self._word_cost(prefix, letters)
        total = 0
        start = 0
        for ruler in _RULER.finditer(piece):
            total += self._parts_cost(piece[start : ruler.start()]) + 2 * UNIT + len(ruler[0]) * UNIT // 24
            start = ruler.end()
        return total + self._parts_cost(piece[start:])

    def _word_cost(self, prefix: str, letters: str) -> int:
        shape = self.shape(prefix, letters)
        score = sum(map(self._weights.__getitem__, triples(letters)))
        fitted = 4 * self._bases[shape] + self._slopes[shape] * score // UNIT
        # No language has words this long: they are noise, of which the triples know little.
        noise = (len(letters) - 16) * UNIT * 2 // 3
        return min(max(fitted, noise, _COMMON), (len(prefix) + len(letters)) * UNIT)

    def _parts_cost(self, text: str) -> int:
        """Take the longest common part again and again. A character that is not one costs a token a byte."""
        total = start = 0
        while start < len(text):
            part = text[start : start + LONGEST_PART]
            while len(part) > 1 and not self.is_common(part):
                part = part[:-1]
            if len(part) > 1 or part.isascii() or self.is_common(part):
                total += _PART
            else:
                total += len(part.encode()) * UNIT
            start += len(part)
        return total


class Estimate:
    name = "estimate"
    exact = False

    def __init__(self, model: PieceCosts) -> None:
        self._sum = pieces.PieceSum(model.cost)

    def count(self, text: str) -> int:
        total = sum(self._sum(block) + slack * UNIT for block, slack in pieces.blocks(text))
        # Rounding up would add half a token a line for a caller who counts line by line.
        return (total + UNIT // 2) // UNIT
