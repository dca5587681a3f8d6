"""A hooks folder outside the repository, such as a global `core.hooksPath`, which other repositories may use too.

One block in each script serves them all, so a list in the folder says who uses it, and the last one takes it out.
"""

from pathlib import Path

from agentpack_git.files import is_writable
from agentpack_git.git import hooks
from agentpack_git.git.repo import Repo
from agentpack_git.install import file_edits, shims
from agentpack_git.install.file_edits import Content
from agentpack_git.install.watch import HOOKS, is_called_in, text_of
from agentpack_git.store import places

_USERS = "agentpack-repositories"


def of(repo: Repo) -> Path | None:
    """The hooks folder, if it is shared and calls our shims."""
    folder = hooks.folder(repo)
    if folder.is_relative_to(repo.root) or folder.is_relative_to(repo.common_dir):
        return None
    return folder if any(is_called_in(text_of(folder / hook), hook) for hook in HOOKS) else None


def join(repo: Repo, *, is_first: bool) -> None:
    """Blocks that came without a list are an earlier release's. Their users are unknown, so no list is begun."""
    if (folder := of(repo)) and (is_first or (folder / _USERS).exists()) and shims.home(repo).exists():
        _write(folder, sorted({*_users(folder), str(repo.common_dir)}))


def leave(repo: Repo, folder: Path) -> None:
    if (folder / _USERS).exists():
        _write(folder, _others(repo, folder))


def may_serve_others(repo: Repo, folder: Path) -> bool:
    return not (folder / _USERS).exists() or bool(_others(repo, folder))


def _others(repo: Repo, folder: Path) -> list[str]:
    """A repository that is not where it was may have been moved, so it still counts."""
    others = [Path(user) for user in _users(folder) if user != str(repo.common_dir)]
    return [str(other) for other in others if not other.exists() or (other / places.SHIMS).exists()]


def _users(folder: Path) -> list[str]:
    return text_of(folder / _USERS).splitlines()


def _write(folder: Path, users: list[str]) -> None:
    if users != _users(folder) and is_writable(folder):
        file_edits.write_content(folder / _USERS, Content("".join(f"{user}\n" for user in users)) if users else None)
