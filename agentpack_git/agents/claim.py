"""The optional JSON line with which a runner ends. It is the runner's word, and the diff decides."""

import json
import re
from dataclasses import dataclass

from agentpack_git.redact import redact
from agentpack_git.text import one_line

STATUSES = ("changed", "blocked", "no_change")

_NEAR_THE_END = 20_000
"""A claim counts only within so many characters of the end: a sign-off may follow it, but a whole log may not."""
_OPENING = re.compile(r"^[ \t>`*]*(?=\{)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Claim:
    status: str
    summary: str = ""
    files: tuple[str, ...] | None = None
    """None if it named none, which is not the same as saying that there are none."""
    blocker: str = ""


def find(text: str) -> Claim | None:
    """The last claim in an agent's final message: bare, in a code fence, or spread over several lines."""
    text = _COLOUR.sub("", text[-_NEAR_THE_END:])
    for opening in reversed(list(_OPENING.finditer(text))):
        try:
            value = json.JSONDecoder().raw_decode(text, opening.end())[0]
        except (ValueError, RecursionError):
            continue
        if (status := str(value.get("status")).strip().lower()) in STATUSES:
            files = value.get("files_changed")
            listed = tuple(file for file in files if isinstance(file, str)) if isinstance(files, list) else None
            return Claim(status, _words(value.get("summary")), listed, _words(value.get("blocker")))
    return None


def _words(value: object) -> str:
    return one_line(redact(str(value)), 500) if value else ""
