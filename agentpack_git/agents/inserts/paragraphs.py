"""Adding lines to a text so that cutting them out gives the same text back, whatever its line ends."""

import re

LINE_START, LINE_END = r"(?<![^\r\n])", r"(?![^\r\n])"
BREAK = r"(?:\r\n|\r(?!\n)|\n)"


def newline(text: str) -> str:
    """The line end that the text mostly has."""
    ends = re.findall(BREAK, text)
    return max(("\n", "\r\n", "\r"), key=ends.count)


def line_start(text: str, place: int) -> int:
    return max(text.rfind("\n", 0, place), text.rfind("\r", 0, place)) + 1


def line_end(text: str, place: int) -> int:
    found = re.compile("[\r\n]").search(text, place)
    return found.start() if found else len(text)


def append(text: str, paragraph: str) -> str:
    """Add a paragraph after a blank line. A text that lacked its last line end still does, so `cut` can restore it."""
    end = newline(text)
    paragraph = paragraph.replace("\n", end)
    if text and text[-1] not in "\r\n":
        return text + end + end + paragraph
    return text + end + paragraph + end if text else paragraph + end


def prepend(text: str, paragraph: str) -> str:
    return f"{paragraph}\n\n".replace("\n", newline(text)) + text


def cut(text: str, start: int, stop: int) -> str:
    """Remove the lines from `start` to `stop`, and the blank line that came with them."""
    before, after = text[:start], text[stop:]
    if not before:
        return re.sub(rf"\A{BREAK}{{1,2}}", "", after)
    if not after:
        return _chomp(_chomp(before))
    shorter = _chomp(before)
    if not shorter or shorter[-1] in "\r\n":
        before = shorter
    return before + re.sub(rf"\A{BREAK}", "", after)


def _chomp(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")
