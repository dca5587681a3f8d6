"""The digest for test runs, builds and all unknown output."""

from collections import deque
from itertools import pairwise

from agentpack_git.output import formats, log_summary
from agentpack_git.output.draft import Draft, SummaryRequest
from agentpack_git.output.long_log import MiddleFilter
from agentpack_git.output.reader import BLOCK_BYTES, LineBlock, documents, screen_lines, unstamped
from agentpack_git.output.report import LogPage, LogReport
from agentpack_git.output.streams import Streams
from agentpack_git.output.unread import UnreadLines

WHOLE_BYTES = 12 * BLOCK_BYTES
"""A log up to this size is read whole. Of a longer one, the first block and the end are; the middle is filtered."""
_END_BYTES = 3 * BLOCK_BYTES
_PAGE_LINES, _PAGE_BYTES = 60_000, 4 << 20
_BLOCK_OVERHEAD = 100
"""Bytes added for each block that is held, so that many tiny ones are bounded too."""


class LogDigest:
    def __init__(self) -> None:
        self._reports: dict[str, LogReport] = {}
        """By the name of their stream."""
        self._streams = Streams()
        self._unread = UnreadLines()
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
            self._unread.count(example, times)
        return log_summary.draft(self._reports, self._unread, request)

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
            self._unread.read(page, name)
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
