"""Token ranks as a hash table in one buffer, usable as soon as it is read.

Building a dict of 200,000 tokens on each run would take longer than a whole pack.
"""

from array import array
from binascii import a2b_base64
from itertools import accumulate, pairwise
from zlib import crc32

NO_RANK = 1 << 30
"""The rank of what is not a token: above every real one."""


class RankTable:
    """The layout, in native 32-bit words: slot count, token count, slots, token offsets; then the tokens' bytes.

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
