"""The submodules that are checked out. Each is a repository of its own, named here by its folder, such as `lib/`."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from agentpack_git.errors import GitError, RepositoryError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.text import quote_path


def is_checked_out(repo: Repo, folder: str) -> bool:
    try:
        return (repo.root / folder / ".git").exists() and bool(at(repo, folder))
    except GitError:
        return False


@lru_cache(maxsize=256)
def at(repo: Repo, folder: str) -> Repo:
    """The repository in `folder`; for "" that is `repo` itself."""
    if not folder:
        return repo
    try:
        if (found := discover(repo.root / folder)).root == repo.root / folder:
            return found
    except RepositoryError:
        pass
    raise GitError(f"the submodule {quote_path(folder)} is not checked out", "run `git submodule update --init`")


def holding(folders: Collection[str], path: str) -> str:
    """The innermost of `folders` that holds `path`, or ""."""
    return max((folder for folder in folders if path.startswith(folder)), key=len, default="")


def split(folders: Collection[str], paths: Iterable[str]) -> dict[str, list[str]]:
    """`paths` by the folder that holds them, each from that folder on."""
    found: dict[str, list[str]] = {}
    for path in paths:
        folder = holding(folders, path)
        found.setdefault(folder, []).append(path.removeprefix(folder))
    return found
