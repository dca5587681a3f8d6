"""The phrases that the loop's messages and documents share."""

import re
from collections.abc import Iterable

from agentpack_git.checks.failures import CheckFailure
from agentpack_git.redact import redact
from agentpack_git.store.records.loop import RiskFinding
from agentpack_git.text import listed, one_line, quote_path

STOP_EDITING = "use a check that changes nothing, or untrack and ignore what it writes"


def described(finding: RiskFinding) -> str:
    return f"{quote_path(finding.path)} {finding.message}" if finding.path else finding.message


def code(text: str) -> str:
    """Someone's text as inline code, masked, which it cannot break out of."""
    line = one_line(redact(text), 1000)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def kept_editing(edited: Iterable[str]) -> str:
    return f"the checks changed {listed(edited)} on a second run too"


def origin(failure: CheckFailure) -> str:
    """Whether the work is to blame for a failure; "" if that is not known."""
    if failure.is_old:
        return "it failed like this before the task"
    if failure.is_new:
        return "new: it passed before the task"
    if not failure.before:
        return ""
    if not failure.evidence.failures or not failure.new_names:
        return "it failed before the task too, but in another way"
    old = f"; failing before the task too: {listed(failure.old_names, 5)}" if failure.old_names else ""
    return f"new: {listed(failure.new_names, 5)}{old}"
