"""The digest for test runs, builds and all unknown output."""

from collections import deque
from dataclasses import replace
from itertools import pairwise

from agentpack_git.output import formats
from agentpack_git.output.fragments import Draft, Rank, SummaryRequest, titled
from agentpack_git.output.lines import BLOCK_BYTES, LineBlock, documents, screen_lines, unstamped
from agentpack_git.output.log_summary import LogSummary
from agentpack_git.output.long_log import MiddleFilter
from agentpack_git.output.parsed_log import LogPage, LogReport
from agentpack_git.output.streams import Streams
from agentpack_git.output.unclaimed import UnclaimedLines

WHOLE_BYTES = 12 * BLOCK_BYTES
"""A log up to this size is read whole. A longer one is read whole at its ends, and its middle is filtered for speed."""
_END_BYTES = 3 * BLOCK_BYTES
"""How much of the end of a long log is read whole, since runners explain their failures last."""
_PAGE_LINES, _PAGE_BYTES = 60_000, 4 << 20
"""The most that the formats are given at once, which bounds the memory that they take."""
_BLOCK_OVERHEAD = 100
"""Bytes that are added for each block that is held, so that the number of tiny blocks is bounded too."""


class LogDigest:
    def __init__(self) -> None:
        self._reports: dict[str, LogReport] = {}
        """What the formats have found, by the name of the stream."""
        self._streams = Streams()
        self._unclaimed = UnclaimedLines()
        self._middle = MiddleFilter()
        self._whole = True
        self._held: deque[LineBlock] = deque()
        """The latest blocks, which may turn out to be the end."""
        self._held_bytes = self._page_bytes = 0
        self._lines: list[str] = []
        self._numbers: list[int] = []
        self._documents: dict[int, str] = {}

    def take(self, block: LineBlock) -> None:
        self._held.append(block)
        self._held_bytes += len(block.data) + _BLOCK_OVERHEAD
        while self._held_bytes > (WHOLE_BYTES if self._whole else _END_BYTES) and len(self._held) > 1:
            oldest = self._held.popleft()
            self._held_bytes -= len(oldest.data) + _BLOCK_OVERHEAD
            for kept in (oldest,) if self._whole else self._middle.keep(oldest):
                self._add(kept)
            self._whole = False

    def draft(self, request: SummaryRequest) -> Draft:
        while self._held:
            self._add(self._held.popleft())
        self._read_page()
        for example, times in self._middle.only_counted():
            self._unclaimed.count(example, times)
        return LogSummary(self._reports, self._unclaimed, request).draft()

    def _add(self, block: LineBlock) -> None:
        if len(self._lines) > _PAGE_LINES or self._page_bytes > _PAGE_BYTES:
            self._read_page()
        lines = screen_lines(block.data)
        self._lines += lines
        self._numbers += range(block.first, block.first + len(lines))
        self._documents |= documents(block)
        self._page_bytes += len(block.data)

    def _read_page(self) -> None:
        streams = self._streams.split(self._lines)
        for name, lines in streams.items():
            report = self._reports.setdefault(name, LogReport())
            report.whole = self._whole
            page = self._page(lines, show_labels=len(streams) > 1)
            formats.read(page, report)
            self._unclaimed.read(page, name)
        self._lines, self._numbers, self._documents = [], [], {}
        self._page_bytes = 0

    def _page(self, lines: list[tuple[int, str]], *, show_labels: bool) -> LogPage:
        """One stream's lines. Another stream's lines between them are no gap, but lines that were never kept are."""
        numbers = [self._numbers[index] for index, _ in lines]
        dropped_before = [self._numbers[index] - index for index, _ in lines]
        gaps = {at for at, (earlier, later) in enumerate(pairwise(dropped_before), 1) if later != earlier}
        texts = [text for _, text in lines]
        if texts != (labelled := [self._lines[index] for index, _ in lines]):
            texts = unstamped(texts)  # `docker compose logs -t` puts the time after the label.
        return LogPage(texts, numbers, labelled if show_labels else texts.copy(), gaps, self._documents)


_MAX_GAP = 3
"""Stray lines that are at most this many lines apart are read as one block, since mostly blank lines lie between."""
_HEAD_START = 10
"""Stray lines get room this many turns early, so that thousands of files cannot crowd out a failure among them."""


class StrayLines:
    """The lines in a diff, a search or a listing that are no part of it, such as the tool's errors, read as a log."""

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
        """`draft` with these lines after it, and above it whatever the status or a runner says."""
        self._flush()
        log = self._log.draft(replace(request, status=request.status or None))
        header = [fragment for fragment in log.fragments if fragment.rank == Rank.HEADER]
        rest = [replace(fragment, turn=fragment.turn - _HEAD_START) for fragment in log.fragments[len(header) :]]
        if rest and not any(fragment.text == "\nOther output:" for fragment in rest):
            rest = titled("Other output:", rest)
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
