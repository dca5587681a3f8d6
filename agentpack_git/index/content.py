"""A file's bytes as the text that is indexed, shown and compared."""

from collections.abc import Sequence

from agentpack_git.git import diff
from agentpack_git.git.diff import Hunk
from agentpack_git.index import notebooks
from agentpack_git.redact import redact, redact_lines
from agentpack_git.text import decode, encoding_of, is_binary

MAX_FILE_BYTES = 4 << 20
"""A file of more bytes than this is known by its path alone, though `retrieve` still serves its lines by range."""
MAX_NOTEBOOK_BYTES = 32 << 20
"""The limit for a notebook is higher, since nearly all of a large one is pictures, which are not read."""
LFS_POINTER = b"version https://git-lfs."
"""How a file begins whose content Git LFS has not fetched."""


def size_limit(path: str) -> int:
    return MAX_NOTEBOOK_BYTES if notebooks.is_notebook(path) else MAX_FILE_BYTES


def text_of(path: str, data: bytes | None) -> str | None:
    """The text, or None where there is none to read. A stray NUL is shown as ␀, since many readers stop at one."""
    if data is None or is_binary(data) or data.startswith(LFS_POINTER):
        return None
    text = decode(data)
    return (notebooks.cells_text(text) if notebooks.is_notebook(path) else text).replace("\0", "␀")


def encoding_note(data: bytes) -> str:
    """What an answer says beside text from these bytes. Unlike Unicode, a code page can only be guessed."""
    name = encoding_of(data)
    if not name or name.startswith(("utf", "ascii")):
        return ""
    return f"Not UTF-8: its encoding was guessed to be {name}."


def shown_lines(path: str, lines: Sequence[str], start: int, end: int, *, mask: bool) -> str:
    """Lines `start` to `end` of the file's text, counted from 1, as an agent gets them."""
    text = "\n".join(redact_lines(lines, start - 1, end) if mask else lines[start - 1 : end])
    return notebooks.without_gaps(text) if notebooks.is_notebook(path) else text


def hunks_between(path: str, old: str, new: str, *, mask: bool) -> list[Hunk]:
    if mask:  # Masking comes first, since a hunk may begin in the middle of a key.
        old, new = redact(old), redact(new)
    return notebooks.hunks(old, new) if notebooks.is_notebook(path) else diff.hunks(old, new)
