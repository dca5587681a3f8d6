"""Where files went. Lessons keep the paths that they were learned with, and are read through this."""

from collections.abc import Container
from functools import cached_property

from agentpack_git.git import commits, history, renames
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.commits import DEPTH

_TOPIC = "renames"


class Renames:
    """Read when first needed. Those of other branches do no harm: only a missing file is looked for elsewhere."""

    def __init__(self, repo: Repo, head: str | None) -> None:
        self._repo, self._head = repo, head

    def today(self, path: str, files: Container[str]) -> str | None:
        """The name that `path` has among `files`."""
        if path in files:
            return path
        return next((name for name in self._trail.later_names(path) if name in files), None)

    def names(self, path: str) -> list[str]:
        """`path`, and what it was called before."""
        return list(self._trail.earlier_names(path))

    @cached_property
    def _trail(self) -> renames.Trail:
        trail = renames.Trail()
        for moves in with_cache(self._repo, self._load) if self._head else ():
            trail.step_back(moves)
        return trail

    def _load(self, cache: Cache) -> list[list[renames.Rename]]:
        """The renames of each commit that has any, newest first."""
        assert self._head
        seen = cache.newest_key(_TOPIC)
        known: list[list[renames.Rename]] = cache.recall(_TOPIC, [seen]).get(seen, []) if seen else []
        if seen != self._head:
            stop = seen if seen and commits.present(self._repo, [seen]) else None
            newer = renames.in_commits(self._repo, history.recent(self._repo, self._head, DEPTH, stop))
            known = newer + [moves for moves in known if moves not in newer]
            cache.remember(_TOPIC, {self._head: known}, keep=1)
        return known
