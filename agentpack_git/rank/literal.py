"""Where a file has the task's own wording: a quoted message, or words that stand together in an identifier."""

import re
from bisect import bisect_right
from collections import Counter
from functools import lru_cache

from agentpack_git.code.source import Source
from agentpack_git.index.terms import terms
from agentpack_git.rank.query import FILLER, Query
from agentpack_git.rank.scores import tally

_PIECE_WORDS = 3
"""Values are put into a message as it is printed, so it is looked for in pieces."""
_SURE_PIECES = 3
_MOST_PLACES = 20
_LOWER = bytes(range(256)).lower()
_ASSIGNED = re.compile(r"([A-Za-z_]\w{5,80})[\"']?\s*[=:(]")


class Literal:
    def __init__(self, source: Source, query: Query) -> None:
        self._source = source
        self._starts = [chunk.start for chunk in source.chunks]
        self.message = tally()
        """By chunk: how surely it holds one of the task's messages, from 0 to 1."""
        self.raisers: dict[str, float] = {}
        """The definitions and constants that hold a message."""
        self.held: dict[str, float] = {}
        """The task's runs of words that the file has, with their weights."""
        if source.chunks:
            for message in query.messages:
                self._find_message(message)
            self._find_runs(query.runs)

    def _find_message(self, message: str) -> None:
        source = self._source
        pieces = [piece for piece, words in message_pieces(message) if all(map(source.holds, words))]
        lines = Counter(line for piece in pieces for line in _lines_with(source.text, piece))
        for line, found in lines.items():
            number = self._chunk_at(line)
            sure = min((found + lines[line + 1]) / min(len(message_pieces(message)) + 0.5, _SURE_PIECES), 1.0)
            self.message[number] = max(self.message[number], sure * (1 - source.chunks[number].prose / 2))
            if sure > 0.5:
                owner = source.owner(source.chunks[number])
                names = _ASSIGNED.findall(source.lines[line - 1][:200])[:1]
                self.raisers |= dict.fromkeys([*names, owner.name.rpartition(".")[2]] if owner else names, sure)

    def _find_runs(self, runs: dict[str, float]) -> None:
        squeezed = self._source.text.encode(errors="replace").translate(_LOWER, b"_- ") if runs else b""
        self.held = {run: weight for run, weight in runs.items() if run.encode(errors="replace") in squeezed}

    def _chunk_at(self, line: int) -> int:
        return max(bisect_right(self._starts, line) - 1, 0)


@lru_cache(maxsize=256)
def message_pieces(message: str) -> list[tuple[str, frozenset[str]]]:
    """Each run of a few words that says something, with its terms."""
    words = [word.strip("\"'`") for word in message.rstrip(".").split()[:30]]
    runs = (" ".join(words[start : start + _PIECE_WORDS]) for start in range(len(words) - _PIECE_WORDS + 1))
    return [(run, telling) for run in runs if len(run) >= 10 and (telling := frozenset(terms(run)) - FILLER)]


def _lines_with(text: str, part: str) -> list[int]:
    lines: list[int] = []
    line, offset = 1, 0
    while len(lines) < _MOST_PLACES and (found := text.find(part, offset)) >= 0:
        line += text.count("\n", offset, found)
        lines.append(line)
        offset = found + len(part)
    return lines
