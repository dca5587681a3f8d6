"""What `finish` and pre-push both ask: which checks apply, and what stands in the way."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from agentpack_git import config, trust
from agentpack_git.config import Settings
from agentpack_git.errors import SettingsError
from agentpack_git.git import history, snapshot_tree, trees
from agentpack_git.git.objects import read_blob
from agentpack_git.git.repo import Repo, fields
from agentpack_git.git.snapshot_tree import View
from agentpack_git.git.trees import blobs_at
from agentpack_git.loop import evidence, risk, store, tracing, watchdog
from agentpack_git.loop.evidence import Evidence
from agentpack_git.loop.journal import LIFETIME, Journal
from agentpack_git.loop.timeline import Listener, LoopEvent
from agentpack_git.loop.wording import code, described
from agentpack_git.redact import redact
from agentpack_git.store.records.loop import Finding, Stop

SKIP_CHECKS, ALLOW_HIGH_RISK = "--skip-checks", "--allow-high-risk"
_ALLOWED = "allowed.jsonl"


@dataclass(frozen=True)
class Blocker:
    code: str
    """verification_missing, verification_failed, unverified, loop_stopped, loop_running or high_risk."""
    message: str
    hint: str


@dataclass(frozen=True)
class Unpublished:
    """The commits up to a tip that no remote is known to have."""

    base: str | None
    """The newest commit before them; None if they go back to the root."""
    paths: frozenset[str]
    count: int


@dataclass(frozen=True)
class Checked:
    found: dict[str, Evidence]
    """Without the passes, if the checks edited the work."""
    edited: tuple[str, ...]
    settled: View
    """The work tree as they left it."""


def unpublished(repo: Repo, tip: str, *known: str) -> Unpublished:
    limits = (tip, "--not", *known, "--remotes", "--")
    commits = repo.run("rev-list", "--boundary", "--ignore-missing", *limits).decode().split()
    edge = [commit[1:] for commit in commits if commit[0] == "-"]
    if not commits:
        return Unpublished(tip, frozenset(), 0)
    if not edge:
        return Unpublished(None, frozenset(trees.entries(repo, tip)), len(commits))
    # `-c` adds what a merge changed by itself, and none of what it merely brought in.
    flags = ("--stdin", "-r", "-z", "-c", "--root", "--no-renames", "--name-only", "--no-commit-id")
    output = repo.run("diff-tree", *flags, stdin="".join(f"{c}\n" for c in commits if c[0] != "-").encode())
    base = edge[0] if len(edge) == 1 else repo.run("merge-base", "--independent", *edge).decode().split()[0]
    return Unpublished(base, frozenset(fields(output)), len(commits) - len(edge))


def holds_work_of(
    repo: Repo, journal: Journal, branch: str | None, base: str | None, tree: str, paths: Collection[str]
) -> bool:
    """Whether a branch's changes to `paths`, from `base` to `tree`, take in a loop's work."""
    if time.time() - journal.updated > LIFETIME or journal.paths.isdisjoint(paths):
        return False
    if journal.branch != branch and not tracing.survives(repo, journal.iterations, tree, paths):
        return False
    if not base or not journal.head or history.merge_base(repo, journal.head, base) != journal.head:
        return True
    return not journal.paths.intersection(paths) <= trees.differing(repo, journal.head, base)


def configured(repo: Repo, settings: Settings) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The settings' checks: those that may run, and those that wait for trust."""
    untrusted = trust.untrusted(repo, settings, "verify")
    return tuple(command for command in settings.verify if command not in untrusted), untrusted


def committed_in(repo: Repo, commit: str) -> tuple[str, ...]:
    """The trusted checks of a commit's own settings, which the work tree may not have."""
    blobs = blobs_at(repo, commit, config.FILES)
    if not blobs:
        return ()
    with TemporaryDirectory() as folder, suppress(SettingsError):
        root = Path(folder).resolve()
        for name, blob in blobs.items():
            (root / name).write_bytes(read_blob(repo, blob) or b"")
        return configured(repo, config.load(replace(repo, root=root), needed=("verify",)))[0]
    return ()


def checks_for(trusted: Sequence[str], journals: Sequence[Journal]) -> tuple[str, ...]:
    """A loop's own checks add to the team's. Deleting the settings does not shed the checks that it ran with."""
    commands = [*(command for journal in journals for command in journal.verify), *trusted]
    return tuple(dict.fromkeys(commands or (command for journal in journals for command in journal.checks)))


def distrust(commands: Iterable[str]) -> Iterator[str]:
    for command in commands:
        yield f"skipping the untrusted check {code(command)} from agentpack.yml; to allow it, `git agentpack trust`"


def run_checks(
    repo: Repo, commands: Sequence[str], view: View, older: Collection[str] | None, timeout: float, listen: Listener
) -> Checked:
    """Run checks in the work tree, which `view` shows, and keep the evidence."""
    with watchdog.watching(repo) as watch:
        done = evidence.verify(
            repo, commands, view.tree, timeout, watch, lambda line: listen(LoopEvent("verify", 0, redact(line)))
        )
    settled = snapshot_tree.view(repo, view)
    edited = evidence.record(repo, done.evidence, view, settled, older)
    if done.interrupted:
        raise KeyboardInterrupt
    ran = zip(commands, done.evidence, strict=True)
    return Checked({command: proof for command, proof in ran if not (edited and proof.result.passed)}, edited, settled)


def time_limit(settings: Settings, journals: Iterable[Journal]) -> float:
    """A check that needed a longer `--timeout` in its loop needs it here too."""
    return max([settings.timeout, *(journal.timeout for journal in journals)])


def failed(found: Mapping[str, Evidence]) -> Iterator[Blocker]:
    for command, proof in found.items():
        if not proof.result.passed:
            limit = ", or allow longer with `git config agentpack.loop.timeout SECONDS`"
            limit *= proof.headline.startswith(evidence.TIMED_OUT)
            log = f"; its output is in {proof.log}" * bool(proof.log)
            yield Blocker("verification_failed", f"{code(command)} failed: {proof.headline}", f"fix it{limit}{log}")


def stopped(journals: Iterable[Journal], *, waived: bool = False) -> Iterator[Blocker]:
    """For work that is not verified. With `waived`, a loop counts only if it went wrong and left changes behind."""
    for journal in journals:
        steps = [step for step in journal.unproven if step.changed or not waived]
        if steps and not (waived and journal.runs[-1].stop_reason == Stop.MISSING_VERIFICATION):
            hint = (
                "make the checks pass"
                if journal.checks
                else "name a check with `git agentpack finish --verify COMMAND`"
            )
            if changed := [step.number for step in steps if step.changed]:
                force = " --force" * (journal.runs[-1].stop_reason == Stop.HEAD_MOVED)
                hint += f", or run `git agentpack loop-rollback --iteration {changed[0]}{force}`"
            elif not journal.paths:
                hint += ", or give the task up with `git agentpack task clear`"
            yield Blocker(
                "loop_stopped",
                f"the loop stopped with {journal.runs[-1].stop_reason}, and was not verified or rolled back since",
                hint,
            )


def risky(repo: Repo, findings: Iterable[Finding], since: str = "") -> Iterator[Blocker]:
    """The high findings that no one has accepted."""
    folders = (store.folder(repo), *store.other_folders(repo))
    allowed = [(entry.get("path"), entry.get("blob")) for folder in folders for entry in folder.read_log(_ALLOWED)]
    for finding in findings:
        if finding.level == risk.HIGH and (finding.path, finding.blob) not in allowed:
            hint = f"undo that, or accept it with `git agentpack finish {since}{ALLOW_HIGH_RISK}`"
            yield Blocker("high_risk", described(finding), hint)


def allow(repo: Repo, findings: Iterable[Finding]) -> None:
    """Consent is to one content of one file, so it does not cover the next change."""
    for finding in findings:
        if finding.level == risk.HIGH:
            store.folder(repo).append_log(_ALLOWED, {"v": 1, "time": round(time.time(), 3), **vars(finding)})
