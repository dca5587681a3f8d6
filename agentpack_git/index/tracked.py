"""The tracked files and their folders. Listing 50,000 takes a tenth of a second, so the cache keeps a long list."""

from collections.abc import Collection
from functools import lru_cache, partial
from typing import NamedTuple

from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.ignore import folders_of

_LARGE_INDEX = 1 << 20
"""Bytes, or about 10,000 files."""
_TOPIC = "tracked"


class Tracked(NamedTuple):
    entries: worktree.Entries
    folders: Collection[str]


def read(repo: Repo) -> Tracked:
    stamp = worktree.index_stamp(repo)
    return _stamped(repo, stamp) if stamp else _listed(repo)


@lru_cache(maxsize=1)  # For a server.
def _stamped(repo: Repo, stamp: worktree.Stamp) -> Tracked:
    return with_cache(repo, partial(_kept, repo, repr(stamp))) if stamp.size >= _LARGE_INDEX else _listed(repo)


def _listed(repo: Repo) -> Tracked:
    entries = worktree.index_entries(repo)
    return Tracked(entries, folders_of((*entries.blobs, *entries.flagged)))


def _kept(repo: Repo, key: str, cache: Cache) -> Tracked:
    if known := cache.recall(_TOPIC, [key]).get(key):
        paths, blobs, flagged, submodules, folders = known
        watched = dict(zip(paths.split("\0"), blobs.split(), strict=False))
        return Tracked(worktree.Entries(watched, flagged, submodules), folders.split("\0"))
    entries, folders = found = _listed(repo)
    # Joined text loads many times quicker than a dict.
    joined = "\0".join(entries.blobs), " ".join(entries.blobs.values())
    cache.remember(_TOPIC, {key: (*joined, entries.flagged, entries.submodules, "\0".join(folders))}, keep=4)
    return found
