"""Checking an install."""

import os

from agentpack_git.api import upkeep
from agentpack_git.install.doctor import Diagnosis, diagnose


def doctor(*, cwd: str | os.PathLike[str] | None = None) -> Diagnosis:
    """Check git, this install, and the repository's hooks, notes, settings, trust and agents. Repairs nothing.

    Outside a repository, the checks that need none still run.
    """
    return diagnose(cwd, lambda: [one.command for one in upkeep.trust(dry_run=True, cwd=cwd) if not one.trusted])
