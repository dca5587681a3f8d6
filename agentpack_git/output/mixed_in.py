"""Lines in a diff, a search or a listing that are no part of it, such as the tool's errors or the next command."""

from dataclasses import replace

from agentpack_git.output.draft import Draft, Fragment, Rank, SummaryRequest
from agentpack_git.output.log import LogDigest
from agentpack_git.output.reader import BLOCK_BYTES, LineBlock

_MAX_GAP = 3
"""Lines this close together, mostly with blank ones between, are read as one block."""
_HEAD_START = 10
"""In turns."""


class MixedInLines:
    """Reads them as a log, so that a failure among them is never lost."""

    def __init__(self) -> None:
        self._log = LogDigest()
        self._lines: list[str] = []
        self._first = self._size = 0

    def add(self, number: int, line: str) -> None:
        gap = number - self._first - len(self._lines)
        if not self._lines or not 0 <= gap <= _MAX_GAP or self._size > BLOCK_BYTES:
            self._flush()
            self._first, gap = number, 0
        self._lines += [""] * gap + [line]
        self._size += len(line)

    def complete(self, draft: Draft, request: SummaryRequest) -> Draft:
        """`draft`, under what the command's status and any runner say, and followed by these lines."""
        self._flush()
        log = self._log.draft(replace(request, status=request.status or None))
        header = [fragment for fragment in log.fragments if fragment.rank == Rank.HEADER]
        # The files of the diff or the search may be thousands, and must not crowd out a failure.
        rest = [replace(fragment, turn=fragment.turn - _HEAD_START) for fragment in log.fragments[len(header) :]]
        if rest and not any(fragment.text == "\nOther output:" for fragment in rest):
            first = min(rest, key=lambda fragment: (fragment.rank, fragment.turn))
            rest.insert(0, Fragment("\nOther output:", first.rank, turn=first.turn, tied=True))
        return replace(
            log,
            kind=draft.kind,
            fragments=header + draft.fragments + rest,
            allowance=max(draft.allowance, log.allowance),
            missing=draft.missing + log.missing,
            replaces_input=draft.replaces_input or log.replaces_input,
        )

    def _flush(self) -> None:
        if self._lines:
            self._log.take(LineBlock(self._first, "\n".join(self._lines).encode()))
        self._lines, self._size = [], 0
