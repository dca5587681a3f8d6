"""Knowing, without parsing a file, that some runs of its lines are still as they were, wherever they now stand."""

from __future__ import annotations


def mark(lines: list[bytes], first: int, last: int) -> str:
    """Of these lines and their two neighbours, so that a line added at either end counts as a change."""
    return _mark(lines[max(first - 2, 0) : last + 1])


def lines_of(path: str) -> list[bytes]:
    """With an empty one for the file's end. There are none where bytes do not tell the lines, as in UTF-16."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return []
    return [] if b"\0" in data else [*data.splitlines(keepends=True), b""]


def are_intact(path: str, marks: list[str]) -> bool:
    lines = lines_of(path) if marks else []
    return all(_holds(lines, one) for one in marks)


def _holds(lines: list[bytes], wanted: str) -> bool:
    count, size, _ = map(int, wanted.split(":"))
    ends = [0]
    for line in lines:
        ends.append(ends[-1] + len(line))
    starts = (start for start in range(len(lines) - count + 1) if ends[start + count] - ends[start] == size)
    return bool(count) and any(_mark(lines[start : start + count]) == wanted for start in starts)


def _mark(lines: list[bytes]) -> str:
    from zlib import crc32

    data = b"".join(lines)
    return f"{len(lines)}:{len(data)}:{crc32(data)}"
