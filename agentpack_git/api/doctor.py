"""Checking an install."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from agentpack_git.api import upkeep
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.install.doctor import agents, machine, repository
from agentpack_git.install.doctor.finding import FAULT, Diagnosis, Finding


def doctor(*, cwd: str | os.PathLike[str] | None = None) -> Diagnosis:
    """Check git, this install, and the repository's hooks, notes, settings, trust and agents. Repairs nothing.

    Outside a repository, the checks that need none still run.
    """
    found = [
        *_run("git", machine.git),
        *_run("install", machine.install),
        *_run("manual", machine.manual),
        *_run("tokenizer", machine.tokenizer),
        *_run("grammars", machine.grammars),
    ]
    try:
        repo = discover(cwd)
    except AgentpackError as error:
        found.append(Finding(FAULT, error.message, error.hint, name="repository"))
    else:
        found += _run("repository", partial(repository.work_tree, repo))
        found += _run("hooks", partial(repository.hooks, repo))
        found += _run("notes", partial(repository.notes, repo))
        found += _run("settings", partial(repository.settings, repo))
        found += _run("trust", partial(repository.trust, partial(_untrusted, repo)))
        found += _run("agents", partial(agents.agents, repo))
    return Diagnosis(all(finding.status != FAULT for finding in found), tuple(found))


def _untrusted(repo: Repo) -> list[str]:
    return [one.command for one in upkeep.trust(dry_run=True, cwd=repo.root) if not one.trusted]


def _run(name: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """A check that cannot finish has found a fault, and the others still run."""
    found = []
    try:
        for finding in check():
            found.append(finding)
    except AgentpackError as error:
        found.append(Finding(FAULT, error.message, error.hint))
    except ImportError as error:
        found.append(Finding(FAULT, str(error), machine.REINSTALL))
    except OSError as error:
        found.append(Finding(FAULT, str(error), "check that path and its permissions"))
    return [replace(finding, name=name) for finding in found]
