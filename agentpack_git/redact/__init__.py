"""Masks secrets in all that is shown or noted.

A value is judged by its form and by its place, such as the name that it is given to. That makes this a safety net and
not a scanner: a bare password in prose gets through.
"""

import re
from collections.abc import Sequence
from itertools import islice

from agentpack_git.redact import assignments, known_forms, private_keys
from agentpack_git.redact.credential_files import is_credential_file
from agentpack_git.redact.looks import MASK

__all__ = ["MASK", "is_credential_file", "redact", "redact_lines"]

_FINDERS = (known_forms.find_tokens, private_keys.find, known_forms.find_by_surroundings, assignments.find)
"""Each takes a text, and the same text in lower-case ASCII for quick searches, and gives the spans to mask."""
_PASSES = 8
"""The most rounds of masking. Two are nearly always enough, and the limit only makes sure that it ends."""
_NEAR_LINES = 6
"""This many lines around a range are read too: enough for a key's headers, or for a name above its value."""
_KEY_LINES = 400
"""The most lines that a private key is taken to have, which is how far its beginning or end is looked for."""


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
        if re.search(private_keys.BODY, lines[index][:200]):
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
