"""Where Git looks for hooks: a folder, and since 2.54 also its config."""

from pathlib import Path

from agentpack_git.git.repo import Repo, version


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


def is_tracked(repo: Repo, path: Path) -> bool:
    return bool(repo.attempt("--literal-pathspecs", "ls-files", "--", str(path)).stdout)
