"""Consent to the commands in the team's committed settings. Cloning a repository must never be enough to run one."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from agentpack_git.config import Settings
from agentpack_git.git.repo import Repo

_KEY = "agentpack.trusted"


def untrusted(repo: Repo, settings: Settings, field: str) -> tuple[str, ...]:
    """Those commands of a setting, `verify` or `runner`, that may not run yet."""
    return lacking(repo, committed(settings, field))


def lacking(repo: Repo, commands: Sequence[str]) -> tuple[str, ...]:
    """Those of `commands` that the user has not trusted."""
    known = _recorded(repo) if commands else set()
    return tuple(command for command in commands if _digest(command) not in known)


def committed(settings: Settings, field: str) -> tuple[str, ...]:
    """The commands of a setting, if they came from the committed file."""
    if field not in settings.committed:
        return ()
    return settings.verify if field == "verify" else tuple(filter(None, [settings.runner]))


def any_granted(repo: Repo) -> bool:
    return bool(_recorded(repo))


def grant(repo: Repo, commands: Iterable[str]) -> None:
    # Earlier grants stay, since another branch may still have the earlier command.
    for digest in sorted(set(map(_digest, commands)) - _recorded(repo)):
        repo.add_local_config(_KEY, digest)


def revoke(repo: Repo) -> None:
    repo.unset_local_config(_KEY)


def _recorded(repo: Repo) -> set[str]:
    return set(repo.local_config(_KEY))


def _digest(command: str) -> str:
    return sha256(command.encode(errors="backslashreplace")).hexdigest()
