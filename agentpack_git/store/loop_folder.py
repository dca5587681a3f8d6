"""The private files of the loop and the checks. In the git directory, no commit or `git clean` reaches them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from agentpack_git.errors import AgentpackError, StateError
from agentpack_git.files import is_writable
from agentpack_git.git.repo import Repo
from agentpack_git.store import places
from agentpack_git.store.state import State


class LoopRunningError(AgentpackError):
    def __init__(self) -> None:
        super().__init__(
            "a loop is already running in this work tree",
            "wait for it (see .agentpack/progress.md), stop it with Ctrl-C, or use `git worktree add`",
        )


@dataclass(frozen=True)
class _Folder(State):
    own_files: ClassVar[Mapping[str, str]] = {}

    def path(self, name: str) -> Path:
        return self.root / name


def own(repo: Repo) -> State:
    return _Folder(repo.loop_folder)


def others(repo: Repo) -> list[State]:
    """The folders of the other work trees, which are only to be read."""
    git_dirs = (repo.common_dir, *sorted(repo.common_dir.glob("worktrees/*")))
    return [_Folder(git_dir / places.LOOP) for git_dir in git_dirs if git_dir != repo.git_dir]


def every(repo: Repo) -> list[State]:
    return [own(repo), *others(repo)]


def writable(repo: Repo) -> bool:
    return repo.is_writable() and is_writable(repo.loop_folder)


@contextmanager
def exclusive(repo: Repo) -> Iterator[None]:
    """Be the only one to run, verify or roll back in this work tree."""
    if not writable(repo):
        raise StateError(
            "the git directory is read-only, so no snapshot can be made",
            "run this outside the agent's sandbox, or as the repository's owner",
        )
    with own(repo).lock("loop", wait=False) as held:
        if not held:
            raise LoopRunningError
        yield
