"""Storing and finding what commits taught. Every pack imports this package, so it loads nothing by itself."""

from typing import TYPE_CHECKING

from agentpack_git.git.repo import Repo

if TYPE_CHECKING:
    from agentpack_git.store.records.lesson import Lesson


def search(repo: Repo, query: str, limit: int = 5) -> "list[Lesson]":
    """The live facts that best match `query`, best first."""
    from agentpack_git.memory.recall import lessons

    return lessons(repo, query, limit, live=True)
