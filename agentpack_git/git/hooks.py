"""How Git comes to call us: by a folder of hooks, since 2.54 by hooks in its config, and by an alias."""

from pathlib import Path

from agentpack_git.git.repo import Repo, version

ALIAS = "alias.agentpack"


def folder(repo: Repo) -> Path:
    """The hooks folder in force, with links resolved."""
    return (repo.root / (repo.ask("rev-parse", "--git-path", "hooks") or repo.common_dir / "hooks")).resolve()


def has_config_hooks() -> bool:
    """Whether git runs `hook.<name>.command`. An older one ignores that setting silently."""
    return version() >= (2, 54)


def configured(repo: Repo, hook: str) -> tuple[str, str] | None:
    """The event and the command of our config hook in this repository."""
    event, command = (repo.ask("config", "--local", f"hook.agentpack-{hook}.{key}") for key in ("event", "command"))
    return None if event is None and command is None else (event or "", command or "")


def configure(repo: Repo, hook: str, command: str) -> None:
    # The command goes first: an event without one makes git die.
    repo.run("config", "--local", "--replace-all", f"hook.agentpack-{hook}.command", command)
    repo.run("config", "--local", "--replace-all", f"hook.agentpack-{hook}.event", hook)


def unconfigure(repo: Repo, hook: str) -> None:
    repo.run("config", "--local", "--remove-section", f"hook.agentpack-{hook}")


def has_alias(repo: Repo) -> bool:
    """Whether `git agentpack` is an alias here, be it ours or the user's own."""
    return repo.ask("config", ALIAS) is not None


def finds_us(repo: Repo) -> bool:
    """Whether `git agentpack` runs here, from PATH or by the alias."""
    return repo.ask("agentpack", "--version") is not None


def is_tracked(repo: Repo, path: Path) -> bool:
    return bool(repo.attempt("--literal-pathspecs", "ls-files", "--", str(path)).stdout)
