"""The pre-push hook's way in. Most pushes have nothing to check, and find that out without the loop's imports."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from agentpack_git import config, trust
from agentpack_git.errors import SettingsError
from agentpack_git.git.repo import Repo
from agentpack_git.git.snapshot_tree import other_folders, own_folder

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
    looped = any(any(folder.glob("journals/*.json")) for folder in (own_folder(repo), *other_folders(repo)))
    settings, broken = _settings(repo)
    if looped and settings.pre_push != "block" and "pre_push" in settings.committed:
        from agentpack_git.loop.tips import settings_are_a_runners

        settings = replace(settings, pre_push="block") if settings_are_a_runners(repo) else settings
    if settings.pre_push == "off":
        return PushVerdict(True)
    lines = [f"warning: no check was run on this push: {broken.message}", f"hint: {broken.hint}"] if broken else []
    # A pushed commit may have checks of its own, but none that can run without trust.
    if not (settings.verify or looped or trust.any_granted(repo)):
        return PushVerdict(True, tuple(lines))
    from agentpack_git.loop.tips import Update, judge

    warnings, blocked = judge(repo, settings, [Update(*update) for update in pushed], tell, broken)
    lines += [f"warning: {warning}" for warning in warnings]
    label = "blocked" if settings.pre_push == "block" else "warning"
    for ref, blocker in blocked:
        lines += [f"{label}: {ref}: {blocker.code}: {blocker.message}", f"hint: {blocker.hint}"]
    if blocked and label == "blocked":
        lines.append("hint: `git push --no-verify` pushes anyway")
    return PushVerdict(not blocked or label != "blocked", tuple(lines))


def _settings(repo: Repo) -> tuple[config.Settings, SettingsError | None]:
    """Where they cannot be read, blank ones. The user's own `warn` or `off` still holds then."""
    try:
        return config.load(repo, needed=("verify", "finish.pre_push")), None
    except SettingsError as error:
        own = [value.strip().lower() for _, value in repo.config(r"^agentpack\.finish\.pre-?push$")]
        return config.Settings(pre_push=own[-1] if own[-1:] in (["warn"], ["off"]) else "block"), error
