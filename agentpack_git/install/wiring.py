"""Choosing how Git comes to call each shim, and saying whether it does."""

import os
from dataclasses import dataclass

from agentpack_git.git import hooks
from agentpack_git.git.repo import Repo
from agentpack_git.git_hooks import log
from agentpack_git.install import lefthook, scripts, shims
from agentpack_git.install.changes import EditPlan
from agentpack_git.install.watch import HOOKS, python_of
from agentpack_git.store import queue
from agentpack_git.store.state import State

CONFIG = "git config"

_LOST = {"post-commit": "commits teach nothing", "pre-push": "pushes are not checked"}


@dataclass(frozen=True)
class HookStatus:
    called_by: dict[str, str | None]
    """For each hook: `CONFIG`, "lefthook", a script's path, or None where nothing calls its shim."""
    python: str | None
    """The one that the shims run. None if they are not installed."""
    python_exists: bool
    current: bool
    """The shims are those of this release and this Python. If not, `init` brings them up to date."""
    queued: int
    failures: tuple[str, ...]
    """The last lines of `.agentpack/logs/hooks.log`."""


@dataclass(frozen=True)
class Wiring:
    files: EditPlan
    configure: tuple[str, ...]
    unconfigure: tuple[str, ...]
    """Hooks that an older git gets a script for. A newer one would run both."""


def status(repo: Repo) -> HookStatus:
    """Changes nothing."""
    python = python_of(repo)
    return HookStatus(
        called_by=_callers(repo),
        python=python,
        python_exists=python is not None and os.access(python, os.X_OK),
        current=not shims.copies(repo),
        queued=len(queue.jobs(repo)),
        failures=tuple(log.recent(State(repo.root))),
    )


def warning(repo: Repo) -> str | None:
    """What to tell the user if installed hooks no longer run."""
    if not os.access(python_of(repo) or "", os.X_OK):
        return "the Git hooks run a Python that is gone, so they do nothing; run `git agentpack init`"
    silent = [hook for hook, caller in _callers(repo).items() if caller is None]
    if not silent:
        return None
    effect = " and ".join(_LOST[hook] for hook in silent if hook in _LOST) or "the context does not follow the work"
    which = "our hooks" if len(silent) == len(HOOKS) else f"our hook for {', '.join(silent)}"
    return f"Git does not call {which}, as after installing husky or lefthook, so {effect}; run `git agentpack init`"


def plan(repo: Repo) -> Wiring:
    files, folder = EditPlan(tuple(shims.copies(repo))), hooks.folder(repo)
    missing = tuple(hook for hook, caller in _callers(repo).items() if caller is None)
    if hooks.has_config_hooks():
        return Wiring(files, missing, ())
    theirs = [hook for hook in missing if lefthook.owns(folder, hook)]
    files += lefthook.plan(repo, theirs)
    for hook in (hook for hook in missing if hook not in theirs):
        files += scripts.plan(repo, folder, hook)
    return Wiring(files + scripts.neighbours(files), (), tuple(hook for hook in configured(repo) if hook in missing))


def configured(repo: Repo) -> tuple[str, ...]:
    return tuple(hook for hook in HOOKS if hooks.configured(repo, _name(hook)))


def configure(repo: Repo, hook: str) -> None:
    hooks.configure(repo, _name(hook), hook, _command(hook))


def unconfigure(repo: Repo, hook: str) -> None:
    hooks.unconfigure(repo, _name(hook))


def _callers(repo: Repo) -> dict[str, str | None]:
    folder, by_config = hooks.folder(repo), hooks.has_config_hooks()

    def caller(hook: str) -> str | None:
        if by_config and hooks.configured(repo, _name(hook)) == (hook, _command(hook)):
            return CONFIG
        if lefthook.is_called(repo, folder, hook):
            return "lefthook"
        return str(scripts.way_in(folder, hook)) if scripts.is_called(folder, hook) else None

    return {hook: caller(hook) for hook in HOOKS}


def _name(hook: str) -> str:
    return f"agentpack-{hook}"


def _command(hook: str) -> str:
    # Git appends the hook's arguments to the command.
    return f"agentpack() {{ {shims.line(hook)}; }}; agentpack"
