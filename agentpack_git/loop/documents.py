"""The Markdown files that a stop leaves for whoever comes next."""

from collections.abc import Mapping, Sequence

from agentpack_git.checks import evidence
from agentpack_git.checks.evidence import Evidence
from agentpack_git.git.repo import Repo
from agentpack_git.loop import acceptance, prompt, timeline
from agentpack_git.loop.acceptance import Criterion
from agentpack_git.loop.journal import FAILED, Journal
from agentpack_git.loop.wording import code, described
from agentpack_git.store import places
from agentpack_git.store.records.loop import LoopRecord, Risk
from agentpack_git.store.state import State
from agentpack_git.style import MARKDOWN
from agentpack_git.text import listed


def write_evidence(
    repo: Repo, journal: Journal, tree: str, checks: Sequence[str], found: Mapping[str, Evidence], risk: Risk
) -> tuple[Criterion, ...]:
    """The acceptance and the risk review, which `finish` writes again."""
    criteria: tuple[Criterion, ...] = ()
    if journal.acceptance:
        history = [earlier for earlier in evidence.newest_first(repo) if earlier.time >= journal.created]
        criteria = acceptance.judge(journal.acceptance, checks, found, history)
    state = State(repo.root)
    state.write(places.ACCEPTANCE, acceptance.render(tree, checks, found, criteria))
    findings = [f"{finding.level}, {finding.code}: {described(finding)}" for finding in risk.findings]
    review = MARKDOWN.items(findings) or "Nothing was flagged."
    state.write(places.RISK_REVIEW, f"# Risk review\n\nLevel: {risk.level}\n\n{review}\n")
    return criteria


def write_stop(state: State, journal: Journal, loop: LoopRecord, why: str, next_steps: Sequence[str]) -> None:
    style, last = MARKDOWN, journal.steps[-1] if loop.iterations else None
    stopped = f"Stop reason: `{loop.stop_reason}`\n\n{why}\n\n"
    following = style.section("Next", style.items(list(next_steps)))
    failed = [step for step in journal.kept if step.record.checks][-1:]
    failure = "".join(
        style.section(f"The failure after iteration {step.number}", prompt.failure_of(step))
        for step in failed
        if step.record.outcome == FAILED
    )
    flags = style.items([described(flag) for step in journal.steps if step.loop == loop.id for flag in step.flags])
    log = f"The runner's output: {last.log}\n" if last and last.log else ""
    warnings = style.section("Warnings", flags) if flags else ""
    state.write(places.DIAGNOSIS, f"# Loop diagnosis\n\n{stopped}{following}{warnings}{failure}{log}".rstrip() + "\n")

    checks = [f"{code(check.command)}: {'passed' if check.passed else 'failed'}" for check in loop.checks]
    said = [f"iteration {step.number}: {step.said}" for step in journal.steps if step.said]
    parts = (
        f"# Loop handoff\n\n{stopped}",
        style.section("Task", style.fence(journal.task)),
        style.section("Changed and kept", listed(journal.paths, 100) or "Nothing."),
        style.section("Iterations", *timeline.steps(journal) or ["None."]),
        style.section("What the runner said, unverified", style.items(said)) if said else "",
        style.section("Checks", style.items(checks) or "None has run on this tree.", f"\nSee {places.ACCEPTANCE}."),
        style.section("Risk", f"{loop.risk.level}; see {places.RISK_REVIEW}."),
        failure,
        following,
    )
    state.write(places.HANDOFF, "".join(parts).rstrip() + "\n")


def write_finish(state: State, journal: Journal, verdict: str, summary: str) -> None:
    """End the handoff with how `finish` went. One that is about another task is replaced."""
    task, earlier = MARKDOWN.section("Task", MARKDOWN.fence(journal.task)), state.read(places.HANDOFF) or ""
    if task in earlier:
        opening = (earlier.rpartition("\n## Finish\n")[0] or earlier).rstrip() + "\n\n"
    else:
        opening = f"# Loop handoff\n\n{task if journal.task else ''}"
    state.write(places.HANDOFF, opening + MARKDOWN.section("Finish", verdict, summary).rstrip() + "\n")
