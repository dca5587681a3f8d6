"""Text cut into pieces the way o200k_base cuts it.

A piece is a word, a number, or a run of signs or spaces. No token spans two pieces, so a count is a sum over them.

o200k_base's pattern needs Unicode classes that `re` lacks, and the `regex` package is slow to import. So each
character beyond ASCII is replaced by a stand-in of its class, and the pattern runs on that.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

BLOCK = 8192
"""The fewest characters in a block. A piece that is longer may be cut, which keeps the time of a count linear."""
CUT_SLACK = 2
"""Tokens added for a cut inside a piece, so that such a count errs high."""
REMEMBERED = 1 << 15
"""How many lines or pieces keep their counts. This bounds the memory of a server that runs for days."""

_CONTRACTION = r"(?:'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL]))?"
_REST = r"[0-9]{1,3}| ?[^\sA-Za-z0-9\x80]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_ASCII_PIECE = re.compile(rf"[^\r\nA-Za-z0-9]?+(?:[a-z]+|[A-Z]+[a-z]*){_CONTRACTION}|{_REST}", re.ASCII)
# \x80 stands for a letter without case, and \x81 for a combining mark.
_ANY_PIECE = (
    rf"(?a)[^\r\nA-Za-z0-9\x80]?[A-Z\x80\x81]*[a-z\x80\x81]+{_CONTRACTION}"
    rf"|[^\r\nA-Za-z0-9\x80]?[A-Z\x80\x81]+[a-z\x80\x81]*{_CONTRACTION}|{_REST}"
)
_STAND_INS = {"Lu": "A", "Lt": "A", "Ll": "a", "Lm": "\x80", "Lo": "\x80", "M": "\x81", "N": "0", "Z": "\t"}
# NEL is white space, and the long s matches "s" when case is ignored.
_ODD_STAND_INS = {"\x85": "\t", "\u017f": "s"}

# A piece ends at a line end unless a blank line or a slash follows.
_LINE_END = r"\n(?!/)(?=[ \t]*+\S)"
_BETWEEN_LINES = re.compile(_LINE_END)
_PIECE_END = rf"{_LINE_END}|\S(?= )|[0-9](?=[!-/:-~])|[a-z](?=[!-&(-@\[-`{{-~])"


class PieceSum:
    """Adds up a cost over pieces. Lines are remembered too, since a pack counts each several times."""

    def __init__(self, cost: Callable[[str], int]) -> None:
        self._piece_cost = lru_cache(REMEMBERED)(cost)
        self._line_cost = lru_cache(REMEMBERED)(lambda line: sum(map(self._piece_cost, split(line + "\n"))))

    def __call__(self, block: str) -> int:
        lines = _BETWEEN_LINES.split(block)
        last = lines.pop()
        return sum(map(self._line_cost, lines)) + sum(map(self._piece_cost, split(last)))


def split(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_PIECE.findall(text)
    outline = text.translate({ord(char): _stand_in(char) for char in set(text)})
    ends = accumulate(map(len, re.findall(_ANY_PIECE, outline)), initial=0)
    return [text[start:end] for start, end in pairwise(ends)]


def blocks(text: str) -> Iterator[tuple[str, int]]:
    """Well-formed stretches of `text` that can be counted apart, each with the slack to add for its cut."""
    if not text.isascii():
        # As tiktoken does: join surrogate pairs and replace lone ones.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    start = 0
    while len(text) - start > 2 * BLOCK:
        limit = start + 2 * BLOCK
        match = re.compile(_PIECE_END).search(text, start + BLOCK, limit)
        end = match.end() if match else limit
        yield text[start:end], 0 if match else CUT_SLACK
        start = end
    yield text[start:], 0


def can_split(text: str) -> bool:
    """False if `text` has a character newer than this Python's Unicode tables, whose class is unknown here."""
    if text.isascii():
        return True
    # Whatever is added to the emoji blocks is a symbol, and unknown characters are split as symbols.
    return all(unicodedata.category(char) != "Cn" or "\U0001f300" <= char <= "\U0001faff" for char in set(text))


def _stand_in(char: str) -> str:
    if char < "\x80":
        return char
    category = unicodedata.category(char)
    return _ODD_STAND_INS.get(char) or _STAND_INS.get(category) or _STAND_INS.get(category[0], "!")
