"""What a check found."""

from dataclasses import dataclass

OK, WARNING, FAULT = "ok", "warning", "fault"
INIT = "run `git agentpack init`"


@dataclass(frozen=True)
class Finding:
    status: str
    """ok; warning, where things work but could be better; or fault, where something does not work."""
    message: str
    fix: str = ""
    details: tuple[str, ...] = ()
    name: str = ""
    """Of the check."""


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    """There is no fault."""
    checks: tuple[Finding, ...]
