"""Finding definitions, uses and text."""

import os
from pathlib import Path

from agentpack_git.git.repo import discover
from agentpack_git.search import find as finding
from agentpack_git.search.find import Answer, FindRequest, Lists


def find(request: FindRequest, *, cwd: str | os.PathLike[str] | None = None) -> Answer:
    """The answer as text, within a number of tokens. It starts no task."""
    return finding.answer(discover(cwd), Path(cwd or ".").resolve(), request)


def find_all(request: FindRequest, *, cwd: str | os.PathLike[str] | None = None) -> Lists:
    """The answer as lists, which the default number of tokens does not cut."""
    return finding.lists(discover(cwd), Path(cwd or ".").resolve(), request)
