"""The phrases that the loop's messages and papers share."""

import re
from collections.abc import Iterable

from agentpack_git.redact import redact
from agentpack_git.store.records.loop import Finding
from agentpack_git.text import one_line, quote_path


def listed(paths: Iterable[str], most: int = 8) -> str:
    names = sorted(map(quote_path, paths))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def described(finding: Finding) -> str:
    return f"{quote_path(finding.path)} {finding.message}" if finding.path else finding.message


def code(text: str) -> str:
    """Someone's text as inline code, masked, which it cannot break out of."""
    line = one_line(redact(text), 1000)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def rechecking(edited: Iterable[str]) -> str:
    return f"the checks changed {listed(edited)}, so they run again"


def restless(edited: Iterable[str]) -> str:
    return f"the checks changed {listed(edited)} on a second run too"


LET_THEM_REST = "use a check that changes nothing, or untrack and ignore what it writes"
