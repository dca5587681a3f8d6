"""Keeping a check in a temporary checkout from reaching back into the work tree, whose files are not on trial."""

import os
import posixpath
import re

from agentpack_git.git.repo import Repo
from agentpack_git.git.trees import entries
from agentpack_git.index import kinds

_PYTHON_PROJECTS = ("pyproject.toml", "setup.py")


def text(value: str, repo: Repo, copy: Repo) -> str:
    """`value` with the checkout's root wherever it names the work tree's."""
    root = rf"(?<![\w./-]){re.escape(str(repo.root))}(?![\w.-]|/\.\.|/\.git\b)"
    return re.sub(root, lambda _: str(copy.root), value)


def environment(repo: Repo, copy: Repo, tree: str) -> dict[str, str]:
    """The search paths, such as `PATH`, that must differ in the checkout."""
    found = {name: text(value, repo, copy) for name, value in os.environ.items() if name.endswith("PATH")}
    # After `pip install -e`, Python would import the project from the work tree. PYTHONPATH comes first.
    roots = []
    for path in entries(repo, tree):
        if posixpath.basename(path) in _PYTHON_PROJECTS and kinds.by_path(path) != kinds.TEST:
            project = (copy.root / path).parent
            if (project / "src").is_dir() and not (project / "src/__init__.py").exists():
                roots.append(str(project / "src"))
            roots.append(str(project))
    if roots:
        found["PYTHONPATH"] = os.pathsep.join(filter(None, (found.get("PYTHONPATH"), *roots)))
    if (copy.root / ".venv").exists():  # `uv run` would point the borrowed environment at the checkout.
        found["UV_NO_SYNC"] = "1"
    return found
