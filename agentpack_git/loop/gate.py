"""The gate of `finish` and pre-push: which checks apply, what blocks the work, and what the user has accepted."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agentpack_git import config
from agentpack_git.checks import configured
from agentpack_git.checks.configured import Checks, as_code
from agentpack_git.checks.evidence import Evidence
from agentpack_git.checks.failures import Baseline, CheckFailure
from agentpack_git.config import Settings
from agentpack_git.git.history import merge_base
from agentpack_git.git.repo import Repo
from agentpack_git.loop import risk
from agentpack_git.loop.journals import GateSettings, Journal
from agentpack_git.store import loop_folder, places
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.records.loop import RiskFinding, Stop
from agentpack_git.text import listed

SKIP_CHECKS, ALLOW_HIGH_RISK, ALLOW_OLD_FAILURES = "--skip-checks", "--allow-high-risk", "--allow-old-failures"


@dataclass(frozen=True)
class Blocker:
    code: str
    """One of verification_missing, verification_failed, unverified, loop_stopped, loop_running and high_risk."""
    message: str
    hint: str


def commands_for(
    repo: Repo, checks: Checks, loops: Iterable[Journal], warn: Callable[[str], object]
) -> tuple[str, ...]:
    """The trusted commands among `checks`, the loops' own checks, and those that a runner took out of the settings."""
    for journal in loops:
        checks = Checks(journal.verify) + checks + (journal.guarded.checks if journal.guarded else Checks())
    for command in checks.untrusted(repo):
        warn(f"skipping the untrusted check {as_code(command)} from agentpack.yml; to allow it, `git agentpack trust`")
    return checks.runnable(repo)


def time_limit(settings: Settings, loops: Iterable[Journal]) -> float:
    """A check that needed a longer `--timeout` in its loop needs it here too."""
    return max([settings.timeout, *(journal.timeout for journal in loops)])


def missing(repo: Repo, checks: Checks) -> Blocker:
    """The blocker for work on which none of `checks` may run."""
    if checks.untrusted(repo):
        message, hint = "the checks in agentpack.yml are not trusted", "run `git agentpack trust`"
    else:
        message = "no check is set, so nothing shows that the work is right"
        for_good = "set one for good with `git config --add agentpack.verify COMMAND`"
        hint = f"run `git agentpack finish` with `--verify COMMAND` or `{SKIP_CHECKS}`, or {for_good}"
    return Blocker("verification_missing", message, hint)


def failed(failure: CheckFailure, advice: str = "") -> Blocker:
    found = failure.evidence
    if found.headline.startswith("timed out after"):
        advice += ", or allow longer with `git config agentpack.loop.timeout SECONDS`"
    if found.log:
        advice += f"; its output is in {found.log}"
    return Blocker("verification_failed", f"{as_code(failure.command)} failed: {failure.headline}", f"fix it{advice}")


def kept_editing(edited: Iterable[str]) -> Blocker:
    message = f"the checks changed {listed(edited)} on a second run too"
    return Blocker("unverified", message, "use a check that changes nothing, or untrack and ignore what it writes")


def stopped(loops: Iterable[Journal], *, waived: bool = False) -> Iterator[Blocker]:
    """A blocker for each loop that stopped badly. If checks are `waived`, only one that left changes counts."""
    for journal in (journal for journal in loops if journal.unproven):
        reason, changed = journal.runs[-1].stop_reason, [step.number for step in journal.unproven if step.changed]
        if waived and (not changed or reason == Stop.MISSING_VERIFICATION):
            continue
        hint = "make the checks pass" if journal.checks else "name a check with `git agentpack finish --verify COMMAND`"
        if changed:
            force = " --force" if reason == Stop.HEAD_MOVED else ""
            hint += f", or run `git agentpack loop-rollback --iteration {changed[0]}{force}`"
        elif not journal.paths:
            hint += ", or give the task up with `git agentpack task clear`"
        message = f"the loop stopped with {reason}, and was not verified or rolled back since"
        yield Blocker("loop_stopped", message, hint)


def risky(repo: Repo, findings: Iterable[RiskFinding], since: str = "") -> Iterator[Blocker]:
    """The high findings that no one has accepted."""
    allowed = {(str(entry.get("path")), str(entry.get("blob"))) for entry in _allowed(repo)}
    for finding in findings:
        if finding.level == risk.HIGH and (finding.path, finding.blob) not in allowed:
            hint = f"undo that, or accept it with `git agentpack finish {since}{ALLOW_HIGH_RISK}`"
            yield Blocker("high_risk", str(finding), hint)


def allow_risks(repo: Repo, findings: Iterable[RiskFinding]) -> None:
    """Record consent to the high findings. It covers this content of each file, and not its next change."""
    for finding in findings:
        if finding.level == risk.HIGH and finding.path:
            _allow(repo, vars(finding))


def allow_failures(repo: Repo, failures: Sequence[CheckFailure], head: str | None) -> None:
    for failure in failures:
        _allow(repo, {"head": head, "failure": dump(replace(failure.evidence, summary=""))})


def allowed_failures(repo: Repo, base: str | None, tip: str) -> Baseline:
    """The failures that `finish` accepted for work between the published commit `base` and `tip`."""
    found: Baseline = {}
    for entry in _allowed(repo):
        failure, head = load(Evidence, entry.get("failure")), str(entry.get("head"))
        if failure and merge_base(repo, head, tip) == head and (not base or merge_base(repo, base, head) == base):
            found[failure.key] = failure
    return found


def _allow(repo: Repo, facts: dict[str, object]) -> None:
    loop_folder.own(repo).append_log(places.ALLOWED_RISKS, {"v": 1, "time": round(time.time(), 3), **facts})


def _allowed(repo: Repo) -> list[dict[str, object]]:
    return [entry for folder in loop_folder.every(repo) for entry in folder.read_log(places.ALLOWED_RISKS)]


_STRICTNESS = ("off", "warn", "block")


def guard_settings(repo: Repo, journal: Journal) -> Journal:
    """Note the settings before a run, so that its work is held to them however the runner changes them."""
    return replace(journal, guarded=journal.guarded or _in_effect(repo))


def compare_settings(repo: Repo, journal: Journal) -> Journal:
    """Note whether and how the settings are weaker now."""
    if not (before := journal.guarded):
        return journal
    now = _in_effect(repo)
    losses = [
        f"no longer ask for {as_code(line)}" for line in before.checks.commands if line not in now.checks.commands
    ]
    if strictest_pre_push(now.pre_push, [journal]) != now.pre_push:
        losses.append(f"set finish.pre_push to {now.pre_push}")
    losses += [f"exempt {as_code(pattern)} from masking" for pattern in now.unmasked if pattern not in before.unmasked]
    return replace(journal, weakened=f"since the runner ran, the settings {' and '.join(losses)}" if losses else "")


def release_settings(repo: Repo, journal: Journal) -> Journal:
    """After a run that left the settings as strong as they were, later changes are the user's."""
    journal = compare_settings(repo, journal)
    return journal if journal.weakened else replace(journal, guarded=None)


def strictest_pre_push(configured: str, journals: Iterable[Journal]) -> str:
    guarded = (journal.guarded.pre_push for journal in journals if journal.guarded and journal.is_recent)
    return max((configured, *guarded), key=_STRICTNESS.index)


def _in_effect(repo: Repo) -> GateSettings:
    settings, _ = configured.gate_settings(repo)
    return GateSettings(configured.of_settings(settings), settings.pre_push, config.unmasked(repo))
