"""The pre-push hook's way in. Most pushes have nothing to check, and find that out without the loop's imports."""

from collections.abc import Callable
from dataclasses import dataclass

from agentpack_git import config
from agentpack_git.errors import SettingsError
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import own_folder

_NOTHING = "0" * 40


@dataclass(frozen=True)
class PushVerdict:
    ok: bool
    lines: tuple[str, ...] = ()
    """For stderr, whatever the verdict."""


def check(repo: Repo, updates: str, tell: Callable[[str], object] | None = None) -> PushVerdict:
    """Judge a push. `updates` is what Git gave the hook on stdin. `tell` hears of each check as it starts."""
    # The local side is whatever the user typed, and may hold spaces.
    fields = [line.rsplit(" ", 3) for line in updates.splitlines()]
    pushed = [
        f
        for f in fields
        if len(f) == 4 and f[1] != _NOTHING and not f[2].startswith(("refs/notes/", "refs/agentpack/"))
    ]
    if not pushed:
        return PushVerdict(True)
    looped = any(own_folder(repo).glob("journals/*.json"))
    try:
        settings = config.load(repo, needed=("verify", "finish.pre_push"))
    except SettingsError as error:
        # Breaking the settings must not be a runner's way past its checks.
        said = f"{'error' if looped else 'warning'}: no check was run on this push: {error.message}"
        return PushVerdict(not looped, (said, f"hint: {error.hint}"))
    if settings.pre_push == "off" or not (settings.verify or looped):
        return PushVerdict(True)
    from agentpack_git.loop.tips import Update, judge

    warnings, blocked = judge(repo, settings, [Update(*update) for update in pushed], tell)
    lines = [f"warning: {warning}" for warning in warnings]
    label = "blocked" if settings.pre_push == "block" else "warning"
    for ref, blocker in blocked:
        lines += [f"{label}: {ref}: {blocker.code}: {blocker.message}", f"hint: {blocker.hint}"]
    if blocked and label == "blocked":
        lines.append("hint: `git push --no-verify` pushes anyway")
    return PushVerdict(not blocked or label != "blocked", tuple(lines))
