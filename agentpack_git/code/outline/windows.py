"""Line windows, for text with no structure that we know."""

from agentpack_git.code.outline.model import Definition
from agentpack_git.text import split_lines

WINDOW_LINES = 40
MAX_WINDOWS = 5000
"""Beyond this, windows grow longer rather than more."""

_SLACK = 12
_NEAREST_FIRST = sorted(range(-_SLACK, _SLACK + 1), key=abs)


def windows(text: str) -> tuple[Definition, ...]:
    """Windows that cover every line, each ending at a blank line if one is near."""
    if not text or text.isspace():
        return ()
    count = text.count("\n") + (not text.endswith("\n"))
    size = max(WINDOW_LINES, -(-count // MAX_WINDOWS))
    # Splitting a huge file would cost more memory than tidy cuts are worth.
    lines = split_lines(text) if size == WINDOW_LINES and count > size + _SLACK else []
    found = []
    start = 1
    while start <= count:
        end = start + size - 1
        if end + _SLACK >= count:
            end = count
        elif lines:
            end += next((shift for shift in _NEAREST_FIRST if not lines[end + shift - 1].strip()), 0)
        found.append(Definition("", "window", start, start, start, end, -1, ""))
        start = end + 1
    return tuple(found)
