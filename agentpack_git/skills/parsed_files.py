"""Parsed front matter and manifests, kept in the cache until their files change."""

from collections.abc import Callable
from typing import Any

from agentpack_git.errors import SettingsError
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import with_cache

_TOPIC = "skills 3"
"""Raise the number whenever `skill.parse` returns something else, so that old entries are not read."""
_MOST = 10_000
"""Files remembered for one work tree. Entries of deleted files would otherwise pile up."""


class ParsedFiles:
    """Keeps one record for a whole work tree, so that 300 skills cost one look-up."""

    def __init__(self, repo: Repo, key: str) -> None:
        self._repo, self._key = repo, key
        self._known: dict[str, tuple[str, Any, str]] | None = None
        self._changed = False

    def get(self, name: str, stamp: str, parse: Callable[[], Any]) -> Any:
        """What `parse` returns, in plain values. Its `SettingsError` is remembered too."""
        if self._known is None:
            self._known = with_cache(self._repo, lambda cache: cache.recall(_TOPIC, [self._key])).get(self._key, {})
        if name not in self._known or self._known[name][0] != stamp:
            try:
                self._known[name] = stamp, parse(), ""
            except SettingsError as error:
                self._known[name] = stamp, None, error.message
            self._changed = True
        _, value, refusal = self._known[name]
        if refusal:
            raise SettingsError(refusal)
        return value

    def save(self) -> None:
        if self._changed and self._known:
            newest = dict(list(self._known.items())[-_MOST:])
            with_cache(self._repo, lambda cache: cache.remember(_TOPIC, {self._key: newest}, keep=16))
            self._changed = False
