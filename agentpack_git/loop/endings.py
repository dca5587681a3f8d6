"""The reasons for which a run ends, in the words that the user reads."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import View
from agentpack_git.loop.wording import STOP_EDITING, code, kept_editing
from agentpack_git.store.records.loop import Stop
from agentpack_git.text import listed

if TYPE_CHECKING:
    from agentpack_git.agents.headless import Attempt


@dataclass(frozen=True)
class Ending:
    reason: Stop
    why: str
    advice: str = ""
    """In place of the usual next step."""


INTERRUPTED = Ending(Stop.INTERRUPTED, "The loop was interrupted.")
PASSED = Ending(Stop.READY_TO_FINISH, "Every check passed.")
RUNNER_UNTRUSTED = Ending(Stop.RUNNER_BLOCKED, "Trust in the runner was revoked.", "run `git agentpack trust`")
NO_CHECK = Ending(Stop.MISSING_VERIFICATION, "The work is unverified: no check is set.")
CHECKS_UNTRUSTED = Ending(
    Stop.MISSING_VERIFICATION,
    "The work is unverified: the checks in agentpack.yml are not trusted yet.",
    "run `git agentpack trust`, then `git agentpack finish`",
)


def runner_failed(attempt: "Attempt", timeout: float) -> Ending | None:
    if attempt.outcome.timed_out:
        return Ending(Stop.RUNNER_TIMEOUT, f"The runner was ended after {timeout:g} seconds.")
    if (claim := attempt.claim) and claim.status == "blocked":
        reason = claim.blocker or claim.summary or "no reason given"
        return Ending(Stop.RUNNER_BLOCKED, f"The runner is blocked: {reason}")
    return Ending(Stop.RUNNER_FAILED, f"The runner failed: {attempt.error}", attempt.advice) if attempt.error else None


def no_change(repo: Repo, after: View, said: str) -> Ending:
    why = "The runner changed nothing."
    if nested := [path for path in after.ignored if os.path.exists(repo.root / path / ".git")]:
        why = f"Nothing changed outside {listed(nested)}, which no snapshot holds."
    return Ending(Stop.NO_DIFF_CHANGE, f"{why} It said: {said}" if said else why)


def head_moved(before: View, after: View) -> Ending | None:
    if (before.head, before.branch) == (after.head, after.branch):
        return None
    if before.branch and before.branch != after.branch:
        back = f"git switch {shlex.quote(before.branch)}"
    else:
        back = f"git reset --soft {before.head[:12]}" if before.head else "git update-ref -d HEAD"
    was, now = (f"{(side.head or 'no commit')[:12]} ({side.branch or 'detached'})" for side in (before, after))
    advice = f"to keep that, `git agentpack finish`; to move HEAD back, `{back}`"
    return Ending(Stop.HEAD_MOVED, f"HEAD moved from {was} to {now}. It was left there.", advice)


def check_cannot_run(command: str, headline: str) -> Ending:
    advice = "install what it needs, or give another check with `--verify`; then `git agentpack work --run`"
    return Ending(Stop.MISSING_VERIFICATION, f"The check {code(command)} cannot run: {headline}", advice)


def checks_keep_editing(edited: Iterable[str]) -> Ending:
    why = f"The work is unverified: {kept_editing(edited)}."
    return Ending(Stop.MISSING_VERIFICATION, why, f"{STOP_EDITING}; then `git agentpack finish`")
