"""Secret masking for all that is rendered or noted.

It judges a value by its form and by the name that it is given. That makes it a safety net and not a scanner: a bare
password in prose gets through.
"""

import re
from collections.abc import Sequence
from itertools import islice

from agentpack_git.redact import assignments, keys, phrases, providers
from agentpack_git.redact.paths import is_credential_file
from agentpack_git.redact.values import MASK

__all__ = ["MASK", "is_credential_file", "redact", "redact_lines"]

_FINDERS = (providers.find, keys.find, phrases.find, assignments.find)
_PASSES = 8
_NEAR_LINES = 6
"""Enough for a key's armour and headers, or for a name on the line above its value."""
_KEY_LINES = 400


def redact(text: str) -> str:
    """`text` with each secret replaced by `[REDACTED]`, and the same number of lines."""
    # A mask changes what its neighbours look like, so go on until a second call would change nothing.
    for _ in range(_PASSES):
        masked = _mask(text)
        if masked == text:
            break
        text = masked
    return text


def redact_lines(lines: Sequence[str], start: int, stop: int) -> list[str]:
    """`lines[start:stop]` masked, even where a secret begins before `start` or ends after `stop`."""
    start, stop, _ = slice(start, stop).indices(len(lines))
    if start >= stop:
        return []
    first = start - _reach(lines, range(start - 1, -1, -1))
    last = stop + _reach(lines, range(stop, len(lines)))
    # The caller's lines may have kept their ends.
    text = "\n".join(line.removesuffix("\n") for line in lines[first:last])
    masked = redact(text)
    if masked == text:
        return list(lines[start:stop])
    parts = iter(masked.split("\n"))
    return [
        "\n".join(islice(parts, line.count("\n", 0, -1) + 1)) + "\n" * line.endswith("\n") for line in lines[first:stop]
    ][start - first :]


def _reach(lines: Sequence[str], outward: range) -> int:
    """How many of these neighbours can matter: a few, and a few more beyond any that could be part of a key."""
    reach = _NEAR_LINES
    for distance, index in enumerate(outward[:_KEY_LINES]):
        if distance >= reach:
            break
        if re.search(keys.BODY, lines[index][:200]):
            reach = distance + 1 + _NEAR_LINES
    return min(reach, len(outward))


def _mask(text: str) -> str:
    # One byte for each character, so that offsets agree. `str.lower` can change the length.
    folded = text.encode("ascii", "replace").lower()
    parts = []
    done = 0
    for start, end in sorted(span for find in _FINDERS for span in find(text, folded)):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]
