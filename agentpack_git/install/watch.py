"""Noticing that the hooks have stopped, as when husky or lefthook is installed after `init`."""

import os
from pathlib import Path

from agentpack_git import system
from agentpack_git.git import hooks
from agentpack_git.git.repo import Repo
from agentpack_git.store import places
from agentpack_git.store.switch import hooks_are_off

HOOKS = ("post-commit", "post-merge", "post-checkout", "post-rewrite", "pre-push")
PYTHON = "python"
"""The file among the shims that names the Python to run."""


def needs_no_look(repo: Repo) -> bool:
    """Whether the hooks are not wanted, or plainly work. Every command asks, so it reads little and imports less."""
    python = python_of(repo)
    return python is None or hooks_are_off() or (os.access(python, os.X_OK) and _are_plainly_called(repo))


def python_of(repo: Repo) -> str | None:
    """The Python that the shims run, or None if they are not installed."""
    return text_of(repo.common_dir / places.SHIMS / PYTHON).removesuffix("\n") or None


def is_called_in(text: str, hook: str) -> bool:
    return any(f"{places.SHIMS}{hook}" in line and not line.lstrip().startswith("#") for line in text.split("\n"))


def text_of(path: Path) -> str:
    """A file's text, read through any link, or "" if there is nothing to read."""
    try:
        return system.fsdecode(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""


def _are_plainly_called(repo: Repo) -> bool:
    """Whether config hooks, or scripts in the hooks folder, call all the shims. Those are the two usual ways."""
    config = text_of(repo.common_dir / "config")
    if all(is_called_in(config, hook) for hook in HOOKS):
        return True
    folder = hooks.folder(repo)
    return all(os.access(folder / hook, os.X_OK) and is_called_in(text_of(folder / hook), hook) for hook in HOOKS)
