"""`loop_acceptance.md`: what the checks show. A criterion is met only by a check, never by anyone's word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentpack_git.checks.evidence import Evidence
from agentpack_git.loop.wording import code
from agentpack_git.redact import redact

_ALL_PASS = re.compile(
    r"(?i)(?:all )?(?:the )?(?:existing )?(?:tests?|checks?|test suite|verification) (?:still |must |should )?"
    r"(?:pass(?:es)?|(?:is|are|stays?) green)\.?"
)
_FILLER = re.compile(
    r"(?i)(?:\W|\b(?:the|tests?|checks?|and|now|must|should|pass(?:es)?|succeeds?|exits? 0|is clean)\b)*"
)


@dataclass(frozen=True)
class Criterion:
    text: str
    proven: bool
    evidence: str


def judge(
    criteria: Sequence[str], checks: Sequence[str], found: Mapping[str, Evidence], history: Sequence[Evidence]
) -> tuple[Criterion, ...]:
    """`found` is each check's result on the tree at hand, and `history` the earlier runs of this task."""
    passed = [found[check] for check in checks if check in found and found[check].result.passed]
    proofs = _proofs(passed, history)
    judged = []
    for text in criteria:
        rest, used = redact(text), []
        for name in sorted(filter(None, proofs), key=len, reverse=True):
            if name in rest:
                rest = rest.replace(name, " ")
                used.append(proofs[name])
        if _ALL_PASS.fullmatch(text.strip()) and passed and len(passed) == len(checks):
            judged.append(Criterion(text, True, "; ".join(map(_proof, passed))))
        elif used and _FILLER.fullmatch(rest):
            judged.append(Criterion(text, True, "; ".join(used)))
        else:
            judged.append(Criterion(text, False, "no passing check shows it"))
    return tuple(judged)


def render(tree: str, checks: Sequence[str], found: Mapping[str, Evidence], criteria: Sequence[Criterion]) -> str:
    lines = ["# Acceptance", "", f"Work tree: `{tree}`", "", "## Checks", ""]
    for check in checks:
        if evidence := found.get(check):
            result = evidence.result
            verdict = "passed" if result.passed else "failed"
            lines.append(f"- {code(check)}: {verdict}, exit status {result.status}, tree `{result.tree}`")
            lines += [f"  - {text}" for text in (evidence.headline, evidence.log) if text]
        else:
            lines.append(f"- {code(check)}: not run on this tree")
    if not checks:
        lines.append("None is set, so nothing is verified.")
    lines += ["", "## Criteria", ""]
    for criterion in criteria:
        mark, verdict = ("x", "evidence") if criterion.proven else (" ", "unproven")
        lines.append(f"- [{mark}] {criterion.text} ({verdict}: {criterion.evidence})")
    if not criteria:
        lines.append("None was given; add them with `--acceptance`.")
    return "\n".join(lines) + "\n"


def _proofs(passed: Sequence[Evidence], history: Sequence[Evidence]) -> dict[str, str]:
    """By what a criterion may name: a check that passed, or a test of one that failed earlier."""
    proofs = {evidence.result.command: _proof(evidence) for evidence in passed}
    for evidence in passed:
        for name in (name for earlier in history if earlier.key == evidence.key for name in earlier.failures):
            proofs |= dict.fromkeys((name, name.rpartition("::")[2]), f"it failed, and now {_proof(evidence)}")
    return proofs


def _proof(evidence: Evidence) -> str:
    return f"{code(evidence.result.command)} passed on tree `{evidence.result.tree[:12]}`"
