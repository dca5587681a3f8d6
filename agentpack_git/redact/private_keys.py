"""Private key blocks. Only their base64 is masked, so diff markers, quotes and code that names the armour stay.

A stretch from the middle of a key, with neither end in sight, cannot be told from a certificate.
"""

import re
from collections.abc import Iterator

from agentpack_git.redact.looks import Span, is_random

BODY = r"[A-Za-z0-9+/]{40}"
"""What every full line of a key holds."""
SHORT_LINES = 3
"""This many shorter lines may stand between a key's body and its armour: its last line, a checksum and a prefix."""

_ARMOUR = r"(BEGIN|END) (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)? ?-*"
# A line of the text, or of a string literal.
_SEGMENT = r"((?>[^\n\\]++|\\(?!\\*+[nr])\\*+)*+)(?:\n|\\+r\\+n|\\+[nr]|$)"
_RUN = r"[A-Za-z0-9+/=]+"
_HEADER = r"\b(?:Proc-Type|DEK-Info|Version|Comment):"


def find(text: str, folded: bytes) -> Iterator[Span]:
    if "PRIVATE KEY" not in text:
        return
    armour = list(re.finditer(_ARMOUR, text))
    for index, mark in enumerate(armour):
        if mark[1] == "BEGIN":
            after = armour[index + 1] if index + 1 < len(armour) else None
            segments = _segments(text, mark.end(), after.start() if after else len(text))
            yield from _body(text, segments, closed=bool(after and after[1] == "END"))
        else:
            # The beginning may be cut off, so also walk up from the end.
            segments = _segments(text, armour[index - 1].end() if index else 0, mark.start())
            yield from _tail(text, list(segments))


def _segments(text: str, start: int, end: int) -> Iterator[Span]:
    return (match.span(1) for match in re.compile(_SEGMENT).finditer(text, start, end) if match[1])


def _runs(text: str, segment: Span) -> list[Span]:
    spans = []
    for run in re.compile(_RUN).finditer(text, *segment):
        if run[0].strip("+/=") not in ("", "REDACTED"):
            # A plus at the start of a line may be a diff's.
            marker = run[0][0] == "+" and text[run.start() - 1 : run.start()] in ("", "\n")
            spans.append((run.start() + marker, run.end()))
    return spans


def _key_material(text: str, runs: list[Span]) -> list[Span]:
    """The runs to mask on a line of a key: the long ones, and all after the first if spaces stand for line ends."""
    long = [
        (start, end) for start, end in runs if end - start >= 60 or (end - start >= 20 and is_random(text[start:end]))
    ]
    if len(long) > 1:
        return [run for run in runs if run >= long[0]]
    return long or [(start, end) for start, end in runs if len(runs) == 1 and end - start >= 16]


def _body(text: str, segments: Iterator[Span], closed: bool) -> Iterator[Span]:
    """The key that follows a BEGIN line. Its short last lines count only if an END line has `closed` it."""
    doubtful: list[list[Span]] = []
    for segment in segments:
        runs = _runs(text, segment)
        if material := _key_material(text, runs):
            yield from material
            doubtful.clear()
        elif runs and not re.compile(_HEADER).search(text, *segment):
            doubtful.append(runs)
            if len(doubtful) > 1 and (len(runs) > 1 or len(doubtful) > SHORT_LINES):
                return
    if closed and all(len(runs) == 1 for runs in doubtful):
        yield from (runs[0] for runs in doubtful if _stands_alone(text, runs[0]))


def _stands_alone(text: str, run: Span) -> bool:
    """Whether no code follows on its line, as it does after `footer` in `footer = "-----END`."""
    return bool(re.compile(r"[\"',+ \r]*(?:\n|\\|-----)").match(text, run[1]))


def _tail(text: str, segments: list[Span]) -> Iterator[Span]:
    """The key that precedes an END line, read from the end upwards."""
    short: list[Span] = []
    in_body = False
    for start, end in reversed(segments):
        runs = _runs(text, (start, end))
        if material := _key_material(text, runs) if re.compile(BODY).search(text, start, end) else []:
            yield from material + short
            short.clear()
            in_body = True
        elif runs and (in_body or len(short) >= SHORT_LINES):
            return
        elif runs and end != segments[-1][1]:
            short.append(runs[-1])
