"""Where files went. Lessons keep the paths that they were learned with, and are read through this."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property

from agentpack_git.git import commits, history
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.commits import DEPTH

_TOPIC = "renames"
_Names = Mapping[str, Sequence[str]]


class Renames:
    """Read when first needed. Those of other branches do no harm: only a missing file is looked for elsewhere."""

    def __init__(self, repo: Repo, head: str | None) -> None:
        self._repo, self._head = repo, head

    def today(self, path: str, files: Container[str]) -> str | None:
        """The name that `path` has among `files`."""
        return path if path in files else next((name for name in _walk(self._later, path) if name in files), None)

    def names(self, path: str) -> list[str]:
        """`path`, and what it was called before."""
        return list(_walk(self._earlier, path))

    @cached_property
    def _later(self) -> _Names:
        return with_cache(self._repo, self._load) if self._head else {}

    @cached_property
    def _earlier(self) -> _Names:
        earlier: dict[str, list[str]] = {}
        for old, names in self._later.items():
            for new in names:
                earlier.setdefault(new, []).append(old)
        return earlier

    def _load(self, cache: Cache) -> _Names:
        assert self._head
        seen = cache.newest_key(_TOPIC)
        later: dict[str, list[str]] = cache.recall(_TOPIC, [seen]).get(seen, {}) if seen else {}
        if seen != self._head:
            stop = seen if seen and commits.present(self._repo, [seen]) else None
            for old, new in reversed(commits.renames(self._repo, history.recent(self._repo, self._head, DEPTH, stop))):
                later[old] = list(dict.fromkeys((new, *later.get(old, ()))))
            cache.remember(_TOPIC, {self._head: later}, keep=1)
        return later


def _walk(steps: _Names, start: str) -> Iterator[str]:
    found = [start]
    for name in found:
        yield name
        found += [step for step in steps.get(name, ()) if step not in found]
