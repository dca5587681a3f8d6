"""Lines in a diff, a search or a listing that are no part of it, such as the tool's errors or the next command."""

from dataclasses import replace

from agentpack_git.output.draft import HEADER, NAME, Draft, Piece, Request
from agentpack_git.output.log import LogDigest
from agentpack_git.output.reader import BLOCK_BYTES, Block

_BRIDGE = 3
"""Gaps this short, mostly blank lines, do not break a run of strays."""


class Strays:
    """Reads them as a log, so that a failure among them is never lost."""

    def __init__(self) -> None:
        self._log = LogDigest()
        self._run: list[str] = []
        self._first = self._size = 0

    def add(self, number: int, line: str) -> None:
        gap = number - self._first - len(self._run)
        if not self._run or not 0 <= gap <= _BRIDGE or self._size > BLOCK_BYTES:
            self._flush()
            self._first, gap = number, 0
        self._run += [""] * gap + [line]
        self._size += len(line)

    def complete(self, draft: Draft, request: Request) -> Draft:
        """`draft`, followed by what the strays and the command's status have to say."""
        self._flush()
        # For these tools status 1 is an answer: there are differences, or no matches.
        log = self._log.draft(replace(request, status=None if request.status in (0, 1) else request.status))
        rest = log.pieces
        if rest and rest[0].rank != HEADER:
            rest.insert(0, Piece("\nOther output:", max(min(piece.rank for piece in rest), NAME)))
        allowance = max(draft.allowance, log.allowance)
        return replace(
            log, kind=draft.kind, pieces=draft.pieces + rest, allowance=allowance, missing=draft.missing + log.missing
        )

    def _flush(self) -> None:
        if self._run:
            self._log.take(Block(self._first, "\n".join(self._run).encode()))
        self._run, self._size = [], 0
