"""Giving back the space that the cache no longer needs."""

import re
from contextlib import suppress
from pathlib import Path

from agentpack_git.git import trees, worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index import cache, corpus, postings
from agentpack_git.store import places
from agentpack_git.store.state import State

_CACHE_FILE = re.compile(r"cache-\d+\.sqlite(?:-journal|-wal|-shm)?")


def size(repo: Repo) -> int:
    """In bytes, with the caches of other releases."""
    return sum(file.stat().st_size for file in repo.common_dir.glob(places.CACHES))


def shrink(repo: Repo) -> None:
    """Forget the files that no work tree holds, and delete the caches that are not in use."""
    for file in _unused_files(repo):
        with suppress(OSError):
            file.unlink()
    if not cache.shared_path(repo).exists():
        return
    live = set(corpus.of_work_tree(repo).keys.values())
    # The cache is shared, and each work tree is mostly its HEAD.
    for head in worktree.checked_out_commits(repo):
        live.update(trees.files(repo, head).values())

    def prune(opened: cache.Cache) -> None:
        postings.prune(opened, live)
        opened.db.execute("VACUUM")

    cache.with_cache(repo, prune)


def _unused_files(repo: Repo) -> list[Path]:
    """Other releases' caches, and the work tree's own, which stands in only while the git directory is read-only."""
    current = cache.shared_path(repo)
    found = (*current.parent.glob("cache-*"), *State(repo.root).path(places.LOCAL_CACHE).glob("cache-*"))
    ours = (file for file in found if _CACHE_FILE.fullmatch(file.name) and file.resolve() == file)
    return [file for file in ours if not str(file).startswith(str(current))]
