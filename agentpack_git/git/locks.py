"""Locks on our own refs that a killed git left behind. Git never removes one, and fails on it for ever."""

import time
from contextlib import suppress

from agentpack_git.git.repo import Repo

_MOMENT = 1.0
"""Seconds. Git holds a ref's lock for milliseconds."""


def clear_abandoned(repo: Repo, prefix: str, age: float = _MOMENT) -> bool:
    """Remove the locks of the refs that begin with `prefix`, once they are `age` seconds old. True if any has gone.

    Only for refs that no one else writes. The locks of the index, of packed refs and of a reftable are everyone's.
    """
    folder, _, start = prefix.rpartition("/")
    locks = list((repo.common_dir / folder).glob(f"{start}*.lock"))
    if locks and age <= _MOMENT:
        time.sleep(age)
    for lock in locks:
        with suppress(OSError):
            if time.time() - lock.stat().st_mtime >= age:
                lock.unlink()
    return any(not lock.exists() for lock in locks)
