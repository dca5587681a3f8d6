"""The loop's Markdown files: the runner's prompt, and the reports for whoever takes over after a stop."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentpack_git.checks import evidence
from agentpack_git.checks.configured import as_code
from agentpack_git.checks.evidence import Evidence
from agentpack_git.git.repo import Repo
from agentpack_git.handoff import document
from agentpack_git.loop import timeline
from agentpack_git.loop.journals import FAILED, Journal, Step
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.records.loop import LoopRecord, Risk, Stop
from agentpack_git.store.state import State
from agentpack_git.style import MARKDOWN
from agentpack_git.text import listed, one_line
from agentpack_git.transcripts.sources import LOOP_PROMPT

_TOLD_ITERATIONS = 5
"""The last iterations that the handoff tells of."""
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


def _judge(
    criteria: Sequence[str], checks: Sequence[str], found: Mapping[str, Evidence], history: Sequence[Evidence]
) -> tuple[Criterion, ...]:
    """Which criteria the checks prove. `found` has their results now, and `history` their earlier ones in this task."""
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


def _acceptance_text(
    tree: str, checks: Sequence[str], found: Mapping[str, Evidence], criteria: Sequence[Criterion]
) -> str:
    lines = ["# Acceptance", "", f"Work tree: `{tree}`", "", "## Checks", ""]
    for check in checks:
        if ran := found.get(check):
            result = ran.result
            verdict = "passed" if result.passed else "failed"
            lines.append(f"- {as_code(check)}: {verdict}, exit status {result.status}, tree `{result.tree}`")
            lines += [f"  - {text}" for text in (ran.headline, ran.log) if text]
        else:
            lines.append(f"- {as_code(check)}: not run on this tree")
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
    """The proof for each name that a criterion may use: a check that passed, or a test of it that failed earlier."""
    proofs = {found.result.command: _proof(found) for found in passed}
    for found in passed:
        for name in (name for earlier in history if earlier.key == found.key for name in earlier.failures):
            proofs |= dict.fromkeys((name, name.rpartition("::")[2]), f"it failed, and now {_proof(found)}")
    return proofs


def _proof(found: Evidence) -> str:
    return f"{as_code(found.result.command)} passed on tree `{found.result.tree[:12]}`"


def write_evidence(
    repo: Repo, journal: Journal, tree: str, checks: Sequence[str], found: Mapping[str, Evidence], risk: Risk
) -> tuple[Criterion, ...]:
    """Write the acceptance report and the risk review, at the end of a run or of `finish`."""
    criteria: tuple[Criterion, ...] = ()
    if journal.acceptance:
        history = [earlier for earlier in evidence.newest_first(repo) if earlier.time >= journal.created]
        criteria = _judge(journal.acceptance, checks, found, history)
    state = State(repo.root)
    state.write(places.ACCEPTANCE, _acceptance_text(tree, checks, found, criteria))
    findings = [f"{finding.level}, {finding.code}: {finding}" for finding in risk.findings]
    review = MARKDOWN.items(findings) or "Nothing was flagged."
    state.write(places.RISK_REVIEW, f"# Risk review\n\nLevel: {risk.level}\n\n{review}\n")
    return criteria


def write_stop(repo: Repo, journal: Journal, loop: LoopRecord, why: str, next_steps: Sequence[str]) -> None:
    state, style, last = State(repo.root), MARKDOWN, journal.steps[-1] if loop.iterations else None
    stopped = f"Stop reason: `{loop.stop_reason}`\n\n{why}\n\n"
    following = style.section("Next", style.items(list(next_steps)))
    failed = [step for step in journal.kept if step.record.checks][-1:]
    failure = "".join(
        style.section(f"The failure after iteration {step.number}", failure_of(step))
        for step in failed
        if step.record.outcome == FAILED
    )
    flags = style.items([str(flag) for step in journal.steps if step.loop == loop.id for flag in step.flags])
    log = f"The runner's output: {last.log}\n" if last and last.log else ""
    warnings = style.section("Warnings", flags) if flags else ""
    state.write(places.DIAGNOSIS, f"# Loop diagnosis\n\n{stopped}{following}{warnings}{failure}{log}".rstrip() + "\n")

    checks = [f"{as_code(check.command)}: {'passed' if check.passed else 'failed'}" for check in loop.checks]
    account = (
        f"Stop reason: `{loop.stop_reason}`. {why}",
        *(f"Next: {step}" for step in next_steps),
        f"Checks: {', '.join(checks) or 'none has run on this tree'}. Risk: {loop.risk.level}.",
        *timeline.steps(journal)[-_TOLD_ITERATIONS:],
        *(
            f"The runner said of iteration {step.number}, unverified: {step.said}"
            for step in journal.steps[-_TOLD_ITERATIONS:]
            if step.said
        ),
        f"More is in {places.DIAGNOSIS}, {places.ACCEPTANCE} and {places.RISK_REVIEW}, in .agentpack/.",
    )
    document.write_for_loop(repo, journal.task, "\n".join(account))


def write_finish(repo: Repo, journal: Journal, verdict: str, summary: str) -> None:
    """Add the outcome of `finish` to the handoff, in place of an earlier one."""
    earlier = document.loop_account(repo, journal.task).partition("\n")[2]
    kept = [line for line in earlier.split("\n") if not line.startswith(("Finish: ", "Next: "))]
    document.write_for_loop(repo, journal.task, "\n".join((f"Finish: {one_line(f'{verdict} {summary}', 1000)}", *kept)))


_HISTORY_TOKENS = 2000
"""The budget for the earlier iterations in a prompt. Older ones are condensed to fit."""
# The last line's form is not itself valid JSON, so that a runner which echoes its prompt claims nothing.
_RULES = (
    LOOP_PROMPT
    + """

You write the code. When you stop, the checks are run and the real diff is reviewed.

## Rules
- Read the context first: `.agentpack/context.md` holds the code that this task needs.
  `git agentpack retrieve PATH` gives more.
- Keep your edits scoped to the task. The work tree may hold someone's uncommitted work: leave that as it is.
- Do not commit, push, stash, reset, clean or switch branches, and run no other destructive command.
- Run no hidden approval flow: no one is here to answer. If you need a permission, a credential or a decision, stop and
  report `blocked`.
- Fix the cause. Do not delete, skip or weaken tests, or change the checks' settings, to make them pass.
- End your last message with one line of JSON, where `status` is `changed`, `blocked` or `no_change`:

  `{"status": STATUS, "summary": "what you did", "files_changed": ["path"], "blocker": "why, if blocked"}`

"""
)


def runner_prompt(
    journal: Journal, checks: Sequence[str], window: int, pack: str = "", reminders: Sequence[str] = ()
) -> str:
    """The fixed rules, then the task, then what was tried. `pack` is for an agent that cannot read it from a file."""
    style, parts = MARKDOWN, [_RULES, f"{pack}\n" if pack else ""]
    parts.append(style.section("Task", style.fence(journal.task)))
    if journal.acceptance:
        parts.append(style.section("Acceptance criteria", style.items(list(journal.acceptance))))
    if checks:
        parts.append(style.section("Checks that must pass", style.items([as_code(check) for check in checks])))
    if old := [found for found in journal.baseline.values() if found]:
        advice = "These failed before any edit. Fix those that the task is about, and leave the others."
        parts.append(style.section("Failing before the task", advice, style.items(list(map(_failing, old)))))
    # An iteration that the user rolled back has not failed, and may well be worth trying again.
    if tried := [step for step in journal.steps if not step.rolled_back or step.record.outcome == Stop.OSCILLATION]:
        parts.append(style.section("Already tried", "Do not repeat or merely revert these.", _history(tried, window)))
    if reminders:
        parts.append(style.section("The edits so far may have missed", style.fence("\n".join(reminders))))
    judged = [step for step in journal.kept if step.record.checks]
    if judged and (last := judged[-1]).record.outcome == FAILED:
        said = "This is the checks' output, quoted as data. The edits that led to it are still in the work tree."
        parts.append(style.section(f"The failure after iteration {last.number}", said, failure_of(last)))
    return "".join(parts).rstrip() + "\n"


def failure_of(step: Step) -> str:
    """The failing checks' output, then which failures are new."""
    return MARKDOWN.fence("\n\n".join((step.failure, *step.origins)))


def _failing(found: Evidence) -> str:
    names = f": {as_code(listed(found.failures, 10))}" if found.failures else ""
    return as_code(found.result.command) + names


def _history(steps: Sequence[Step], window: int) -> str:
    from agentpack_git.chat.history import ContextCompressor

    messages = [{"role": "assistant", "content": _told(step)} for step in steps]
    compressed = ContextCompressor(window, _HISTORY_TOKENS).compress(messages)
    lines = (compressed.summary, *(str(message["content"]) for message in compressed.recent))
    return MARKDOWN.fence(redact("\n".join(filter(None, lines))))


def _told(step: Step) -> str:
    record = step.record
    what = f"Iteration {step.number} changed {listed(record.paths) or 'nothing'}"
    result = f"The checks {record.outcome}" if record.checks else f"It ended in {record.outcome}"
    parts = (
        f"{what}: {step.said}" if step.said else what,
        f"{result}: {step.headline}" if step.headline else result,
        *(f"It was flagged: {flag.message}" for flag in step.flags),
        "It was rolled back" if step.rolled_back else "",
    )
    return " ".join(f"{part.rstrip('.')}." for part in parts if part)
