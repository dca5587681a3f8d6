"""Running tree-sitter within a time limit, and only on input that its hand-written scanners survive."""

import re
import time
from functools import cache, lru_cache
from typing import Any, cast

from tree_sitter import Language, Node, Parser, Point

MAX_PARSE_SECONDS = 2.0
"""Seconds of processor time. Error recovery can be quadratic; sound code of the greatest size takes under a second."""

MAX_UNCLOSED = 500
"""Unclosed brackets. Unwinding thousands at the end of the input can take gigabytes, and cannot be interrupted."""

_CHUNK = 1024
"""Bytes that the parser gets between two looks at the clock."""
_MAX_SCANNER_DEPTH = 250
"""Levels of nesting. It is half of what overflows the scanners of Python and Kotlin."""


@lru_cache(maxsize=1)  # A file's scopes are read right after its outline.
def parse(language: str, source: bytes) -> Node | None:
    """The root of the tree, or None if there is none to be had within the limits."""
    loaded = language_named(language)
    if not loaded or _overflows_scanner(language, source):
        return None
    if sum(map(source.count, b"([{")) - sum(map(source.count, b")]}")) > MAX_UNCLOSED:
        return None
    deadline = time.thread_time() + MAX_PARSE_SECONDS
    expired = parsed = False

    # Feeding the parser in pieces lets us end its input when time is up. `Node.text` reads through this too.
    def read(offset: int, point: Point) -> bytes:
        nonlocal expired
        expired = expired or (not parsed and time.thread_time() > deadline)
        return b"" if expired else source[offset : offset + _CHUNK]

    tree = Parser(loaded).parse(read)
    parsed = True
    return None if expired else tree.root_node


@cache
def language_named(name: str) -> Language | None:
    from tree_sitter_language_pack import get_language

    try:
        return get_language(cast("Any", name))
    except (LookupError, OSError, ValueError):
        return None


def _overflows_scanner(language: str, source: bytes) -> bool:
    """Two scanners keep a stack in a fixed buffer, and kill the process at about 500 entries."""
    if language == "python" and (b"\t" in source or b" " * _MAX_SCANNER_DEPTH in source):
        return len(set(re.findall(rb"\n[ \t]*", source))) > _MAX_SCANNER_DEPTH
    if language == "kotlin" and source.count(b"${") > _MAX_SCANNER_DEPTH:
        depth = 0
        for brace in re.findall(rb"[{}]", source):
            depth = depth + 1 if brace == b"{" else max(depth - 1, 0)
            if depth > _MAX_SCANNER_DEPTH:
                return True
    return False
