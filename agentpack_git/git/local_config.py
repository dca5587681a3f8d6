"""Keys in the repository's own config file. No include is followed, so a committed file cannot set one."""

from agentpack_git.git.repo import Repo


def values(repo: Repo, key: str) -> list[str]:
    return (repo.ask("config", "--local", "--get-all", key) or "").splitlines()


def add(repo: Repo, key: str, value: str) -> None:
    repo.run("config", "--local", "--add", key, value)


def unset(repo: Repo, key: str) -> None:
    if values(repo, key):
        repo.run("config", "--local", "--unset-all", key)
